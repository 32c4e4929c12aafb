"""The MIME tree of a mail, as offsets into its bytes. Nothing is copied or decoded until it is asked for.

Damage never raises: a missing boundary, blank line or last part is read as mail programs read it. Only a limit does.
"""

import codecs
import re
from collections.abc import Iterator

from ..errors import BadInput
from .charsets import to_utf8
from .encodings import decode_transfer, find
from .headers import parameters, text_of

MAX_PARTS = 1000
MAX_NESTING = 30
MAX_HEADER_BYTES = 1 << 20  # of all parts together

_HEAD = re.compile(rb"(?:[!-9;-~]++[ \t]*+:.*+(?:\n[ \t].*+)*+(?:\n|\Z))*+")
_HEADER = re.compile(r"^([!-9;-~]++)[ \t]*+:[ \t]*+(.*+(?:\n[ \t].*+)*+)", re.MULTILINE)
_BLANK_LINE = re.compile(rb"\n\r?\n")
_USUAL = "from to subject date message-id received return-path delivered-to mime-version content-type"
_USUAL_HEADER = re.compile(rb"\n(?:%b|content-transfer-encoding) *:" % _USUAL.replace(" ", "|").encode(), re.IGNORECASE)
_USUAL_NAMES = frozenset(_USUAL.split())
_BEFORE_HEADERS = re.compile(rb"(?:\xef\xbb\xbf)?\s*+(?:>?From (?! *:).*\n)?")
_TYPE = re.compile(r"""[\s"']*([\w.+-]{1,30})\s*/\s*([\w.+-]{1,100})""", re.ASCII)
_TOKEN = re.compile(r"""[\s"']*([\w-]*)""", re.ASCII)
_AFTER_BOUNDARY = re.compile(rb"--(?![\w-])|[ \t\r]*+(?:\n|\Z)")
_FIRST_BOUNDARY = re.compile(rb"^--(\S.{0,200}?)[ \t\r]*\ncontent-", re.MULTILINE | re.IGNORECASE)


class _Budget:
    """What one mail has left of its limits."""

    parts = MAX_PARTS + 1  # and the mail itself
    header_bytes = MAX_HEADER_BYTES

    def spend(self, header_bytes: int) -> None:
        self.parts -= 1
        self.header_bytes -= header_bytes
        if self.parts < 0:
            raise BadInput(f"the mail has more than {MAX_PARTS:,} MIME parts")
        if self.header_bytes < 0:
            raise BadInput(f"the headers are longer than {MAX_HEADER_BYTES >> 20} MB")


class Part:
    """A mail, or one part of it."""

    __slots__ = ("_content", "_data", "_start", "_stop", "children", "fields", "headers", "parameters", "type")

    def __init__(self, data: bytes, start: int, stop: int, budget: _Budget, default_type: str = "text/plain") -> None:
        head_end, self._start = _find_body(data, start, stop)
        budget.spend(head_end - start)
        self._data, self._stop = data, stop
        self.fields: list[tuple[str, str]] = _HEADER.findall(data[start:head_end].decode("latin-1"))
        self.headers = {name.lower(): raw for name, raw in reversed(self.fields)}  # the first raw value of each name
        declared = self.headers.get("content-type", "")
        named = _TYPE.match(declared)
        self.type = f"{named[1]}/{named[2]}".lower() if named else default_type
        self.parameters = parameters(declared)
        self.children: list[Part] = []
        self._content: bytes | None = None

    @property
    def content(self) -> bytes:
        """The bytes, without their transfer encoding."""
        if self._content is None:
            encoding, text = self._token("content-transfer-encoding"), self.type.startswith("text/")
            self._content = decode_transfer(self._data, self._start, self._stop, encoding, text=text)
        return self._content

    @property
    def utf8(self) -> bytes:
        """The content as text, in valid UTF-8."""
        return to_utf8(self.content, self.parameters.get("charset", ""))

    @property
    def content_id(self) -> str | None:
        """As a `cid:` URL names it, without angle brackets."""
        return text_of(self.headers.get("content-id", "")).strip("<> ") or None

    @property
    def filename(self) -> str:
        disposition = self.headers.get("content-disposition")
        raw = (disposition and parameters(disposition).get("filename")) or self.parameters.get("name")
        return text_of(raw) if raw else ""

    @property
    def is_file(self) -> bool:
        """Whether the sender offers it as a file, and not as a body."""
        return self._token("content-disposition") == "attachment" or bool(self.filename)

    def _token(self, header: str) -> str:
        raw = self.headers.get(header)
        return found[1].lower() if raw and (found := _TOKEN.match(raw)) else ""

    def _divide(self, depth: int, budget: _Budget) -> None:
        """Find the parts within."""
        if depth > MAX_NESTING:
            raise BadInput(f"the MIME parts are nested more than {MAX_NESTING} deep")
        data, start, stop = self._data, self._start, self._stop
        default_type = "message/rfc822" if self.type == "multipart/digest" else "text/plain"
        boundary = self.parameters.get("boundary", "").strip().encode("latin-1")
        if not boundary or find(data, b"--" + boundary, start, stop) < 0:
            if self._token("content-transfer-encoding") == "base64":  # forbidden for a multipart, and seen
                data, start, stop = self.content, 0, len(self.content)
            guess = _FIRST_BOUNDARY.search(data, start, min(stop, start + 4096))
            boundary = guess[1] if guess else boundary
        for first, last in _spans(data, start, stop, b"--" + boundary) if boundary else ():
            child = Part(data, first, last, budget, default_type)
            self.children.append(child)
            if child.type.startswith("multipart/"):
                child._divide(depth + 1, budget)
        if not self.children:
            self.type = "text/plain"


def parse(raw: bytes) -> Part:
    """The tree of a mail. An attached mail is a leaf: parse its content."""
    if raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):  # saved by a Windows editor or shell
        raw = to_utf8(raw)
    line_end = raw.find(b"\n", 0, 4096)
    if line_end > 1 and raw[line_end - 2 : line_end] == b"\r\r":  # converted to CRLF twice
        raw = raw.replace(b"\r\r\n", b"\r\n")
    elif raw.count(b"\r", 0, line_end if line_end >= 0 else 4096) > 1:
        raw = raw.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    start = _end_of(_BEFORE_HEADERS, raw, 0, len(raw))
    if start == len(raw):
        raise BadInput("the mail is empty")
    budget = _Budget()
    root = Part(raw, start, len(raw), budget)
    if _USUAL_NAMES.isdisjoint(root.headers):
        raise BadInput("not a mail: it starts with no header such as From, Subject or Content-Type")
    if root.type.startswith("multipart/"):
        root._divide(1, budget)
    return root


def _end_of(pattern: re.Pattern[bytes], data: bytes, start: int, stop: int) -> int:
    found = pattern.match(data, start, stop)
    return found.end() if found else start


def _find_body(data: bytes, start: int, stop: int) -> tuple[int, int]:
    """Where the headers end, and where the body starts."""
    limit = min(stop, start + 2 * MAX_HEADER_BYTES)
    end = _end_of(_HEAD, data, start, limit)
    if data.startswith((b"\n", b"\r\n"), end, stop):
        return end, data.index(b"\n", end) + 1
    # A line that is no header: either one header is broken, or the blank line is missing.
    blank = _BLANK_LINE.search(data, end, limit)
    in_headers = end > start and not data.startswith(b"--", end)
    if in_headers and blank and _USUAL_HEADER.search(data, end, blank.start()):
        return blank.start(), blank.end()
    return end, end


def _spans(data: bytes, start: int, stop: int, delimiter: bytes) -> Iterator[tuple[int, int]]:
    """Where each part lies. The line end before a delimiter belongs to the delimiter."""
    opened, at = -1, start
    while (found := find(data, delimiter, at, stop)) >= 0:
        at = found + len(delimiter)
        after = _AFTER_BOUNDARY.match(data, at, stop) if found == start or data[found - 1] == 10 else None
        if after:
            if opened >= 0:
                yield opened, max(opened, found - (2 if data[found - 2] == 13 else 1))
            if after[0] == b"--":
                return
            opened = at = after.end()
    if 0 <= opened < stop:
        yield opened, stop
