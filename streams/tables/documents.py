"""Tells what a document is, by its content and then its name, and hands it to the reader for that format."""

import codecs
import gzip
import io
import re
import sys
import tarfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from ...models.errors import BadInput, CannotRun
from ...models.mail.charsets import decode
from ...schemas.mail import Rejected
from ...schemas.tables import Block, InputOptions
from ..sources.files import HEAD_BYTES, File, Gunzipped, Transcoded, rewind
from ..sources.tar import is_tar, tar_files
from .delimited import read_delimited
from .html_tables import read_html
from .json_tables import read_json
from .mail_tables import read_mail

Note = Callable[[str], None]

MAX_ARCHIVE_DEPTH = 3  # gzip files in a gzipped tar, as Web Data Commons ships them
_REFUSED = {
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
class _UnzipLimit:
    """How much all the gzip files in one document may unpack to: a small one can hold any amount."""

    most: int
    used: int = 0


class _Gunzipped(Gunzipped):
    def __init__(self, stream: File, limit: _UnzipLimit) -> None:
        super().__init__(stream)
        self._limit = limit

    def read(self, count: int) -> bytes:
        data = super().read(count)
        self._limit.used += len(data)
        if self._limit.used > self._limit.most:
            raise BadInput(f"it unpacks to over {self._limit.most >> 20} MB")
        return data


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


def _read_text(
    start: bytes, stream: IO[bytes], origin: str, reading: InputOptions, note: Note
) -> Iterator[Block | Rejected]:
    for magic, what in _REFUSED.items():
        if start.startswith(magic):
            raise BadInput(f"it is {what}")
    named = reading.encoding and _check_encoding(reading.encoding)
    head = start.decode(named, errors="replace") if named else decode(start)
    if not head.strip() and len(start) < HEAD_BYTES:
        raise BadInput("it is empty")
    kind = _format(head, origin) if reading.input_format == "auto" else reading.input_format
    if kind == "mail":  # each part names its own charset
        yield from read_mail(stream, origin)
        return
    if len(_BINARY.findall(head)) > max(2, len(head) / 100):
        raise BadInput("it is not text")
    if kind == "html" and _XML_WORKBOOK in head and "<Workbook" in head:
        raise BadInput("it is an Excel workbook in XML: save the sheet as CSV")

    def note_charset(codec: str) -> None:
        if not codec.startswith("utf"):
            note(f"{origin}: not UTF-8, so it is read as {codec}; --encoding names another")

    source = stream if named else rewind(b"", Transcoded(stream, note_charset))
    text = io.TextIOWrapper(source, named or "utf-8", errors="replace", newline="")
    if kind == "html":
        yield from read_html(iter(lambda: text.read(HEAD_BYTES), ""), origin)
    elif kind == "json":
        yield from read_json(text, head, origin)
    else:
        yield from read_delimited(text, head, origin, "\t" if reading.delimiter in _TAB else reading.delimiter)


def _unwrap(
    source: File, origin: str, reading: InputOptions, note: Note, most: _UnzipLimit, depth: int
) -> Iterator[Block | Rejected]:
    start = source.read(HEAD_BYTES)
    stream = rewind(start, source)
    zipped, tarred = start.startswith(b"\x1f\x8b"), is_tar(start)
    if (zipped or tarred) and depth == MAX_ARCHIVE_DEPTH:
        raise BadInput(f"it is packed more than {MAX_ARCHIVE_DEPTH} times over")
    if zipped:
        yield from _unwrap(_Gunzipped(stream, most), origin, reading, note, most, depth + 1)
    elif tarred:
        for member, file in tar_files(stream):
            if not member.issparse() and not Path(member.name).name.startswith("."):
                name = encodable(f"{origin}/{member.name}")
                try:
                    yield from _unwrap(file, name, reading, note, most, depth + 1)
                except BadInput as error:
                    yield Rejected(origin=name, cause=str(error))
    else:
        yield from _read_text(start, stream, origin, reading, note)


def read_document(
    source: IO[bytes], origin: str, reading: InputOptions, note: Note = lambda _: None, most_bytes: int = sys.maxsize
) -> Iterator[Block | Rejected]:
    """The blocks of every table in one file or record, and what could not be read. No block is empty."""
    try:
        for found in _unwrap(source, origin, reading, note, _UnzipLimit(most_bytes), 0):
            if isinstance(found, Rejected) or found.rows:
                yield found
    except BadInput as error:
        yield Rejected(origin=origin, cause=str(error))
    except (EOFError, gzip.BadGzipFile, zlib.error, tarfile.TarError):
        yield Rejected(origin=origin, cause="the archive is damaged or cut short")
    except UnicodeError:
        yield Rejected(origin=origin, cause="it is not in the encoding that was named")


def encodable(name: str) -> str:
    """A file name with `?` for bytes that are not UTF-8, so that it can be written as JSON."""
    return name.encode(errors="replace").decode()


def _check_encoding(name: str) -> str:
    try:
        io.TextIOWrapper(io.BytesIO(b"    "), name, errors="replace").read()
    except (LookupError, UnicodeError):
        raise CannotRun(f"--encoding: no text encoding is called {name!r}") from None
    return "utf-8-sig" if codecs.lookup(name).name == "utf-8" else name


def check_reading(reading: InputOptions) -> None:
    if reading.encoding:
        _check_encoding(reading.encoding)
    if (mark := reading.delimiter) is not None and mark not in _TAB and (len(mark) != 1 or mark in '"\r\n'):
        raise CannotRun("--delimiter takes one character that is not a quote or a line end, or `tab`")
