"""Joins adjacent HTML text nodes with nothing, a space or a decimal point.

In the input, U+0000 marks each join without a space, and U+0001 the start of raised text.
"""

import re

# Two leaves with no space between them are one word, unless a style sheet, which is not read, must have parted them.
_JOIN = re.compile(r"\0(?:(?<=[a-z]\0)(?=[A-Z0-9])|(?<=[A-Z0-9]\0)(?=[A-Z][a-z]))")
_CENTS = re.compile(r"\0(?<=[0-9]\0)(?=[0-9]{2}(?![0-9]))")
_PRICED = re.compile(r"[$€£][ \0]?[0-9]{1,6}\0|(?<![^ ])[0-9]{1,6}\0[0-9]{2}[ \0]{0,2}€")
# After a whole number, two raised digits are its cents. Other raised digits point to a footnote.
_RAISED_CENTS = re.compile(r"(?<=[0-9])(?<![.,][0-9]{2})[.,]?[\0 ]\x01(?=[0-9]{2}(?![0-9]))")
_FOOTNOTE = re.compile(r"(?<=[0-9])\0\x01(?=[0-9])")


def mend(line: str) -> str:
    """Close the joins of a line. Only one that has a letter or a digit on both sides leaves a trace."""
    if "\x01" in line:
        line = _RAISED_CENTS.sub(lambda join: join[0][:-2] or ".", line)
        line = _FOOTNOTE.sub(" ", line).replace("\x01", "")
    return _CENTS.sub(_raised_cents, _JOIN.sub(" ", line)).replace("\0", "") if "\0" in line else line


def _raised_cents(join: re.Match[str]) -> str:
    """A price in the manner of `$12<sup>99</sup>` has its point at the join."""
    text, place = join.string, join.start()
    near = _PRICED.finditer(text, max(place - 8, 0), place + 6)
    return "." if any(price.start() < place < price.end() for price in near) else ""
