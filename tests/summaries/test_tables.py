"""Parcels, bills, subscriptions, trips and coupons, and the laws that all tables keep."""

from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec import structs

from mailstencil.schemas.summaries import ROW_TYPES
from tests.summaries.events import alert, bill, booking, event, flight, order, table
from tests.summaries.test_purchases import IN_DOUBT, ONE_ROW, TWO_ROWS


def notice(day, status, sender="Heron Parcel", number="HP 100"):
    kind = "delivery" if status == "delivered" else "shipment"
    return event(day, kind, sender, tracking_numbers=[number], parcel_status=status)


@pytest.mark.parametrize(
    ("statuses", "expected"),
    [
        (["in_transit", "problem"], "problem"),
        (["problem", "in_transit"], "in_transit"),
        (["ready_for_pickup", "delivered"], "delivered"),
        (["delivered", "in_transit"], "delivered"),
    ],
)
def test_a_parcel_has_its_latest_status(statuses, expected):
    events = [notice(day, status) for day, status in enumerate(statuses)]
    assert table("parcels", events, "tracking_number", "carrier", "status") == [("HP 100", "Heron Parcel", expected)]


def test_a_shop_speaks_of_its_parcel_by_the_order():
    shipped = event(1, "shipment", order_ids=["A-1"], tracking_numbers=["hp100"])
    events = [order(0, "5.00"), notice(0.5, "ready_for_pickup"), shipped]
    assert table("parcels", events, "status", "merchant") == [("ready_for_pickup", "Larkspur Outfitters")]
    assert table("parcels", [*events, event(3, "delivery", order_ids=["A-1"])], "status") == [("delivered",)]


def test_a_payment_settles_its_own_months_bill():
    events = [
        bill(0, "60.00", "2026-03-20"),
        bill(31, "60.00", "2026-04-20"),
        bill(45, "60.00", "2026-04-20"),
        event(48, "payment", "Volta Power", "service", total="60.00"),
    ]
    assert table("bills", events, "due_date", "status") == [("2026-03-20", "due"), ("2026-04-20", "paid")]


def test_a_late_reminder_adds_its_fee():
    events = [bill(0, "60.00", "2026-03-15", order_ids=["R-9"]), bill(40, "65.00", "2026-04-17", order_ids=["R-9"])]
    assert table("bills", events, "amount", "due_date", "status") == [("65.00", "2026-04-17", "due")]


def test_a_bill_in_credit_and_the_invoice_of_an_order_are_not_due():
    invoice = event(1, "bill", total="5.00", order_ids=["A-1"])
    assert table("bills", [bill(0, "12.00", None, direction=None), order(0, "5.00"), invoice]) == []


def receipts(days, totals="9.99", **more):
    totals = totals.split() * len(days)
    return [
        event(day, "payment", "Reel Club", "service", total=one, **more) for day, one in zip(days, totals, strict=False)
    ]


@pytest.mark.parametrize(
    ("events", "expected"),
    [
        (receipts([-28, 0, 31], "9.99 9.99 11.99"), [("11.99", "monthly", "2026-05-01", "active")]),
        (receipts([-60, -29, -1]), [("9.99", "monthly", "2026-03-31", "active")]),
        (receipts([0], renews_on="2027-03-01"), [("9.99", "yearly", "2027-03-01", "active")]),
        (receipts([-120, -90]), [("9.99", "monthly", "2026-01-01", "lapsed")]),
        ([*receipts([-28, 0]), event(5, "cancellation", "Reel Club", "service")], []),
        ([bill(0, "59.00", None, renews_on="2026-04-09")], [("59.00", None, "2026-04-09", "active")]),
        (receipts([0, 3, 17]), []),
        ([order(0, "46.21"), order(30, "46.21", "A-2")], []),
    ],
)
def test_subscriptions(events, expected):
    assert table("subscriptions", events, "amount", "period", "next_date", "status") == expected


OUT, BACK = flight("SK1", "OSL", "LIS", "2026-05-14T08:15"), flight("SK2", "LIS", "OSL", "2026-05-18T15:25")
LATER = OUT | {"departs": "2026-05-14T10:40"}
VIA = [flight("SK7", "OSL", "CPH", "2026-05-14T07:00"), flight("SK8", "CPH", "LIS", "2026-05-14T09:30")]


@pytest.mark.parametrize(
    ("later", "standing"),
    [
        (booking(1, flights=[LATER]), [LATER, BACK]),
        (booking(1, None, flights=[LATER]), [LATER, BACK]),
        (booking(1, kind="check-in", flights=[OUT | {"departs": "2026-05-14"}]), [OUT, BACK]),
        (booking(1, sender="Wander Agency", flights=[OUT, BACK]), [OUT, BACK]),
        (booking(1, "7700123", sender="Wander Agency", flights=[OUT, BACK]), [OUT, BACK]),
        (booking(1, flights=VIA), [*VIA, BACK]),
        (booking(1, kind="cancellation"), []),
        (booking(1, kind="cancellation", flights=[BACK]), [OUT]),
        (booking(1, kind="cancellation", flights=[LATER]), [LATER, BACK]),
        (booking(1, "ZZ9ZZ9", kind="cancellation"), [OUT, BACK]),
        (booking(1, kind="refund", total="300.00"), []),
        (booking(1, kind="refund", total="20.00"), [OUT, BACK]),
    ],
)
def test_the_legs_that_still_stand(later, standing):
    first = booking(0, total="300.00", flights=[OUT, BACK])
    assert table("trips", [first, later], "starts") == [(leg["departs"],) for leg in standing]


def test_a_changed_leg_keeps_its_id():
    first = booking(0, flights=[OUT])
    [before], [after] = table("trips", [first]), table("trips", [first, booking(1, flights=[LATER])])
    assert (after.id, after.name, after.start_zone) == (before.id, "SK1 OSL → LIS", "Europe/Oslo")


def test_a_city_and_its_airport_are_one_place():
    vague, exact = flight("", "LON", "OSL", "2026-05-14T08:15"), flight("SK1", "LHR", "OSL", "2026-05-14T08:15")
    [row] = table("trips", [booking(0, flights=[vague]), booking(1, None, "check-in", flights=[exact])])
    assert (row.name, row.start_zone) == ("SK1 LON → OSL", "Europe/London")


def test_an_appointment_moves_only_if_its_mail_says_so():
    def visit(day, starts, subject):
        found = [{"name": "Check-up", "starts": starts}]
        return event(day, "booking", "Elm Dental", "event", more={"subject": subject}, events=found)

    first = visit(0, "2026-04-02T09:00", "Booked")
    moved = table("trips", [first, visit(1, "2026-04-09T11:00", "Termin verschoben")], "starts")
    assert moved == [("2026-04-09T11:00",)]
    one, other = table("trips", [first, visit(1, "2026-04-09T11:00", "Booked")])
    assert one.may_be_same_as == [other.id]


def test_coupons():
    def offer(day, code, ends, sender="Larkspur Outfitters"):
        return event(day, None, sender, "marketing", coupon_codes=[code], offer_expires=ends)

    events = [
        offer(0, "OLD", "2026-03-31"),
        offer(0, "LAST", "2026-04-01"),
        offer(0, "LONGER", "2026-03-10"),
        offer(9, "LONGER", "2026-04-10"),
        offer(0, "SPRING", "2026-05-01"),
        offer(0, "SPRING", "2026-05-02", "Quill Books"),
        order(5, "9.00", coupons_used=["spring"]),
    ]
    valid = [("LAST", "2026-04-01"), ("LONGER", "2026-04-10"), ("SPRING", "2026-05-02")]
    assert table("coupons", events, "code", "expires") == valid
    assert {status for (status,) in table("coupons", events, "status", withdrawn=True)} == {"valid", "used", "expired"}


POOL = [
    one
    for events in [*(case[0] for case in ONE_ROW.values()), *TWO_ROWS.values(), *IN_DOUBT.values()]
    for one in events
]
POOL += [booking(0, flights=[OUT, BACK]), booking(0, flights=[LATER]), notice(1, "problem"), notice(1, "delivered")]
POOL += [*receipts([-28, 0, 31]), event(0, None, coupon_codes=["X1"]), alert(0, "1.00", None, more={"date": None})]


@settings(max_examples=60)
@given(st.lists(st.sampled_from(POOL), max_size=40), st.randoms(use_true_random=False))
def test_order_repeats_and_other_recipients_change_nothing(events, random):
    strangers = [structs.replace(one, id=f"x{one.id}", recipient="zoe") for one in events]
    mixed = events * 2 + strangers
    random.shuffle(mixed)
    for name in ROW_TYPES:
        rows = table(name, events, withdrawn=True)
        assert [row for row in table(name, mixed, withdrawn=True) if row.recipient != "zoe"] == rows
        assert len({row.id for row in rows}) == len(rows)


def test_a_mail_under_two_ids_counts_once_and_a_correction_wins():
    first = order(0, "10.00", None)
    assert table("purchases", [first, structs.replace(first, id="again")], "events") == [(["again", first.id],)]
    assert table("purchases", [first, structs.replace(order(0, "12.00"), id=first.id)], "net") == [("12.00",)]
    assert table("purchases", [first, structs.replace(event(0, None), id=first.id)]) == []


@pytest.mark.parametrize("text", ["", "soon", "NaN", "1e999999", "0000-00-00", "9999-12-31", "-5"])
def test_values_that_a_rule_got_wrong_stop_nothing(text):
    dates = dict.fromkeys(("due_date", "paid_on", "renews_on", "offer_expires"), text)
    legs = {"flights": [flight(text, text, text, text)], "stays": [{"check_in": text, "check_out": text}]}
    odd = [
        event(
            1, kind, "Odd", total=text, order_ids=[text], coupon_codes=[text], tracking_numbers=[text], **dates, **legs
        )
        for kind in ("order", "bill", "payment", "refund", "cancellation")
    ]
    for name in ROW_TYPES:
        table(name, odd + [structs.replace(one, id=f"x{one.id}", date=text) for one in odd], today=date.max)
    assert ("10.00",) in table("purchases", [*odd, order(0, "10.00")], "net")


def test_a_cancellation_without_a_number_ends_the_only_booking():
    stay = booking(0, sender="Anchor Inn", stays=[{"check_in": "2026-05-01"}])
    cancellation = booking(3, None, "cancellation", "Anchor Inn")
    assert table("trips", [stay, cancellation]) == []
    other = booking(1, "ZZ9P4L", sender="Anchor Inn", stays=[{"check_in": "2026-06-01"}])
    assert len(table("trips", [stay, other, cancellation])) == 2


def test_an_order_that_repeats_an_offered_code_has_used_it():
    offer = event(0, None, category="marketing", coupon_codes=["CLAY10"])
    assert table("coupons", [offer, event(2, "order", total="9.00", coupon_codes=["CLAY10"])]) == []
