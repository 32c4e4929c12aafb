"""Joins adjacent HTML text nodes with nothing, a space or a decimal point. A NUL in the input marks each join."""

import re

# Two leaves with no space between them are one word, unless a style sheet, which is not read, must have parted them.
_JOIN = re.compile(r"\0(?:(?<=[a-z]\0)(?=[A-Z0-9])|(?<=[A-Z0-9]\0)(?=[A-Z][a-z]))")
_CENTS = re.compile(r"\0(?<=[0-9]\0)(?=[0-9]{2}(?![0-9]))")
_PRICED = re.compile(r"[$€£][ \0]?[0-9]{1,6}\0|(?<![^ ])[0-9]{1,6}\0[0-9]{2}[ \0]{0,2}€")


def mend(line: str) -> str:
    """Close the seams of a line. Only one that has a letter or a digit on both sides leaves a trace."""
    return _CENTS.sub(_raised_cents, _JOIN.sub(" ", line)).replace("\0", "") if "\0" in line else line


def _raised_cents(seam: re.Match[str]) -> str:
    """A price in the manner of `$12<sup>99</sup>` has its point at the seam."""
    text, place = seam.string, seam.start()
    near = _PRICED.finditer(text, max(place - 8, 0), place + 6)
    return "." if any(price.start() < place < price.end() for price in near) else ""
