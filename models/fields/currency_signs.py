"""The currency of an amount, by what stands beside it. `currency.py` goes further afield."""

from functools import lru_cache

from ..values.money import SHARED, currency_of
from .captions import CAPTION, heads, previous
from .forms import Form
from .page import Find, Page, by_forms


def shown_currency(page: Page, amount: Find) -> str | None:
    """By its own sign. For a bare number or a shared sign: by a code beside it or its label, else by country."""
    line, (start, end) = amount.line, amount.span
    sign = next((price.sign for price in page.forms[line].prices if price.start < end and start < price.end), "")
    if currency := currency_of(sign):
        return currency
    return next((code for code in _codes_near(page, line) if _may_be(sign, code)), currency_of(sign, page.country()))


@by_forms
def _codes_near(page: Page, line: int) -> list[str]:
    """The currencies that are named in a line, in its label, after it or over its column."""
    first = (previous(page, line) or (line,))[0]
    near = (line, *range(first, line), line + 1, *heads(page).get(line, ())[:1])
    return [code for number in near if number < len(page.forms) for code in _currencies(page.forms[number])]


@lru_cache(maxsize=4096)
def _currencies(form: Form) -> list[str]:
    """Those that a short line names."""
    words = form.text.split() if len(form.text) <= CAPTION else ()
    return [currency for word in words if (currency := currency_of(word.strip("():")))]


def _may_be(sign: str, currency: str | None) -> bool:
    return not sign or currency in SHARED.get(sign, {}).values()
