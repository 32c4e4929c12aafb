"""Finds where a page shows an amount that is already known, such as its total."""

from decimal import Decimal

from ..values.money import Price, amount_of
from .page import Page, by_forms

PRICES = 200  # looked at in one mail; a longer price list has its total elsewhere too, or none


def shown_at(page: Page, amount: str | None) -> list[tuple[int, Price]]:
    """The line and place of each price that equals the amount."""
    if not amount:
        return []
    value = Decimal(amount)
    return [(line, price) for line, price in prices(page) if value_of(page, line, price) == value]


def value_of(page: Page, line: int, price: Price) -> Decimal:
    return Decimal(amount_of(page.lines[line][price.first : price.last], price.sign))


@by_forms
def prices(page: Page) -> list[tuple[int, Price]]:
    """Each price of the page, with its line."""
    return [(line, price) for line, form in enumerate(page.forms) for price in form.prices][:PRICES]
