"""Shows a mail as lines with the place of each value, so that a person can point at one. As private as the mail."""

from msgspec import Struct

from ...schemas.event import Event
from ...schemas.fields import SlotType
from ...schemas.shape import CELL, Shape
from ..facet import Context
from .page import Page
from .slot_store import SlotStore
from .slot_values import TYPES, comparable, event_slots, is_shown, values_of


class MarkedValue(Struct, kw_only=True):
    """A value, and where it stands in its line."""

    start: int  # in characters
    end: int
    type: SlotType
    value: str  # normalised
    name: str  # its label
    slot: str | None  # None for a date, a number or the like that is not known to vary
    row: int | None
    field: str | None  # of the event, that has this value


class MarkedLine(Struct, kw_only=True):
    """A line or a table cell."""

    text: str
    cell: bool  # it continues the row of the line before
    values: list[MarkedValue]


def marked_lines(context: Context, shape: Shape, event: Event) -> list[MarkedLine]:
    """The subject and then the body, with the slots of the event's template. Changes no state."""
    page, store = Page(shape), SlotStore(context)
    lines = [MarkedLine(text=text, cell=page.frame.breaks[at] == CELL, values=[]) for at, text in enumerate(page.lines)]
    known = [(name, value) for name, value in event.fields.custom.items() if isinstance(value, str)]
    known += [(name, value) for name in TYPES for value in values_of(event.fields, name)]
    fields = {comparable(value, "id"): name for name, value in reversed(known)}
    placed, mails = store.read(event.template, page), store.wording(event.template).mails
    for (place, (start, end)), slot in zip(placed, event_slots(page, placed), strict=True):
        lines[place.line].values.append(
            MarkedValue(
                start=start,
                end=end,
                type=slot.type,
                value=slot.value,
                name=slot.name,
                slot=slot.id if is_shown(place, mails) else None,
                row=slot.row,
                field=fields.get(comparable(slot.value, "id")),
            )
        )
    return lines
