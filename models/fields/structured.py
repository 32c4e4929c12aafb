"""Merges into an event what its mail states as data: attachments, calendars and schema.org markup."""

from msgspec.structs import replace

from ...schemas.event import Event
from ...schemas.fields import Fields, FieldSource, Flight, Kind
from ...schemas.shape import Shape
from .calendars import read_calendars
from .markup import Marked
from .page import Page
from .sources import add_fields
from .trips import read_trips


def add_structured(shape: Shape, event: Event, marked: Marked | None) -> Kind | None:
    """Sets a kind that the data states, and returns one that it only implies."""
    implied = None
    if shape.documents and not _timed_legs(event.fields) and not event.fields.stays:
        tickets = Fields()
        read_trips(Page(shape, shape.documents), event.category, tickets)
        tickets.events = [] if event.fields.events else tickets.events
        _add(event, tickets, "text")
    if shape.attached:
        _add(event, shape.attached, "attachment")
        implied = shape.attached_kind or "booking"
        event.kind = "refund" if implied == "refund" else event.kind
    if shape.calendars:
        fields, kind = read_calendars(shape.calendars)
        if not (event.fields.flights or event.fields.stays or event.fields.journeys):  # else the same trip again
            _add(event, fields, "markup")
        event.kind = kind or event.kind
    if marked:
        _add(event, marked.fields, "markup")
        event.kind, implied = marked.stated or event.kind, marked.implied or implied
    return implied


def _add(event: Event, more: Fields, source: FieldSource) -> None:
    """Data is trusted more than text, unless it has fewer whole legs: a boarding pass covers one leg of several."""
    shown = {_digits(flight): flight for flight in event.fields.flights}
    if shown and more.flights:
        more = replace(more, flights=[_completed(flight, shown.get(_digits(flight))) for flight in more.flights])
    if _timed_legs(more) < _timed_legs(event.fields):
        more = replace(more, flights=[], journeys=[] if event.fields.journeys else more.journeys)
    add_fields(event, replace(more), source, trusted=True)


def _digits(flight: Flight) -> str:
    return flight.number[2:].lstrip("0")


def _completed(stated: Flight, shown: Flight | None) -> Flight:
    """A flight's data, with what only the text has: a missing value, or the local time where the data has UTC."""
    if shown is None:
        return stated

    def moment(ours: str | None, theirs: str | None) -> str | None:
        is_local = ours and "T" in ours and (not ours.endswith("+00:00") or ours[:16] == (theirs or "")[:16])
        return ours if is_local or (ours and "T" not in (theirs or "")) else theirs

    return Flight(
        number=stated.number,
        origin=stated.origin or shown.origin,
        to=stated.to or shown.to,
        departs=moment(stated.departs, shown.departs),
        arrives=moment(stated.arrives, shown.arrives),
    )


def _timed_legs(fields: Fields) -> int:
    """How many legs have both ends and a time of departure."""
    legs = [(leg.origin, leg.to, leg.departs) for legs in (fields.flights, fields.journeys) for leg in legs]
    return sum(bool(origin and to and "T" in (departs or "")) for origin, to, departs in legs)
