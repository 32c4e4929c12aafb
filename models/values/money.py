"""Amounts and currencies, as mail writes them.

Invariants:
- An amount is an unsigned decimal string with the digits that the mail shows: nothing is rounded or padded.
- A sign that several currencies share, such as `$` or `kr`, names one only together with a country.
- The patterns treat all digits alike, so they find the same spans in a line whose digits are masked.
"""

import re
from typing import NamedTuple

from ..languages import meanings, word_lists
from ..languages.cldr import saved
from .normalise import LETTER, any_of

# Codes that, beside a plain whole number, are more often a word, a product or an airport.
_AMBIGUOUS = {"ALL", "AMD", "AWG", "BAM", "CUP", "GYD", "MOP", "MRU", "SOS", "SSP", "STN", "TMT", "TOP", "VES"}
CODES = frozenset(saved()["signs"].keys() - _AMBIGUOUS)
# The codes that the features of categories and table cells know. The shipped models were trained with these.
COMMON_CODES = ("USD", "EUR", "GBP", "CHF", "CAD", "AUD", "JPY", "INR", "BRL", "MXN", "SEK", "PLN", "CZK", "NOK", "DKK")
_USUAL = meanings("currencies")  # a shared sign that is also listed here, as `元` is, needs no country
_CURRENCIES = {sign: code for code in CODES for sign in (code, saved()["signs"][code])} | _USUAL
# Signs that count only beside a number with decimals or groups: `R1,299.00` is a price, and `R12` a room.
_DOUBTFUL = {code: code for code in _AMBIGUOUS} | meanings("doubtful_currencies")
_SIGNS = _CURRENCIES | _DOUBTFUL
COUNTRIES: dict[str, str] = saved()["countries"]  # each country's currency, by its code in lower case


def _shared_signs() -> dict[str, dict[str, str]]:
    shared: dict[str, dict[str, str]] = {}
    for codes, signs in word_lists("shared_currencies").items():
        by_country = {country: code for country, code in COUNTRIES.items() if code in codes.split()}
        for sign in signs:
            shared.setdefault(sign, {}).update(by_country)
    return shared


SHARED = _shared_signs()  # a shared sign's currency, by country
_THREE_DECIMALS = frozenset(saved()["three_decimals"]) - {"IQD"}  # in practice written without decimals
_DECIMAL_COMMA = "TND"  # of those, the one whose country writes `12,500` for twelve and a half

_SIGN = any_of([*_SIGNS, *SHARED])
_NUMBER = re.compile(
    r"""(?=[0-9.])  # only saves time
    (?<![0-9])(?<![0-9][.,:/])
    (?:[0-9]{1,5}[万萬만](?:\ ?[0-9],?[0-9]{3})?(?=\ ?[円元원])
      |[0-9]{1,3}(?:([.,'’\ ])[0-9]{3}(?:\1[0-9]{3}){0,3})(?:(?!\1)[.,][0-9]{1,3})?
      |[0-9]{1,2}(?:,[0-9]{2}){1,4},[0-9]{3}(?:\.[0-9]{1,2})?
      |[0-9]{1,10}(?:[.,][0-9]{1,3}|€[0-9]{2})?
      |(?<![^$€£\ ])\.[0-9]{2})
    (?![0-9]|[.,:/][0-9]|\ ?[%％])""",
    re.VERBOSE,
)
_BEFORE = re.compile(rf"(?:(?<!{LETTER})({_SIGN})|([$€£¥₹]))(?:(?<=[A-Z]{{3}})[.:]| ?[$¥￥])? ?[-−+]? ?$")
_HEADING = re.compile(rf"[(（]({_SIGN})[)）] ?[:：]? ?$")  # as in `Total (JPY): 3,750`
_AFTER = re.compile(rf"(?:[.,][-–]{{1,2}}|[,/]-)? ?(?:\$ )?\(?({_SIGN})(?!{LETTER})")
_LONGEST_SIGN = 10  # with the spaces and the minus that may follow it
_MYRIADS = re.compile("[万萬만]")
_CENTS = re.compile(r"[.,][0-9]{2}$")
_LONG_THOUSANDTHS = re.compile(r"[0-9]{4,}[.,][0-9]{3}")
_LETTER = re.compile(LETTER)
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
        reach = max(first - _LONGEST_SIGN, prices[-1].end if prices else 0)
        before, after = _BEFORE.search(text, reach, first), _AFTER.match(text, last)
        sign, whole = "€" if "€" in number[0] else "", number[0].isdigit()
        if before and not (whole and before[1] in _DOUBTFUL):
            start, sign = before.start(), before[1] or before[2]
        elif not sign and text[first - 3 : first].rstrip(" :：").endswith((")", "）")):
            sign = heading[1] if (heading := _HEADING.search(text, reach, first)) else ""
        # In `2 $5.00`, the sign belongs to the number that it touches.
        if after and not text[after.end() :][:1].isdigit() and _may_follow(after[1], sign, whole):
            end, sign = after.end(), sign if sign in SHARED and after[1] == "元" else after[1]
        if _LONG_THOUSANDTHS.fullmatch(number[0]) and _SIGNS.get(sign) not in _THREE_DECIMALS:
            continue
        if sign or (_CENTS.search(number[0], 1) and not _LETTER.match(text[first - 1 : first])):
            prices.append(Price(start, end, first, last, sign))
    return prices


def _may_follow(sign: str, before: str, whole: bool) -> bool:
    """Whether what follows a number is its sign, given the sign before it."""
    if sign in _DOUBTFUL and (whole or before or len(sign) == 1):
        return False
    return not before or before in SHARED or sign == before


def amount_of(number: str, sign: str = "") -> str:
    """The value of a number that `find_prices` found. Three digits after the last mark make it a thousands mark."""
    if number[-3:-2] == "." and number[0] != "0" and number[:-3].isdigit():
        return number  # the commonest way to write one
    if len(parts := _MYRIADS.split(number)) == 2:
        return str(int(parts[0]) * 10_000 + int(parts[1].translate(_NOT_DIGITS) or 0))
    mark = max(number.rfind("."), number.rfind(","), number.rfind("€"))
    whole, fraction = number[:mark], number[mark + 1 :]
    currency = _SIGNS.get(sign)
    thousandths = currency in _THREE_DECIMALS and (number[mark] == "." or currency == _DECIMAL_COMMA)
    if mark < 0 or (len(fraction) == 3 and not thousandths and _groups(whole, number[mark])):
        whole, fraction = number, ""
    if not whole.isdigit():
        whole = whole.translate(_NOT_DIGITS)
    whole = whole.lstrip("0") or "0"
    return f"{whole}.{fraction}" if fraction else whole


def _groups(whole: str, mark: str) -> bool:
    return whole != "0" and whole.replace(mark, "").isdigit()


def currency_of(sign: str, country: str | None = None) -> str | None:
    """The ISO 4217 code of a sign or code. `country` is in lower case, as in a domain name."""
    if sign in SHARED:
        return SHARED[sign].get(country or "") or _USUAL.get(sign)
    return _SIGNS.get(sign)


def parse_money(text: str, country: str | None = None) -> Money | None:
    """The first amount in a text, or the text's only number."""
    if prices := find_prices(text):
        price = next((price for price in prices if price.sign), prices[0])
        return Money(amount_of(text[price.first : price.last], price.sign), currency_of(price.sign, country))
    number = _NUMBER.fullmatch(text.strip(" -−+"))
    return Money(amount_of(number[0]), None) if number and not _LONG_THOUSANDTHS.fullmatch(number[0]) else None
