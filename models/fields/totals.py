"""Chooses a mail's total and currency from among its labelled amounts."""

from decimal import Decimal
from functools import cache, lru_cache

from ..values.money import SHARED, Money, Price, amount_of, currency_of
from ..values.normalise import plain
from .forms import Form
from .labels import CAPTION
from .page import Find, Found, Page, by_forms
from .phrases import find_phrases
from .vocabulary import CUES, vocabulary

# The roles that may name a total, the most telling first. A weaker one is heard only where no stronger one speaks.
RANKS = ("grand", "total", "amount", "spent", "price")
_SUMS = ("grand", "total")
_REFUND = CUES["refund"]
NOTICE_LINES = 60  # further down stands small print


def choose_total(page: Page, found: Found, orders: int) -> tuple[Find, Money] | None:
    """The grand total, or None where the mail leaves it in doubt."""
    if page.forms[0].cues & _REFUND and (refunds := _refunds(page, found)):
        return _decide(refunds, "total", orders)
    for role in RANKS:
        if role not in found:
            continue
        finds = found[role]
        if role in _SUMS and len(finds) == 1 and not (role == "grand" and "total" in found):
            return finds[0], read_money(page, finds[0])
        candidates = [(find, read_money(page, find)) for find in finds]
        if role not in _SUMS:
            candidates = [(find, money) for find, money in candidates if _is_payment(page, find, money)]
        elif role == "grand" and "total" in found and not any(Decimal(money.amount) for _, money in candidates):
            continue  # nothing is left to pay of a total that was paid
        if len(candidates) == 1:
            return candidates[0]
        if candidates:
            return _decide(candidates, role, orders)
    return None


def only_amount(page: Page) -> tuple[Find, Money] | None:
    """The amount of a notice that shows just one, apart from balances, limits and fees."""
    found: dict[Decimal, tuple[Find, Money]] = {}
    for find in _amounts(page):
        if amount := Decimal((money := read_money(page, find)).amount):
            found.setdefault(amount, (find, money))
    return found.popitem()[1] if len(found) == 1 else None


@by_forms
def _amounts(page: Page) -> list[Find]:
    finds = []
    for line, form in enumerate(page.forms[:NOTICE_LINES]):
        if not form.prices:
            continue
        above = page.forms[line - 1]
        captioned = line and not form.hits and not above.prices and len(above.text) <= CAPTION
        if not (captioned and any(hit.role == "part" for hit in above.hits)):
            paid = (price for price in form.prices if not form.is_aside(price) and not form.is_supposed(price.start))
            finds += [Find("spent", line, price[:2], 0) for price in paid if price.sign]
    return finds


def _decide(candidates: list[tuple[Find, Money]], role: str, orders: int) -> tuple[Find, Money] | None:
    candidates = [candidate for candidate in candidates if Decimal(candidate[1].amount)] or candidates
    first = next((money.currency for _, money in candidates if money.currency), None)
    candidates = [candidate for candidate in candidates if candidate[1].currency in (first, None)]  # not conversions
    amounts = [Decimal(money.amount) for _, money in candidates]
    largest = max(amounts)
    if len(set(amounts)) == 1:
        return next((candidate for candidate in candidates if candidate[1].currency), candidates[0])
    if 2 * largest == sum(amounts) or 2 * largest == sum(set(amounts)):
        return candidates[amounts.index(largest)]  # the sum of the others
    if role not in _SUMS:
        return candidates[0] if candidates[0][0].line == 0 else None  # the subject says which
    if orders > 1:
        return None
    one_label = len({find.anchor for find, _ in candidates}) == 1
    return candidates[-1] if amounts[-1] == largest or not one_label else None


def _refunds(page: Page, found: Found) -> list[tuple[Find, Money]]:
    """The amounts whose own label speaks of a refund. The order's total, which such mail repeats, is not the news."""
    for role in ("grand", "amount", "spent"):
        if finds := [find for find in found.get(role, ()) if _names_refund(find.anchor)]:
            return [(find, read_money(page, find)) for find in finds]
    return []


@cache
def _names_refund(anchor: int) -> bool:
    return bool(find_phrases(plain(vocabulary().labels[anchor // 2][1]))[1] & _REFUND)


def _is_payment(page: Page, find: Find, money: Money) -> bool:
    """After a weak label, a number needs a currency, and must not be a threshold as in "a purchase of £50 or more"."""
    price = _price(page, find)
    return bool(money.currency or price.sign) and not page.forms[find.line].is_bound(price)


def _price(page: Page, find: Find) -> Price:
    for price in page.forms[find.line].prices:
        if price.start == find.span[0]:
            break
    return price


def read_amount(page: Page, find: Find) -> str:
    _, _, first, last, sign = _price(page, find)
    return amount_of(page.lines[find.line][first:last], sign)


def read_money(page: Page, find: Find) -> Money:
    _, _, first, last, sign = _price(page, find)
    return Money(amount_of(page.lines[find.line][first:last], sign), currency_of(sign) or _currency(page, find, sign))


def _currency(page: Page, find: Find, sign: str) -> str | None:
    """For a bare number or a shared sign: a code beside it or its label, else what the rest of the mail shows."""
    for form in page.forms[find.line - find.offset : find.line + 2]:
        for code in _currencies(form):
            if _may_be(sign, code):
                return code
    country = page.country()
    if currency := currency_of(sign, country):
        return currency
    signs = _signs(page) - {"", sign}
    if len(signs) != 1:
        return None
    currency = currency_of(signs.pop(), country)
    return currency if _may_be(sign, currency) else None


@lru_cache(maxsize=4096)
def _currencies(form: Form) -> list[str]:
    """Those that a short line names."""
    words = form.text.split() if len(form.text) <= CAPTION else ()
    return [currency for word in words if (currency := currency_of(word.strip("():")))]


@by_forms
def _signs(page: Page) -> set[str]:
    return {price.sign for form in page.forms if "0" in form.text for price in form.prices}


def _may_be(sign: str, currency: str | None) -> bool:
    return not sign or currency in SHARED.get(sign, {}).values()
