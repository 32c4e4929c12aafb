"""Writes trips, due dates, renewals and the ends of coupons as an iCalendar file (RFC 5545).

An entry's UID is its row's id, and its SEQUENCE grows with each mail about it. So a calendar that imports a later
export changes its entries instead of doubling them.
"""

from collections.abc import Iterable
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

from icalendar import Calendar, Event

from ...models.summaries import is_withdrawn
from ...schemas.summaries import Bill, Coupon, Subscription, SummaryRow, Trip
from ..terminal import printable
from .files import byte_writer

_DAY = timedelta(days=1)
_YEARS = range(1970, 2100)  # a date outside these was misread, and its zone would take long to write out


def write_calendar(path: Path, rows: Iterable[SummaryRow], *, withdrawn: bool) -> int:
    """Returns the number of entries. What an earlier export to this file held, and is withdrawn, is cancelled."""
    earlier = path.read_bytes().splitlines() if path.is_file() else []
    known = {line[4:].decode(errors="replace") for line in earlier if line.startswith(b"UID:")}
    calendar = Calendar(version="2.0", prodid="-//mailstencil//summaries//EN")
    years = set()
    for row in rows:
        if (withdrawn or not is_withdrawn(row) or _uid(row) in known) and (entry := _entry(row)):
            calendar.add_component(entry)
            years.add(entry.start.year)
    count = len(calendar.subcomponents)
    if years:
        calendar.add_missing_timezones(date(min(years) - 1, 1, 1), date(max(years) + 2, 1, 1))
        calendar.subcomponents.sort(key=lambda component: component.name != "VTIMEZONE")  # Outlook wants them first
    with byte_writer(path) as write:
        write(calendar.to_ical())
    return count


def _uid(row: SummaryRow) -> str:
    return f"{row.id}@mailstencil"


def _entry(row: SummaryRow) -> Event | None:
    entry = Event()
    start, end = None, None
    if isinstance(row, Trip):
        start, end = _time(row.starts, row.start_zone), _time(row.ends, row.end_zone)
        title = [row.type.capitalize() if row.type != "event" or not row.name else None, row.name]
        _add_text(entry, "location", [row.location])
        _add_text(entry, "description", ["Booking", *row.confirmation_codes] if row.confirmation_codes else [])
    elif isinstance(row, Bill):
        start, title = _day(row.due_date), ["Paid:" if row.paid_on else "Pay", row.merchant, row.amount, row.currency]
    elif isinstance(row, Subscription):
        start, title = _day(row.next_date), [row.merchant, "renews:", row.amount, row.currency]
    elif isinstance(row, Coupon):
        start, title = _day(row.expires), [row.merchant, "coupon", row.code, "ends"]
        _add_text(entry, "description", [row.offer_text])
    if start is None:
        return None
    if isinstance(row, Trip) and row.type == "stay":
        start, end = _day(row.starts) or start, _day(row.ends)
    _add_text(entry, "summary", title)
    entry.add("uid", _uid(row))
    updated = _time(row.updated)
    stamp = updated.astimezone(UTC) if isinstance(updated, datetime) else datetime.now(UTC)
    for name, value in (("dtstamp", stamp), ("last-modified", stamp), ("sequence", len(row.events) - 1)):
        entry.add(name, value)
    entry.add("status", "CANCELLED" if is_withdrawn(row) else "CONFIRMED")
    entry.add("dtstart", start)
    if not isinstance(start, datetime):
        last = date.fromordinal(max(start.toordinal(), (end or start).toordinal()))
        entry.add("dtend", last + _DAY)  # the end of an all-day entry is exclusive
        entry.add("transp", "TRANSPARENT")
    elif isinstance(end, datetime) and (end.tzinfo is None) == (start.tzinfo is None) and end > start:
        entry.add("dtend", end)
    return entry


def _add_text(entry: Event, name: str, words: Iterable[str | None]) -> None:
    if text := " ".join(filter(None, words)):
        entry.add(name, printable(text))


def _day(text: str | None) -> date | None:
    return _time(text and text[:10])


def _time(text: str | None, zone: str | None = None) -> date | None:
    """A time in its airport's zone, else in UTC if it has an offset, else floating: the same on every clock."""
    try:
        time = datetime.fromisoformat(text or "")
    except ValueError:
        return None
    if time.year not in _YEARS:
        return None
    if len(text or "") <= len("YYYY-MM-DD"):
        return time.date()
    if time.tzinfo:
        return time.astimezone(ZoneInfo(zone) if zone else UTC)
    return time.replace(tzinfo=ZoneInfo(zone) if zone else None)
