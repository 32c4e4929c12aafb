"""The typed columns that events and summaries have in a table."""

from collections.abc import Callable, Iterable
from difflib import get_close_matches
from operator import attrgetter
from typing import Any, Literal, NamedTuple

from msgspec import json

from ...models.errors import CannotRun
from ...schemas.event import Event
from ...schemas.fields import Fields
from ...schemas.summaries import SummaryRow

# An `instant` has a zone, and a `local` time is what the clock shows on the spot. `nested` stays a list or a mapping.
ColumnType = Literal["text", "texts", "amount", "day", "instant", "local", "flag", "share", "nested"]
DEFAULT_COLUMNS = ("date", "merchant", "subject", "kind", "total", "currency", "ids")

# A name has one type wherever it stands. All other columns are text.
_NAMES: dict[ColumnType, str] = {
    "texts": "ids order_ids confirmation_codes tracking_numbers coupon_codes coupons_used may_be_same_as",
    "amount": "total tax net refunded amount",
    "day": "date due_date offer_expires expected_delivery paid_on renews_on next_date expires",
    "instant": "sent_at received_at updated",
    "local": "starts ends",
    "flag": "forwarded published offer",
    "share": "confidence",
    "nested": "items flights journeys stays events attachments scores field_sources custom slots",
}
_TYPES = {name: kind for kind, names in _NAMES.items() for name in names.split()}


class Column(NamedTuple):
    name: str
    type: ColumnType
    value: Callable[[Any], Any]  # of an event or a row, as JSON has it


def _column(name: str, value: Callable[[Any], Any]) -> Column:
    return Column(name, _TYPES.get(name, "text"), value)


def _ids(event: Event) -> list[str]:
    return [*event.fields.order_ids, *event.fields.confirmation_codes, *event.fields.tracking_numbers]


_OF_EVENTS: dict[str, Callable[[Event], Any]] = {
    **dict.fromkeys(DEFAULT_COLUMNS, _ids),  # for their order; all but `ids` are replaced below
    **{name: attrgetter(name) for name in Event.__struct_fields__ if name not in ("schema", "fields")},
    **{name: attrgetter(f"fields.{name}") for name in Fields.__struct_fields__},
    "date": lambda event: event.date and event.date[:10],  # the sender's day; spreadsheets do not read a time zone
    "sent_at": attrgetter("date"),
    "merchant": lambda event: event.fields.merchant or event.sender_name or event.sender_domain,
    "slots": lambda event: event.slots or [],
}


def event_columns(names: Iterable[str]) -> list[Column]:
    """Columns by name: `all`, an event's own fields, its `fields`, and custom fields, with or without `custom.`."""
    listed = [name.strip() for name in names if name.strip()]
    if not listed:
        raise CannotRun("name at least one column")
    spelled_out = (one for name in listed for one in (_OF_EVENTS if name == "all" else [name]))
    return list(map(_event_column, dict.fromkeys(spelled_out)))


def _event_column(name: str) -> Column:
    short = name.removeprefix("fields.")
    if short in _OF_EVENTS:
        return _column(short, _OF_EVENTS[short])._replace(name=name)
    custom = short.removeprefix("custom.")
    if custom == short and (meant := get_close_matches(short.lower(), _OF_EVENTS, 1, 0.8)):
        raise CannotRun(f"there is no column {name}: did you mean {meant[0]}? For a custom field, write custom.{name}")
    return Column(name, "text", lambda event: event.fields.custom.get(custom))


def unconfirmed(columns: Iterable[Column]) -> set[str]:
    """The names that were taken for custom fields although they do not say so, and may be slips."""
    names = (column.name.removeprefix("fields.") for column in columns)
    return {name for name in names if name not in _OF_EVENTS and not name.startswith("custom.")}


def row_columns(row_type: type[SummaryRow]) -> list[Column]:
    """A summary's own columns first, and then those that all summaries have."""
    names = sorted(row_type.__struct_fields__, key=lambda name: name in SummaryRow.__struct_fields__)
    columns = (_column(name, attrgetter(name)) for name in names)
    return [column._replace(type="texts") if column.name == "events" else column for column in columns]


def as_text(value: object) -> str:
    """A value in one cell: a list of words with spaces between them, and anything else that is no text as JSON."""
    if value is None or isinstance(value, str):
        return value or ""
    if isinstance(value, list | dict) and all(isinstance(word, str) and isinstance(value, list) for word in value):
        return " ".join(value)
    return json.encode(value).decode()
