"""What a person sees of a summary on a terminal: each recipient's rows, and the totals of their purchases."""

from collections.abc import Iterable, Iterator
from decimal import Decimal
from itertools import groupby, islice
from operator import attrgetter

from rich.console import Console
from rich.table import Column, Table

from ...models.summaries.totals import Total, by_merchant, by_month, overall
from ...schemas.summaries import Purchase, SummaryRow
from ..outputs.columns import as_text
from ..terminal import printable

SHOWN = {
    "purchases": ("date", "merchant", "net", "currency", "refunded", "order_ids"),
    "parcels": ("tracking_number", "status", "carrier", "merchant", "expected_delivery"),
    "bills": ("due_date", "merchant", "amount", "currency", "status", "paid_on"),
    "subscriptions": ("merchant", "amount", "currency", "period", "next_date", "status"),
    "trips": ("starts", "type", "name", "ends", "confirmation_codes", "status"),
    "coupons": ("expires", "merchant", "code", "offer_text", "status"),
}
_AMOUNTS = ("net", "refunded", "amount")
_WRAPPED = ("merchant", "name", "offer_text", "carrier", "order_ids")  # these give way on a narrow screen
ROWS, RECIPIENTS = 200, 20  # more would scroll out of most terminals


def show_table(table: str, rows: Iterator[SummaryRow]) -> None:
    console = Console(highlight=False, markup=False, emoji=False)
    people = groupby(rows, attrgetter("recipient"))
    shown = 0
    for recipient, group in islice(people, RECIPIENTS):
        theirs = list(group)
        shown += 1
        console.print(
            printable(f"{table.capitalize()} of {recipient}" if recipient else table.capitalize()), style="bold"
        )
        if len(theirs) > ROWS:
            console.print(f"The last {ROWS} of {len(theirs):,} rows; -o {table}.csv writes them all.")
        console.print(_rows(SHOWN[table], theirs[-ROWS:]), "", sep="\n")
        if any(row.may_be_same_as for row in theirs):
            console.print("? may be the same as another row with that mark.\n")
        if spent := [row for row in theirs if isinstance(row, Purchase)]:
            console.print(_totals("merchant", by_merchant(spent)), "", sep="\n")
            console.print(_totals("month", by_month(spent), overall(spent)), "", sep="\n")
    if not shown:
        console.print(f"No {table} were found.")
    elif next(people, None):
        console.print(f"These are the first {RECIPIENTS} recipients; -o {table}.csv writes them all.")


def _rows(names: Iterable[str], rows: list[SummaryRow]) -> Table:
    names = [name for name in names if any(getattr(row, name) for row in rows)]
    table = Table(box=None)
    for name in names:
        side = "right" if name in _AMOUNTS else "left"
        table.add_column(name.replace("_", " "), justify=side, no_wrap=name not in _WRAPPED, overflow="fold")  # type: ignore[arg-type]
    for row in rows:
        table.add_row(*(_cell(name, getattr(row, name)) for name in names), *(["?"] if row.may_be_same_as else []))
    return table


def _cell(name: str, value: object) -> str:
    text = as_text(value)
    if text and name in _AMOUNTS:
        return f"{Decimal(text):,}"
    return printable(text[:16].replace("T", " ") if name in ("starts", "ends") else text)


def _totals(name: str, totals: list[Total], sums: Iterable[Total] = ()) -> Table:
    table = Table(f"by {name}", Column("purchases", justify="right"), Column("net", justify="right"), "", box=None)
    for style, listed in (("", totals), ("bold", sums)):
        for total in listed:
            cells = (total.name, f"{total.purchases:,}", f"{total.net:,}", total.currency)
            table.add_row(*map(printable, cells), style=style)
    return table
