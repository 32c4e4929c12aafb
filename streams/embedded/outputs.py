"""Where an embedded run's events go: JSON lines, or a spreadsheet."""

import csv
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

from msgspec import json

from ...models.errors import CannotRun
from ...schemas.event import Event
from ..spreadsheet import safe_cell

Writer = Callable[[list[Event]], None]
COLUMNS = ("date", "merchant", "subject", "kind", "total", "currency", "ids")


@contextmanager
def open_output(path: Path | None) -> Iterator[Writer]:
    """A writer to the file, in the format that its name says, or to standard output."""
    suffix = path.suffix.lower() if path else ".jsonl"
    if path and suffix == ".csv":
        # Excel takes a file for UTF-8 only if it starts with a byte order mark.
        with path.open("w", encoding="utf-8-sig", newline="") as sheet:
            rows = csv.writer(sheet)
            rows.writerow(COLUMNS)
            yield lambda events: rows.writerows(map(_row, events))
    elif suffix in (".jsonl", ".ndjson"):
        encoder = json.Encoder()
        with path.open("wb") if path else nullcontext(sys.stdout.buffer) as lines:

            def write(events: list[Event]) -> None:
                lines.write(encoder.encode_lines(events))
                lines.flush()

            yield write
    else:
        raise CannotRun(f"{path}: the name of the output must end in .jsonl or .csv")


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
