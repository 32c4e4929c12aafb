import pytest


@pytest.mark.parametrize(
    ("body", "codes"),
    [
        ("Take 20% off with code SPRING20.", ["SPRING20"]),
        ("Promo code: welcome10", ["welcome10"]),
        ("Enter HELLO20 at checkout", ["HELLO20"]),
        ("USE CODE SUNNY FOR 10% OFF", ["SUNNY"]),
        ("Use this code at checkout\nMOON-15\nShop now", ["MOON-15"]),
        ("<p>Your discount code</p><p><b>TREAT</b></p>", ["TREAT"]),
        ("-15 % avec le code « ÉTÉ15 »*", ["ÉTÉ15"]),
        ("CODE PROMO MAISON : AB-12CD", ["AB-12CD"]),
        ("10 € Rabatt mit dem Gutscheincode HERBST10", ["HERBST10"]),
        ("Usa el cupón VERANO y ahorra", ["VERANO"]),
        ("Ganhe 10% com o cupom 10OFF", ["10OFF"]),
        ('<p>Sale</p><img src="https://shop.example/a.png" alt="20% off with code LEAF20">', ["LEAF20"]),
        ("No code needed. NO CODE REQUIRED. Use code at checkout. Scan the QR code HERE", []),
        ("Your promo code\nSHOP NOW", []),
        ("Get a promo code for 20% off, or a coupon of 10€", []),
        ("Zip code 97301, code postal 75001, product code AB1234", []),
        ("Use PAYPAL to pay", []),
    ],
)
def test_coupon_codes(desk, body, codes):
    desk.offer = True
    assert desk.send(body, "marketing").fields.coupon_codes == codes


def test_a_code_that_opens_a_door_is_no_coupon(desk):
    assert not desk.send("To verify your address, enter the code K7P2QM.", "other").field_sources


def test_the_offer_and_its_end(desk):
    fields = desk.send("Hello Ann. Save 20% on lamps! Code LAMP20 is valid until Sunday 8 March.", "marketing").fields
    assert (fields.offer_text, fields.offer_expires) == ("Save 20% on lamps!", "2026-03-08")


@pytest.mark.parametrize(
    "lines",
    [
        ["20% OFF", "USE CODE LEAF20", "Valid until 31 March 2026"],
        ["20%OFF", "USECODELEAF20", "VALIDUNTIL31MARCH2026"],
        ["20%", "OFF", "Promo", "code:", "LEAF20", "Ends", "March 31"],
        ["20% OFF", "Enter LEAF20 at checkout", "Expires31.03.2026", "BARCODE12345X"],
    ],
)
def test_an_offer_in_a_picture(desk, lines):
    desk.pictures = lines
    event = desk.send("<p>Look inside</p>", "marketing")
    fields = event.fields
    assert (fields.coupon_codes, fields.offer_text, fields.offer_expires) == (["LEAF20"], "20% OFF", "2026-03-31")
    assert set(event.field_sources.values()) == {"image"}


def test_the_text_outranks_a_picture(desk):
    desk.pictures = ["CODE LEAF2O", "20% OFF"]
    event = desk.send("<p>Promo code LEAF20</p>", "marketing")
    assert (event.fields.coupon_codes, event.field_sources["coupon_codes"]) == (["LEAF20"], "text")


def test_each_campaign_has_its_own_coupon(desk):
    page = "<h1>This week</h1><p>New lamps are in.</p><p>{}</p><p>Moon Lamps</p><p>Unsubscribe</p>"
    weeks = ["Come and see."] * 40 + ["Save with code LAMP20."] * 30 + ["Save with code LAMP35.", "Come and see."]
    events = [desk.send(page.format(words), "marketing") for words in weeks]
    assert len({event.template for event in events}) == 1
    assert [event.fields.coupon_codes for event in events] == [[]] * 40 + [["LAMP20"]] * 30 + [["LAMP35"], []]
