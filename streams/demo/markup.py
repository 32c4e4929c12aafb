"""The schema.org JSON-LD that a few senders add to their mail."""

from typing import Any

import msgspec

from ...schemas.fields import Fields


def _thing(kind: str, **properties: Any) -> dict[str, Any]:
    return {"@type": kind, **properties}


def _things(fields: Fields) -> list[dict[str, Any]]:
    if fields.order_ids:
        offers = [
            _thing(
                "Offer",
                itemOffered=_thing("Product", name=item.name),
                price=item.amount,
                eligibleQuantity=_thing("QuantitativeValue", value=item.quantity),
            )
            for item in fields.items
        ]
        order = _thing("Order", orderNumber=fields.order_ids[0], price=fields.total, priceCurrency=fields.currency)
        return [order | {"merchant": _thing("Organization", name=fields.merchant), "acceptedOffer": offers}]
    booking = {"reservationNumber": fields.confirmation_codes[0], "totalPrice": fields.total}
    booking["priceCurrency"] = fields.currency
    flights = [
        _thing(
            "Flight",
            flightNumber=leg.number[2:],
            airline=_thing("Airline", name=fields.merchant, iataCode=leg.number[:2]),
            departureAirport=_thing("Airport", iataCode=leg.origin),
            arrivalAirport=_thing("Airport", iataCode=leg.to),
            departureTime=leg.departs,
            arrivalTime=leg.arrives,
        )
        for leg in fields.flights
    ]
    events = [
        _thing("Event", name=event.name, startDate=event.starts, location=_thing("Place", name=event.location))
        for event in fields.events
    ]
    return [_thing(f"{thing['@type']}Reservation", reservationFor=thing, **booking) for thing in flights + events]


def json_ld(fields: Fields) -> str:
    """Markup for an order, flights or tickets, in lines short enough for mail."""
    things = [{"@context": "https://schema.org", **thing} for thing in _things(fields)]
    return msgspec.json.format(msgspec.json.encode(things[0] if len(things) == 1 else things), indent=1).decode()
