"""Line items: the rows under a head such as "Item, Qty, Price", or those that add up to a sum beneath them."""

import re
from collections.abc import Callable
from decimal import Decimal
from functools import lru_cache

from msgspec import Struct

from ...schemas.fields import Item
from ...schemas.shape import CELL, ROW
from ..values.dates import Span
from ..values.money import Price, amount_of
from .forms import Form
from .page import Find, Page, by_forms
from .pairs import pair
from .totals import read_amount

ITEMS = 100
NOTES = 4  # lines of size, colour and the like under a name
LONGEST_NAME = 200
HEAD = 6  # cells
_COUNT = re.compile(r"(?:[x×] ?)?(0{1,3})(?: ?(?:[x×]|st\.?|stk\.?|stuck|pcs?\.?|uds?\.?|un\.?))?")
_COUNT_FIRST = re.compile(r"(?:[-*•] )?(0{1,3}) ?[x×] (?=\S)")
_COUNT_LAST = re.compile(r" (?:\(?[x×] ?(0{1,3})\)?|\((0{1,3})\))$")
_COUNT_LABELLED = re.compile(r"[ :.]+(0{1,3})")
_LETTERS = re.compile(r"[^\W\d_]{2}")
_TRIM = " .:-–—|*•@,"


class Cell(Struct, frozen=True, gc=False):
    """What one line may give to an item."""

    name: Span | None = None
    count: Span | None = None
    price: Price | None = None
    sums: bool = False  # it is a subtotal, a fee or a total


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
        name, count, price = (_cell(page.forms[line]) for line in (self.name, self.quantity, self.amount))
        spans = (name.name, count.count, price.price and price.price[:2])
        parts = zip(("name", "quantity", "amount"), (self.name, self.quantity, self.amount), spans, strict=True)
        return [(part, line, span) for part, line, span in parts if line and span]


# Whether the rows of one build are items, given the build and one such row.
Judge = Callable[[str, Page, PlacedItem], bool]


@lru_cache(maxsize=8192)
def _cell(form: Form) -> Cell:
    text, hit = form.text, form.hits[0] if form.hits else None
    if hit and hit.start <= 2 and form.labels and form.labels[0].type == "money":
        each = form.labels[0].role == "price" and form.prices
        return Cell(price=form.prices[-1]) if each else Cell(sums=True)
    price = form.prices[-1] if form.prices and not text[form.prices[-1].end :].strip(_TRIM + ")") else None
    if price and ("-" in text[price.start : price.first] or text[: price.start].endswith(("-", "−"))):
        return Cell(sums=True)  # a discount
    start, end = 0, len(text[: form.prices[0].start].rstrip(_TRIM + "(")) if price else len(text)
    if hit and hit.role == "quantity" and hit.start == 0:
        start = end - len(text[hit.end : end].lstrip(_TRIM))
    if count := _COUNT.fullmatch(form.plain, start, end):
        return Cell(count=count.span(1), price=price)
    if hit and (last := form.hits[-1]).role == "quantity" and (count := _COUNT_LABELLED.fullmatch(text, last.end, end)):
        return Cell(count=count.span(1), price=price)  # as in "Size M, Qty 2"
    start = len(text) - len(text.lstrip("-*•· "))
    if count := _COUNT_FIRST.match(text):
        start = count.end()
    elif count := _COUNT_LAST.search(text, 0, end):
        end = count.start()
    named = start < end <= LONGEST_NAME and _LETTERS.search(text, start, end) and not text.endswith(":")
    return Cell((start, end) if named else None, count.span(count.lastindex or 1) if count else None, price)


def read_items(page: Page, judge: Judge) -> list[PlacedItem]:
    """The list of items, less the rows that are junk."""
    kept = []
    for row in _headed(page) or _counted(page) or _summed(page):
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
    for line, label in page.labels:
        if label.role == "item" and line:
            end, columns = line + 1, forms[line - 1].ends_in == "column"
            for place in range(line + 1, min(line + HEAD, len(forms))):
                if forms[place].ends_in in ("column", "money"):
                    end, columns = place + 1, True
                elif page.frame.breaks[place] == ROW or "0" in forms[place].text:
                    break
            if columns:
                ends.append(end)
    return ends


def _counted(page: Page) -> list[PlacedItem]:
    return _rows(page, start, len(page.forms)) if (start := _first_counted(page)) else []


@by_forms
def _first_counted(page: Page) -> int | None:
    """Where a list opens with a line such as "2 x Mug", or has "Qty: 2" under its first name."""
    forms = page.forms
    for line, form in enumerate(forms):
        text = form.text
        if "0" in text and line and ("x" in text or "×" in text or form.hits) and (cell := _cell(form)).count:
            if cell.name or (not form.hits and page.frame.breaks[line : line + 2] == bytes((ROW, CELL))):
                return line
            if form.hits and line > 1 and _cell(forms[line - 1]).name and ":" not in forms[line - 1].text:
                return line - 1
    return None


@by_forms
def _sums(page: Page) -> list[Find]:
    return pair(page, [entry for entry in page.labels if entry[1].role in ("part", "total", "grand")])


def _summed(page: Page) -> list[PlacedItem]:
    """The priced rows just above a block of sums, as many as add up to one of the sums."""
    sums = _sums(page)
    wanted = {Decimal(read_amount(page, find)) for find in sums}
    done = 0
    for end in sorted(find.line - find.offset for find in sums)[:HEAD]:
        if end > done + 2 and _cell(page.forms[end]).sums and (rows := _adding_up(page, end, wanted)):
            return rows
        done = end
    return []


def _adding_up(page: Page, end: int, wanted: set[Decimal]) -> list[PlacedItem]:
    rows: list[PlacedItem] = []
    added, subtotal = Decimal(), any(label.role == "part" for label in page.forms[end].labels)
    while len(rows) < ITEMS:
        priced = next((line for line in range(end - 1, max(end - 3, 0), -1) if _cell(page.forms[line]).price), 0)
        start = priced
        while start > 1 and not (_cell(page.forms[start]).name and _opens(page, start, priced)):
            start -= 1
        if start > 1 and _cell(page.forms[start - 1]).count and page.frame.breaks[start] == CELL:
            start -= 1
        if not priced or priced - start > NOTES + 3 or len(found := _rows(page, start, end)) != 1:
            break
        rows, end, added = found + rows, start, added + Decimal(found[0].item.amount or 0)
        if added and added in wanted:
            return rows if len(rows) > 1 or rows[0].quantity or subtotal else []  # one amount may be the total again
    return []


def _opens(page: Page, line: int, priced: int) -> bool:
    """Whether a line of words is an item's name, and not a note under it."""
    return line == priced or page.frame.breaks[line] == ROW or not _cell(page.forms[line - 1]).name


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
        cell, text = _cell(page.forms[line]), page.lines[line]
        if cell.sums or row.notes > NOTES or len(rows) == ITEMS:
            break
        if row.name and _opens_next(page, row, line, cell):
            rows.append(row)
            row = PlacedItem(Item(name=""))
        if cell.name and not row.name:
            row.name, row.item.name = line, text[cell.name[0] : cell.name[1]]
        elif not cell.count and not cell.price:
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
