"""Tables in JSON: one value a line, or one value in the whole file.

`{"rows": [[...]]}` or an array of arrays is a table, and `{"relation": [[...]]}` a table by columns, as in Web Data
Commons. `{"cells": [...]}` or an array of cells is a lone row: a run of them counts as one table, but each is judged
alone. An array of objects is read as if each had its own line.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import count, zip_longest
from typing import Any, TextIO

import msgspec
from msgspec.structs import replace

from ...models.errors import BadInput
from ...schemas.mail import Rejected
from ...schemas.tables import Block
from .blocks import BLOCK_ROWS, BLOCK_SIZE, Rows, size_of

LONGEST_VALUE = 32 << 20  # characters: a JSON value is read whole
_DECODER = msgspec.json.Decoder(float_hook=str)  # 12.50 keeps its spelling
_EXPECTED = 'expected {"cells": [...]}, {"rows": [[...]]} or {"relation": [[...]]}'
# The first line of a value that is spread over several. If a new object follows, it was only a line cut short.
_OPENING = re.compile(
    r"\s*(?:\[\s*)*[\[{][ \t]*[\r\n]|\s*\[[^\r\n]*,[ \t]*[\r\n]"
    r"|\s*[\[{][^\r\n]*[\[{,:][ \t]*[\r\n]++(?!\{)\s*\S"
)


def _cells(values: Any) -> list[str]:
    if not isinstance(values, list):
        raise BadInput("a row or column must be an array")
    kinds = set(map(type, values))
    if kinds == {str}:
        return values
    if list in kinds or dict in kinds:
        raise BadInput("a cell must be a string, a number, a boolean or null")
    return [value if isinstance(value, str) else "" if value is None else str(value).lower() for value in values]


def _grid(values: Any) -> list[list[str]]:
    if not isinstance(values, list):
        raise BadInput("a table must be an array of arrays")
    return [_cells(line) for line in values]


class _Tables:
    """Numbers the tables, and gathers lone rows into blocks."""

    def __init__(self, origin: str) -> None:
        self._origin, self._numbers = origin, count()
        self._lone: Block | None = None
        self._lone_size = 0

    def add(self, value: Any) -> Iterator[Block]:
        if isinstance(value, list):
            value = {"rows" if value and isinstance(value[0], list) else "cells": value}
        if not isinstance(value, dict):
            raise BadInput(_EXPECTED)
        if "cells" in value:
            return self._row(_cells(value["cells"]), value.get("junk"))
        if "rows" in value:
            return self._table(_grid(value["rows"]))
        if "relation" in value:
            return self._table(map(list, zip_longest(*_grid(value["relation"]), fillvalue="")))
        raise BadInput(_EXPECTED)

    def _row(self, cells: list[str], junk: Any) -> Iterator[Block]:
        block = self._lone = self._lone or Block(origin=self._origin, table=next(self._numbers), rows=[], alone=True)
        block.rows.append(cells)
        block.labels.append(bool(junk) if junk in (0, 1) else None)
        self._lone_size = size_of(cells) + (self._lone_size if len(block.rows) > 1 else 0)
        if len(block.rows) == BLOCK_ROWS or self._lone_size > BLOCK_SIZE:
            self._lone = replace(block, first_row=block.first_row + len(block.rows), rows=[], labels=[])
            yield block

    def _table(self, grid: Iterable[list[str]]) -> Iterator[Block]:
        yield from self.end_run()
        rows = Rows(self._origin, next(self._numbers))
        for row in grid:
            rows.add(row)
            if rows.full:
                yield rows.take()
        yield rows.take(last=True)

    def end_run(self) -> Iterator[Block]:
        if self._lone:
            yield self._lone
        self._lone = None


def _decode(text: str) -> Any:
    if len(text) >= LONGEST_VALUE:
        raise BadInput(f"a JSON value of over {LONGEST_VALUE >> 20} MB: write one table or row a line")
    try:
        return _DECODER.decode(text)
    except msgspec.DecodeError as error:
        raise BadInput(f"not valid JSON: {str(error).removeprefix('JSON is malformed: ')}") from None
    except RecursionError:
        raise BadInput("the JSON is nested too deeply") from None


def _lines(text: TextIO) -> Iterator[str]:
    while line := text.readline(LONGEST_VALUE):
        yield line
        while line and line[-1] not in "\r\n":  # the rest of a line that is too long
            line = text.readline(LONGEST_VALUE)


def read_json(text: TextIO, head: str, origin: str) -> Iterator[Block | Rejected]:
    whole, tables = _OPENING.match(head), _Tables(origin)
    try:
        for number, line in enumerate([text.read(LONGEST_VALUE)] if whole else _lines(text), 1):
            place = "" if whole else f"line {number}: "
            try:
                value = _decode(line.lstrip("\ufeff")) if line.strip() else []
            except BadInput as error:
                yield Rejected(origin=origin, cause=f"{place}{error}")
                continue
            objects = isinstance(value, list) and all(type(one) is dict for one in value)
            for index, one in enumerate(value if objects else [value], 1):
                try:
                    yield from tables.add(one)
                except BadInput as error:
                    yield Rejected(origin=origin, cause=f"{place}{f'object {index}: ' if objects else ''}{error}")
    except Exception:
        yield from tables.end_run()  # what came before the damage in a gzip file is still good
        raise
    yield from tables.end_run()
