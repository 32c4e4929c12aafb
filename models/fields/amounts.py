"""Finds where a page shows an amount that is already known, such as its total."""

from decimal import Decimal
from functools import lru_cache

from ..values.money import Price, amount_of
from .page import Page, by_forms

PRICES = 200  # looked at in one mail; a longer price list has its total elsewhere too, or none


def shown_at(page: Page, amount: str | None) -> list[tuple[int, Price]]:
    """The line and place of each price that equals the amount."""
    if not amount:
        return []
    value, lines = Decimal(amount), page.lines
    return [
        place
        for place in prices(page)
        if _value(lines[place[0]][place[1].first : place[1].last], place[1].sign) == value
    ]


def value_of(page: Page, line: int, price: Price) -> Decimal:
    return _value(page.lines[line][price.first : price.last], price.sign)


@lru_cache(maxsize=8192)
def _value(number: str, sign: str) -> Decimal:
    return Decimal(amount_of(number, sign))


@by_forms
def prices(page: Page) -> list[tuple[int, Price]]:
    """Each price of the page, with its line."""
    return [(line, price) for line, form in enumerate(page.forms) for price in form.prices][:PRICES]
