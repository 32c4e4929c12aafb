"""Fields from schema.org markup: JSON-LD, and microdata written as JSON-LD.

Markup is the sender's own word, but often sloppy: any property may be a text, a number, a thing or a list of them,
and the JSON may be slightly broken. What cannot be understood is left out; nothing here raises.
"""

import html
import re
from datetime import datetime
from decimal import Decimal
from functools import lru_cache
from typing import Any, Literal, NamedTuple, TypeVar

import msgspec

from ...schemas.fields import Fields, Flight, Item, Journey, Kind, Occasion, ParcelStatus, Stay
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
_DECIMAL = re.compile(r"[0-9]{1,12}(?:\.[0-9]{1,6})?")  # in schema.org, a point never parts thousands
_FLIGHT = re.compile(r"(?:[A-Z]{2,3}|[A-Z][0-9]|[0-9][A-Z])[0-9]{1,4}[A-Z]?")
_PLACEHOLDER = re.compile(r"\{\{|\$\{|\*\||%%|^(?:null|none|undefined|n/a)$", re.IGNORECASE)
# By the end of a status, in order. A bill that will be paid automatically is a bill still.
_PARCEL_STATUSES: dict[str, ParcelStatus] = {
    **dict.fromkeys(("problem", "notdelivered", "undelivered", "failed", "exception"), "problem"),
    **dict.fromkeys(("pickupavailable", "availableforpickup", "readyforpickup"), "ready_for_pickup"),
    **dict.fromkeys(("intransit", "shipped", "outfordelivery"), "in_transit"),
    "delivered": "delivered",
}
_STATUSES: dict[str, Kind] = {
    **dict.fromkeys(("cancelled", "canceled"), "cancellation"),
    "returned": "refund",
    "paymentcomplete": "payment",
    **dict.fromkeys(("paymentautomaticallyapplied", "paymentpastdue"), "bill"),
}
_PARCEL_KINDS: dict[ParcelStatus | None, Kind] = {
    "in_transit": "shipment",
    "ready_for_pickup": "delivery",
    "delivered": "delivery",
}
_PARTS = ("deliverychargespecification", "unitpricespecification")  # of an order's price
_TAX = re.compile(r"(?:sales )?tax(?:es)?|vat|gst", re.IGNORECASE)
_STOPS: dict[str, tuple[Literal["train", "bus", "ferry"], str]] = {
    "trainreservation": ("train", "Station"),
    "busreservation": ("bus", "BusStop"),
    "boatreservation": ("ferry", "BoatTerminal"),
}
_decode = msgspec.json.Decoder(float_hook=str).decode  # so that 84.90 keeps its last digit


class Marked(NamedTuple):
    fields: Fields
    stated: Kind | None  # by a status
    implied: Kind | None  # by the type alone, which a notice of delay shares with the order


def read_markup(scripts: list[str]) -> Marked:
    """The fields that these scripts state, and the kind of mail."""
    reading, documents = _Reading(), []
    allowed = REPAIRED_CHARACTERS
    for script in scripts[:SCRIPTS]:
        try:
            things = _decode(script)
        except (ValueError, RecursionError):
            allowed -= len(script)
            things = _repair(script) if allowed >= 0 else None
        documents += _things(things)
    reading.take(documents, DEPTH)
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
def _meaning(status: str | None) -> tuple[Kind | None, ParcelStatus | None]:
    letters = "".join(filter(str.isalpha, (status or "").lower()))
    parcel = next((meaning for word, meaning in _PARCEL_STATUSES.items() if letters.endswith(word)), None)
    return next((kind for word, kind in _STATUSES.items() if letters.endswith(word)), _PARCEL_KINDS.get(parcel)), parcel


def _type(thing: Thing) -> str:
    return (_text(thing, "@type", "type") or "").rpartition("/")[2].rpartition(":")[2].lower()


def _is_cancelled(thing: Thing) -> bool:
    statuses = (_text(thing, "reservationStatus", "eventStatus"), _text(_thing(thing, "reservationFor"), "eventStatus"))
    return any(_meaning(status)[0] == "cancellation" for status in statuses)


def _is_part(specification: Thing) -> bool:
    """Whether a price specification is a charge, a tax or the price of one piece, and so no total."""
    is_charge = _type(specification) in (*_PARTS, "paymentchargespecification")
    return is_charge or _TAX.fullmatch(_text(specification, "name") or "") is not None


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
        if name == "priceSpecification":
            holder = next((one for one in _things(thing.get(name)) if not _is_part(one)), {})
            if not holder:
                continue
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
        things = _things(value) if depth else []
        if any(_type(thing).endswith(("reservation", "event")) and not _is_cancelled(thing) for thing in things):
            things = [thing for thing in things if not _is_cancelled(thing)]  # a rebooking lists what it replaces
        for thing in things:
            kind = _type(thing)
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
        stated, parcel_status = _meaning(status)
        self.stated, self.implied = self.stated or stated, self.implied or kind
        if stated or kind == "shipment":  # a problem with an order need not be one with its parcel
            self.fields.parcel_status = self.fields.parcel_status or parcel_status
        if card := re.search(r"([0-9]{4})$", (_text(thing, "paymentMethodId", "accountId") or "").replace(" ", "")):
            self.fields.account = self.fields.account or card[1]
        for specification in _things(thing.get("priceSpecification")):
            if _TAX.fullmatch(_text(specification, "name") or "") and (tax := _price(specification, "price")):
                self.fields.tax = tax[0]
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
        statuses = (_text(parcel, "deliveryStatus"), _text(_thing(parcel, "partOfOrder"), "orderStatus"))
        self._note({}, None, "shipment", next((status for status in statuses if _meaning(status)[1]), statuses[0]))
        self.fields.carrier = self.fields.carrier or _text(parcel, "carrier", "provider")
        if self.fields.parcel_status != "delivered":
            expected = _day(parcel, "expectedArrivalUntil", "expectedArrivalFrom")
            self.fields.expected_delivery = self.fields.expected_delivery or expected
        if not self.fields.items:
            self._items(parcel.get("itemShipped"))
        for order in _things(parcel.get("partOfOrder")) if depth > 1 else ():
            self._order(order | {"orderStatus": None}, depth - 1)

    def _invoice(self, invoice: Thing, depth: int) -> None:
        self._note(invoice, None, "bill", _text(invoice, "paymentStatus"), "totalPaymentDue")
        scheduled = _day(invoice, "scheduledPaymentDate")
        if self.stated == "payment":
            self.fields.paid_on = scheduled
        else:
            self.fields.due_date = _day(invoice, "paymentDueDate", "paymentDue") or scheduled or self.fields.due_date
        for order in _things(invoice.get("referencesOrder")):
            _add(self.fields.order_ids, _text(order, "orderNumber"))

    def _reservation(self, kind: str, booking: Thing, depth: int) -> None:
        code = _text(booking, "reservationNumber", "reservationId", "confirmationNumber")
        _add(self.fields.confirmation_codes, code)
        self._note(booking, code, "booking", _text(booking, "reservationStatus"), "totalPrice", "price")
        if kind == "rentalcarreservation" and (departs := _moment(booking, "pickupTime")):
            origin, to = _text(booking, "pickupLocation"), _text(booking, "dropoffLocation")
            arrives = _moment(booking, "dropoffTime")
            _add(self.fields.journeys, Journey(mode="car", origin=origin, to=to, departs=departs, arrives=arrives))
        for what in _things(booking.get("reservationFor")):
            if kind == "flightreservation":
                self._flight(what)
            elif kind in _STOPS:
                self._journey(what, *_STOPS[kind])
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

    def _journey(self, trip: Thing, mode: Literal["train", "bus", "ferry"], stop: str) -> None:
        origin, to = (_text(trip, end + stop, end + "Station") for end in ("departure", "arrival"))
        departs, arrives = _moment(trip, "departureTime"), _moment(trip, "arrivalTime")
        if origin or departs:
            _add(self.fields.journeys, Journey(mode=mode, origin=origin, to=to, departs=departs, arrives=arrives))

    def _event(self, event: Thing, booking: Thing) -> None:
        if _is_cancelled(event):
            self.stated = "cancellation"
        if starts := _moment(event, "startDate", "startTime") or _moment(booking, "startTime"):
            place = _text(event, "location", "address") or _text(_thing(event, "address"), "streetAddress")
            ends = _moment(event, "endDate") or _moment(booking, "endTime")
            _add(self.fields.events, Occasion(name=_text(event, "name"), starts=starts, ends=ends, location=place))
