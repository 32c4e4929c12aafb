"""The time zones that a calendar names or defines (VTIMEZONE).

Invariants:
- A defined zone belongs to its calendar. Nothing of it is stored or cached.
- No recurrence rule is expanded. Clocks change on one day of one month each year, and that day is computed for the year
  in question. A rule of any other form counts as no rule, so the work does not depend on what a rule asks for.
"""

import re
from calendar import monthrange
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime, timedelta, tzinfo
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

OBSERVANCES = 200  # of one zone; the whole history of London has about 90
_WEEKDAYS = ("MO", "TU", "WE", "TH", "FR", "SA", "SU")
_BY_DAY = re.compile(rf"([+-]?[1-5])?({'|'.join(_WEEKDAYS)})")


def named_zone(name: str) -> tzinfo | None:
    """The zone of a name in the tz database, also behind a vendor's prefix, or of a name that Windows uses."""
    steps = name.strip('" ').casefold().split("/")
    key = next(filter(None, (_keys().get("/".join(steps[-count:])) for count in (3, 2, 1))), None)
    return ZoneInfo(key) if key else None


@cache
def _keys() -> dict[str, str]:
    from icalendar.timezone.windows_to_olson import WINDOWS_TO_OLSON

    known = available_timezones() - {"localtime"}
    names = {key: key for key in known} | WINDOWS_TO_OLSON
    return {name.casefold(): key for name, key in names.items() if key in known}


@dataclass(frozen=True)
class Observance:
    """Standard or daylight time: its offset from UTC, and the local times at which it comes into force."""

    before: timedelta
    offset: timedelta
    first: datetime
    dates: list[datetime]
    rule: dict[str, str]

    @classmethod
    def parse(cls, values: dict[str, str]) -> "Observance | None":
        from icalendar.prop import vUTCOffset

        try:
            offset = vUTCOffset.from_ical(values["TZOFFSETTO"])
            before = vUTCOffset.from_ical(values.get("TZOFFSETFROM", values["TZOFFSETTO"]))
            listed = [values.get("DTSTART", "16010101"), *filter(None, values.get("RDATE", "").split(","))]
            dates = [datetime.fromisoformat(one).replace(tzinfo=None) for one in listed[:OBSERVANCES]]
        except (KeyError, ValueError):
            return None
        rule = dict(part.partition("=")[::2] for part in values.get("RRULE", "").upper().split(";"))
        return cls(before, offset, dates[0], dates, rule)

    def onsets(self, year: int) -> Iterator[datetime]:
        """The listed onsets, and those that the rule gives in this year and the last."""
        yield from self.dates
        if self.rule.get("FREQ") != "YEARLY":
            return
        try:
            until = self.rule.get("UNTIL", "99991231")[:8]
            last = min(year, int(until[:4]), self.first.year + int(self.rule.get("COUNT", year)) - 1)
            for day in filter(None, map(self._day_in, (last - 1, last))):
                if self.first.date() <= day <= date.fromisoformat(until):
                    yield datetime.combine(day, self.first.time())
        except (ValueError, IndexError, OverflowError):
            return

    def _day_in(self, year: int) -> date | None:
        month = int(self.rule.get("BYMONTH", self.first.month))
        opens_on, length = monthrange(year, month)
        listed = [int(day) for day in self.rule.get("BYMONTHDAY", "").split(",", 7)[:7] if day]
        if not (by_day := _BY_DAY.fullmatch(self.rule.get("BYDAY", ""))):
            return date(year, month, listed[0] if listed else self.first.day)
        days = range(1 + (_WEEKDAYS.index(by_day[2]) - opens_on) % 7, length + 1, 7)
        if listed:
            return next((date(year, month, day) for day in days if day in listed), None)
        position = int(by_day[1] or self.rule.get("BYSETPOS", 1))
        return date(year, month, days[min(position, len(days)) - 1 if position > 0 else position])


class DefinedZone(tzinfo):
    """A zone as one calendar defines it."""

    def __init__(self) -> None:
        self._observances: list[Observance] = []

    def add(self, observance: Observance) -> None:
        if len(self._observances) < OBSERVANCES:
            self._observances.append(observance)

    def utcoffset(self, moment: datetime | None) -> timedelta | None:
        if moment is None:
            return None
        local = moment.replace(tzinfo=None)
        past = [(onset, one.offset) for one in self._observances for onset in one.onsets(local.year) if onset <= local]
        return max(past)[1] if past else min(self._observances, key=lambda one: one.first).before

    def fromutc(self, moment: datetime) -> datetime:
        guess = moment + (self.utcoffset(moment) or timedelta())
        return moment + (self.utcoffset(guess) or timedelta())

    def dst(self, moment: datetime | None) -> None:
        return None

    def tzname(self, moment: datetime | None) -> None:
        return None
