"""Amounts and currencies, as mail writes them.

Invariants:
- An amount is an unsigned decimal string with the digits that the mail shows: nothing is rounded or padded.
- A sign that several currencies share, such as `$` or `kr`, names one only together with a country.
- The patterns treat all digits alike, so they find the same spans in a line whose digits are masked.
"""

import re
from typing import NamedTuple

from ..languages import meanings
from ..languages.cldr import saved
from .normalise import any_of

# Codes that, beside a number, are more often a word, a product or an airport.
_AMBIGUOUS = {"ALL", "AMD", "AWG", "BAM", "CUP", "GYD", "MOP", "MRU", "SOS", "SSP", "STN", "TMT", "TOP", "VES"}
CODES = frozenset(saved()["signs"].keys() - _AMBIGUOUS)
# The codes that the features of categories and table cells know. The shipped models were trained with these.
COMMON_CODES = ("USD", "EUR", "GBP", "CHF", "CAD", "AUD", "JPY", "INR", "BRL", "MXN", "SEK", "PLN", "CZK", "NOK", "DKK")
_CURRENCIES = {sign: code for code in CODES for sign in (code, saved()["signs"][code])} | meanings("currencies")
_DOLLARS = {"us": "USD", "ca": "CAD", "au": "AUD", "nz": "NZD", "sg": "SGD", "hk": "HKD", "tw": "TWD"}
_PESOS = {"mx": "MXN", "ar": "ARS", "cl": "CLP", "co": "COP", "uy": "UYU"}
_CROWNS = {"se": "SEK", "no": "NOK", "dk": "DKK", "is": "ISK"}
_YEN = {"jp": "JPY", "cn": "CNY"}
_RUPEES = {"in": "INR", "pk": "PKR", "lk": "LKR"}
# A shared sign's currency, by country.
SHARED = {"$": _DOLLARS | _PESOS, "dollars": _DOLLARS, "pesos": _PESOS, "¥": _YEN, "￥": _YEN}
SHARED |= dict.fromkeys(("kr", "kr.", "Kr", "Kr."), _CROWNS) | dict.fromkeys(("Rs", "Rs."), _RUPEES)
_THREE_DECIMALS = frozenset(saved()["three_decimals"]) - {"IQD"}  # in practice written without decimals

_SIGN = any_of([*_CURRENCIES, *SHARED])
_NUMBER = re.compile(
    r"""(?<![0-9])(?<![0-9][.,:/])
    (?:[0-9]{1,3}(?:([.,'’\ ])[0-9]{3}(?:\1[0-9]{3}){0,3})(?:(?!\1)[.,][0-9]{1,3})?
      |[0-9]{1,2}(?:,[0-9]{2}){1,3},[0-9]{3}(?:\.[0-9]{2})?
      |[0-9]{1,10}(?:[.,][0-9]{1,2}|€[0-9]{2})?)
    (?![0-9]|[.,:/][0-9]|\ ?%)""",
    re.VERBOSE,
)
_BEFORE = re.compile(rf"(?:(?<![^\W\d])({_SIGN})|([$€£¥₹]))(?: ?\$)? ?[-−+]? ?$")
_AFTER = re.compile(rf"(?:[.,][-–]{{1,2}})? ?(?:\$ )?\(?({_SIGN})(?![^\W\d])")
_LONGEST_SIGN = 10  # with the spaces and the minus that may follow it
_CENTS = re.compile(r"[.,][0-9]{2}$")
_NOT_DIGITS = str.maketrans("", "", ".,'’ ")


class Price(NamedTuple):
    """Where an amount stands in a text."""

    start: int  # with its sign
    end: int
    first: int  # the number alone
    last: int
    sign: str  # "" for a bare number with two decimals


class Money(NamedTuple):
    amount: str
    currency: str | None


def find_prices(text: str) -> list[Price]:
    """Each number that has a currency sign, or two decimals."""
    prices: list[Price] = []
    for number in _NUMBER.finditer(text):
        start, end = first, last = number.span()
        before = _BEFORE.search(text, max(first - _LONGEST_SIGN, prices[-1].end if prices else 0), first)
        after = _AFTER.match(text, last)
        sign = "€" if "€" in number[0] else ""
        if before:
            start, sign = before.start(), before[1] or before[2]
        # In `2 $5.00`, the sign belongs to the number that it touches.
        if after and (not sign or sign in SHARED or after[1] == sign) and not text[after.end() :][:1].isdigit():
            end, sign = after.end(), after[1]
        if sign or (_CENTS.search(number[0]) and not text[first - 1 : first].isalpha()):
            prices.append(Price(start, end, first, last, sign))
    return prices


def amount_of(number: str, sign: str = "") -> str:
    """The value of a number that `find_prices` found. Three digits after the last mark make it a thousands mark."""
    if number[-3:-2] == "." and number[0] != "0" and number[:-3].isdigit():
        return number  # the commonest way to write one
    mark = max(number.rfind("."), number.rfind(","), number.rfind("€"))
    whole, fraction = number[:mark], number[mark + 1 :]
    if mark < 0 or (len(fraction) == 3 and sign not in _THREE_DECIMALS and _groups(whole, number[mark])):
        whole, fraction = number, ""
    if not whole.isdigit():
        whole = whole.translate(_NOT_DIGITS)
    whole = whole.lstrip("0") or "0"
    return f"{whole}.{fraction}" if fraction else whole


def _groups(whole: str, mark: str) -> bool:
    return whole != "0" and whole.replace(mark, "").isdigit()


def currency_of(sign: str, country: str | None = None) -> str | None:
    """The ISO 4217 code of a sign or code. `country` is in lower case, as in a domain name."""
    return SHARED[sign].get(country or "") if sign in SHARED else _CURRENCIES.get(sign)


def parse_money(text: str, country: str | None = None) -> Money | None:
    """The first amount in a text, or the text's only number."""
    if prices := find_prices(text):
        price = next((price for price in prices if price.sign), prices[0])
        return Money(amount_of(text[price.first : price.last], price.sign), currency_of(price.sign, country))
    number = _NUMBER.fullmatch(text.strip(" -−+"))
    return Money(amount_of(number[0]), None) if number else None
