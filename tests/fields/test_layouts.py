"""Layouts and traps that a first reading got wrong. Every mail here is invented."""

import pytest


def table(*rows):
    return "<table>" + "".join("<tr><td>" + row.replace("|", "</td><td>") + "</td></tr>" for row in rows) + "</table>"


def read(desk, body, category="purchase", subject="Hello"):
    """The fields, which must be the same once the template's rule has taken over."""
    first, *later = (desk.send(body, category, subject=subject).fields for _ in range(4))
    assert later == [first] * 3
    return first


@pytest.mark.parametrize(
    ("body", "total"),
    [
        (table("You paid|€45.00", "You saved a total of €5.00"), "45.00"),
        ("Thanks for your donation of €50.00. We have raised a total of €12,400.00.", "50.00"),
        (table("Total|€18.00", "Year to date total|€310.00"), "18.00"),
        (table("Total|€18.00", "Coupon total|€3.00"), "18.00"),
        (table("Fare|€9.00", "Total paid via Visa ending in 1234|€12.00"), "12.00"),
        (table("Fare|€9.00", "Total for 2 adults|€18.00"), "18.00"),
        (table("Total payé par carte bancaire|54,90 €"), "54.90"),
        (table("Total|€30.00", "Total paid by gift card|€10.00"), "30.00"),
        (table("Item(s) total|€12.00", "Amount payable on delivery|€13.00"), "13.00"),
        (table("Total|Includes €3.00 VAT|€18.00"), "18.00"),
        (table("Total|US $15.10"), "15.10"),
        ("Total including taxes and fees: €410.00", "410.00"),
        ("Order 7712098 was cancelled. You have not been charged. Mugs start at £5.", None),
    ],
)
def test_the_total(desk, body, total):
    assert read(desk, body).total == total


@pytest.mark.parametrize(
    "body",
    [
        "Your card was used for £9.99 at STREAMCO.\nTotal spent this month: £412.00",
        "You asked to hear of any purchase of £5.00 or more.\nAmount: £9.99",
    ],
)
def test_a_card_alert_gives_its_own_amount(desk, body):
    assert read(desk, body, "finance").total == "9.99"


@pytest.mark.parametrize(
    "body",
    ["We issued a refund of €20.00. The order total was €80.00.", table("Order total|€80.00", "Refund amount|€20.00")],
)
def test_a_refund_is_not_its_orders_total(desk, body):
    fields = read(desk, body, subject="Your refund")
    assert (fields.total, fields.direction) == ("20.00", "in")


@pytest.mark.parametrize(
    ("body", "orders"),
    [
        (table("Order #|Order date", "WEB-1001|2 March"), ["WEB-1001"]),
        (table("Order number|Customer number", "5512093|889120"), ["5512093"]),
        ("Here is invoice INV-0042.", ["INV-0042"]),
        ("Order number: 7001\nHere is invoice INV-0042.", ["7001"]),
        ("A sua encomenda n.º 5512093 foi registada.", ["5512093"]),
        ("For this order, quote your customer number 8812093.", []),
    ],
)
def test_order_numbers(desk, body, orders):
    assert read(desk, body).order_ids == orders


@pytest.mark.parametrize(
    ("body", "code"),
    [
        (table("HJK4LP", "Confirmation code", "Have a good trip"), "HJK4LP"),
        ("Your reference: ZXCVBN", "ZXCVBN"),
        ("Your reservation is confirmed under number 77120931.", "77120931"),
    ],
)
def test_booking_codes(desk, body, code):
    assert read(desk, body, "travel").confirmation_codes == [code]


def test_a_word_in_capitals_is_no_coupon(desk):
    body = "Save 20%. Discount code VALID on Sunday. Promo code CANNOT be combined. Use code SUNNY"
    assert read(desk, body, "marketing").coupon_codes == ["SUNNY"]
