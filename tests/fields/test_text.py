"""The first mail of a template. Every mail here is invented."""

import msgspec
import pytest


def table(*rows):
    cells = ("".join(f"<td>{cell}</td>" for cell in row.split("|")) for row in rows)
    return "<table>" + "".join(f"<tr>{row}</tr>" for row in cells) + "</table>"


def fields_of(event):
    return msgspec.json.decode(msgspec.json.encode(event.fields))


@pytest.mark.parametrize(
    ("body", "total", "currency"),
    [
        (table("Subtotal|£50.00", "Gift card|-£20.00", "Total savings|£5.00", "Total|£30.00"), "30.00", "GBP"),
        (table("Total|€50.00", "Gift card|-€20.00", "Amount paid|€30.00"), "50.00", "EUR"),
        (table("Total before tax|€10.00", "Tax total|€2.00", "Total (incl. 20% VAT)|€12.00"), "12.00", "EUR"),
        (table("Total (excl. VAT)|€10.00", "Total|€12.00", "Amount due|€0.00"), "12.00", "EUR"),
        (table("Subtotal<br>Shipping<br>Total|£1.00<br>£2.00<br>£3.00"), "3.00", "GBP"),
        (table("Date|Card|Total", "2 March|Visa|£7.20"), "7.20", "GBP"),
        (table("Item|Qty|Total", "Mug|1|£4.00", "Cup|1|£5.00"), None, None),
        (table("Total|EUR|12,50"), "12.50", "EUR"),
        (table("Total (CHF)|1'204.50"), "1204.50", "CHF"),
        (table("Total|€12<sup>99</sup>"), "12.99", "EUR"),
        (table("Total|$<b>12</b>.99 CAD"), "12.99", "CAD"),
        ("Zwischensumme: 1.200,00 €\nGesamt inkl. 19% MwSt.: 1.234,56 €", "1234.56", "EUR"),
        ("Total HT : 100,00 €\nTVA : 20,00 €\nTotal TTC : 1 120,00 €", "1120.00", "EUR"),
        ("Descuento total: 5,00 €\nImporte total: 45,00 €", "45.00", "EUR"),
        ("Frete: R$ 10,00\nValor total: R$ 1.310,90", "1310.90", "BRL"),
        ("Total (3 items) ........ £9.99", "9.99", "GBP"),
        ("Total for the weekend £240", "240", "GBP"),
        ("TOTAL: USD 18.00", "18.00", "USD"),
        ("Total: $12.00", "12.00", None),
        ("Total: $12.00\n1 Main Street, Salem, OR 97301", "12.00", "USD"),
        ("Total: $12.00\nAll prices in AUD\nShipping: AUD 2.00", "12.00", "AUD"),
        ("Total: $12.00\nUsa tu tarjeta", "12.00", None),
        ("Total items: 3\nTotal weight: 2.50 kg", None, None),
        ("Total: 2.50 kg", None, None),
        ("Order 10001\nTotal: £5.00\nOrder 10002\nTotal: £7.00", None, None),
        ("Order 10001\nTotal: £5.00\nOrder 10002\nTotal: £7.00\nTotal: £12.00", "12.00", "GBP"),
        ("Free shipping on orders over £50. Spend a total of £100 and get a gift.", None, None),
    ],
)
def test_the_grand_total_or_none(desk, body, total, currency):
    fields = desk.send(body, "purchase").fields
    assert (fields.total, fields.currency) == (total, currency)


@pytest.mark.parametrize(
    ("body", "total", "direction", "merchant"),
    [
        ("You spent £4.20 at Corner Bakery. Your balance is £310.00.", "4.20", "out", "Corner Bakery"),
        ("A card purchase of €31.00 at MOON BOOKS 12 was approved.", "31.00", "out", "MOON BOOKS 12"),
        ("Your available balance is £900.00 after £35.00 was debited.", "35.00", "out", None),
        ("Dana Reed sent you £15.00", "15.00", "in", None),
        ("Geldeingang: Ihrem Konto wurden 250,00 EUR gutgeschrieben.", "250.00", "in", None),
        ("Paiement par carte de 18,40 € chez Librairie Bleue", "18.40", "out", "Librairie Bleue"),
        ("Você recebeu um Pix de R$ 80,00", "80.00", "in", None),
        ("Transferencia recibida\nImporte: 70,00 €\nSaldo: 900,00 €", "70.00", "in", None),
        ("Withdrawal\nCash machine 7\n£60.00", "60.00", "out", None),
        ("Your payment of £20.00 was declined.", "20.00", None, None),
        ("Your balance is below £50.00.", None, None, None),
        ("We tell you of each transaction over £100.00.", None, None, None),
        ("Your daily transfer limit is now £2,000.00.", None, None, None),
    ],
)
def test_payments(desk, body, total, direction, merchant):
    fields = desk.send(body, "finance").fields
    assert (fields.total, fields.direction, fields.merchant) == (total, direction, merchant)


@pytest.mark.parametrize(
    ("category", "body", "expected"),
    [
        ("purchase", "Order #A-1001\nCustomer number: 555123", {"order_ids": ["A-1001"]}),
        ("purchase", "Your order number is 88213.", {"order_ids": ["88213"]}),
        ("purchase", "Order no. 4711 of 2 March", {"order_ids": ["4711"]}),
        ("purchase", "Order ID:\n\nab12cd34", {"order_ids": ["ab12cd34"]}),
        ("purchase", "Orders 300-111 and 300-112 have shipped", {"order_ids": ["300-111", "300-112"]}),
        ("purchase", "Your order from Moon Books (#77120) is ready", {"order_ids": ["77120"]}),
        ("purchase", "Ihre Bestellung Nr. 2026/4410 vom 02.03.2026", {"order_ids": ["2026/4410"]}),
        ("purchase", "Votre commande n°FR99120 est validée", {"order_ids": ["FR99120"]}),
        ("purchase", "Nº de pedido: 00123", {"order_ids": ["00123"]}),
        ("purchase", table("Order date|Order number", "2 March 2026|W5512"), {"order_ids": ["W5512"]}),
        ("purchase", "<p><span>Order number</span><span>55120</span></p>", {"order_ids": ["55120"]}),
        ("purchase", "Order 2 more by 03/04/2026. Order 1500 copies. In order 12345 times.", {}),
        ("purchase", "Order placed 02.03.2026\nOrder: 02.03.2026\nOrder by phone: 0800 123456", {}),
        ("purchase", "Order number: {{number}}\nOrder details\n12 High Street", {}),
        ("purchase", "Tracking number: 9400 1000 0000 0000 0000 00", {"tracking_numbers": ["94001" + "0" * 17]}),
        ("purchase", "Tracking number for your second parcel: AB12345678", {"tracking_numbers": ["AB12345678"]}),
        ("purchase", "Tracking numbers:\n123456701\n123456702", {"tracking_numbers": ["123456701", "123456702"]}),
        ("purchase", "Die Sendung von Mond mit der Nummer 00340412345 kommt", {"tracking_numbers": ["00340412345"]}),
        ("purchase", "Código de rastreio: AA123456785BR", {"tracking_numbers": ["AA123456785BR"]}),
        ("purchase", "The courier has RR123456785GB in the van", {"tracking_numbers": ["RR123456785GB"]}),
        ("purchase", "It has shipped.\n123456789012\nTrack it here", {"tracking_numbers": ["123456789012"]}),
        ("purchase", "It has shipped.\nCustomer number\n123456789012\nTrack it here", {}),
        ("purchase", "Tracking number: not yet known", {}),
        ("purchase", '<a href="https://c.example/?u=%3Fawb%3D77123456">Go</a>', {"tracking_numbers": ["77123456"]}),
        ("purchase", '<a href="https://c.example/?tracking_id=12345678&order=asc">Go</a>', {}),
        ("finance", "Clave de rastreo: 12345678", {"order_ids": ["12345678"]}),
        ("travel", "Booking reference: QXZTRW", {"confirmation_codes": ["QXZTRW"]}),
        ("travel", "Your booking K7P2QM is confirmed", {"confirmation_codes": ["K7P2QM"]}),
        ("travel", "Confirmation #: 88120934", {"confirmation_codes": ["88120934"]}),
        ("travel", "Localizador\nGate\nSeat\nB7KQ2Z\n12\n3A", {"confirmation_codes": ["B7KQ2Z"]}),
        ("travel", "BOOKING CONFIRMED\nBOOKING REFERENCE\nPASSENGER\nBOOKING CHANGES ARE FREE", {}),
        ("travel", "Your booking\nLISBON", {}),
        ("other", "Your verification code: 7HG2KQ\nConfirmation code: 551203", {}),
        ("marketing", "A new book. Order number: 5092. Total: £20.00", {}),
        ("personal", "My booking 12345 cost a total of £20.", {}),
    ],
)  # fmt: skip
def test_identifiers(desk, category, body, expected):
    fields = fields_of(desk.send(body, category))
    fields.pop("merchant", None)
    fields.pop("carrier", None)
    fields.pop("parcel_status", None)
    assert fields == expected


@pytest.mark.parametrize(
    ("subject", "body", "category", "kind"),
    [
        ("Thanks for your order", "We will write when it has shipped.", "purchase", "order"),
        ("Your order has shipped", "It will be delivered soon.", "purchase", "shipment"),
        ("Your parcel will be delivered today", "Be in.", "purchase", "shipment"),
        ("Votre colis a été livré", "Merci", "purchase", "delivery"),
        ("Hello", "Ihre Bestellung wurde storniert.", "purchase", "cancellation"),
        ("Your refund", "Refund total: £4.00", "purchase", "refund"),
        ("Tu factura", "Total a pagar: 4,00 €", "service", "bill"),
        ("Online check-in is open", "Your flight is tomorrow.", "travel", "check-in"),
        ("Your order deserves a refund", "Shipped free!", "marketing", None),
    ],
)
def test_kinds(desk, subject, body, category, kind):
    assert desk.send(body, category, subject=subject).kind == kind


@pytest.mark.parametrize(
    ("body", "items"),
    [
        (
            table("Item|Qty|Unit price|Price", "Mug<br>Blue|2|£4.00|£8.00", "Tea 250 g|1|£3.00|£3.00", "Total|£11.00"),
            [("Mug", 2, "8.00"), ("Tea 250 g", 1, "3.00")],
        ),
        (
            table("Menge|Artikel|Preis", "2|Säge|8,00 €", "1|Feile|3,00 €", "Summe|11,00 €"),
            [("Säge", 2, "8.00"), ("Feile", 1, "3.00")],
        ),
        ("2 x Mug £8.00\n1 x Tea £3.00\nDelivery £1.00\nTotal £12.00", [("Mug", 2, "8.00"), ("Tea", 1, "3.00")]),
        (table("Mug × 2<br>Blue|£8.00", "Tea × 1|£3.00", "Subtotal|£11.00"), [("Mug", 2, "8.00"), ("Tea", 1, "3.00")]),
        ("Mug\nQty: 2\n£8.00\n\nTea\nQty: 1\n£3.00\n\nTotal: £11.00", [("Mug", 2, "8.00"), ("Tea", 1, "3.00")]),
        (table("1|Soup|£8.00", "2|Bread|£3.00", "Subtotal|£11.00"), [("Soup", 1, "8.00"), ("Bread", 2, "3.00")]),
        (table("Plan|£8.00", "Calls|£3.00", "Total|£11.00"), [("Plan", None, "8.00"), ("Calls", None, "3.00")]),
        (table("You may like|£8.00", "Also new|£3.00", "Total|£40.00"), []),
    ],
)
def test_items(desk, body, items):
    assert [(item.name, item.quantity, item.amount) for item in desk.send(body).fields.items] == items


OUT = {
    "number": "LH123",
    "from": "FRA",
    "to": "LIS",
    "departs": "2026-04-03T09:10:00",
    "arrives": "2026-04-03T11:20:00",
}
BACK = {"number": "LH124", "from": "LIS", "to": "FRA", "departs": "2026-04-09T22:10:00"}
BACK["arrives"] = "2026-04-10T02:05:00"


@pytest.mark.parametrize(
    "body",
    [
        "Flight LH 123\n3 April\nFrankfurt (FRA) 09:10\nLisbon (LIS) 11:20\n"
        "Flight LH 124\n9 April\nLisbon (LIS) 22:10\nFrankfurt (FRA) 02:05",
        "Your flights\n3 Apr 2026\nFRA - LIS\n9:10 am - 11:20 am\nLH123\n"
        "9 Apr 2026\nLIS - FRA\n10:10 pm - 2:05 am\nLH124",
        table("Flug|Datum|Strecke|Zeit", "LH123|03.04.2026|FRA → LIS|09:10 - 11:20",
              "LH124|09.04.2026|LIS → FRA|22:10 - 02:05"),
        "Vol LH123 FRA-LIS 3 avril 09h10 11h20\nVol LH124 LIS-FRA 9 avril 22h10 02h05\nAirbus A320",
    ],
)  # fmt: skip
def test_flights_in_several_layouts(desk, body):
    assert fields_of(desk.send(body, "travel"))["flights"] == [OUT, BACK]


def test_a_train_or_a_postcode_is_no_flight(desk):
    assert not desk.send("Train EC 8 leaves at 09:10\nLondon BA1 2XY", "travel").fields.flights


def test_a_stay_an_event_and_a_bill(desk):
    stay = desk.send("Hotel: Casa Azul\nLlegada: viernes, 3 de abril\nSalida: 5 de abril\n2 noches", "travel")
    assert fields_of(stay)["stays"] == [{"name": "Casa Azul", "check_in": "2026-04-03", "check_out": "2026-04-05"}]
    show = desk.send(table("Event|The Gale", "When|Fri, May 1 at 7:30 PM", "Venue|Old Mill"), "event")
    assert fields_of(show)["events"] == [{"name": "The Gale", "starts": "2026-05-01T19:30:00", "location": "Old Mill"}]
    bill = desk.send("Your bill of £41.20 is due on 18 March.", "service")
    assert (bill.fields.total, bill.fields.due_date, bill.kind) == ("41.20", "2026-03-18", "bill")
    assert set(bill.field_sources.values()) == {"text"}


def test_a_huge_mail_is_read_only_so_far(desk):
    line = "Total: $5.00 due 03/04/2026 " * 40
    event = desk.send("\n".join(["Order number: 1001", *[line] * 400, "Tracking number: 12345678"]))
    assert (event.fields.order_ids, event.fields.total, event.fields.tracking_numbers) == (["1001"], "5.00", [])


def test_small_print_holds_no_flight_and_no_total(desk):
    body = "Your flight LH123 leaves at 09:10.\nYour rights under EC261\nLeeds LS27 0WH\nA bag at the gate: price £50"
    fields = desk.send(body, "travel", subject="Online check-in is open").fields
    assert ([flight.number for flight in fields.flights], fields.total) == (["LH123"], None)


def test_a_long_word_in_capitals_is_no_tracking_number(desk):
    assert desk.send("Hello", subject="NOTIFICATION: shipped, ref A123456").fields.tracking_numbers == []
    assert desk.send("Hello", subject="Shipped today: AB123456CD").fields.tracking_numbers == ["AB123456CD"]
