"""The data found in a mail. What was not found is left out. Amounts are unsigned decimals; dates, ISO 8601."""

from typing import Literal

from msgspec import Struct, field

Kind = Literal["order", "shipment", "delivery", "refund", "cancellation", "bill", "payment", "booking", "check-in"]
FieldSource = Literal["rule", "markup", "learned", "text", "image"]


class Item(Struct, kw_only=True, omit_defaults=True):
    """A line of an order or a bill."""

    name: str
    quantity: int | None = None
    amount: str | None = None


class Flight(Struct, kw_only=True, omit_defaults=True):
    """One leg of a trip by air, with airports as IATA codes."""

    number: str
    origin: str | None = field(default=None, name="from")
    to: str | None = None
    departs: str | None = None
    arrives: str | None = None


class Stay(Struct, kw_only=True, omit_defaults=True):
    """A booking of lodging."""

    name: str | None = None
    check_in: str | None = None
    check_out: str | None = None


class Occasion(Struct, kw_only=True, omit_defaults=True):
    """A show, meeting, table or appointment."""

    name: str | None = None
    starts: str | None = None
    ends: str | None = None
    location: str | None = None


class Fields(Struct, kw_only=True, omit_defaults=True):
    """The data found in one mail."""

    merchant: str | None = None
    order_ids: list[str] = []
    confirmation_codes: list[str] = []
    tracking_numbers: list[str] = []
    total: str | None = None
    currency: str | None = None
    direction: Literal["in", "out"] | None = None
    due_date: str | None = None
    items: list[Item] = []
    flights: list[Flight] = []
    stays: list[Stay] = []
    events: list[Occasion] = []
    coupon_codes: list[str] = []
    offer_text: str | None = None
    offer_expires: str | None = None
    custom: dict[str, str | list[str | dict[str, str]]] = {}  # what a user's rule reads under names of its own
