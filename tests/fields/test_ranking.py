"""The ranked fields: on mails apart from the training material, with bound values, and in training."""

import re
import subprocess
import sys
from decimal import Decimal
from html import escape
from pathlib import Path

import pytest

from mailstencil.models.fields.declarations import RANKED
from mailstencil.models.fields.features import ANY
from mailstencil.models.fields.page import Page
from mailstencil.models.fields.ranking import models, rank
from mailstencil.models.fields.reading import read_fields
from mailstencil.models.fields.starter import training
from mailstencil.schemas.mail import Mail
from tests.fields.conftest import logic_at
from tests.support import ROOT, lines, make_mail

MAILS = Path(__file__).with_name("ranked_mails.txt").read_text(encoding="utf-8").split("\n= ")[1:]


def page_of(body, **headers):
    raw = make_mail(**{"html" if body.startswith("<") else "text": body}, **headers)
    return Page(logic_at(25).read(Mail(raw=raw, origin="test", time=0)))


def as_table(body):
    rows = ("".join(f"<td>{escape(cell)}</td>" for cell in line.split("|")) for line in body)
    return "<table>" + "".join(f"<tr>{row}</tr>" for row in rows) + "</table>"


def as_text(body):
    return "\n".join(line.replace("|", "   ") for line in body)


def values(name, found):
    found = [found] if isinstance(found, str) else found or []
    return [Decimal(value) if RANKED[name].type == "amount" else value for value in found]


def written(mail, layout):
    head, wanted, *body = mail.strip().split("\n")
    category, sender, subject = head.split(" | ")
    expected = dict(pair.split("=") for pair in wanted[2:].split("; "))
    page = page_of(layout(body), sender=f'"{sender}" <mail@sender.example>', subject=subject)
    return (
        page,
        category,
        {name: values(name, [] if text == "-" else text.split(",")) for name, text in expected.items()},
    )


def misses(mail, layout):
    page, category, expected = written(mail, layout)
    fields = read_fields(page, category).fields
    return {name: found for name in expected if (found := values(name, getattr(fields, name))) != expected[name]}


@pytest.mark.parametrize("mail", MAILS, ids=lambda mail: mail.split(" | ")[1])
def test_a_mail_of_a_new_sender(mail):
    assert misses(mail, as_table) == {}


def test_nearly_all_of_them_are_read_as_plain_text_too():
    wrong = [found for mail in MAILS if (found := misses(mail, as_text))]
    assert len(wrong) <= 2, wrong


def read(body, category="purchase", **headers):
    return read_fields(page_of(body, **headers), category).fields


@pytest.mark.parametrize(
    ("body", "total"),
    [
        ("<p>Total: <s>£44.00</s> £22.00</p>", "22.00"),
        ("<p>Total: £22.00 <span style='text-decoration:line-through'>£44.00</span></p>", "22.00"),
        (as_table(["Previous total|£44.00", "New total|£22.00"]), "22.00"),
        ("<div style='display:none'>Order total: £5.00</div><p>Total: £22.00</p>", "22.00"),
        ("<p>Total: CHF 1'041<sup>95</sup></p>", "1041.95"),
        ("<p>Gesamt: 41,<span style='vertical-align:super'>95</span> EUR</p>", "41.95"),
        ("<p>Total: $25<sup>1</sup></p>", "25"),
        ("<p>Total: $25.40<sup>12</sup></p>", "25.40"),
        ("<p>Total</p><div>$</div><div>41</div><div>.</div><div>20</div>", "41.20"),
        ("<p>Total: \u200fAED \u200e149.00\u200f</p>", "149.00"),
        ("<blockquote><p>Total: £22.00</p></blockquote>", "22.00"),
    ],
)
def test_the_total_is_the_one_that_the_reader_sees(body, total):
    assert read(body).total == total


@pytest.mark.parametrize(
    ("subject", "body"),
    [
        ("Re: Your order", "Thanks!\n> Order number: A-1001\n> Total: £22.00"),
        ("Your order", "<p>On 2 March at 09:10, Shop wrote:</p><blockquote>Order A-1001<br>Total: £22.00</blockquote>"),
        ("AW: Bestellung", "Danke!\n\nVon: Shop\nBetreff: Bestellung\n\nBestellnummer: A-1001\nSumme: 22,00 €"),
    ],
)
def test_what_a_reply_quotes_is_not_read(subject, body):
    fields = read(body, subject=subject)
    assert (fields.order_ids, fields.total) == ([], None)


@pytest.mark.parametrize(
    ("sender", "merchant"),
    [
        ("Moonlamp Receipts <a@moonlamp.example>", "Moonlamp"),
        ("Customer Service - Moon Lamp <a@moonlamp.example>", "Moon Lamp"),
        ("Ann from Moon Lamp <a@moonlamp.example>", "Moon Lamp"),
        ("Daily News <a@dailynews.example>", "Daily News"),
        ("no-reply <a@moonlamp.example>", "Moon Lamp"),
        ("a@mymoonlamp.example", "Moon Lamp"),
        ("a@sun-shade.example", "Sun Shade"),
    ],
)
def test_a_shop_has_its_own_name(sender, merchant):
    assert read("Order number: A-1001\nTotal: £22.00\nSee you soon at Moon Lamp.", sender=sender).merchant == merchant


def test_a_carrier_names_the_shop_and_the_day():
    body = "Your parcel from Alder Books is arriving tomorrow.\nTracking number: HP4471902265"
    fields = read(body, sender="Heron My Deliveries <a@heron.example>", subject="Your parcel is on its way")
    assert (fields.carrier, fields.merchant, fields.expected_delivery) == ("Heron", "Alder Books", "2026-03-03")


def test_a_redeemed_code_and_the_tax():
    rows = ["Order number|A-1001", "Subtotal|£20.00", "Discount (SPRING10)|-£2.00", "VAT|£3.60", "Total|£21.60"]
    fields = read(as_table(rows), subject="Order confirmed")
    assert (fields.coupons_used, fields.tax, fields.total) == (["SPRING10"], "3.60", "21.60")


def test_a_bound_field_is_not_ranked():
    page = page_of("Order number: A-1001\nTotal: £22.00\nZibble £7.50")
    fields = read_fields(page, "purchase", bound={"total": [(3, (7, 12))], "order_ids": []}).fields
    assert (fields.total, fields.currency, fields.order_ids) == ("7.50", "GBP", [])


def test_what_all_mails_of_a_template_repeat_scores_lower():
    page = page_of("Your order A-1001 is confirmed")
    fixed, varying = (rank(page, "purchase", ["order_ids"], lambda *_, a=a: a)["order_ids"][0] for a in (False, True))
    assert fixed.score < varying.score


def test_explain_gives_the_reasons_and_the_runner_up(tmp_path):
    rows = ["Order number|A-1001", "Lamp|£20.00", "Amount|£20.00", "Shipping|£2.00", "Order total|£22.00"]
    (tmp_path / "a.eml").write_bytes(make_mail(as_table(rows), subject="Thanks for your order"))
    [explained] = lines("explain", tmp_path / "a.eml")
    [total] = [choice for choice in explained["fields"] if choice["field"] == "total"]
    [value] = total["values"]
    assert (value["value"], total["runner_up"]["value"]) == ("22.00", "20.00")
    assert any("<grand total>" in reason["feature"] and reason["weight"] > 0 for reason in value["reasons"])


def test_training_is_repeatable_and_the_shipped_weights_cover_each_field():
    mails = training.read_mails([0], "it")
    first, second = (training.fit("total", training.examples(mails, ["amount"])) for _ in range(2))
    assert first == second
    assert first["its label is <total>"] > 0 > first[ANY]
    assert models().keys() == RANKED.keys()


def test_most_german_totals_are_found_without_the_german_phrases():
    command = [sys.executable, "-m", "benchmarks.ranking", "de"]
    printed = subprocess.run(command, stdout=subprocess.PIPE, text=True, cwd=ROOT, check=True).stdout
    assert float(re.search(r"recall ([0-9.]+)", printed)[1]) >= 0.7
