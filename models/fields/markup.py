"""Fields from schema.org markup: JSON-LD, and microdata written as JSON-LD.

Markup is the sender's own word, but often sloppy: any property may be a text, a number, a thing or a list of them,
and the JSON may be slightly broken. What cannot be understood is left out; nothing here raises.
"""

import html
import re
from datetime import datetime
from decimal import Decimal
from functools import lru_cache
from typing import Any, NamedTuple, TypeVar

import msgspec

from ...schemas.fields import Fields, Flight, Item, Kind, Occasion, Stay
from ..values.dates import parse_moment
from ..values.money import currency_of, parse_money

Thing = dict[str, Any]
Value = TypeVar("Value")

SCRIPTS = 32
THINGS = 100  # in one list
DEPTH = 6  # of things within things
LONGEST_TEXT = 300
# Repair is slow Python, and worse than linear on nonsense. Real broken scripts are a few kilobytes.
REPAIRED_CHARACTERS, REPAIRED_BRACKETS = 20_000, 200  # in one mail, and in one script
_DECIMAL = re.compile(r"[0-9]{1,12}(?:\.[0-9]{1,2}|\.[0-9]{4,6})?")
_FLIGHT = re.compile(r"(?:[A-Z]{2,3}|[A-Z][0-9]|[0-9][A-Z])[0-9]{1,4}[A-Z]?")
_PLACEHOLDER = re.compile(r"\{\{|\$\{|\*\||%%|^(?:null|none|undefined|n/a)$", re.IGNORECASE)
_STATUSES: dict[str, Kind] = {
    "cancelled": "cancellation",
    "canceled": "cancellation",
    "returned": "refund",
    "delivered": "delivery",
    "intransit": "shipment",
    "shipped": "shipment",
    "outfordelivery": "shipment",
    "pickupavailable": "delivery",
    "availableforpickup": "delivery",
    "paymentcomplete": "payment",
    "paymentautomaticallyapplied": "payment",
}
_decode = msgspec.json.Decoder(float_hook=str).decode  # so that 84.90 keeps its last digit


class Marked(NamedTuple):
    fields: Fields
    stated: Kind | None  # by a status
    implied: Kind | None  # by the type alone, which a notice of delay shares with the order


def read_markup(scripts: list[str]) -> Marked:
    """The fields that these scripts state, and the kind of mail."""
    reading = _Reading()
    allowed = REPAIRED_CHARACTERS
    for script in scripts[:SCRIPTS]:
        try:
            things = _decode(script)
        except (ValueError, RecursionError):
            allowed -= len(script)
            things = _repair(script) if allowed >= 0 else None
        reading.take(things, DEPTH)
    return Marked(reading.finish(), reading.stated, reading.implied)


def _repair(script: str) -> object:
    if script.count("{") + script.count("[") > REPAIRED_BRACKETS:
        return None
    import json_repair

    try:
        return json_repair.loads(html.unescape(script) if "&quot;" in script else script)
    except Exception:  # it promises no particular error
        return None


def _things(value: object) -> list[Thing]:
    if isinstance(value, list):
        return [one for one in value[:THINGS] if isinstance(one, dict)]
    return [value] if isinstance(value, dict) else []


def _thing(thing: Thing, *names: str) -> Thing:
    for name in names:
        if name in thing:
            return things[0] if (things := _things(thing[name])) else {}
    return {}


def _text(thing: Thing, *names: str) -> str | None:
    """The first of these properties that holds a text, a number, or a thing with a name."""
    for name in names:
        value = thing.get(name)
        if value is None:
            continue
        if not isinstance(value, str):
            value = _scalar(value)
        if text := _tidy(value[:LONGEST_TEXT]):
            return text
    return None


def _scalar(value: object) -> str:
    if isinstance(value, list):
        value = value[0] if value else None
    if isinstance(value, dict):
        value = value.get("name") or value.get("value") or value.get("@value") or value.get("@id")
    return str(value) if isinstance(value, (str, int, float)) and not isinstance(value, bool) else ""


@lru_cache(maxsize=4096)  # types, statuses, names and places come again and again
def _tidy(value: str) -> str | None:
    text = " ".join(html.unescape(value).encode(errors="replace").decode().split())
    return None if _PLACEHOLDER.search(text) else text


@lru_cache(maxsize=256)
def _stated(status: str) -> Kind | None:
    return next((kind for word, kind in _STATUSES.items() if status.lower().endswith(word)), None)


def _moment(thing: Thing, *names: str) -> str | None:
    if (text := _text(thing, *names)) is None:
        return None
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        return parse_moment(text)
    return moment.isoformat(timespec="seconds") if len(text) > len("2026-03-02") else moment.date().isoformat()


def _day(thing: Thing, *names: str) -> str | None:
    return (moment := _moment(thing, *names)) and moment[:10]


def _price(thing: Thing, *names: str) -> tuple[str, str | None] | None:
    for name in names:
        holder = _thing(thing, name)
        if text := _text(holder, "price", "value") if holder else _text(thing, name):
            money = (text, None) if _DECIMAL.fullmatch(text) else parse_money(text)
            if money:
                code = _text(holder, "priceCurrency", "currency") or _text(thing, "priceCurrency") or ""
                return money[0], currency_of(code.upper()) or money[1]
    return None


def _add(values: list[Value], value: Value | None) -> None:
    if value and value not in values and len(values) < THINGS:
        values.append(value)


class _Reading:
    def __init__(self) -> None:
        self.fields = Fields()
        self.stated: Kind | None = None
        self.implied: Kind | None = None
        self._prices: dict[str | None, set[tuple[str, str | None]]] = {}  # by order or reservation

    def take(self, value: object, depth: int) -> None:
        for thing in _things(value) if depth else ():
            kind = (_text(thing, "@type", "type") or "").rpartition("/")[2].rpartition(":")[2].lower()
            if kind == "order":
                self._order(thing, depth)
            elif kind == "parceldelivery":
                self._parcel(thing, depth)
            elif kind == "invoice":
                self._invoice(thing, depth)
            elif kind.endswith(("reservation", "reservationpackage")):
                self._reservation(kind, thing, depth)
            elif kind.endswith("event"):
                self._event(thing, thing)
            elif kind == "discountoffer":
                _add(self.fields.coupon_codes, _text(thing, "discountCode"))
                self.fields.offer_text = _text(thing, "description", "name")
                self.fields.offer_expires = _day(thing, "availabilityEnds", "validThrough")
            else:
                for name in ("@graph", "about", "mainEntity", "object", "itemListElement", "item"):
                    if name in thing:
                        self.take(thing[name], depth - 1)

    def finish(self) -> Fields:
        """Each leg and passenger repeats its booking's price. Differing prices of one booking are no total."""
        prices = [price for found in self._prices.values() for price in found]
        if prices and len(prices) == len(self._prices) and len({currency for _, currency in prices}) == 1:
            self.fields.total = str(sum(Decimal(amount) for amount, _ in prices))
            self.fields.currency = prices[0][1]
        return self.fields

    def _note(self, thing: Thing, key: str | None, kind: Kind, status: str | None, *prices: str) -> None:
        if price := _price(thing, *prices):
            self._prices.setdefault(key, set()).add(price)
        self.stated, self.implied = self.stated or _stated(status or ""), self.implied or kind
        self.fields.merchant = self.fields.merchant or _text(thing, "merchant", "seller", "provider", "broker")

    def _order(self, order: Thing, depth: int) -> None:
        number = (_text(order, "orderNumber", "confirmationNumber") or "").lstrip("# ")
        _add(self.fields.order_ids, number)
        self._note(order, number, "order", _text(order, "orderStatus"), "price", "totalPrice", "priceSpecification")
        if not self.fields.items or len(self.fields.order_ids) > 1:
            self._items(order.get("acceptedOffer") or order.get("orderedItem"))
        self.take(order.get("orderDelivery"), depth - 1)

    def _items(self, offers: object) -> None:
        for offer in _things(offers):
            if (name := _text(offer, "itemOffered", "orderedItem", "name")) and len(self.fields.items) < THINGS:
                count, price = _text(offer, "eligibleQuantity", "orderQuantity") or "", _price(offer, "price")
                quantity = int(count) if count.isdecimal() and len(count) < 7 else None
                self.fields.items.append(Item(name=name, quantity=quantity, amount=price[0] if price else None))

    def _parcel(self, parcel: Thing, depth: int) -> None:
        _add(self.fields.tracking_numbers, (_text(parcel, "trackingNumber") or "").replace(" ", ""))
        self._note({}, None, "shipment", _text(parcel, "deliveryStatus"))
        if not self.fields.items:
            self._items(parcel.get("itemShipped"))
        for order in _things(parcel.get("partOfOrder")) if depth > 1 else ():
            self._order(order | {"orderStatus": None}, depth - 1)

    def _invoice(self, invoice: Thing, depth: int) -> None:
        self._note(invoice, None, "bill", _text(invoice, "paymentStatus"), "totalPaymentDue")
        self.fields.due_date = _day(invoice, "paymentDueDate", "paymentDue") or self.fields.due_date
        for order in _things(invoice.get("referencesOrder")):
            _add(self.fields.order_ids, _text(order, "orderNumber"))

    def _reservation(self, kind: str, booking: Thing, depth: int) -> None:
        code = _text(booking, "reservationNumber", "reservationId", "confirmationNumber")
        _add(self.fields.confirmation_codes, code)
        self._note(booking, code, "booking", _text(booking, "reservationStatus"), "totalPrice", "price")
        for what in _things(booking.get("reservationFor")):
            if kind == "flightreservation":
                self._flight(what)
            elif kind == "lodgingreservation":
                first, last = _day(booking, "checkinDate", "checkinTime"), _day(booking, "checkoutDate", "checkoutTime")
                if (name := _text(what, "name")) or first or last:
                    _add(self.fields.stays, Stay(name=name, check_in=first, check_out=last))
            elif kind in ("eventreservation", "foodestablishmentreservation"):
                self._event(what, booking)
        self.take(booking.get("subReservation"), depth - 1)

    def _flight(self, flight: Thing) -> None:
        number = (_text(flight, "flightNumber") or "").replace(" ", "").upper()
        airline = _text(_thing(flight, "airline", "provider"), "iataCode") or ""
        if number[:2].isdigit() or len(number) == 1:
            number = airline.upper() + number
        if _FLIGHT.fullmatch(number):
            origin = _text(_thing(flight, "departureAirport"), "iataCode")
            to = _text(_thing(flight, "arrivalAirport"), "iataCode")
            departs, arrives = _moment(flight, "departureTime"), _moment(flight, "arrivalTime")
            _add(self.fields.flights, Flight(number=number, origin=origin, to=to, departs=departs, arrives=arrives))

    def _event(self, event: Thing, booking: Thing) -> None:
        if starts := _moment(event, "startDate", "startTime") or _moment(booking, "startTime"):
            place = _text(event, "location", "address") or _text(_thing(event, "address"), "streetAddress")
            ends = _moment(event, "endDate") or _moment(booking, "endTime")
            _add(self.fields.events, Occasion(name=_text(event, "name"), starts=starts, ends=ends, location=place))
