"""Where an embedded run's events go: JSON lines, or a spreadsheet."""

import csv
import io
import sys
from codecs import BOM_UTF8
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path

from msgspec import json

from ...models.errors import CannotRun
from ...schemas.event import Event
from ..spreadsheet import safe_cell

Writer = Callable[[list[Event]], None]
COLUMNS = ("date", "merchant", "subject", "kind", "total", "currency", "ids")


def check_name(path: Path) -> None:
    if path.suffix.lower() not in (".csv", ".jsonl", ".ndjson"):
        raise CannotRun(f"{path}: the name of the output must end in .jsonl or .csv")


@contextmanager
def open_output(path: Path | None) -> Iterator[Writer]:
    """A writer to the file, in the format that its name says, or to standard output. Each batch is flushed whole."""
    sheet = path is not None and path.suffix.lower() == ".csv"
    encode = _csv if sheet else json.Encoder().encode_lines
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

        if sheet:
            write(BOM_UTF8 + _lines([COLUMNS]))  # Excel takes a file for UTF-8 only if it starts with this mark
        yield lambda events: write(encode(events))


def _csv(events: list[Event]) -> bytes:
    return _lines(map(_row, events))


def _lines(rows: Iterable[Sequence[str]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue().encode()


def _row(event: Event) -> list[str]:
    fields = event.fields
    cells = (
        (event.date or "")[:10],  # the sender's day; spreadsheets do not read a time zone
        fields.merchant or event.sender_name or event.sender_domain,
        event.subject,
        event.kind,
        fields.total,
        fields.currency,
        " ".join((*fields.order_ids, *fields.confirmation_codes, *fields.tracking_numbers)),
    )
    return [safe_cell(cell or "") for cell in cells]
