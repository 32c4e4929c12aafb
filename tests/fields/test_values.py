import tomllib
from datetime import date
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mailstencil.models.fields.vocabulary import TYPES
from mailstencil.models.values.dates import find_dates, parse_moment
from mailstencil.models.values.identifiers import is_parcel, parse_id
from mailstencil.models.values.money import find_prices, parse_money
from mailstencil.models.values.normalise import plain
from mailstencil.models.values.relative import parse_relative_day
from tests.support import ROOT


@pytest.mark.parametrize(
    ("text", "amount", "currency"),
    [
        ("1.234,56 €", "1234.56", "EUR"),
        ("£1,234.56", "1234.56", "GBP"),
        ("R$ 1.200", "1200", "BRL"),
        ("12,- €", "12", "EUR"),
        ("12€50", "12.50", "EUR"),
        ("-$5.00", "5.00", None),
        ("$ 1,500.00 MXN", "1500.00", "MXN"),
        ("1 234,50 kr", "1234.50", None),
        ("₹1,23,456.00", "123456.00", "INR"),
        ("KWD 12.500", "12.500", "KWD"),
        ("2 £5.00", "5.00", "GBP"),
        ("42", "42", None),
        ("a purchase of $.89 at", "0.89", None),
        ("USD .99", "0.99", "USD"),
        ("Rs.34", "34", None),
        ("INR. 2,10,00,000.50", "21000000.50", "INR"),
        ("KD 12.500", "12.500", "KWD"),
        ("BHD 1234.750", "1234.750", "BHD"),
        ("KWD 1,250", "1250", "KWD"),
        ("45,500 DT", "45.500", "TND"),
        ("Amount (OMR): 3.200", "3.200", "OMR"),
        ("R1,299.00", "1299.00", "ZAR"),
        ("AMD 7,500", "7500", "AMD"),
        ("250.000đ", "250000", "VND"),
        ("Fr. 1'260.–", "1260", "CHF"),
        ("合計3,750円です", "3750", "JPY"),
        ("1万2,000円", "12000", "JPY"),
        ("应还人民币3,482.60元", "3482.60", "CNY"),
        ("新台幣1,200元", "1200", "TWD"),
        ("45,000원이 결제", "45000", "KRW"),
        ("1 290,50 руб.", "1290.50", "RUB"),
        ("990 р.", "990", "RUB"),
    ],
)
def test_money(text, amount, currency):
    assert parse_money(text) == (amount, currency)


@pytest.mark.parametrize(
    "text", ["12.50%", "02.03.2026", "10:30", "v1.25", "", "free", "room R12", "AMD 7950", "1234.567", "wait .50"]
)
def test_no_money(text):
    assert parse_money(text) is None


@given(st.integers(0, 10**10), st.sampled_from([",.", ".,", " ,", "'."]), st.sampled_from(["€{}", "{} €", "EUR {}"]))
def test_any_amount_in_any_notation(cents, marks, pattern):
    number = f"{cents // 100:,}".replace(",", marks[0]) + f"{marks[1]}{cents % 100:02}"
    amount, currency = parse_money(pattern.format(number))
    assert (Decimal(amount) * 100, currency) == (cents, "EUR")


@pytest.mark.parametrize(
    ("text", "day_first", "moment"),
    [
        ("3. März 2026, 19.30 Uhr", None, "2026-03-03T19:30:00"),
        ("le 1er août à 9h05", None, "2026-08-01T09:05:00"),
        ("5 de março de 2027", None, "2027-03-05"),
        ("March 3rd, 2026 12:15 AM", None, "2026-03-03T00:15:00"),
        ("12MAR26", None, "2026-03-12"),
        ("Mar 3 10:30", None, "2026-03-03T10:30:00"),
        ("2026-04-03 10:30 +02:00", None, "2026-04-03T10:30:00"),
        ("28 Dec", None, "2025-12-28"),
        ("03/04/2026", None, None),
        ("03/04/2026", True, "2026-04-03"),
        ("03/04/2026", False, "2026-03-04"),
        ("04/13/26", True, "2026-04-13"),
        ("03.04.2026", False, "2026-04-03"),
        ("mar. 14 avr. 2026", None, "2026-04-14"),
        ("mar 14/04/2026", None, "2026-04-14"),
        ("Mar 14 Apr 2", None, "2026-03-14"),
        ("2026年3月28日 午後3時30分", None, "2026-03-28T15:30:00"),
        ("令和8年3月28日", None, "2026-03-28"),
        ("115年3月28日", None, "2026-03-28"),
        ("请于3月28日下午2:05前", None, "2026-03-28T14:05:00"),
        ("2026년 3월 28일 오후 7시", None, "2026-03-28T19:00:00"),
        ("2026. 3. 28.", None, "2026-03-28"),
        ("до 28 февр. 2026 г.", None, "2026-02-28"),
        ("5 марок", None, None),
        ("2026-Mar-28", None, "2026-03-28"),
        ("28 Mar '27", None, "2027-03-28"),
        ("30 February 2026", None, None),
    ],
)
def test_dates(text, day_first, moment):
    assert parse_moment(text, date(2026, 1, 5), day_first) == moment


@pytest.mark.parametrize(
    ("text", "day"),
    [("tonight", 5), ("bis morgen", 6), ("dimanche", 11), ("Monday", 5), ("7 días", 12), ("48h", 7), ("明日まで", 6)],
)
def test_relative_days(text, day):
    assert parse_relative_day(text, date(2026, 1, 5)) == f"2026-01-{day:02}"


def test_a_date_without_a_year_needs_the_mails_own():
    assert parse_moment("3 March") is None


def test_identifiers_and_check_digits():
    assert parse_id("Order #A-1001.") == "A-1001"
    assert parse_id("on 02.03.2026") is None
    assert is_parcel("RR123456785GB")
    assert not is_parcel("RR123456786GB")


@given(st.text("0123456789 .,:/-€$mar"))
def test_masking_digits_moves_no_span(text):
    masked = text.translate(str.maketrans("123456789", "0" * 9))
    assert (find_prices(text), find_dates(text)) == (find_prices(masked), find_dates(masked))


@given(st.text())
def test_plain_spelling_keeps_every_place(text):
    assert len(plain(text)) == len(text)


def test_english_has_every_role():
    lists = tomllib.loads((ROOT / "models/languages/en/fields.toml").read_text(encoding="utf-8"))
    assert lists.keys() >= TYPES.keys()
