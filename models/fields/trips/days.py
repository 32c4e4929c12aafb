"""Reads a date clue as a day, with the help of its weekday and of the fact that trips lie ahead."""

import re
from datetime import date, timedelta

from ...values.dates import parse_date
from ..moments import read_date
from .clues import DATE, Clue, Sheet
from .words import spelling, weekdays

_WEEKDAY_BEFORE = re.compile(r"([^\W\d]+)(?: feira)?(?:[ ,]+(?:the|den|le|el|dia))?[ ,(]*$")
_HALF_DAY = re.compile(r"0 ?[ap]\.?m\b", re.IGNORECASE)
_AHEAD = timedelta(days=370)  # carriers sell about a year ahead


def day_of(sheet: Sheet, clue: Clue) -> date | None:
    if not clue.value:
        clue.value = _read(sheet, clue) or "-"
    return None if clue.value == "-" else date.fromisoformat(clue.value)


def dated(sheet: Sheet, clues: list[Clue]) -> list[tuple[Clue, date]]:
    """The dates that can be read, without those of booking, payment and deadlines."""
    dates = (clue for clue in clues if clue.kind == DATE and "issued" not in clue.labels)
    return [(clue, day) for clue in dates if (day := day_of(sheet, clue))]


def _read(sheet: Sheet, clue: Clue) -> str | None:
    page, text = sheet.page, sheet.text(clue.line, clue.start, clue.end)
    sent, usual = page.sent(), read_date(page, clue.line, (clue.start, clue.end))
    has_year = parse_date(text, None, True) is not None
    if not has_year and (borrowed := _with_borrowed_year(sheet, text)):
        return borrowed
    readings = [usual, parse_date(text, sent, True), parse_date(text, sent, False)]
    days = [date.fromisoformat(day) for day in dict.fromkeys(readings) if day]
    before = _WEEKDAY_BEFORE.search(spelling(sheet.text(clue.line, max(clue.start - 24, 0), clue.start)))
    if days and before and (named := weekdays().get(before[1])):
        if sent and not has_year:
            later = parse_date(text, days[0] + timedelta(days=180), True)
            days += [day for day in map(date.fromisoformat, filter(None, [later])) if day - sent <= _AHEAD]
            earlier = parse_date(text, days[0] - timedelta(days=360), True)  # the mail was forwarded long after
            days += [date.fromisoformat(earlier)] if earlier and page.shape.forwarded else []
        if fitting := [day for day in days if day.weekday() in named]:
            return fitting[0].isoformat()
    if len(days) > 1 and sent and page.shown_order() is None:
        coming = [day for day in days if timedelta(days=-1) <= day - sent <= _AHEAD]
        if len(coming) == 1 or (coming and not usual and min(coming) - sent <= timedelta(days=3)):
            return min(coming).isoformat()
    if not usual and len(days) > 1:  # the countries that put the month first also keep the twelve-hour clock
        return parse_date(text, sent, not any(_HALF_DAY.search(line.text) for line in sheet.lines if line.times))
    return usual


def _with_borrowed_year(sheet: Sheet, text: str) -> str | None:
    """The same day, where the mail also writes it with a year. A mail with no `Date` lends the year of any date."""
    for whole in sheet.whole_dates:
        day = parse_date(text, date.fromisoformat(whole))
        if day == whole or (day and not sheet.page.sent()):
            return day
    return None
