"""Tables in JSON: one value a line, or one value in the whole file. Each value is a table of its own.

`{"cells": [...]}` is one row, `{"rows": [[...]]}` a table, and `{"relation": [[...]]}` a table by columns, as Web Data
Commons has it. A bare array is a row if it holds cells, a table if it holds arrays, or else a list of such objects.
"""

import re
from collections.abc import Iterator
from itertools import count, zip_longest
from typing import Any, TextIO

import msgspec

from ...models.errors import BadInput
from ...schemas.mail import Rejected
from ...schemas.tables import Block
from .blocks import Rows

LONGEST_VALUE = 32 << 20  # characters: a JSON value is read whole
_DECODER = msgspec.json.Decoder(float_hook=str)  # 12.50 keeps its spelling
_EXPECTED = 'expected {"cells": [...]}, {"rows": [[...]]} or {"relation": [[...]]}'
# The first line of a value that is spread over several.
_OPENING = re.compile(r"\s*(?:\[\s*)*[\[{][ \t]*[\r\n]|\s*\[[^\r\n]*,[ \t]*[\r\n]")


def _cells(values: Any) -> list[str]:
    if not isinstance(values, list):
        raise BadInput("a row or column must be an array")
    if any(isinstance(value, list | dict) for value in values):
        raise BadInput("a cell must be a string, a number, a boolean or null")
    return [value if isinstance(value, str) else "" if value is None else str(value).lower() for value in values]


def _grid(values: Any) -> list[list[str]]:
    if not isinstance(values, list):
        raise BadInput("a table must be an array of arrays")
    return [_cells(line) for line in values]


def _rows(value: Any) -> list[list[str]]:
    if isinstance(value, list):
        return _grid(value) if value and isinstance(value[0], list) else [_cells(value)]
    if isinstance(value, dict):
        if "cells" in value:
            return [_cells(value["cells"])]
        if "rows" in value:
            return _grid(value["rows"])
        if "relation" in value:
            return [list(row) for row in zip_longest(*_grid(value["relation"]), fillvalue="")]
    raise BadInput(_EXPECTED)


def _blocks(value: Any, origin: str, table: int) -> Iterator[Block]:
    rows = Rows(origin, table)
    for row in _rows(value):
        rows.waiting.append(row)
        if rows.full:
            yield rows.take()
    block = rows.take(last=True)
    if isinstance(value, dict) and "cells" in value and value.get("junk") in (0, 1):
        block.junk = bool(value["junk"])
    yield block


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
    whole, tables = _OPENING.match(head), count()
    for number, line in enumerate([text.read(LONGEST_VALUE)] if whole else _lines(text), 1):
        if line.isspace():
            continue
        place = "" if whole else f"line {number}: "
        try:
            value = _decode(line.lstrip("\ufeff"))
        except BadInput as error:
            next(tables)
            yield Rejected(origin=origin, cause=f"{place}{error}")
            continue
        several = isinstance(value, list) and value and isinstance(value[0], dict)
        for one in value if several else [value]:
            table = next(tables)
            try:
                yield from _blocks(one, origin, table)
            except BadInput as error:
                yield Rejected(origin=origin, cause=f"{place or f'table {table}: '}{error}")
