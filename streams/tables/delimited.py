"""Reads CSV and TSV. A file is one table; lines with nothing on them are not rows."""

import csv
import io
import re
from collections import deque
from collections.abc import Iterator
from typing import TextIO

from clevercsv import Detector

from ...models.errors import BadInput
from ...schemas.mail import Rejected
from ...schemas.tables import Block
from .blocks import Rows

DELIMITERS = "\t;,|"
_SAMPLE = 4096  # characters in which the delimiter is looked for: some dozens of rows
LONGEST_LINE = 1 << 20  # characters, and also of a quoted cell
LONGEST_ROW = 4 * LONGEST_LINE  # where quoted cells spread it over several lines
_HINT = re.compile(r'"?sep=(.)"?[,;\t]*\r?(?:\n|\r|$)', re.IGNORECASE)  # Excel's own first line


def find_delimiter(head: str, usual: str) -> str:
    """The delimiter that CleverCSV finds at the start of a file, or `usual` if it finds none."""
    dialect = Detector().detect(head[:_SAMPLE].replace("\0", ""), delimiters=list(DELIMITERS))
    return (dialect and dialect.delimiter) or usual


class _Lines:
    """Feeds the CSV reader, and can give again the lines that a stray quote swallowed."""

    def __init__(self, text: TextIO) -> None:
        self._text, self.number = text, 0
        self.record: list[str] = []
        self._size = 0  # of the record
        self._again: deque[str] = deque()

    def __iter__(self) -> "_Lines":
        return self

    def __next__(self) -> str:
        line = self._again.popleft() if self._again else self._text.readline(LONGEST_LINE)
        if not line:
            raise StopIteration
        self.number += 1
        self._size = len(line) + (self._size if self.record else 0)
        self.record.append(line)
        if len(line) == LONGEST_LINE:
            while (rest := self._text.readline(LONGEST_LINE)) and rest[-1] not in "\r\n":
                pass
            self.record[-1] = ""
            raise OverflowError
        if self._size > LONGEST_ROW:
            raise BadInput(f"the row that reaches line {self.number} has over {LONGEST_ROW:,} characters")
        return line.rstrip("\x1a")  # DOS ends a file with this

    def reread_after_first_line(self) -> None:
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
            lines.reread_after_first_line()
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
                rows.add([cell.strip() for cell in record])
                if rows.full:
                    yield rows.take()
    except Exception:
        yield rows.take(last=True)  # what came before the damage in a gzip file is still good
        raise
    yield rows.take(last=True)
