"""Events from calendar parts (RFC 5545). A time has a zone only where the calendar gives one.

icalendar parses single lines and values here, and never a whole calendar: that would store the calendar's time zones
for the life of the process, where other people's mail finds them, and expand their recurrence rules without a limit.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta, tzinfo

from ...schemas.fields import Fields, Kind, Occasion
from .calendar_zones import DefinedZone, Observance, named_zone

CALENDARS = 4
LONGEST = 100_000  # characters; an invitation is a few thousand
EVENTS = 20
LONGEST_TEXT = 300
LONGEST_LINE = 1000  # characters parsed of one property
_FOLD = re.compile(r"\r?\n[ \t]")
_USED = re.compile(
    r"^(?:BEGIN|END|METHOD|STATUS|SUMMARY|LOCATION|DTSTART|DTEND|DURATION|TZID|TZOFFSETTO|TZOFFSETFROM|RRULE|RDATE)"
    r"[:;][^\r\n]*",
    re.IGNORECASE | re.MULTILINE,
)


@dataclass
class _Component:
    """A `BEGIN` ... `END` block, with the first value of each of its own properties."""

    name: str
    parent: "_Component | None" = None
    values: dict[str, str] = field(default_factory=dict)
    zone_names: dict[str, str] = field(default_factory=dict)  # the TZID parameter of each property

    def text(self, name: str) -> str | None:
        return " ".join(self.values.get(name, "")[:LONGEST_TEXT].split()) or None


def read_calendars(calendars: list[str]) -> tuple[Fields, Kind | None]:
    """The events of these calendars. If all of them are called off, the mail is a cancellation; else those are omitted.

    An event whose start cannot be read is left out.
    """
    standing: list[Occasion] = []
    cancelled: list[Occasion] = []
    for text in calendars[:CALENDARS]:
        components = list(_components(text)) if len(text) <= LONGEST else []
        zones = _defined_zones(components)
        for event in [component for component in components if component.name == "VEVENT"][:EVENTS]:
            method = event.parent.values.get("METHOD", "") if event.parent else ""
            is_off = method.upper() == "CANCEL" or event.values.get("STATUS", "").upper() in ("CANCELLED", "CANCELED")
            events = cancelled if is_off else standing
            if (occasion := _occasion(event, zones)) not in events and (occasion.starts or is_off):
                events.append(occasion)
    events = [occasion for occasion in standing or cancelled if occasion.starts]
    return Fields(events=events), "cancellation" if cancelled and not standing else None


def _components(text: str) -> Iterator[_Component]:
    from icalendar.parser import Contentline

    current: _Component | None = None
    for match in _USED.finditer(_FOLD.sub("", text.lstrip("\ufeff"))):
        try:
            name, parameters, value = Contentline(match[0][:LONGEST_LINE]).parts()
        except ValueError:
            continue
        name, value = name.upper(), value.strip()
        if name == "BEGIN":
            yield (current := _Component(value.upper(), current))
        elif current is None:
            continue
        elif name == "END":
            current = current.parent
        elif name == "RDATE":
            current.values[name] = f"{current.values.get(name, '')},{value}"
        elif name not in current.values:
            current.values[name], current.zone_names[name] = value, str(parameters.get("TZID", ""))


def _defined_zones(components: list[_Component]) -> dict[str, DefinedZone]:
    zones: dict[str, DefinedZone] = {}
    for part in components:
        if part.name in ("STANDARD", "DAYLIGHT") and part.parent and (observance := Observance.parse(part.values)):
            zones.setdefault(part.parent.values.get("TZID", "").casefold(), DefinedZone()).add(observance)
    return zones


def _occasion(event: _Component, zones: dict[str, DefinedZone]) -> Occasion:
    occasion = Occasion(name=event.text("SUMMARY"), location=event.text("LOCATION"))
    try:
        starts = _moment(event, "DTSTART", zones)
        occasion.starts = starts.isoformat()
        ends = _moment(event, "DTEND", zones) if "DTEND" in event.values else _after(starts, event.values["DURATION"])
        if not isinstance(ends, datetime):
            ends = max(ends - timedelta(days=1), date(starts.year, starts.month, starts.day))  # the end is exclusive
        occasion.ends = ends.isoformat()
    except (KeyError, ValueError, OverflowError):
        pass  # what was read so far stands
    return occasion


def _moment(event: _Component, name: str, zones: dict[str, DefinedZone]) -> date:
    value, zone_name = event.values[name].upper(), event.zone_names[name]
    if "T" not in value:
        return date.fromisoformat(value.removesuffix("Z"))
    moment = datetime.fromisoformat(value)
    if moment.tzinfo or not zone_name:
        return moment
    # A place in the tz database has its whole history there. Any other name means what this calendar says it does.
    defined: tzinfo | None = zones.get(zone_name.casefold())
    return moment.replace(
        tzinfo=(named_zone(zone_name) or defined) if "/" in zone_name else defined or named_zone(zone_name)
    )


def _after(starts: date, duration: str) -> date:
    """Days and weeks are counted on the calendar, and hours as they pass, also over a change of the clocks."""
    from icalendar.prop import vDuration

    length: timedelta = vDuration.from_ical(duration.upper())
    if length < timedelta():
        raise ValueError("an event cannot end before it starts")
    if not isinstance(starts, datetime) or starts.tzinfo is None:
        return starts + length
    days = timedelta(days=0 if duration.upper().lstrip("+").startswith("PT") else length.days)
    return ((starts + days).astimezone(UTC) + (length - days)).astimezone(starts.tzinfo)
