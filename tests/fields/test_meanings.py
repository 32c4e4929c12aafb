"""What a mail means: its kind, its money's direction and currency, its offer and its items. Every mail is invented.

In `meanings.txt`, a mail is `= name=value…` (`-` for nothing), `sender | subject`, and a line for each block or row.
"""

import html
from pathlib import Path

import pytest
from msgspec import msgpack

from mailstencil.models.errors import CannotRun
from mailstencil.models.fields.concepts import CONCEPTS, statements
from mailstencil.models.fields.evidence import RULES
from mailstencil.models.logic import Logic
from mailstencil.models.privacy.keys import Keys
from mailstencil.schemas.mail import Mail
from mailstencil.schemas.settings import Settings
from tests.support import SECRET, MemoryStore, lines, make_mail

MAILS = [mail.splitlines() for mail in Path(__file__).with_name("meanings.txt").read_text("utf-8").split("\n\n")]


def written(head, body):
    sender, subject = head.split(" | ")
    rows = ("".join(f"<td>{html.escape(cell)}</td>" for cell in line.split(" | ")) for line in body)
    page = "<table>" + "".join(f"<tr>{row}</tr>" for row in rows) + "</table>"
    return make_mail(page, sender=f'"{sender}" <mail@sender.example>', subject=subject)


def shown(event, name):
    value = event.kind if name == "kind" else getattr(event.fields, name)
    if isinstance(value, list):
        value = ",".join(getattr(one, "amount", one) or "?" for one in value)
    return value or "-"


@pytest.fixture(scope="module")
def logic():
    return Logic(Settings(), Keys(SECRET))


@pytest.mark.parametrize("mail", MAILS, ids=lambda mail: mail[1].split(" | ")[0])
def test_a_hard_mail(logic, mail):
    expected = dict(pair.split("=") for pair in mail[0].split()[1:])
    shape = logic.read(Mail(raw=written(mail[1], mail[2:]), origin="test", time=0))
    event = logic.templates(MemoryStore()).process([shape]).results[0]
    assert {name: shown(event, name) for name in expected} == expected, (event.category, event.fields.total)


@pytest.mark.parametrize(
    ("line", "stated"),
    [
        ("Ihr Paket wird morgen zugestellt.", [("parcel", "will delivered")]),
        ("If it was damaged, we have refunded it. It has shipped!", [("shipped",)]),
        ("Read our refund policy", []),
        ("Un livre", []),
        ("Colis livré", [("parcel", "delivered")]),
        ("商品を発送予定です", [("will shipped",)]),
    ],
)
def test_tense_negation_and_conditions(line, stated):
    assert statements(line) == stated


def test_every_rule_speaks_of_known_concepts():
    assert {concept.split()[-1] for needs, _ in RULES for choices in needs for concept in choices} <= CONCEPTS


def currency(event):
    return event.fields.currency, event.field_sources.get("currency")


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("Thanks for your order.\nTotal: $12.00", ("USD", "assumed")),
        ("Gracias por tu compra.\nTotal: $12.00", (None, None)),
        ("Thanks for your order.\nTotal: $12.00\nAll prices are in NZD.", ("NZD", "text")),
        ("ご注文ありがとうございます\n合計：¥1,200", ("JPY", "assumed")),
        ("Thanks for your order.\nTotal: 12.00", (None, None)),
    ],
)
def test_the_currency_of_a_bare_sign(desk, body, expected):
    assert currency(desk.send(body)) == expected


def test_a_senders_other_mail_gives_the_currency_if_it_fits_the_sign(desk):
    desk.send("Your invoice\nTotal: 30.00 EUR", subject="Invoice")
    assert currency(desk.send("Thanks for your order.\nTotal: $12.00")) == ("USD", "assumed")
    desk.send("Your invoice\nTotal: $30.00 CAD", subject="Invoice")
    desk.restart()
    assert currency(desk.send("Thanks for your order.\nTotal: $12.00")) == ("CAD", "assumed")
    assert currency(desk.send("Thanks for your order.\nTotal: $12.00", sender="a@other.example"))[0] == "USD"


def test_a_senders_record_holds_counts_of_codes_alone(desk):
    for total in ("$30.00 CAD", "$12.00", "$14.00"):
        desk.send(f"Thanks for your order, Ann.\nTotal: {total}")
    (record,) = (value for key, value in desk.store.items() if key.endswith("/currencies"))
    assert msgpack.decode(record) == {"counts": {"CAD": 1, "": 2}}


def test_a_banks_rare_foreign_charge_does_not_change_its_currency(desk):
    for amount in ["$12.00"] * 6 + ["AUD 30.00"]:
        desk.send(f"Your card was charged.\nAmount: {amount}", "finance")
    assert currency(desk.send("Your card was charged.\nAmount: $9.00")) == ("USD", "assumed")


@pytest.mark.parametrize(
    ("region", "code", "due"),
    [("AU", "AUD", "2026-04-03"), ("en-us", "USD", "2026-03-04"), ("uk", "USD", "2026-04-03")],
)
def test_the_region_settles_what_the_mail_does_not(tmp_path, region, code, due):
    path = tmp_path / "bill.eml"
    path.write_bytes(make_mail(text="Amount due: $40.00\nDue date: 03/04/2026", subject="Your bill is ready"))
    (event,) = lines("classify", path, "--no-ocr", "--region", region)
    assert (event["fields"]["currency"], event["fields"]["due_date"]) == (code, due)


def test_an_unknown_region_is_refused():
    with pytest.raises(CannotRun, match="two-letter code"):
        Logic(Settings(region="Canada"), Keys(SECRET))
