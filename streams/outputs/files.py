"""Writes events or summary rows to a file, in the format that its name says, or to standard output."""

import csv
import io
import sys
from codecs import BOM_UTF8
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

from msgspec import json

from ...models.errors import CannotRun
from ...schemas.event import Event
from ..spreadsheet import safe_cell
from .columns import DEFAULT_COLUMNS, Column, as_text, event_columns, unconfirmed

Writer = Callable[[Sequence[Any]], None]
SUFFIXES = (".jsonl", ".csv", ".parquet")


def check_name(path: Path, suffixes: Sequence[str] = SUFFIXES) -> None:
    """Call it before any long work, as it also finds that Parquet is not installed."""
    if path.suffix.lower() not in (*suffixes, ".ndjson"):
        raise CannotRun(f"{path}: the name of the output must end in {', '.join(suffixes[:-1])} or {suffixes[-1]}")
    if path.suffix.lower() == ".parquet":
        from . import arrow  # noqa: F401


@contextmanager
def open_events(path: Path | None, columns: Sequence[Column] | None = None) -> Iterator[Writer]:
    """A writer of events. Without `columns`, JSON lines are whole events and tables have the default columns."""
    unseen, written = unconfirmed(columns or ()), False
    with open_output(path, columns or event_columns(DEFAULT_COLUMNS), whole=not columns) as write:

        def write_events(events: Sequence[Event]) -> None:
            nonlocal written
            written |= bool(events)
            if unseen:
                unseen.difference_update(*(event.fields.custom for event in events))
            write(events)

        yield write_events
    if unseen and written:
        raise CannotRun(f"{', '.join(sorted(unseen))}: no such column, and no mail had a custom field of that name")


@contextmanager
def open_output(path: Path | None, columns: Sequence[Column], *, whole: bool = False) -> Iterator[Writer]:
    """A writer of batches. With `whole`, a JSON line is the record itself and not its columns."""
    suffix = path.suffix.lower() if path else ""
    if path and suffix == ".parquet":
        from .arrow import parquet_writer

        with parquet_writer(path, columns) as write_rows:
            yield write_rows
        return
    encode = json.Encoder().encode_lines
    with byte_writer(path) as write:
        if suffix == ".csv":
            # Excel takes a file for UTF-8 only if it starts with this mark.
            write(BOM_UTF8 + _csv([[column.name for column in columns]]))
            yield lambda records: write(_csv([column.value(record) for column in columns] for record in records))
        elif whole:
            yield lambda records: write(encode(records))
        else:
            yield lambda records: write(encode({one.name: one.value(record) for one in columns} for record in records))


@contextmanager
def byte_writer(path: Path | None) -> Iterator[Callable[[bytes], None]]:
    """Each write is flushed whole, and an error names the file."""
    # Not buffered, so that closing has nothing left to fail on.
    with path.open("wb", buffering=0) if path else nullcontext(sys.stdout.buffer) as file:

        def write(content: bytes) -> None:
            rest = memoryview(content)
            try:
                while rest:
                    rest = rest[file.write(rest) :]
                file.flush()
            except OSError as error:
                error.filename = str(path or "standard output")
                raise

        yield write


def _csv(rows: Iterable[Sequence[object]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows([safe_cell(as_text(value)) for value in row] for row in rows)
    return text.getvalue().encode()
