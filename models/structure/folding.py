"""Normalises the text of a leaf: removes invisible characters and collapses white space.

The compiled scanner builds its tables from the two strings here, so both paths fold alike.
"""

import re


def _between(*ranges: tuple[int, int]) -> str:
    return "".join(chr(code) for first, last in ranges for code in range(first, last + 1))


# What str.split() parts at, and the blank Braille pattern, which pads preheaders.
SPACES = "".join(filter(str.isspace, map(chr, range(0x3001)))) + "\u2800"
# Controls, soft hyphens, joiners, direction marks and fillers: they have no width, and senders pad with them.
INVISIBLE = "\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180e\u3164\ufeff\uffa0" + _between(
    (0x00, 0x08),
    (0x0E, 0x1B),
    (0x7F, 0x84),
    (0x86, 0x9F),
    (0x200B, 0x200F),
    (0x202A, 0x202E),
    (0x2060, 0x206F),
)
_INVISIBLE = re.compile(f"[{INVISIBLE}]+")
_TABLE = dict.fromkeys(map(ord, INVISIBLE), "") | dict.fromkeys(map(ord, SPACES.replace("\n", "")), " ")
_CONTROLS = INVISIBLE.encode("ascii", "ignore")
_LONG = 100_000  # characters; from here on, a list of the words would take twenty times the memory of the text


def visible(text: str) -> str:
    """Remove zero-width characters. Every space that remains satisfies `str.isspace`."""
    if len(text) > 200 and text.isascii():  # several times quicker than the pattern
        return text.encode().translate(None, _CONTROLS).decode()
    return text.translate(_TABLE) if len(text) > _LONG else _INVISIBLE.sub("", text).replace("\u2800", " ")


def squeeze(text: str) -> str:
    """Collapse each run of white space into a single space, and strip both ends."""
    if len(text) <= _LONG:
        return " ".join(text.split())
    text = text.translate(_TABLE).replace("\n", " ")
    while "  " in text:
        text = text.replace("  ", " ")
    return text.strip()


def fold(text: str) -> str:
    """Apply `visible` and then `squeeze`. Blank text gives an empty string."""
    if text.isascii() and text.isprintable() and "  " not in text:
        return text.strip()
    return squeeze(visible(text))
