"""Dates and times of day, as mail writes them.

Invariants:
- A date whose day and month could be swapped is absent, unless their order is given.
- A missing year is the one that puts the date nearest after the mail's own. No time zone is ever added.
- The patterns treat all digits alike, so they find the same spans in a line whose digits are masked.
"""

import re
from datetime import date, timedelta
from functools import lru_cache

from ..languages import word_lists
from .calendar import month_numbers
from .normalise import any_of, plain

MONTHS = month_numbers()
_MONTH = any_of(MONTHS)
_DAY_END = r"(?:st|nd|rd|th|er|[oº°.])?"
_NO_TIME = r"(?![0-9]|[:h][0-9]{2}|[.,][0-9]{2}\b)"
# French, Italian and Spanish shorten Tuesday to "mar", so before a whole date it is not March.
_TUESDAY = rf"""mar\.?\ [0-9]{{1,2}}(?:/[0-9]|-[0-9]{{1,2}}-[0-9]
    |(?:er|[oº°.])?\ (?:de\ )?(?:{_MONTH})(?![a-z]|\.?\ [0-9]{{1,2}}(?![0-9:h.])))"""
# The year before the first of each era that Japanese and Taiwanese mail counts in.
_ERAS = {"令和": 2018, "平成": 1988, "民國": 1911, "民国": 1911}
_DATE = re.compile(
    rf"""(?<![0-9a-z])(?<![0-9][.,:/])(?=[0-9令平民]|[a-z]{{3,}}+\.?[-\ ][0-9])(?:
     (?P<y1>[0-9]{{4}})(?:[-/]|\.\ (?=[0-9]{{1,2}}\.\ )|\.|\ ?[年년]\ ?)(?P<m1>[0-9]{{1,2}})
        (?:[-/]|\.\ ?|\ ?[月월]\ ?)(?P<d1>[0-9]{{1,2}})(?![0-9])(?:\ ?[日일号號])?
    |(?:(?P<era>{"|".join(_ERAS)})?(?P<y5>[0-9]{{1,3}})[年년]\ ?)?
        (?P<m5>[0-9]{{1,2}})\ ?[月월]\ ?(?P<d5>[0-9]{{1,2}})\ ?[日일号號]
    |(?P<y6>[0-9]{{4}})-(?P<m6>{_MONTH})-(?P<d6>[0-9]{{1,2}})(?![0-9])
    |(?P<a>[0-9]{{1,2}})(?P<mark>[-/]|\.\ ?)(?P<b>[0-9]{{1,2}})(?P=mark)
        (?P<y2>[0-9]{{4}}|[0-9]{{2}})(?![0-9]|[-/.][0-9])
    |(?P<d3>[0-9]{{1,2}}){_DAY_END}[-/\ ]?(?:de\ |of\ )?(?P<m3>{_MONTH})(?![a-zа-я])
        (?:\.?(?:,?\ (?:del?\ )?|[-/,])?(?P<y3>[0-9]{{4}}){_NO_TIME}|(?:[-/]|\ ?')?(?P<short>[0-9]{{2}}){_NO_TIME})?
    |(?!{_TUESDAY})(?P<m4>{_MONTH})\.?[-\ ](?P<d4>[0-9]{{1,2}}){_NO_TIME}(?:st|nd|rd|th)?
        (?:(?:,\ ?|[-\ ])(?P<y4>[0-9]{{4}}){_NO_TIME})?
    |(?P<c>[0-9]{{1,2}})(?:/(?P<e>[0-9]{{2}})(?![0-9/])|\.(?P<f>[0-9]{{2}})\.(?![0-9]))
    )""",
    re.VERBOSE,
)
_HALVES = {word: half[0] for half in ("am", "pm") for word in word_lists("dates")[half]}  # before the hour
_TIME = re.compile(
    rf"(?:(?P<early>{any_of(_HALVES)})\ ?)?"
    r"""(?<![0-9])(?<![0-9][.,:/+])(?P<hour>[0-9]{1,2})
    (?:(?:[:h]|\ h\ |\.(?=[0-9]{2}\ ?(?:uhr|[ap]\.?m\b)))(?P<minute>[0-9]{2})(?::[0-9]{2})?(?![0-9])
      |(?:[時时시]|[点點](?=[0-9]{1,2}分|[半整]))(?![間间간])(?:\ ?(?P<minutes>[0-9]{1,2})[分분]|(?P<thirty>半|\ 반))?
      |(?=\ ?(?:[ap]\.?m\b|uhr\b)))
    (?:\ ?(?P<half>[ap])\.?\ ?m\b)?""",
    re.VERBOSE,
)
# Mail speaks of the recent past and of the coming year: a date without a year is at most this long ago.
_LOOK_BACK = timedelta(days=60)
_YEARS = range(1970, 2100)

Span = tuple[int, int]


def find_dates(text: str) -> list[Span]:
    return [match.span() for match in _DATE.finditer(plain(text))]


def find_times(text: str) -> list[Span]:
    return [match.span() for match in _TIME.finditer(plain(text))]


def day_order(text: str) -> bool | None:
    """Whether the day comes first in this date, if it is in numbers and can be read in one way only."""
    match = _DATE.search(text)
    if not match or not match["a"] or (int(match["a"]) > 12) == (int(match["b"]) > 12):
        return None
    return int(match["a"]) > 12


def parse_date(text: str, sent: date | None = None, day_first: bool | None = None) -> str | None:
    """The first date in a text, in ISO 8601. `sent` supplies a missing year."""
    written = _written(text, day_first)
    return _nearest(*written, sent) if isinstance(written, tuple) else written


@lru_cache(maxsize=4096)
def _written(text: str, day_first: bool | None) -> str | tuple[int, int] | None:
    """The date, or its month and day where it has no year."""
    match = _DATE.search(plain(text))
    if not match:
        return None
    year = match["y1"] or match["y2"] or match["y3"] or match["short"] or match["y4"] or match["y5"] or match["y6"]
    if match["era"] or len(year or "") == 3:
        year = str(int(year) + _ERAS[match["era"] or "民國"])
    if name := match["m3"] or match["m4"] or match["m6"]:
        day, month = int(match["d3"] or match["d4"] or match["d6"]), MONTHS[name]
    elif number := match["m1"] or match["m5"]:
        day, month = int(match["d1"] or match["d5"]), int(number)
    else:
        day, month = int(match["a"] or match["c"]), int(match["b"] or match["e"] or match["f"])
        dotted = match["f"] or "." in (match["mark"] or "")  # no country puts the month before a dot
        if day <= 12 and day != month:
            if month > 12 or (day_first is False and not dotted):
                day, month = month, day
            elif day_first is None and not dotted:
                return None
    if not year:
        return month, day
    found = _day(int(year) + 2000 * (len(year) == 2), month, day)
    return found.isoformat() if found else None


def _day(year: int, month: int, day: int) -> date | None:
    try:
        return date(year, month, day) if year in _YEARS else None
    except ValueError:
        return None


@lru_cache(maxsize=4096)
def _nearest(month: int, day: int, sent: date | None) -> str | None:
    if sent is None:
        return None
    days = (_day(year, month, day) for year in range(sent.year - 1, sent.year + 2))
    return next((found.isoformat() for found in days if found and found + _LOOK_BACK >= sent), None)


@lru_cache(maxsize=4096)
def parse_time(text: str) -> str | None:
    """The first time of day in a text, as `HH:MM:00`."""
    match = _TIME.search(plain(text))
    if not match:
        return None
    hour, minute = int(match["hour"]), int(match["minute"] or match["minutes"] or (30 if match["thirty"] else 0))
    if (half := match["half"] or _HALVES.get(match["early"])) and hour <= 12:
        hour = hour % 12 + 12 * (half == "p")
    return f"{hour:02}:{minute:02}:00" if hour < 24 and minute < 60 else None


def parse_moment(text: str, sent: date | None = None, day_first: bool | None = None) -> str | None:
    """The first date in a text, with its time of day if the text has one."""
    day, time = parse_date(text, sent, day_first), parse_time(text)
    return f"{day}T{time}" if day and time else day
