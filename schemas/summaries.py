"""The rows of `mailstencil summarize`. They are as private as the mail. Amounts are decimals; dates, ISO 8601."""

from typing import Literal

from msgspec import Struct

from .fields import ParcelStatus

Period = Literal["weekly", "monthly", "quarterly", "half-yearly", "yearly"]
TripType = Literal["flight", "train", "bus", "ferry", "car", "stay", "event"]


class SummaryRow(Struct, kw_only=True):
    """What the rows of all six tables have."""

    id: str  # stays the same when later mail changes the row
    recipient: str | None
    events: list[str]  # the ids of the events that it came from, oldest first
    updated: str | None  # when the latest of them was sent
    may_be_same_as: list[str] = []  # ids of rows that may tell of the same thing, but could not be joined for sure


class Purchase(SummaryRow, kw_only=True):
    """One real spend, net of refunds. A negative `net` is a refund that may belong to one of several purchases."""

    date: str | None
    merchant: str | None
    net: str
    currency: str | None
    refunded: str | None
    order_ids: list[str]
    category: str


class Parcel(SummaryRow, kw_only=True):
    """One shipment, in its latest state."""

    tracking_number: str
    carrier: str | None
    status: ParcelStatus
    expected_delivery: str | None
    merchant: str | None
    order_ids: list[str]


class Bill(SummaryRow, kw_only=True):
    """One demand for payment, with its reminders and its payment."""

    merchant: str | None
    amount: str | None
    currency: str | None
    due_date: str | None
    status: Literal["due", "paid"]
    paid_on: str | None


class Subscription(SummaryRow, kw_only=True):
    """A charge that comes back at even intervals. It has `lapsed` if the last one expected never came."""

    merchant: str | None
    amount: str
    currency: str | None
    period: Period | None
    next_date: str | None
    status: Literal["active", "lapsed", "cancelled"]


class Trip(SummaryRow, kw_only=True):
    """One leg, stay or event. Its times are local; the zones are IANA names, known for airports."""

    type: TripType
    starts: str
    ends: str | None
    name: str | None
    location: str | None
    confirmation_codes: list[str]
    start_zone: str | None
    end_zone: str | None
    status: Literal["booked", "cancelled"]


class Coupon(SummaryRow, kw_only=True):
    """One code that a shop offered."""

    merchant: str | None
    code: str
    expires: str | None
    offer_text: str | None
    status: Literal["valid", "used", "expired"]


ROW_TYPES: dict[str, type[SummaryRow]] = {
    "purchases": Purchase,
    "parcels": Parcel,
    "bills": Bill,
    "subscriptions": Subscription,
    "trips": Trip,
    "coupons": Coupon,
}
