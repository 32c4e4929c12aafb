"""The data found in a mail. What was not found is left out. Amounts are unsigned decimals; dates, ISO 8601."""

from typing import Literal

from msgspec import Struct, field

Kind = Literal["order", "shipment", "delivery", "refund", "cancellation", "bill", "payment", "booking", "check-in"]
FieldSource = Literal["rule", "markup", "learned", "text", "image", "taught", "attachment", "assumed"]
ParcelStatus = Literal["in_transit", "ready_for_pickup", "delivered", "problem"]
SlotType = Literal["amount", "date", "time", "id", "number", "text"]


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


class Journey(Struct, kw_only=True, omit_defaults=True):
    """One leg of a trip over land or water, or the hire of a car from pick-up to return. Times are local."""

    mode: Literal["train", "bus", "ferry", "car"]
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
    journeys: list[Journey] = []
    carrier: str | None = None
    parcel_status: ParcelStatus | None = None
    expected_delivery: str | None = None
    account: str | None = None  # the last digits of a card or an account
    paid_on: str | None = None
    tax: str | None = None
    coupons_used: list[str] = []  # codes that an order redeemed; `coupon_codes` has those on offer
    renews_on: str | None = None  # the day of a subscription's next charge


class Slot(Struct, kw_only=True, omit_defaults=True):
    """A value that varies between the mails of a template."""

    id: str  # lasts as long as the template
    name: str  # the label beside the value in this mail, in snake case
    type: SlotType
    value: str
    row: int | None = None  # which repetition of a repeated block, from 0
