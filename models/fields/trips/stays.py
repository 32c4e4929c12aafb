"""A booking of lodging: its two days, by their labels or as a range, and the name of the house."""

import re
from collections.abc import Iterator
from datetime import date, timedelta
from itertools import pairwise

from ....schemas.fields import Stay
from ...values.dates import parse_date
from .captions import labelled
from .clues import DATE, Clue, Sheet
from .days import dated, day_of
from .names import NAME, announced, in_subject, is_plain, labelled_text
from .words import find_words

LONGEST = 120  # nights
NEAR = 4  # lines between two dates without labels
OPENING = 25  # lines in which a mail names the house
_UNTIL = r" ?(?:[-–—~]|to|bis|au|al|a|t/m|tot) ?"
_DAY_BEFORE = re.compile(rf"(?<![\w:/.])(\d\d?)(?:\.|st|nd|rd|th|er)?{_UNTIL}$")  # "9-14 August"
_DAY_AFTER = re.compile(rf"{_UNTIL}(\d\d?)(?:st|nd|rd|th)?(?:, (\d{{4}}))?(?![\w:/])")  # "May 14 - 18, 2026"
_COUNT = re.compile(r"(?<![\d.,])(\d\d?)[ -]?$")

_Nights = tuple[date, date]


def read_stays(sheet: Sheet, labelled_only: bool) -> list[Stay]:
    """With `labelled_only`, for a mail that is about something else, the days need the words of check-in and out."""
    clues = labelled(sheet, sheet.dates_and_times())
    days = dated(sheet, clues)
    found = list(_labelled(days, "check_in", "check_out"))
    if not found and not labelled_only:
        found = [*_labelled(days, "check_in arrive", "check_out depart"), *_unlabelled(sheet, clues, days)][:1]
    stays = [Stay(check_in=str(first), check_out=str(last)) for first, last in dict.fromkeys(found)]
    if len(stays) == 1:
        stays[0].name = _name(sheet)
    return stays


def _fits(first: date, last: date) -> bool:
    return 0 < (last - first).days <= LONGEST


def _labelled(days: list[tuple[Clue, date]], opening: str, closing: str) -> Iterator[_Nights]:
    first = None
    for clue, day in days:
        if first and clue.labels.intersection(closing.split()) and _fits(first, day):
            yield first, day
            first = None
        elif clue.labels.intersection(opening.split()):
            first = day


def _unlabelled(sheet: Sheet, clues: list[Clue], days: list[tuple[Clue, date]]) -> Iterator[_Nights]:
    """Ranges and neighbouring dates that fit the number of nights, if the mail gives it; else a day and that number."""
    nights = _nights(sheet)
    pairs = [
        pair for clue in clues if clue.kind == DATE and "issued" not in clue.labels for pair in _range(sheet, clue)
    ]
    for (one, first), (other, last) in pairwise(days):
        if other.line - one.line <= (NEAR if one.line else 0):
            if one.line == other.line and not parse_date(sheet.text(one.line, one.start, one.end), None, True):
                first = last - timedelta(days=(last - first).days % 365)  # only the second has the year
            pairs.append((first, last))
    yield from (pair for pair in pairs if _fits(*pair) and (not nights or (pair[1] - pair[0]).days in nights))
    arrivals = [day for clue, day in days if clue.labels & {"check_in", "arrive"}] or [day for _, day in days]
    if nights and len(set(arrivals)) == 1:
        yield arrivals[0], arrivals[0] + timedelta(days=nights[0])


def _range(sheet: Sheet, clue: Clue) -> Iterator[_Nights]:
    """A range that names its month once."""
    before, after = sheet.text(clue.line, 0, clue.start), sheet.text(clue.line, clue.end)
    if (day := day_of(sheet, clue)) is None or len(sheet.lines[clue.line].dates) > 1:
        return
    try:
        if match := _DAY_BEFORE.search(before[-12:]):
            yield day.replace(day=int(match[1])), day
        elif match := _DAY_AFTER.match(after):
            day = day.replace(year=int(match[2] or day.year))
            yield day, day.replace(day=int(match[1]))
    except ValueError:
        return


def _nights(sheet: Sheet) -> list[int]:
    words = ((at, word) for at, line in enumerate(sheet.lines) for word in line.words if "nights" in word.lists)
    counts = (_COUNT.search(sheet.text(at, max(word.start - 5, 0), word.start)) for at, word in words)
    return [int(count[1]) for count in counts if count and int(count[1])]


def _name(sheet: Sheet) -> str | None:
    """By its label, by words such as "your stay at", by a word such as "Hotel" in it, or else the sender's name."""
    if name := labelled_text(sheet, "hotel"):
        return name
    houses = []
    for number, line in enumerate(sheet.lines[:OPENING]):
        marks = [word.start for word in line.words if "lodging_name" in word.lists]
        for match in NAME.finditer(line.text) if marks else ():
            start, end = match.span()
            if any(start <= mark < end for mark in marks) and not is_plain(line, start, end):
                houses.append((end - start < len(line.text), not number, sheet.text(number, start, end)))
    spoken = list(announced(sheet, OPENING))
    sender = sheet.page.shape.sender_name
    named = [name for name in spoken if any(name in house or house in name for *_, house in houses)]
    others = [house for *_, house in sorted(houses, key=lambda house: (house[2] == sender, *house[:2]))]
    return next(iter(named + others + spoken), None) or (sender if _is_house(sender) else in_subject(sheet))


def _is_house(name: str) -> bool:
    return any("lodging_name" in word.lists for word in find_words(name))
