"""Pairs each label with its value: in its own line, beside it, or beneath it."""

import re
from collections.abc import Iterable
from functools import lru_cache

from ...schemas.shape import CELL, ROW
from ..values.money import CODES
from .forms import Form
from .labels import CAPTION, Caption
from .page import Find, Page
from .spans import IDS

ROW_LINES = 16  # the most lines in a row of captions, or of their values
LISTED = 20  # identifiers under one label
FURTHEST = 8  # lines from a caption to a code that could be nothing else
_UNMISTAKABLE = {
    "booking": re.compile(r"(?=.*[A-Z])(?![A-Z]{2}0{3,4}$)[A-Z0]{6}"),
    "tracking": re.compile(r"(?=.*0{6})[A-Z0]{10,34}"),
    "coupon": re.compile(r"(?=.*0)(?=.*[A-Z]{3})[A-Z0-]{5,24}"),
}


def pair(page: Page, labels: Iterable[tuple[int, Caption]]) -> list[Find]:
    """The values of these labels."""
    finds: list[Find] = []
    for line, label in labels:
        if label.spans:
            if label.sure:
                for span in label.spans:
                    finds.append(Find(label.role, line, span, label.anchor))
        elif label.type != "column" and line:
            finds += take(page, line, label, locate(page, line, label))
    return finds


def take(page: Page, line: int, label: Caption, offset: int) -> list[Find]:
    """The value that stands `offset` lines after a label, and those listed under it."""
    forms, place = page.forms, line + offset
    if not offset or place >= len(forms) or not (span := forms[place].opening(label.type)):
        return []
    lettered = label.role == "booking_word" and "0" not in forms[place].text  # it may well be a town
    if (lettered or not label.sure) and not _is_unmistakable(forms[place], label.type):
        return []
    finds = [Find(label.role, place, span, label.anchor, offset)]
    if label.role in ("order", "tracking"):
        for more in range(place + 1, min(place + LISTED, len(forms))):
            if forms[more] is not forms[place] or page.frame.breaks[more] == CELL:
                break
            finds.append(Find(label.role, more, span, label.anchor, offset))
    return finds


def locate(page: Page, line: int, label: Caption) -> int:
    """How many lines after a label its value must stand, or 0."""
    forms = page.forms
    if line + 1 == len(forms):
        return 0
    offset = _beneath(page, line, label.type)
    if offset is None:
        offset = _stacked(page, line, label.type)
    if offset and forms[line + offset].opening(label.type) and label.sure:
        return offset
    if offset == 1 and label.sure and (forms[line + 1].text in CODES or not forms[line + 1].text.strip(" :=_-$€£#")):
        return 2  # past a colon or a currency in a cell of its own
    if offset == 1 and label.role in ("grand", "total") and _is_remark(forms[line + 1]):
        return 2 if page.frame.breaks[line + 1] != ROW else 0
    if label.role in _UNMISTAKABLE or label.type == "coupon":
        # Nested tables often part a row of captions from its values in ways that cells do not show.
        for place in range(line + 1, min(line + (3 if label.type == "coupon" else FURTHEST), len(forms))):
            if _is_unmistakable(forms[place], label.type):
                return place - line
            if len(forms[place].text) > CAPTION or forms[place].ends_in in IDS or forms[place].text.endswith(":"):
                break
    # A large booking code may have its caption beneath it.
    above = label.role == "booking" and line > 1 and not forms[line].text.endswith(":") and not forms[line - 2].ends_in
    return -1 if above and _is_unmistakable(forms[line - 1], "booking") else 0


def _is_remark(form: Form) -> bool:
    """Whether a line only says what a total includes."""
    bracketed = form.text.startswith("(") and form.text.endswith(")") and all(hit.role != "part" for hit in form.hits)
    return bracketed or (bool(form.hits) and form.hits[0].role == "aside" and form.hits[0].start <= 1)


def _is_unmistakable(form: Form, kind: str) -> bool:
    span = form.opening(kind)
    if span is None or not form.is_only(span):
        return False
    code = form.text[span[0] : span[1]]
    return _UNMISTAKABLE[kind].fullmatch(code) is not None and ("0" in code or sum(map(code.count, "AEIOUY")) < 2)


@lru_cache(maxsize=4096)
def _cells(breaks: bytes, start: int) -> tuple[list[int], int]:
    """The first line of each cell of the row that starts at a line, and the line after the row."""
    end = start + 1
    while end < min(len(breaks), start + ROW_LINES) and breaks[end] != ROW:
        end += 1
    return [start, *(line for line in range(start + 1, end) if breaks[line] == CELL)], end


def _beneath(page: Page, line: int, kind: str) -> int | None:
    """In a row of nothing but captions, the offset of the same cell in the next row. None in any other row."""
    breaks = page.frame.breaks
    if CELL not in breaks[line : line + 2]:
        return None
    start = breaks.rfind(ROW, 0, line + 1)
    cells, end = _cells(breaks, start)
    if len(cells) < 2 or len(cells) != end - start or line >= end:
        return None
    row = page.forms[start:end]
    for form in row:
        if "0" in form.text:
            return None
    if len(cells) == 2 and line == start and not row[1].ends_in and (kind not in IDS or row[1].opening(kind)):
        return None  # a label and its value
    if page.forms[line].ends_in == "money" and any(form.ends_in == "column" for form in row):
        return 0  # the head of a list of items
    below = _cells(breaks, end)[0] if end < len(page.forms) else []
    if len(below) == len(cells) and not page.forms[line].text.endswith(":"):
        return below[line - start] - line
    return None if len(cells) == 2 or page.forms[line].text.endswith(":") else 0


def _stacked(page: Page, line: int, kind: str) -> int:
    """Several captions in a run, then as many values: each value is as far from its caption as the run is long."""
    forms, first, last = page.forms, line, line
    while line - first < ROW_LINES and first > 1 and forms[first - 1].ends_in == kind:
        first -= 1
    while last - line < ROW_LINES and last + 1 < len(forms) and forms[last + 1].ends_in == kind:
        last += 1
    run = last - first + 1
    values = forms[last + 1 : last + 1 + run]
    stacked = run > 1 and kind != "text" and len(values) == run and all(form.opening(kind) for form in values)
    return run if stacked else 1
