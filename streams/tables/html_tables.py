"""The tables of an HTML page, read from parser events so that no tree is built.

- Tables are numbered in the order in which they open. A piece of text belongs to the innermost cell around it, so it
  is given once, however deep the nesting.
- Columns line up: a cell that spans columns is followed by empty ones, and one that spans rows is repeated in each.
"""

import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from lxml import etree

from ...models.errors import BadInput
from ...models.structure.folding import INVISIBLE, fold
from ...schemas.tables import Block
from .blocks import BLOCK_ROWS, BLOCK_SIZE, Rows, size_of

MOST_COLUMNS = 1000  # HTML's own limit on colspan; here also of the columns that spans may add to a row
MOST_ROWS = 65_534  # HTML's own limit on rowspan
PARSER_BYTES = 1 << 20  # libxml2 keeps all that it is fed, so after this much a new parser takes over at a row's start
MOST_HELD = 16 << 20  # bytes from one row's start to the next, with the unfinished rows of the tables around it
FEED_BYTES = 1 << 14  # spans can make a few bytes into a thousand cells, so blocks are handed on often
_ROW_TAG = re.compile(rb"<tr(?:\s[^<>]*)?>", re.IGNORECASE)
_UNSEEN = frozenset({"script", "style", "template", "title", "caption", "svg"})
_LEFT_OPEN = frozenset({"span", "caption", "svg"})  # those of them that a table's own tags end
_INLINE = frozenset(
    "a abbr b bdi big cite code del em font i ins kbd mark nobr q s small span strong sub sup time tt u var wbr".split()  # noqa: SIM905
)
_SECTIONS = frozenset({"thead", "tbody", "tfoot"})
_HIDDEN = re.compile(r"display\s*:\s*none", re.IGNORECASE)
# Between two letters a joiner is spelling, as in Persian or an emoji. Elsewhere it is padding.
_JOINER = re.compile(f"(?<=[^\\s{INVISIBLE}])([\u200c\u200d])(?=[^\\s{INVISIBLE}])")
_NUMBER = re.compile(r"\s*\+?([0-9]{1,9})")


def _span(value: str | None, most: int, zero: int) -> int:
    number = _NUMBER.match(value) if value else None
    return min(int(number[1]) or zero, most) if number else 1


def _text(text: str) -> str:
    if "\u200c" not in text and "\u200d" not in text:
        return fold(text)
    return "".join(part if index % 2 else fold(part) for index, part in enumerate(_JOINER.split(text)))


class _Table:
    def __init__(self, rows: Rows) -> None:
        self.rows = rows
        self.row: list[str] | None = None
        self.cell: list[str] | None = None
        self.hanging: dict[int, tuple[str, int]] = {}  # by column: a text that spans rows, and for how many more
        self._spans: tuple[int, int] | None = None  # of the open cell, if it has any

    def open_cell(self, attributes: Mapping[str, str]) -> None:
        if self.cell is not None:
            self.close_cell()
        if self.row is None:
            self.row = []
        self.cell, self._spans = [], None
        if attributes and ("colspan" in attributes or "rowspan" in attributes):
            across, down = attributes.get("colspan"), attributes.get("rowspan")
            self._spans = _span(across, MOST_COLUMNS, 1), _span(down, MOST_ROWS, MOST_ROWS)

    def _take_hanging(self, row: list[str]) -> None:
        text, left = self.hanging.pop(len(row), ("", 1))
        if left > 1:
            self.hanging[len(row)] = text, left - 1
        row.append(text)

    def close_cell(self) -> None:
        if self.cell is None or (row := self.row) is None:
            return
        while self.hanging and len(row) in self.hanging:
            self._take_hanging(row)
        if self._spans is None:
            text = "".join(self.cell)
            row.append(fold(text) if text.isascii() else _text(text))
            self.cell = None
            return
        across, down = self._spans
        for text in [_text("".join(self.cell))] + [""] * min(across - 1, MOST_COLUMNS - len(row)):
            if down > 1 and len(row) < MOST_COLUMNS:
                self.hanging[len(row)] = text, down - 1
            row.append(text)
        self.cell = None

    def close_row(self) -> None:
        if self.cell is not None:
            self.close_cell()
        if (row := self.row) is not None:
            if self.hanging:
                for _ in range(len(row), max(self.hanging) + 1):
                    self._take_hanging(row)
            if row:
                self.rows.add(row)
        self.row = None


class _Target:
    """Receives the parser's events, and leaves blocks in `ready`."""

    def __init__(self, origin: str) -> None:
        self.ready: list[Block] = []
        self._origin, self.tables = origin, 0
        self._open: list[_Table] = []
        self._inner: list[Block] = []  # of closed tables, which wait so that the one around them can come first
        self._inner_rows = self._inner_size = 0
        self._unseen = 0  # how deep inside an element that shows no text
        self._unseen_tag = ""
        self.rows_opened = 0
        self.stray_rows = False  # outside any table

    @property
    def depth(self) -> int:
        return len(self._open)

    def held_outside(self) -> int:
        """The size of what waits in the tables around the innermost."""
        return sum(one.rows.size + size_of(one.row or []) + size_of(one.cell or []) for one in self._open[:-1])

    @contextmanager
    def deaf(self) -> Iterator[None]:
        """Ignore events, while one parser ends and the next is brought to the same place."""
        self._unseen, self._unseen_tag = sys.maxsize, ""
        yield
        self._unseen = 0

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        if tag == "td" and self._open and not self._unseen:  # most tags are
            self._open[-1].open_cell(attributes)
            return
        if self._unseen and tag in ("table", "tr", "td", "th") and self._unseen_tag in _LEFT_OPEN:
            self._unseen = 0  # it was left open
        if self._unseen:
            self._unseen += 1
        elif tag in _UNSEEN or (tag == "span" and _HIDDEN.search(attributes.get("style") or "")):
            self._unseen, self._unseen_tag = 1, tag
        elif tag == "table":
            self.data(" ")
            self._open.append(_Table(Rows(self._origin, self.tables)))
            self.tables += 1
        elif self._open:
            table = self._open[-1]
            if tag in ("td", "th"):
                table.open_cell(attributes)
            elif tag == "tr" or tag in _SECTIONS:
                self._end_row(table, tag)
                if tag == "tr":
                    table.row = []
                    self.rows_opened += 1
            elif tag not in _INLINE:
                self.data(" ")
        elif tag == "tr":
            self.stray_rows = True

    def end(self, tag: str) -> None:
        if self._unseen:
            self._unseen -= 1
        elif self._open:
            table = self._open[-1]
            if tag in ("td", "th"):
                table.close_cell()
            elif tag == "tr" or tag in _SECTIONS:
                self._end_row(table, tag)
            elif tag == "table":
                self._end_table()
            elif tag not in _INLINE:
                self.data(" ")

    def data(self, text: str) -> None:
        if self._open and not self._unseen and (cell := self._open[-1].cell) is not None:
            cell.append(text)

    def close(self) -> None:
        """lxml calls this as each parser ends."""

    def drop_open_rows(self) -> None:
        """End all tables with the rows that are whole."""
        for table in self._open:
            table.row = table.cell = None
        self.end_tables()

    def end_tables(self) -> None:
        while self._open:
            self._end_table()

    def _end_row(self, table: _Table, tag: str) -> None:
        if table.row is not None:
            table.close_row()
            if table.rows.full:
                self.ready.append(table.rows.take())
        if tag != "tr":
            table.hanging.clear()

    def _end_table(self) -> None:
        table = self._open.pop()
        table.close_row()
        self._inner_size += table.rows.size
        self._inner.append(table.rows.take(last=True))
        self._inner_rows += len(self._inner[-1].rows) + 1
        if not self._open or self._inner_rows > 8 * BLOCK_ROWS or self._inner_size > BLOCK_SIZE:
            self.ready += sorted(self._inner, key=lambda block: block.table)
            self._inner, self._inner_rows, self._inner_size = [], 0, 0


def _parser(target: _Target) -> Any:
    """A parser that stands where the target does: at the start of the page, or of a row."""
    parser = etree.HTMLParser(target=target, encoding="utf-8", huge_tree=True)  # type: ignore[call-overload]
    with target.deaf():
        parser.feed(b"<html><body>" + b"<td>".join([b"<table><tr>"] * target.depth))
    return parser


def _close(parser: Any) -> None:
    parser.close()
    if fatal := parser.feed_error_log.filter_from_fatals():
        raise BadInput(f"the HTML cannot be read to its end: {fatal[0].type_name}")


def read_html(chunks: Iterable[str], origin: str) -> Iterator[Block]:
    target = _Target(origin)
    parser, fed, held = _parser(target), 0, 0
    for chunk in chunks:
        data = chunk.replace("\0", "").encode(errors="replace")
        fed += len(data)
        if fed > PARSER_BYTES and (tag := _ROW_TAG.search(data)):
            parser.feed(data[: tag.start()])
            before, data = target.rows_opened, data[tag.end() :]
            parser.feed(tag[0])
            if target.rows_opened == before + 1:  # so it was a real tag, and not in a comment or a script
                with target.deaf():
                    _close(parser)
                parser, fed, held = _parser(target), 0, target.held_outside()
        if fed + held > MOST_HELD:
            target.drop_open_rows()
            yield from target.ready
            raise BadInput(f"the HTML has a row, or a stretch without rows, of over {MOST_HELD >> 20} MB")
        for start in range(0, len(data), FEED_BYTES):
            parser.feed(data[start : start + FEED_BYTES])
            yield from target.ready
            target.ready.clear()
    _close(parser)
    target.end_tables()
    yield from target.ready
    if target.stray_rows and not target.tables:
        raise BadInput("it has <tr> rows but no <table> around them")
