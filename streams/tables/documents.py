"""Tells what a document is, by its content and then its name, and hands it to the reader for that format."""

import gzip
import io
import re
import sys
import tarfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from ...models.errors import BadInput, CannotRun
from ...schemas.mail import Rejected
from ...schemas.tables import Block, InputOptions
from ..sources.tar import is_tar, tar_files
from .decoding import GUESS, HEAD_BYTES, Peeked, as_text, check_encoding, evident_encoding
from .delimited import read_delimited
from .html_tables import read_html
from .json_tables import read_json
from .mail_tables import read_mail

Note = Callable[[str], None]

MOST_WRAPPINGS = 3  # gzip files in a gzipped tar, as Web Data Commons ships them
_FOREIGN = {
    b"PK\x03\x04": "a zip file or a workbook: unpack it, or save the sheet as CSV",
    b"\xd0\xcf\x11\xe0": "an Excel or Outlook file: save it as CSV or .eml",
    b"%PDF-": "a PDF, which has no tables to read",
    b"\xfd7zXZ": "compressed with xz: unpack it, or use gzip",
    b"\x28\xb5\x2f\xfd": "compressed with zstd: unpack it, or use gzip",
}
_SUFFIXES = {
    **dict.fromkeys((".csv", ".tsv", ".tab"), "csv"),
    **dict.fromkeys((".html", ".htm", ".xhtml"), "html"),
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), "json"),
    **dict.fromkeys((".eml", ".mbox", ".mht", ".mhtml"), "mail"),
}
_PAGE = re.compile(r"\s*<(?:!doctype|html|table|\?xml|!--|head|body|meta)", re.IGNORECASE)
_LOOSE_TABLE = re.compile(r'\A[^"]*<table', re.IGNORECASE)  # after a quote, it may be the text of a CSV cell
_MAIL = re.compile(
    r"(?:From .*\n)?(?:[\w-]+:.*\n(?:[ \t].*\n)*)*?(?:from|received|message-id|mime-version|content-type): ",
    re.IGNORECASE,
)
_JSON = re.compile(r'\s*(?:\{\s*["}]|\[\s*[\[{"])')
_XML_WORKBOOK = "urn:schemas-microsoft-com:office:spreadsheet"  # named .xls, and its <Table> has no <td>
_TAB = ("tab", "\\t")
_BINARY = re.compile(r"[\x00-\x08\x0e-\x19]")


@dataclass
class _Allowance:
    """How much all the gzip files in one document may unpack to: a small one can hold any amount."""

    most: int
    used: int = 0


class _Gunzipped(io.RawIOBase):
    def __init__(self, stream: Peeked, allowance: _Allowance) -> None:
        self._file, self._allowance = gzip.GzipFile(fileobj=io.BufferedReader(stream)), allowance

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        count = self._file.readinto1(buffer)
        self._allowance.used += count
        if self._allowance.used > self._allowance.most:
            raise BadInput(f"it unpacks to over {self._allowance.most >> 20} MB")
        return count


def _format(head: str, origin: str) -> str:
    if _PAGE.match(head):  # many sites export "spreadsheets" that are HTML
        return "html"
    if named := _SUFFIXES.get(Path(origin.lower().removesuffix(".gz")).suffix):
        return named
    if _MAIL.match(head):
        return "mail"
    if _JSON.match(head):
        return "json"
    return "html" if head.lstrip().startswith("<") or _LOOSE_TABLE.search(head) else "csv"


def _read_text(stream: Peeked, origin: str, reading: InputOptions, note: Note) -> Iterator[Block | Rejected]:
    for magic, what in _FOREIGN.items():
        if stream.head.startswith(magic):
            raise BadInput(f"it is {what}")
    evident = check_encoding(reading.encoding) if reading.encoding else evident_encoding(stream.head)
    head = stream.head.decode(evident or "utf-8", errors="replace")
    if not head.strip() and len(stream.head) < HEAD_BYTES:
        raise BadInput("it is empty")
    kind = _format(head, origin) if reading.input_format == "auto" else reading.input_format
    if kind == "mail":  # each part names its own charset
        yield from read_mail(io.BufferedReader(stream), origin)
        return
    if len(_BINARY.findall(head)) > max(2, len(head) / 100):
        raise BadInput("it is not text")
    if not evident:
        note(f"{origin}: not all UTF-8, so the rest is read as {GUESS}; --encoding names another")
    if kind == "html" and _XML_WORKBOOK in head and "<Workbook" in head:
        raise BadInput("it is an Excel workbook in XML: save the sheet as CSV")
    text = as_text(stream, evident or "utf-8")
    if kind == "html":
        yield from read_html(iter(lambda: text.read(HEAD_BYTES), ""), origin)
    elif kind == "json":
        yield from read_json(text, head, origin)
    else:
        yield from read_delimited(text, head, origin, "\t" if reading.delimiter in _TAB else reading.delimiter)


def _unwrap(
    source: IO[bytes] | io.BufferedIOBase, origin: str, reading: InputOptions, note: Note, most: _Allowance, depth: int
) -> Iterator[Block | Rejected]:
    stream = Peeked(source)
    zipped, tarred = stream.head.startswith(b"\x1f\x8b"), is_tar(stream.head)
    if (zipped or tarred) and depth == MOST_WRAPPINGS:
        raise BadInput(f"it is packed more than {MOST_WRAPPINGS} times over")
    if zipped:
        unzipped = io.BufferedReader(_Gunzipped(stream, most))
        yield from _unwrap(unzipped, origin, reading, note, most, depth + 1)
    elif tarred:
        for member, file in tar_files(io.BufferedReader(stream)):
            if not member.issparse() and not Path(member.name).name.startswith("."):
                name = encodable(f"{origin}/{member.name}")
                try:
                    yield from _unwrap(file, name, reading, note, most, depth + 1)
                except BadInput as error:
                    yield Rejected(origin=name, cause=str(error))
    else:
        yield from _read_text(stream, origin, reading, note)


def read_document(
    source: IO[bytes], origin: str, reading: InputOptions, note: Note = lambda _: None, most_bytes: int = sys.maxsize
) -> Iterator[Block | Rejected]:
    """The blocks of every table in one file or record, and what could not be read. No block is empty."""
    try:
        for found in _unwrap(source, origin, reading, note, _Allowance(most_bytes), 0):
            if isinstance(found, Rejected) or found.rows:
                yield found
    except BadInput as error:
        yield Rejected(origin=origin, cause=str(error))
    except (EOFError, gzip.BadGzipFile, zlib.error, tarfile.TarError):
        yield Rejected(origin=origin, cause="the archive is damaged or cut short")
    except UnicodeError:
        yield Rejected(origin=origin, cause="it is not in the encoding that was named")


def encodable(name: str) -> str:
    """A name that is not UTF-8 could not be written as JSON."""
    return name.encode(errors="replace").decode()


def check_reading(reading: InputOptions) -> None:
    if reading.encoding:
        check_encoding(reading.encoding)
    if (mark := reading.delimiter) is not None and mark not in _TAB and (len(mark) != 1 or mark in '"\r\n'):
        raise CannotRun("--delimiter takes one character that is not a quote or a line end, or `tab`")
