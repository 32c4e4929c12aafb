"""Markup, calendars and PDFs."""

import json
import subprocess
from email.message import EmailMessage
from unittest import mock
from unittest.mock import Mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mailstencil.models.fields.calendars import read_calendars
from mailstencil.models.fields.markup import read_markup
from mailstencil.schemas.fields import Flight, Item, Occasion, Stay
from mailstencil.streams import pdf_process

ORDER = {
    "@type": "Order",
    "merchant": {"name": "Moon &amp; Co"},
    "orderNumber": 1001,
    "price": "84.90",
    "priceCurrency": "usd",
    "acceptedOffer": {"itemOffered": {"name": "Lamp"}, "price": "80.00", "eligibleQuantity": {"value": "2"}},
}
CALENDAR = """BEGIN:VCALENDAR
METHOD:{method}
BEGIN:VEVENT
SUMMARY:Dentist\\, check-
 up
DTSTART{start}
LOCATION:Room 2
END:VEVENT
END:VCALENDAR
"""


def marked(thing, body="Hello"):
    script = thing if isinstance(thing, str) else json.dumps(thing)
    return f'<html><script type="application/ld+json">{script}</script><body><p>{body}</p></body></html>'


def with_attachment(text, content, kind):
    message = EmailMessage()
    message["From"], message["To"], message["Subject"] = "mail@shop.example", "ann@example.com", "Hello"
    message.set_content(text)
    message.add_attachment(content, *kind.split("/"), filename="file")
    return message.as_bytes()


def pdf(*lines):
    text = "BT /F1 12 Tf 50 700 Td " + " 0 -20 Td ".join(f"({line}) Tj" for line in lines) + " ET"
    objects = [
        "<< /Type /Catalog /Pages 2 0 R >>",
        "<< /Type /Pages /Kids [3 0 R] /Count 1 >>",
        "<< /Type /Page /Parent 2 0 R /MediaBox [0 0 600 800] /Contents 4 0 R"
        " /Resources << /Font << /F1 5 0 R >> >> >>",
        f"<< /Length {len(text)} >>\nstream\n{text}\nendstream",
        "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>",
    ]
    body = "".join(f"{number} 0 obj\n{one}\nendobj\n" for number, one in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer\n<< /Root 1 0 R >>\n%%EOF".encode()


def test_markup_outranks_the_text_which_fills_its_gaps(desk):
    event = desk.send(marked(ORDER, "Total: £3.00<br>Tracking number: 12345678"))
    fields = event.fields
    assert (fields.merchant, fields.order_ids, fields.total, fields.currency) == ("Moon & Co", ["1001"], "84.90", "USD")
    assert fields.items == [Item(name="Lamp", quantity=2, amount="80.00")]
    assert (event.field_sources["total"], event.field_sources["tracking_numbers"]) == ("markup", "text")


def test_a_total_never_takes_the_currency_of_another_amount(desk):
    fields = desk.send(marked({"@type": "Order", "price": 5}, "Total: £3.00")).fields
    assert (fields.total, fields.currency) == ("5", None)


def test_slightly_broken_json(desk):
    event = desk.send(
        marked("{'@type': 'Order', orderNumber: 'A-7', 'orderStatus': 'https://schema.org/OrderCancelled',")
    )
    assert (event.fields.order_ids, event.kind) == (["A-7"], "cancellation")


def test_microdata(desk):
    event = desk.send(
        '<div itemscope itemtype="http://schema.org/ParcelDelivery"><meta itemprop="trackingNumber" content="Z 12">'
        '<div itemprop="partOfOrder" itemscope itemtype="http://schema.org/Order"><b itemprop="orderNumber">7</b>'
    )
    assert (event.fields.tracking_numbers, event.fields.order_ids, event.kind) == (["Z12"], ["7"], "shipment")


def test_both_spellings_of_a_reservation_and_one_price_for_all_legs():
    leg = {"departureAirport": {"iataCode": "FRA"}, "departureTime": "2026-04-03T09:10:00+02:00"}
    booking = {"@type": "FlightReservation", "totalPrice": "1.200,50 €"}
    first = booking | {
        "reservationNumber": "K7",
        "reservationFor": leg | {"flightNumber": 1, "airline": {"iataCode": "ZQ"}},
    }
    second = booking | {
        "reservationId": "K7",
        "reservationFor": leg | {"flightNumber": "2", "provider": {"iataCode": "ZQ"}},
    }
    fields = read_markup([json.dumps({"@graph": [first, second, second]})]).fields
    assert (fields.confirmation_codes, fields.total, fields.currency) == (["K7"], "1200.50", "EUR")
    assert fields.flights == [Flight(number=f"ZQ{n}", origin="FRA", departs=leg["departureTime"]) for n in (1, 2)]


def test_lodging_invoices_and_offers():
    things = [
        {"@type": "LodgingReservation", "reservationFor": {"name": "Inn"}, "checkinTime": "2026-04-03T15:00:00"},
        {"@type": "Invoice", "paymentDue": "2026-03-20", "totalPaymentDue": {"price": 70.5, "priceCurrency": "EUR"}},
        {"@type": "DiscountOffer", "discountCode": "MOON", "availabilityEnds": "2026-03-09T00:00:00Z"},
        {"@type": "Order", "orderNumber": "{{number}}"},
    ]
    fields = read_markup([json.dumps(things)]).fields
    assert (fields.stays, fields.order_ids) == ([Stay(name="Inn", check_in="2026-04-03")], [])
    assert (fields.total, fields.due_date) == ("70.5", "2026-03-20")
    assert (fields.coupon_codes, fields.offer_expires) == (["MOON"], "2026-03-09")


def test_a_thing_that_says_nothing_takes_nothing_away(desk):
    things = [
        {"@type": "Invoice", "paymentDue": "2026-03-20"},
        {"@type": "Invoice"},
        {"@type": "LodgingReservation", "reservationFor": {"name": "{{hotel}}"}},
    ]
    fields = desk.send(marked(things, "Hotel: Inn<br>Check-in: 3 April<br>Check-out: 5 April"), "travel").fields
    assert fields.stays == [Stay(name="Inn", check_in="2026-04-03", check_out="2026-04-05")]
    assert fields.due_date == "2026-03-20"


NAMES = st.sampled_from(
    ["@type", "@graph", "price", "name", "reservationFor", "flightNumber", "startDate", "acceptedOffer"]
)
TYPES = st.sampled_from(["Order", "FlightReservation", "EventReservation", "Invoice", "ParcelDelivery"])
JSON = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text(max_size=8) | TYPES,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(NAMES, inner, max_size=4),
    max_leaves=12,
)


@settings(max_examples=60, deadline=None)
@given(TYPES, st.dictionaries(NAMES, JSON, max_size=4), st.integers(0, 3))
def test_any_markup_gives_a_decimal_total_or_none(kind, thing, cut):
    script = json.dumps(thing | {"@type": kind})
    total = read_markup([script[: len(script) - cut], "[" * 5000]).fields.total
    assert total is None or total.replace(".", "", 1).isdigit()


@pytest.mark.parametrize(
    ("start", "starts"),
    [
        (":20260403T091000", "2026-04-03T09:10:00"),
        (":20260403T091000Z", "2026-04-03T09:10:00+00:00"),
        (";TZID=Europe/Berlin:20260403T091000", "2026-04-03T09:10:00+02:00"),
        (";TZID=Nowhere:20260403T091000", "2026-04-03T09:10:00"),
        (";VALUE=DATE:20260403", "2026-04-03"),
    ],
)
def test_a_calendar_has_a_zone_only_if_it_names_one(start, starts):
    fields, kind = read_calendars([CALENDAR.format(method="REQUEST", start=start)])
    assert (fields.events, kind) == ([Occasion(name="Dentist, check-up", starts=starts, location="Room 2")], None)


def test_a_cancelled_and_a_broken_calendar(desk):
    cancelled = CALENDAR.format(method="CANCEL", start=":20260403T091000").encode()
    event = desk.take(with_attachment("Sorry", cancelled, "text/calendar"))
    assert (event.kind, event.field_sources["events"]) == ("cancellation", "markup")
    assert not read_calendars([CALENDAR.format(method="REQUEST", start=":soon"), "BEGIN:VEVENT"])[0].events


def test_a_pdf_is_read_when_the_body_has_no_amount(desk):
    desk.category = "service"
    bill = pdf("Invoice number: R-2210", "Subtotal EUR 40.00", "Amount due EUR 47.60", "Due date: 20 March 2026")
    event = desk.take(with_attachment("Please see the attachment.", bill, "application/pdf"))
    assert (event.fields.total, event.fields.due_date, event.kind) == ("47.60", "2026-03-20", "bill")
    fields = desk.take(with_attachment("Total: EUR 3.00", bill, "application/pdf")).fields
    assert (fields.total, fields.due_date) == ("3.00", None)


def test_a_damaged_pdf_loses_nothing_else(desk):
    event = desk.take(with_attachment("Order number: 1001", b"%PDF-1.4 nonsense", "application/pdf"))
    assert event.fields.order_ids == ["1001"]


def test_a_pdf_that_never_ends_is_given_up_and_the_next_is_read(desk):
    """Each form draws the next one ten times, so that 2 KB ask for a billion pieces of text."""
    objects = [
        "<< /Type /Catalog /Pages 2 0 R >>",
        "<< /Type /Pages /Kids [3 0 R] /Count 1 >>",
        "<< /Type /Page /Parent 2 0 R /MediaBox [0 0 9 9] /Contents 4 0 R /Resources << /XObject << /X 5 0 R >> >> >>",
    ]
    for number in range(4, 14):
        text = "/X Do " * 10 if number < 13 else "BT (a) Tj ET"
        form = f"/Subtype /Form /BBox [0 0 9 9] /Resources << /XObject << /X {number + 1} 0 R >> >>"
        objects.append(f"<< {form} /Length {len(text)} >>\nstream\n{text}\nendstream")
    body = "".join(f"{number} 0 obj\n{one}\nendobj\n" for number, one in enumerate(objects, 1))
    endless = f"%PDF-1.4\n{body}trailer\n<< /Root 1 0 R >>\n%%EOF".encode()
    assert desk.take(with_attachment("Order number: 1001", endless, "application/pdf")).fields.order_ids == ["1001"]
    assert not pdf_process._children
    assert desk.take(with_attachment("Attached.", pdf("Total EUR 4.00"), "application/pdf")).fields.total == "4.00"


def test_after_an_interrupt_no_pdf_gets_the_text_of_another(monkeypatch):
    assert pdf_process.text_of(pdf("First")) == "First"
    [child] = pdf_process._children.values()
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(child.stdout, "readline", Mock(side_effect=KeyboardInterrupt))
        pdf_process.text_of(pdf("Second"))
    assert pdf_process.text_of(pdf("Third")) == "Third"


def test_the_pdf_process_is_given_no_secret(monkeypatch):
    monkeypatch.setenv("MAILSTENCIL_SECRET", "kept from strangers")
    pdf_process._stop()
    with mock.patch("subprocess.Popen", wraps=subprocess.Popen) as start:
        assert pdf_process.text_of(pdf("Bill")) == "Bill"
    assert "PATH" in start.call_args.kwargs["env"]
    assert "MAILSTENCIL_SECRET" not in start.call_args.kwargs["env"]


def meaning_of(*things):
    return read_markup([json.dumps(thing) for thing in things])


def test_a_parcel_gives_its_carrier_state_and_day():
    parcel = {"@type": "ParcelDelivery", "carrier": {"name": "Swift Post"}, "expectedArrivalUntil": "2026-03-05T12:00Z"}
    fields = meaning_of(parcel | {"deliveryStatus": "Not delivered"}).fields
    assert (fields.carrier, fields.parcel_status, fields.expected_delivery) == ("Swift Post", "problem", "2026-03-05")


def test_a_charge_or_a_tax_is_no_total():
    parts = [{"@type": "DeliveryChargeSpecification", "price": 4}, {"name": "VAT", "price": "1.90"}, {"price": "15.90"}]
    fields = meaning_of({"@type": "Order", "priceSpecification": parts, "paymentMethodId": "**** 4417"}).fields
    assert (fields.total, fields.tax, fields.account) == ("15.90", "1.90", "4417")


def test_a_paid_invoice_is_not_due():
    days = {"paymentDueDate": "2026-03-20", "scheduledPaymentDate": "2026-03-01"}
    fields = meaning_of({"@type": "Invoice", "paymentStatus": "PaymentComplete"} | days).fields
    assert (fields.due_date, fields.paid_on) == (None, "2026-03-01")


def test_a_cancelled_event_and_a_rebooked_car():
    show = {"@type": "MusicEvent", "startDate": "2026-05-01", "eventStatus": "https://schema.org/EventCancelled"}
    assert meaning_of({"@type": "EventReservation", "reservationFor": show}).stated == "cancellation"
    car = {"@type": "RentalCarReservation", "pickupTime": "2026-05-01T10:00", "pickupLocation": {"name": "Faro"}}
    marked = meaning_of(car | {"reservationStatus": "ReservationCancelled", "pickupTime": "2026-04-01"}, car)
    assert [(one.origin, one.departs) for one in marked.fields.journeys] == [("Faro", "2026-05-01T10:00:00")]
    assert marked.stated is None


def test_a_ticket_in_a_pdf_is_read_beside_the_price_in_the_body(desk):
    desk.category = "travel"
    ticket = pdf("Flight Date From To Departs Arrives", "SK 1415 10 Mar 2026 Stockholm Copenhagen 07:10 08:25")
    fields = desk.take(with_attachment("Your flight is booked. Total: EUR 90.00", ticket, "application/pdf")).fields
    assert [(one.origin, one.to, one.departs) for one in fields.flights] == [("ARN", "CPH", "2026-03-10T07:10:00")]
    assert fields.total == "90.00"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_calendar_as_windows_saves_it(desk, encoding):
    text = CALENDAR.format(method="REQUEST", start=":20260403T091000").replace("\n", "\r\n")
    events = desk.take(with_attachment("See you", text.encode(encoding), "text/calendar")).fields.events
    assert [event.starts for event in events] == ["2026-04-03T09:10:00"]
