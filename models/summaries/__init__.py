"""Joins each recipient's events into purchases, parcels, bills, subscriptions, trips and coupons.

Invariants:
- Rows never join the events of two recipients, and no sum mixes currencies.
- The rows depend neither on the order of events nor on repeats. Of two different events with one id, the later stands.
- In doubt, rows stay apart and name each other in `may_be_same_as`.
"""

from collections.abc import Callable, Iterator, Sequence
from datetime import date

from ...schemas.summaries import SummaryRow
from .bills import bills
from .coupons import coupons
from .mails import EventIndex, Mailbox
from .parcels import parcels
from .purchases import purchases
from .subscriptions import subscriptions
from .trips import trips

__all__ = ["EventIndex", "is_withdrawn", "rows_of", "summary_rows"]

_TABLES: dict[str, Callable[[Mailbox], Sequence[SummaryRow]]] = {
    table.__name__: table for table in (purchases, parcels, bills, subscriptions, trips, coupons)
}


def summary_rows(table: str, events: EventIndex, today: date, *, withdrawn: bool = False) -> Iterator[SummaryRow]:
    """The rows of one table, recipient by recipient. `withdrawn` keeps what was cancelled, used or has expired."""
    for mailbox in events.mailboxes(today):
        yield from (row for row in rows_of(table, mailbox) if withdrawn or not is_withdrawn(row))


def rows_of(table: str, mailbox: Mailbox) -> Sequence[SummaryRow]:
    """One recipient's rows, the withdrawn ones too."""
    return _TABLES[table](mailbox)


def is_withdrawn(row: SummaryRow) -> bool:
    return getattr(row, "status", None) in ("cancelled", "used", "expired")
