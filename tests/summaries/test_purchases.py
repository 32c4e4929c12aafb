"""Which mails are one purchase, and what it came to."""

import pytest

from mailstencil.models.summaries.names import describes, name_of
from tests.summaries.events import alert, bill, booking, event, flight, order, table

SHOP = "Larkspur Outfitters"
PENDING, POSTED = {"subject": "A payment is pending"}, {"subject": "A payment has cleared"}
LEGS = [flight("SK1", "MAN", "LIS", "2026-07-10T07:15"), flight("SK2", "LIS", "MAN", "2026-07-17T18:10")]


def about(day, kind, total=None, number="A-1", **more):
    return event(day, kind, total=total, order_ids=[number] if number else [], **more)


ONE_ROW = {
    "order, notices, alert and refund": (
        [
            order(0, "100.00"),
            alert(0.1, "100.00", "LARKSPUR OUTF 0042"),
            about(1, "shipment", "100.00", "#a1", tracking_numbers=["T1"]),
            event(2, "delivery", "Heron Parcel", tracking_numbers=["T1"]),
            about(9, "refund", "30.00"),
            alert(11, "30.00", "LARKSPUR OUTF 0042", "refund"),
        ],
        "70.00",
    ),
    "a refund announced and then confirmed": (
        [order(0, "100.00"), about(5, "refund", "30.00"), about(8, "refund", "30.00", more={"subject": "Done"})],
        "70.00",
    ),
    "two equal refunds": ([order(0, "100.00"), about(5, "refund", "30.00"), about(8, "refund", "30.00")], "40.00"),
    "a refund without a number": ([order(0, "100.00"), about(5, "refund", "30.00", None)], "70.00"),
    "a credit that only the bank reports": ([order(0, "100.00"), alert(20, "25.00", "LARKSPUR", "refund")], "75.00"),
    "an amended order": ([order(0, "100.00"), order(1, "93.50")], "93.50"),
    "an order paid in parts": (
        [order(0, "100.00"), about(1, "payment", "70.00"), about(4, "payment", "30.00")],
        "100.00",
    ),
    "a card charged for each parcel": (
        [order(0, "100.00"), alert(1, "70.00", "LARKSPUR"), alert(4, "30.00", "LARKSPUR")],
        "100.00",
    ),
    "a card charged at shipping": ([order(0, "9.00"), about(20, "shipment"), alert(21, "9.00", "LARKSPUR")], "9.00"),
    "a receipt with a number of its own": ([order(0, "100.00"), about(0.1, "payment", "100.00", "R-77")], "100.00"),
    "one item struck": ([order(0, "100.00"), about(1, "cancellation", "20.00"), about(2, "shipment")], "80.00"),
    "shop, wallet and card": (
        [
            order(0, "73.50"),
            alert(-0.1, "73.50", SHOP, sender="Pennywing"),
            alert(1, "73.50", "PENNYWING *LRK", sender="Alder Bank"),
        ],
        "73.50",
    ),
    "a card in another currency, refunded in it": (
        [
            order(0, "80.00"),
            alert(0, "100.00", "LARKSPUR LYON FR", currency="USD"),
            alert(9, "25.00", "LARKSPUR LYON FR", "refund", currency="USD"),
        ],
        "60.00",
    ),
    "only the shipping notice": ([about(1, "shipment", "41.00"), about(3, "delivery", "41.00")], "41.00"),
    "a bill, its reminder and its payment": (
        [bill(0, "60.00", "2026-03-20"), bill(15, "60.00", "2026-03-20"), alert(18, "60.00", "VOLTA POWER DD")],
        "60.00",
    ),
    "a fare and a bag": ([booking(0, total="300.00"), booking(9, kind="payment", total="35.00")], "335.00"),
    "a cancelled fare, refunded in part": (
        [booking(0, total="300.00"), booking(5, kind="cancellation"), booking(7, kind="refund", total="240.00")],
        "60.00",
    ),
    "pending, and then posted": (
        [order(0, "64.00"), alert(0, "64.00", "LARKSPUR"), alert(2, "64.00", "LARKSPUR", more=POSTED)],
        "64.00",
    ),
    "posted with a tip": ([alert(0, "50.00", "NOVE", more=PENDING), alert(3, "55.00", "NOVE", more=POSTED)], "55.00"),
    "a tip that only the card shows": ([order(0, "50.00"), alert(0.001, "55.00", "LARKSPUR")], "55.00"),
    "a shop that trades under another name": ([order(0, "10.00"), alert(0.001, "10.00", "JKL HOLDINGS")], "10.00"),
    "a seller on a platform": (
        [order(0, "58.90", more={"subject": "Your order at Cantina Nove"}), alert(1, "58.90", "RGO*CANTINA NOVE")],
        "58.90",
    ),
    "instalments": (
        [order(0, "100.00"), *(alert(day, "33.33", SHOP, sender="Splitly") for day in (0, 30, 60))],
        "100.00",
    ),
    "parcels charged weeks apart": (
        [
            order(0, "31.00"),
            about(1, "shipment", "22.00"),
            alert(1, "22.00", "LARKSPUR"),
            alert(16, "9.00", "LARKSPUR"),
        ],
        "31.00",
    ),
    "an item struck, and the rest charged": (
        [order(0, "100.00"), about(1, "cancellation"), alert(2, "42.00", "LARKSPUR")],
        "42.00",
    ),
    "an item struck, with the new total": (
        [order(0, "100.00"), about(1, "cancellation", "42.00"), about(2, "shipment", "42.00")],
        "42.00",
    ),
    "an item refunded just before it is struck": (
        [order(0, "100.00"), about(1, "refund", "20.00"), about(1.01, "cancellation", "20.00")],
        "80.00",
    ),
    "a shorter stay, and its refund": (
        [booking(0, total="287.00"), booking(5, total="246.00"), booking(7, kind="refund", total="41.00")],
        "246.00",
    ),
    "a fare and a dear change": (
        [
            booking(0, total="100.00"),
            alert(0, "100.00", "SKUA AIR"),
            booking(9, total="80.00"),
            alert(9, "80.00", "SKUA AIR"),
        ],
        "180.00",
    ),
    "one leg of two cancelled": (
        [booking(0, total="188.00", flights=LEGS), booking(5, kind="cancellation", flights=LEGS[:1])],
        "188.00",
    ),
    "a number that only the subject gives": (
        [order(0, "81.00", "40917"), order(2, "81.00", "118204", more={"subject": "Invoice for order 40917"})],
        "81.00",
    ),
    "an order whose number was missed": ([order(0, "81.00", None), about(2, "shipment", "81.00")], "81.00"),
    "an order, its invoice and the payment": (
        [order(0, "81.00"), bill(5, "81.00", "2026-03-20", SHOP, order_ids=["R-9"]), alert(18, "81.00", "LARKSPUR")],
        "81.00",
    ),
    "a room paid at the hotel": (
        [
            booking(0, total="210.00", direction=None, sender="Anchor Inn", stays=[{"check_out": "2026-05-03"}]),
            alert(63, "210.00", "ANCHOR INN LEITH"),
        ],
        "210.00",
    ),
}


@pytest.mark.parametrize(("events", "net"), ONE_ROW.values(), ids=ONE_ROW)
def test_one_purchase(events, net):
    [row] = table("purchases", events)
    assert (row.net, row.currency, row.may_be_same_as) == (net, "EUR", [])
    assert sorted(row.events) == sorted(one.id for one in events)


NO_ROW = {
    "cancelled": [order(0, "100.00"), about(1, "cancellation", "100.00")],
    "cancelled without its number": [order(0, "100.00"), about(1, "cancellation", None, None)],
    "refunded in full": [order(0, "100.00"), about(5, "refund", "100.00")],
    "a reversed card payment": [alert(0, "12.00", "CORNER CAFE"), alert(1, "12.00", None, "refund")],
    "income": [alert(0, "2000.00", "NORLAKE PAYROLL", direction="in")],
    "a cart": [event(0, None, total="50.00")],
    "an unpaid bill": [bill(0, "60.00", "2026-03-20")],
    "a room to be paid on arrival": [booking(0, total="210.00", direction=None)],
    "a refund of something older than the mailbox": [about(5, "refund", "30.00")],
}


@pytest.mark.parametrize("events", NO_ROW.values(), ids=NO_ROW)
def test_no_purchase(events):
    assert table("purchases", events) == []


PLATFORM = {"sender_domain": "storefronts.example"}
TWO_ROWS = {
    "one number at two shops": [order(0, "10.00", "1001"), order(1, "20.00", "1001", sender="Quill Books")],
    "one number at two shops of a platform": [
        order(0, "10.00", "1001", more=PLATFORM),
        order(1, "20.00", "1001", sender="Quill Books", more=PLATFORM),
    ],
    "the same thing bought twice": [order(0, "46.21"), order(3, "46.21", "A-2"), alert(3, "46.21", "LARKSPUR")],
    "two orders in one parcel": [
        order(0, "10.00"),
        order(0, "20.00", "A-2"),
        event(1, "shipment", order_ids=["A-1", "A-2"], tracking_numbers=["T1"]),
    ],
    "two recipients": [order(0, "10.00"), alert(0, "10.00", "LARKSPUR", recipient="bob")],
    "two months under one number": [about(0, "payment", "9.99"), about(31, "payment", "9.99")],
    "an alert long after": [order(0, "10.00"), alert(30, "10.00", "LARKSPUR")],
}


@pytest.mark.parametrize("events", TWO_ROWS.values(), ids=TWO_ROWS)
def test_two_purchases(events):
    assert table("purchases", events, "may_be_same_as") == [([],), ([],)]


IN_DOUBT = {
    "another name": [order(0, "10.00"), alert(0.2, "10.00", "JKL HOLDINGS")],
    "another amount": [order(0, "10.00"), alert(0.2, "12.00", "LARKSPUR")],
    "two alike without numbers": [order(0, "10.00", None), order(0.1, "10.00", None)],
    "two equal card payments": [alert(0, "3.20", "CORNER CAFE"), alert(0.2, "3.20", "CORNER CAFE")],
}


@pytest.mark.parametrize("events", IN_DOUBT.values(), ids=IN_DOUBT)
def test_in_doubt_rows_stay_apart_and_name_each_other(events):
    one, other = table("purchases", events)
    assert (one.may_be_same_as, other.may_be_same_as) == ([other.id], [one.id])


def test_a_refund_that_fits_two_orders_stands_alone():
    rows = table("purchases", [order(0, "50.00"), order(1, "60.00", "A-2"), about(9, "refund", "20.00", None)])
    assert [row.net for row in rows] == ["50.00", "60.00", "-20.00"]
    assert rows[2].may_be_same_as == sorted(row.id for row in rows[:2])


def test_an_alert_goes_to_the_nearest_of_two_equal_orders():
    events = [order(0, "46.21"), order(3, "46.21", "A-2"), alert(3, "46.21", "LARKSPUR")]
    assert table("purchases", events, "events") == [([events[0].id],), (sorted([events[1].id, events[2].id]),)]


def test_paying_off_a_card_is_no_second_spend():
    events = [
        alert(0, "40.00", "CORNER CAFE"),
        bill(10, "40.00", "2026-03-28", "Tarn Bank", category="finance"),
        alert(20, "40.00", None),
    ]
    assert table("purchases", events, "merchant", "net") == [("CORNER CAFE", "40.00")]
    assert table("bills", events, "status") == [("paid",)]


def test_paying_off_a_card_is_known_whatever_its_category_and_from_another_bank():
    events = [
        alert(0, "40.00", "CORNER CAFE"),
        bill(10, "40.00", "2026-03-28", "Tarn Bank"),
        event(20, "payment", "Tarn Bank", "service", total="25.00"),
        alert(20, "25.00", "TARN BANK", sender="Alder Bank"),
        alert(25, "15.00", "TARN BANK", sender="Alder Bank"),
    ]
    assert table("purchases", events, "merchant", "net") == [("CORNER CAFE", "40.00")]


def test_a_sender_that_names_no_payee_is_the_merchant():
    assert table("purchases", [alert(0, "19.00", None, sender="Oak Mutual")], "merchant") == [("Oak Mutual",)]


@pytest.mark.parametrize(
    ("kind", "fields", "net"),
    [
        ("payment", {}, "60.00"),
        ("payment", {"total": "61.50"}, "61.50"),
        ("payment", {"total": "60.00", "direction": "in"}, "60.00"),
        ("payment", {"total": "60.00", "merchant": "Your Payment"}, "60.00"),
        ("order", {"total": "60.00"}, "60.00"),
    ],
)
def test_a_payment_that_was_read_imperfectly_settles_its_bill(kind, fields, net):
    events = [
        bill(0, "60.00", "2026-03-20"),
        event(9, kind, "Volta Power", "finance" if "merchant" in fields else "service", **fields),
    ]
    assert (table("bills", events, "status"), table("purchases", events, "net")) == ([("paid",)], [(net,)])


def test_the_bank_corrects_an_assumed_currency():
    guessed = order(0, "10.00", currency="USD", more={"field_sources": {"currency": "assumed"}})
    events = [guessed, alert(0, "10.00", "LARKSPUR", currency="CAD")]
    assert table("purchases", events, "net", "currency") == [("10.00", "CAD")]


@pytest.mark.parametrize(
    ("descriptor", "shop", "expected"),
    [
        ("SQ *LRKSPR OUTF 0042 BEND OR", SHOP, True),
        ("LARKSPUROUTFITTERS.COM", SHOP, True),
        ("HEMLOW&PIKE ONLINE MA", "Hemlow & Pike", True),
        ("BAECKEREI MUELLER", "Bäckerei Müller GmbH", True),
        ("TFE AUTOPAY", "Three Forks Electric", True),
        ("青竹书店北京", "青竹书店", True),
        ("CORNER COFFEE", "Cinderloft Coffee", False),
        ("THE ONLINE SHOP LTD 22", "The Kettle Shop Ltd", False),
        ("", SHOP, False),
    ],
)
def test_names_on_a_card_statement(descriptor, shop, expected):
    assert describes(name_of(descriptor), name_of(shop)) is expected
