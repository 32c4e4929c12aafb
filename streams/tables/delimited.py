"""CSV and TSV as people save them. A file is one table; lines with nothing on them are not rows."""

import csv
import io
import re
from collections import Counter, deque
from collections.abc import Iterator
from itertools import islice
from typing import TextIO

from ...schemas.mail import Rejected
from ...schemas.tables import Block
from .blocks import Rows

DELIMITERS = "\t;,|"  # on a tie the earlier wins: a comma is the likeliest to be part of a value
LONGEST_LINE = 1 << 20  # characters, and also of a quoted cell
_HINT = re.compile(r'"?sep=(.)"?[,;\t]*\r?(?:\n|\r|$)', re.IGNORECASE)  # Excel's own first line


def find_delimiter(head: str, usual: str) -> str:
    """The delimiter that cuts most lines into equally many cells; `usual` if none does so for half of them."""

    def fit(delimiter: str) -> float:
        lines = io.StringIO(head.replace("\0", ""), newline="")
        rows = list(islice(filter(None, csv.reader(lines, delimiter=delimiter, skipinitialspace=True)), 50))
        widths = Counter(len(row) for row in rows if len(row) > 1)
        # Cutting at the wrong character leaves the real quotes inside cells.
        spoilt = sum(any(cell.endswith('"') or f'{usual}"' in cell for cell in row) for row in rows)
        score = (max(widths.values(), default=0) + widths.total() - spoilt / 2) / (2 * len(rows) or 1)
        return round(score, 1)

    fits = {delimiter: fit(delimiter) for delimiter in DELIMITERS if delimiter in head}
    best = max(fits, key=fits.__getitem__, default=usual)
    return best if fits.get(best, 0.0) >= (0.5 if usual in head else 0.2) else usual


class _Lines:
    """Feeds the CSV reader, and can give again the lines that a stray quote swallowed."""

    def __init__(self, text: TextIO) -> None:
        self._text, self.number = text, 0
        self.record: list[str] = []
        self._again: deque[str] = deque()

    def __iter__(self) -> "_Lines":
        return self

    def __next__(self) -> str:
        line = self._again.popleft() if self._again else self._text.readline(LONGEST_LINE)
        if not line:
            raise StopIteration
        self.number += 1
        self.record.append(line)
        if len(line) == LONGEST_LINE:
            while (rest := self._text.readline(LONGEST_LINE)) and rest[-1] not in "\r\n":
                pass
            self.record[-1] = ""
            raise OverflowError
        return line.rstrip("\x1a")  # DOS ends a file with this

    def back_to_second(self) -> None:
        self._again.extendleft(reversed(self.record[1:]))
        self.number -= len(self.record) - 1


def _padded(record: str, delimiter: str) -> list[str] | None:
    """The cells of a record whose only fault is blanks after a closing quote."""
    try:
        tidy = re.sub(rf'" +(?=[{re.escape(delimiter)}\r\n]|$)', '"', record)
        [cells] = csv.reader(io.StringIO(tidy, newline=""), delimiter=delimiter, skipinitialspace=True, strict=True)
    except (csv.Error, ValueError):
        return None
    return cells


def _records(text: TextIO, origin: str, delimiter: str) -> Iterator[list[str] | Rejected]:
    lines = _Lines(text)
    strict = csv.reader(lines, delimiter=delimiter, skipinitialspace=delimiter != " ", strict=True)
    while True:
        lines.record.clear()
        try:
            yield next(strict)
        except StopIteration:
            return
        except OverflowError:
            yield Rejected(origin=origin, cause=f"line {lines.number} has over {LONGEST_LINE:,} characters")
        except csv.Error:
            if delimiter != "\t" and (padded := _padded("".join(lines.record), delimiter)):
                yield padded
                continue
            first = lines.record[0]
            lines.back_to_second()
            if delimiter == "\t":  # many writers of TSV never quote, so a quote is just a character
                yield first.split("\t")
            elif first.count('"') % 2 == 0:
                escape = "\\" if '\\"' in first else None
                yield next(csv.reader([first], delimiter=delimiter, skipinitialspace=True, escapechar=escape))
            else:
                yield Rejected(origin=origin, cause=f"line {lines.number} opens a quote that is not properly closed")


def read_delimited(text: TextIO, head: str, origin: str, delimiter: str | None) -> Iterator[Block | Rejected]:
    csv.field_size_limit(max(csv.field_size_limit(), LONGEST_LINE))
    if hint := _HINT.match(head):
        text.readline()
        delimiter = delimiter or (hint[1] if hint[1] not in '"\r' else None)
    usual = "\t" if origin.lower().removesuffix(".gz").endswith((".tsv", ".tab")) else ","
    rows = Rows(origin, 0)
    try:
        for record in _records(text, origin, delimiter or find_delimiter(head, usual)):
            if isinstance(record, Rejected):
                yield record
            elif len(record) > 1 or (record and record[0].strip()):
                rows.waiting.append([cell.strip() for cell in record])
                if rows.full:
                    yield rows.take()
    except Exception:
        yield rows.take(last=True)  # what came before the damage in a gzip file is still good
        raise
    yield rows.take(last=True)
