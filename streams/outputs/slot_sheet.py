"""Writes the mail of one template as a spreadsheet: a row for each mail, and a column for each slot."""

import csv
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from tempfile import TemporaryFile

from msgspec import json

from ...schemas.event import Event
from ..spreadsheet import safe_cell

OF_THE_MAIL = ("mail_date", "mail_origin")


@contextmanager
def open_slot_sheet(path: Path) -> Iterator[Callable[[Sequence[Event]], None]]:
    """A writer of events. The columns are known only at the end, so until then the rows wait in a nameless file.

    The values of a repeated block share their cell, one a line.
    """
    names: dict[str, Counter[str]] = {}  # by slot, in the order of the columns

    with path.open("w", encoding="utf-8-sig", newline="") as file, TemporaryFile(dir=path.parent) as waiting:

        def write(events: Sequence[Event]) -> None:
            for event in events:
                cells: dict[str, list[str]] = {}
                for slot in event.slots or ():
                    values = cells.setdefault(slot.id, [])
                    values += [""] * ((slot.row or 0) - len(values)) + [slot.value]
                    names.setdefault(slot.id, Counter())[slot.name] += 1
                waiting.write(json.encode([(event.date or "")[:10], event.origin, cells]) + b"\n")

        try:
            yield write
        finally:
            sheet = csv.writer(file)
            sheet.writerow(_heads([seen.most_common(1)[0][0] for seen in names.values()]))
            waiting.seek(0)
            for line in waiting:
                *own, cells = json.decode(line)
                sheet.writerow(map(safe_cell, (*own, *("\n".join(cells.get(slot, ())) for slot in names))))


def _heads(names: list[str]) -> list[str]:
    """Slots may share a name, but columns may not."""
    heads = list(OF_THE_MAIL)
    for name in names:
        heads.append(next(head for n in count(1) if (head := f"{name}_{n}" if n > 1 else name) not in heads))
    return heads
