"""Finds the line that captions a value which stands alone: the one beside or above it, or the head of its column."""

from functools import lru_cache

from ...schemas.shape import CELL, HIDDEN, ROW, STRUCK
from ..values.money import CODES, SHARED, currency_of
from .forms import Form
from .page import Page, by_forms

CAPTION = 60  # characters; a longer line is prose
SKIPPED = 4  # lines of signs, remarks and the like between a caption and its value
TABLE_ROWS = 12  # under one head
STACKED = 8  # captions in a run


def is_currency(form: Form) -> bool:
    """Whether a line is nothing but a currency's sign or code."""
    sign = form.text.strip(" :()")
    return sign in CODES or sign in SHARED or (0 < len(sign) <= 3 and currency_of(sign) is not None)


@lru_cache(maxsize=8192)
def _says_nothing(form: Form) -> bool:
    """Whether a line is punctuation, a currency, or a remark on what a total includes."""
    text = form.text
    if not any(map(str.isalnum, text)) or is_currency(form):
        return True
    if text.startswith("(") and text.endswith(")"):
        return True
    return bool(form.hits) and form.hits[0].role == "aside" and not form.hits[0].start


def previous(page: Page, line: int) -> tuple[int, str] | None:
    """The nearest line before this one that says something, and whether it stands `beside` or `above` it."""
    breaks, marks, widest = page.frame.breaks, page.frame.line_marks, 0
    for before in range(line - 1, max(line - 2 - SKIPPED, 0), -1):
        widest = max(widest, breaks[before + 1])
        unseen = marks[before][0] & ~marks[line][0] & (STRUCK | HIDDEN)
        if not unseen and not _says_nothing(page.forms[before]):
            return before, "beside" if widest == CELL else "above"
    return None


@by_forms
def heads(page: Page) -> dict[int, tuple[int, int]]:
    """For each line in a table under a row without digits: the line that heads its column, and how many rows up."""
    rows: list[list[list[int]]] = []
    for line, gap in enumerate(page.frame.breaks):
        if gap == ROW or line == 1:
            rows.append([[line]])
        elif gap == CELL:
            rows[-1].append([line])
        else:
            rows[-1][-1].append(line)
    found: dict[int, tuple[int, int]] = {}
    head: list[list[int]] = []
    depth = 0
    for row in rows:
        depth += 1
        if len(row) < 2:
            head = head if depth > 2 else []
            continue
        forms = [page.forms[line] for cell in row for line in cell]
        under = len(row) == len(head) or (2 < len(head) > len(row) and depth == 1)  # an empty cell leaves no line
        if under and depth <= TABLE_ROWS:
            found |= {line: (top[0], depth) for cell, top in zip(row, head, strict=False) for line in cell}
        if all("0" not in form.text and len(form.text) <= CAPTION for form in forms):
            head = []
            if not forms[0].text.endswith(":") or forms[-1].text.endswith(":"):
                head, depth = row, 0
    return _stacked(page) | found


def lists_items(page: Page, head: int) -> bool:
    """Whether the row of a line heads a list of items."""
    breaks = page.frame.breaks
    row = page.forms[max(breaks.rfind(ROW, 0, head + 1), 1) : head]
    return any(hit.role in ("item", "quantity", "price") for form in row for hit in form.hits)


def _stacked(page: Page) -> dict[int, tuple[int, int]]:
    """Several labels in a run and then as many values, as two cells of several lines or nested tables give."""
    found: dict[int, tuple[int, int]] = {}
    forms, run = page.forms, 0
    for line, form in enumerate(forms):
        if line and form.hits and "0" not in form.text and len(form.text) <= CAPTION:
            run += 1
            continue
        if run > 1:
            values = 0
            for value in forms[line : line + STACKED + 1]:
                if "0" not in value.text or value.hits or len(value.text) > CAPTION:
                    break
                values += 1
            if 1 < values <= run:
                found |= {place: (place - values, 1) for place in range(line, line + values)}
        run = 0
    return found
