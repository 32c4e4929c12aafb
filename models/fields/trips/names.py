"""Finds proper names, for which there is no list: those of stations, hotels, shows and venues."""

import re
from collections.abc import Iterator

from .captions import column_heads
from .clues import Line, Sheet, overlaps
from .words import spelling, weekdays

LONGEST = 100  # characters
_CAPITAL = r"(?:[A-ZÀ-ÞĀ-ŽА-Я][\w'’&]*(?:[-./][^\W\d][\w'’]*)*(?:(?<=\b(?:St|Dr))\.)?|[\u3040-\u9fff\uac00-\ud7af]+)"
_PARTICLE = r"(?:&|of|the|and|upon|am|im|an der|zu[mr]|de(?:l| la| los|s|n)?|du|la|les?|sur|en|di|d[ao]s?|aan|van)"
NAME = re.compile(rf"(?<!\w){_CAPITAL}(?:(?: {_PARTICLE})? (?:[dl]['’])?{_CAPITAL}| ?\([A-Z][a-z]+\)(?:Hbf)?)*")
_TAIL = re.compile(r"(?::| [-–—|]) (?=[^0:|]+$)")
_TRIM = ' :：-–—|·•*!.,"“”«»'


def is_plain(line: Line, start: int = 0, end: int | None = None) -> bool:
    """Whether a part of a line has only listed words and weekdays, and so names nothing."""
    rest = list(spelling(line.text))
    for word in line.words:
        rest[word.start : word.end] = " " * (word.end - word.start)
    words = re.findall(r"[^\W\d_]{2,}", "".join(rest[start:end]))
    return all(word in weekdays() for word in words)


def labelled_text(sheet: Sheet, label: str) -> str | None:
    """The text after a label and its colon, beneath it in a table, or else in the next line."""
    heads, columns = column_heads(sheet)
    for number, line in enumerate(sheet.lines):
        word = line.words[0] if line.words else None
        if not number or word is None or label not in word.lists or word.start > 2:
            continue
        rest = sheet.text(number, word.end).strip()
        if rest.strip(_TRIM):
            if rest[0] in ":：" and len(rest) <= 2 * LONGEST:
                return rest.strip(_TRIM)
            continue
        below = [at for at, head in columns.items() if head == number] if number in heads else [number + 1]
        if below and (at := min(below)) < len(sheet.lines):
            value = sheet.lines[at]
            if 0 < len(value.text) <= LONGEST and not is_plain(value) and not value.dates and value.text[-1] != ":":
                return sheet.text(at).strip(_TRIM)
    return None


def announced(sheet: Sheet, lines: int, by: str = "named_after") -> Iterator[str]:
    """The names that follow words such as "your reservation at", in the first lines."""
    for number, line in enumerate(sheet.lines[:lines]):
        for word in line.words:
            if by in word.lists:
                start = len(line.text) - len(line.text[word.end :].lstrip(" :'’\"“«"))
                name = NAME.match(line.text, start)
                if (
                    name
                    and not overlaps((start, start + 1), line.dates)
                    and (text := _before_verb(sheet, number, *name.span()))
                ):
                    yield text


def in_subject(sheet: Sheet) -> str | None:
    """The name after "at" in the subject, else one that ends it after a colon or a dash, else the sender's in it."""
    subject, sender = sheet.lines[0], sheet.page.shape.sender_name
    if name := next(announced(sheet, 1, "at"), None):
        return name
    tail = _TAIL.search(subject.text)
    if tail and NAME.fullmatch(subject.text, tail.end()) and not is_plain(subject, tail.end()):
        return sheet.text(0, tail.end())
    return sender if sender and sender in sheet.text(0) else None


def _before_verb(sheet: Sheet, number: int, start: int, end: int) -> str | None:
    """A name without the date or the "Is Confirmed" that capitals may join to it."""
    line = sheet.lines[number]
    end = min([end, *(first for first, _ in line.dates if first > start)])
    words = sheet.text(number, start, end).split()
    common = {spelling(line.text[word.start : word.end]) for word in line.words if "common" in word.lists}
    while words and (words[-1].islower() or spelling(words[-1]).strip(" ,") in common | weekdays().keys()):
        words.pop()
    return " ".join(words).strip(_TRIM) if words and not is_plain(line, start, end) else None
