"""Merges the fields from several sources (rules, markup, text) into an event, by order of trust.

Invariant: a total and its currency come from one source, unless both sources give the same amount.
"""

from collections.abc import Iterator
from decimal import Decimal
from itertools import compress

from msgspec.structs import astuple

from ...schemas.event import Event
from ...schemas.fields import Fields, FieldSource

NAMES = Fields.__struct_fields__


def filled(fields: Fields) -> Iterator[str]:
    """The names of the fields that hold something."""
    return compress(NAMES, astuple(fields))


def add_fields(event: Event, more: Fields, source: FieldSource, trusted: bool = False) -> None:
    """Take each field that is missing, or every field from a source that is trusted more."""
    fields = event.fields
    if more.total and fields.total and Decimal(more.total) != Decimal(fields.total):
        if trusted:
            fields.currency = None
            event.field_sources.pop("currency", None)
        else:
            more.currency = None
    for name in filled(more):
        if trusted or name not in event.field_sources:
            setattr(fields, name, getattr(more, name))
            event.field_sources[name] = source
