"""Line items: the rows under a head such as "Item, Qty, Price", or those that add up to a sum beneath them."""

from collections.abc import Callable
from decimal import Decimal
from itertools import accumulate

from msgspec import Struct

from ...schemas.fields import Item
from ...schemas.shape import CELL, ROW
from ..values.dates import Span
from ..values.money import amount_of
from .amounts import value_of
from .item_cells import Cell, cell_of, heads_column
from .page import Page, by_forms

ITEMS = 100
NOTES = 4  # lines of size, colour and the like under a name
HEAD = 6  # cells
SUMS = 24  # subtotals, fees and totals read of one mail


class PlacedItem(Struct, gc=False):
    """An item, and the lines that its parts stand in."""

    item: Item
    name: int = 0
    quantity: int = 0
    amount: int = 0
    notes: int = 0

    def cells(self, page: Page) -> list[str]:
        return [page.lines[line][start:end] for _, line, (start, end) in self.parts(page)]

    def parts(self, page: Page) -> list[tuple[str, int, Span]]:
        """The name, line and span of each part that it has."""
        name, count, price = (cell_of(page.forms[line]) for line in (self.name, self.quantity, self.amount))
        spans = (name.name, count.count, price.price and price.price[:2])
        parts = zip(("name", "quantity", "amount"), (self.name, self.quantity, self.amount), spans, strict=True)
        return [(part, line, span) for part, line, span in parts if line and span]


# Whether the rows of one build are items, given the build and one such row.
Judge = Callable[[str, Page, PlacedItem], bool]


def read_items(page: Page, judge: Judge) -> list[PlacedItem]:
    """The list of items, less the rows that are junk."""
    kept = []
    for row in _trimmed(page, _headed(page) or _counted(page) or _summed(page) or _titled(page)):
        depth = page.shape.layout.xpaths[page.frame.leaves[row.name]].count("/") if page.in_body else 0
        if judge(f"{depth}{'q' * bool(row.quantity)}{'a' * bool(row.amount)}", page, row):
            kept.append(row)
    return kept


def _headed(page: Page) -> list[PlacedItem]:
    for start in _heads(page):
        if rows := _rows(page, start, len(page.forms)):
            return rows
    return []


@by_forms
def _heads(page: Page) -> list[int]:
    """The line after each head of a list."""
    forms, ends = page.forms, []
    for line, form in enumerate(forms):
        if line and "item" in (roles := heads_column(form)):
            end, columns = line + 1, len(roles) > 1 or "quantity" in heads_column(forms[line - 1])
            for place in range(line + 1, min(line + HEAD, len(forms))):
                if heads_column(forms[place]):
                    end, columns = place + 1, True
                elif page.frame.breaks[place] == ROW or "0" in forms[place].text:
                    break
            if columns and end < len(forms) and (cell_of(forms[end]).name or not cell_of(forms[end]).price):
                ends.append(end)
    return ends


def _titled(page: Page) -> list[PlacedItem]:
    """The priced rows under a title such as "Order summary", in a mail that shows a total."""
    for line in _titles(page) if _sums(page) else ():
        if (rows := _rows(page, line + 1, len(page.forms))) and rows[0].amount:
            return rows
    return []


@by_forms
def _titles(page: Page) -> list[int]:
    return [line for line, form in enumerate(page.forms) if line and cell_of(form).title][:HEAD]


def _counted(page: Page) -> list[PlacedItem]:
    return _rows(page, start, len(page.forms)) if (start := _first_counted(page)) else []


@by_forms
def _first_counted(page: Page) -> int | None:
    """Where a list opens with a line such as "2 x Mug", or has "Qty: 2" under its first name."""
    forms = page.forms
    for line, form in enumerate(forms):
        text = form.text
        if "0" in text and line and ("x" in text or "×" in text or form.hits) and (cell := cell_of(form)).count:
            if cell.name or (not form.hits and page.frame.breaks[line : line + 2] == bytes((ROW, CELL))):
                return line
            if form.hits and line > 1 and cell_of(forms[line - 1]).name and ":" not in forms[line - 1].text:
                return line - 1
            start = page.frame.breaks.rfind(ROW, 1, line)  # a count in a cell of its own, between name and price
            alone = page.frame.breaks[line : line + 2] == bytes((CELL, CELL)) and ("x" in text or "×" in text)
            if alone and line - NOTES <= start and cell_of(forms[line + 1]).price:
                return start
    return None


@by_forms
def _sums(page: Page) -> list[tuple[int, int]]:
    """The line of each subtotal, fee or total, and the line of its amount. That is 0 for a word such as "Free"."""
    forms, sums = page.forms, []
    for line, form in enumerate(forms):
        if line and cell_of(form).sums:
            beside = (place for place in range(line, min(line + 2, len(forms))) if forms[place].prices)
            place = next(beside, 0)
            if place in (0, line) or not (cell_of(forms[place]).name or cell_of(forms[place]).role):
                sums.append((line, place))
    return sums[:SUMS] if any(place for _, place in sums) else []


def _amount(page: Page, line: int) -> Decimal:
    return value_of(page, line, page.forms[line].prices[-1])


def _subtotals(page: Page) -> set[Decimal]:
    """What the items may add up to: any of the sums, or a total less the fees and plus the discounts above it."""
    wanted, fees, done = set(), Decimal(), 0
    for line, place in _sums(page):
        if place > done:
            amount, done = _amount(page, place), place
            wanted |= {amount, amount - fees} if cell_of(page.forms[line]).role != "part" else {amount}
            fees += -amount if cell_of(page.forms[place]).negative else amount
    return wanted


def _trimmed(page: Page, rows: list[PlacedItem]) -> list[PlacedItem]:
    """Without the rows that follow those that add up to a sum: they are fees under names that we do not know."""
    if len(rows) < 2 or not rows[0].amount:
        return rows
    wanted = _subtotals(page)
    added = [*accumulate(Decimal(row.item.amount or 0) for row in rows)]
    fitting = [count for count, amount in enumerate(added, 1) if amount in wanted]
    return rows[: fitting[-1]] if fitting and not any(row.quantity for row in rows[fitting[-1] :]) else rows


def _summed(page: Page) -> list[PlacedItem]:
    """The priced rows just above a block of sums, as many as add up to one of the sums."""
    done, wanted = 0, _subtotals(page)
    for end, _ in _sums(page)[: 2 * HEAD]:
        if end > done + 2 - (not done) and (rows := _adding_up(page, end, wanted)):
            return rows
        done = end
    return []


def _adding_up(page: Page, end: int, wanted: set[Decimal]) -> list[PlacedItem]:
    rows: list[PlacedItem] = []
    added, subtotal = Decimal(), cell_of(page.forms[end]).role == "part"
    while len(rows) < ITEMS:
        priced = next((line for line in range(end - 1, max(end - NOTES, 0), -1) if cell_of(page.forms[line]).price), 0)
        start = priced
        while start > 1 and not (cell_of(page.forms[start]).name and _opens(page, start, priced)):
            start -= 1
        if start > 1 and cell_of(page.forms[start - 1]).count and page.frame.breaks[start] == CELL:
            start -= 1
        if not priced or priced - start > NOTES + 3 or len(found := _rows(page, start, end)) != 1:
            break
        rows, end, added = found + rows, start, added + Decimal(found[0].item.amount or 0)
        if added and (added in wanted or sum(map(_extended, rows)) in wanted):
            return rows if len(rows) > 1 or rows[0].quantity or subtotal else []  # one amount may be the total again
    return []


def _extended(row: PlacedItem) -> Decimal:
    """The row's amount, if what it shows is the price of one piece."""
    return Decimal(row.item.amount or 0) * (row.item.quantity or 1)


def _opens(page: Page, line: int, priced: int) -> bool:
    """Whether a line of words is an item's name, and not a note under it."""
    return line == priced or page.frame.breaks[line] == ROW or not cell_of(page.forms[line - 1]).name


def _opens_next(page: Page, row: PlacedItem, line: int, cell: Cell) -> bool:
    """Whether a line starts the next item, and is not a note to this one, such as its size."""
    breaks = page.frame.breaks
    if cell.count and row.quantity:
        return True
    if not cell.name or not (row.amount or row.quantity > row.name):
        return False
    in_table = page.shape.layout.html and breaks[min(row.name, row.quantity or row.name)] == ROW
    return bool(cell.price and row.amount) or breaks[line] == ROW or not (in_table or ":" in page.lines[line])


def _rows(page: Page, start: int, end: int) -> list[PlacedItem]:
    """Rows from `start` on, for as long as they are built like the first."""
    rows: list[PlacedItem] = []
    row = PlacedItem(Item(name=""))
    for line in range(start, end):
        cell, text = cell_of(page.forms[line]), page.lines[line]
        if cell.sums or row.notes > NOTES or len(rows) == ITEMS:
            break
        if not page.is_current(line, cell.price[:2] if cell.price and not cell.name else None):
            continue
        if row.name and _opens_next(page, row, line, cell):
            rows.append(row)
            row = PlacedItem(Item(name=""))
        if cell.name and not row.name:
            row.name, row.item.name = line, text[cell.name[0] : cell.name[1]]
        elif not cell.count and not cell.price and not cell.rule:
            row.notes += 1
        if cell.count and not row.quantity:
            row.quantity, row.item.quantity = line, int(text[cell.count[0] : cell.count[1]])
        if cell.price:
            row.amount, row.item.amount = line, amount_of(text[cell.price.first : cell.price.last], cell.price.sign)
    if row.name and (row.quantity or row.amount):
        rows.append(row)
    for place, row in enumerate(rows):
        if bool(row.amount) != bool(rows[0].amount) or (rows[0].quantity and not row.quantity and row.notes):
            return rows[:place]
    return rows
