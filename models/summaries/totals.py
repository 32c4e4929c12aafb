"""Adds purchases up by merchant and by month. Each currency has its own sums."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from decimal import Decimal
from typing import NamedTuple

from ...schemas.summaries import Purchase
from .names import Name, name_of


class Total(NamedTuple):
    name: str
    currency: str
    purchases: int
    net: Decimal


def by_merchant(rows: list[Purchase]) -> list[Total]:
    """The largest first. Spellings that differ only in case or legal form are one merchant."""
    spellings: dict[Name, str] = {}
    totals = _totals(rows, lambda row: spellings.setdefault(name_of(row.merchant), row.merchant or "(unknown)"))
    return sorted(totals, key=lambda total: (total.currency, -total.net))


def by_month(rows: list[Purchase]) -> list[Total]:
    return sorted(_totals(rows, lambda row: (row.date or "undated")[:7]))


def overall(rows: list[Purchase]) -> list[Total]:
    return sorted(_totals(rows, lambda _: "Total"))


def _totals(rows: list[Purchase], group: Callable[[Purchase], str]) -> Iterable[Total]:
    amounts: defaultdict[tuple[str, str], list[Decimal]] = defaultdict(list)
    for row in rows:
        amounts[group(row), row.currency or ""].append(Decimal(row.net))
    return (Total(*key, len(nets), sum(nets, Decimal(0))) for key, nets in amounts.items())
