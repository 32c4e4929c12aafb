"""Events from calendar parts (RFC 5545). A time has a zone only where the calendar gives one."""

import warnings
from datetime import date
from typing import Any

from ...schemas.fields import Fields, Kind, Occasion

CALENDARS = 4
LONGEST = 100_000  # characters; an invitation is a few thousand
EVENTS = 20
LONGEST_TEXT = 300


def read_calendars(calendars: list[str]) -> tuple[Fields, Kind | None]:
    """The events of these calendars, and whether they are called off. A broken calendar has none."""
    from icalendar import Calendar

    events: list[Occasion] = []
    kind: Kind | None = None
    for text in calendars[:CALENDARS]:
        if len(text) > LONGEST or "BEGIN:VEVENT" not in text.upper():
            continue
        try:
            with warnings.catch_warnings(action="ignore"):
                calendar = Calendar.from_ical(text.encode(errors="replace"))  # it would take a short str for a path
                for event in calendar.walk("VEVENT")[:EVENTS]:
                    if (occasion := _occasion(event)).starts and occasion not in events:
                        events.append(occasion)
                    if _text(calendar, "METHOD") == "CANCEL" or _text(event, "STATUS") == "CANCELLED":
                        kind = "cancellation"
        except Exception:  # the parser promises no particular error
            continue
    return Fields(events=events), kind


def _occasion(event: Any) -> Occasion:
    starts, ends = _moment(event, "DTSTART"), _moment(event, "DTEND")
    return Occasion(name=_text(event, "SUMMARY"), starts=starts, ends=ends, location=_text(event, "LOCATION"))


def _text(component: Any, name: str) -> str | None:
    value = component.get(name)
    return " ".join(value[:LONGEST_TEXT].split()) or None if isinstance(value, str) else None


def _moment(event: Any, name: str) -> str | None:
    moment = getattr(event.get(name), "dt", None)
    return moment.isoformat() if isinstance(moment, date) else None
