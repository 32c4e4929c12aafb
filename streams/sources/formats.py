"""Reads the mail in one file: an .eml or .msg, an mbox, JSON or an archive. The first bytes tell which."""

import lzma
import re
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from itertools import chain, islice

from msgspec import Struct

from ...models.errors import BadInput, too_large
from ...models.mail.feeds import NOT_NAMED, is_json, longest_json
from ...models.mail.status import is_deleted
from ...schemas.mail import Rejected
from . import mbox
from .feeds import is_feed, split_feed
from .files import HEAD_BYTES, Counted, File, Gunzipped, Transcoded, rewind
from .names import is_stray
from .tar import is_tar, tar_files
from .zips import open_member, seekable_copy

MAX_ARCHIVE_DEPTH = 3  # a zip in a tar in a gzip; an archive can also hold itself

_PST = "an Outlook .pst or .ost file: convert it with `readpst -r -o FOLDER FILE` (libpst), then read FOLDER"
_REFUSED = {
    b"!BDN": _PST,
    b"%PDF-": "not a mail: a PDF file",
    **dict.fromkeys((b"\x89PNG", b"\xff\xd8\xff", b"GIF8"), "not a mail: a picture"),
    **dict.fromkeys(
        (b"7z\xbc\xaf", b"Rar!\x1a", b"\xfd7zXZ", b"BZh9", b"\x28\xb5\x2f\xfd"),
        "an archive that is not .zip, .gz or .tar: unpack it first",
    ),
}
_REFUSED_MAGIC = tuple(_REFUSED)
_GZIP, _ZIP = b"\x1f\x8b", (b"PK\x03\x04", b"PK\x05\x06")
_JSON_LINES = (".jsonl", ".ndjson")
_UTF16_MBOX = ("\ufeffFrom ".encode("utf-16-le"), "\ufeffFrom ".encode("utf-16-be"))
_EMLX = re.compile(rb"(\d{1,12}) *\r?\n(?=From |[!-9;-~]+:)")
_PLIST = re.compile(rb"<\?xml[^<]{0,100}(?:<!DOCTYPE plist|<plist)")
_HTML = re.compile(rb"(?:\xef\xbb\xbf)?\s*<(?:!doctype html|html|head|body|meta|table|div)", re.IGNORECASE)
_HEADER = re.compile(rb"[A-Za-z][\w-]*:.*\n[\w-]*[:\s]")
_DAMAGE = (
    *(BadInput, OSError, EOFError, ValueError, NotImplementedError),
    *(zlib.error, lzma.LZMAError, zipfile.BadZipFile, tarfile.TarError),
)


class Found(Struct):
    """The bytes of one mail, and where they were."""

    raw: bytes
    origin: str  # the path as given, with `#17` added inside an mbox, and `/name` inside a zip
    labels: tuple[str, ...] = ()  # these two as in `Mail`, from an IMAP server
    received: int | None = None


def read_file(
    file: File, origin: str, max_bytes: int, depth: int = 0, feeds: bool = False
) -> Iterator[Found | Rejected]:
    """The mail in an open file. Where the file breaks off, what came before is kept.

    With `feeds`, each object in a file of JSON is given as it is.
    """
    try:
        start = file.read(HEAD_BYTES)
        if start.startswith(_UTF16_MBOX):  # as PowerShell's `>` and Notepad save it
            yield from read_file(Transcoded(rewind(start, file)), origin, max_bytes, depth, feeds)
        elif mbox.is_mbox(start):
            yield from _read_mbox(start, file, origin, max_bytes)
        elif is_feed(start) and not feeds:
            yield Rejected(origin=origin, cause=NOT_NAMED)
        elif feeds and (is_feed(start) or (origin.lower().endswith(_JSON_LINES) and not start.startswith(_GZIP))):
            yield from _read_feed(start, file, origin, max_bytes)
        elif not (start.startswith((_GZIP, *_ZIP)) or is_tar(start)):
            yield _read_one(start, file, origin, max_bytes)
        elif depth == MAX_ARCHIVE_DEPTH:
            yield Rejected(origin=origin, cause=f"archives are nested more than {MAX_ARCHIVE_DEPTH} deep")
        elif start.startswith(_GZIP):
            yield from read_file(Gunzipped(rewind(start, file)), origin, max_bytes, depth + 1, feeds)
        else:
            yield from (_read_zip if start.startswith(_ZIP) else _read_tar)(
                start, file, origin, max_bytes, depth + 1, feeds
            )
    except _DAMAGE as error:
        yield unreadable(origin, error)


def unreadable(origin: str, error: Exception) -> Rejected:
    if isinstance(error, BadInput):
        return Rejected(origin=origin, cause=str(error))
    reason = getattr(error, "strerror", None)
    return Rejected(
        origin=origin, cause=f"cannot be read: {reason}" if reason else "the archive is damaged or cut short"
    )


def _read_mbox(start: bytes, file: File, origin: str, max_bytes: int) -> Iterator[Found | Rejected]:
    mails = mbox.split(start, file.read, max_bytes)
    # A single mail may keep its `From ` line, in a Maildir or as .eml: it is no mbox, and gets no number.
    first = list(islice(mails, 1))
    try:
        first += islice(mails, 1)
    except _DAMAGE:
        if first[0] is None or not is_deleted(first[0]):
            yield _found(first[0], f"{origin}#1", max_bytes)
        raise
    numbered = len(first) > 1 or origin.lower().removesuffix(".gz").endswith(("mbox", ".mbx"))
    for number, raw in enumerate(chain(first, mails), 1):
        if raw is None or not is_deleted(raw):
            yield _found(raw, f"{origin}#{number}" if numbered else origin, max_bytes)


def _read_feed(start: bytes, file: File, origin: str, max_bytes: int) -> Iterator[Found | Rejected]:
    for number, raw in split_feed(start, file, longest_json(max_bytes)):
        place = f"{origin}#{number}" if number else origin
        if raw is None or not is_json(raw):
            yield Rejected(origin=place, cause=too_large(max_bytes) if raw is None else "not a JSON object")
        else:
            yield Found(raw, place)


def _found(raw: bytes | None, origin: str, max_bytes: int) -> Found | Rejected:
    if raw is None or len(raw) > max_bytes:
        return Rejected(origin=origin, cause=too_large(max_bytes))
    return Found(raw, origin)


def _read_one(start: bytes, file: File, origin: str, max_bytes: int) -> Found | Rejected:
    if start.startswith(_REFUSED_MAGIC):
        return Rejected(
            origin=origin, cause=next(cause for magic, cause in _REFUSED.items() if start.startswith(magic))
        )
    name = origin.lower().removesuffix(".gz")
    if name.endswith((".pst", ".ost")) and not _HEADER.match(start):
        return Rejected(origin=origin, cause=_PST)
    chunks, size = [start], len(start)
    if size == HEAD_BYTES and isinstance(file, Counted) and (file.size or 0) > max_bytes + HEAD_BYTES:
        return _found(None, origin, max_bytes)
    while size <= max_bytes + HEAD_BYTES and (more := file.read(mbox.CHUNK)):
        chunks.append(more)
        size += len(more)
    raw = b"".join(chunks)
    if emlx := _EMLX.match(start):  # Apple Mail: a length, the mail, and a property list
        end = emlx.end() + int(emlx[1])
        if not raw.startswith(b"<?xml", end) and (plist := _PLIST.search(raw, max(raw.rfind(b"<?xml"), 0))):
            end = plist.start()  # the length is stale once line ends are converted
        raw = raw[emlx.end() : end]
    elif _HTML.match(start) or (name.endswith((".html", ".htm")) and start.strip() and not _HEADER.match(start)):
        raw = b"Content-Type: text/html\n\n" + raw
    return _found(raw, origin, max_bytes)


def _read_zip(
    start: bytes, file: File, origin: str, max_bytes: int, depth: int, feeds: bool
) -> Iterator[Found | Rejected]:
    if isinstance(file, Counted) and file.size is not None:
        yield from _read_members(file, origin, max_bytes, depth, feeds)
        return
    with seekable_copy(rewind(start, file), inner=depth > 1) as copy:
        yield from _read_members(copy, origin, max_bytes, depth, feeds)


def _read_members(file: File, origin: str, max_bytes: int, depth: int, feeds: bool) -> Iterator[Found | Rejected]:
    with zipfile.ZipFile(file) as archive:
        names = set(archive.namelist())
        if "[Content_Types].xml" in names or "mimetype" in names:
            yield Rejected(origin=origin, cause="not a mail: an office document")
            return
        for member in sorted(archive.infolist(), key=lambda member: member.filename.split("/")):
            if member.filename.endswith("/") or is_stray(member.filename, member.file_size):
                continue
            where = f"{origin}/{member.filename}"
            try:
                with open_member(archive, member) as inner:
                    yield from read_file(inner, where, max_bytes, depth, feeds)
            except _DAMAGE as error:
                yield unreadable(where, error)


def _read_tar(
    start: bytes, file: File, origin: str, max_bytes: int, depth: int, feeds: bool
) -> Iterator[Found | Rejected]:
    for member, content in tar_files(rewind(start, file), errors="backslashreplace"):
        if member.issparse():  # a few bytes can stand for any amount of NULs
            yield Rejected(origin=f"{origin}/{member.name}", cause="not a mail: a sparse file")
        elif not is_stray(member.name, member.size):
            yield from read_file(content, f"{origin}/{member.name}", max_bytes, depth, feeds)
