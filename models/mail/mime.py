"""The MIME tree of a mail, as offsets into its bytes. Nothing is copied or decoded until it is asked for.

Damage never raises: a missing boundary, blank line or last part is read as mail programs read it. Only a limit does.
"""

import codecs
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache

from ..errors import BadInput
from .charsets import to_utf8
from .encodings import decode_transfer, find
from .headers import LONGEST, parameters, split_head, text_of

MAX_PARTS = 1000
MAX_NESTING = 30
MAX_HEADER_BYTES = 1 << 20  # of all parts together
MAX_CONTAINERS = 5  # that are opened; a signed `winmail.dat` with a signed invoice in it makes three
MSG_SIGNATURE = b"\xd0\xcf\x11\xe0"  # also of Office's older formats

_CONTAINERS = {"application/ms-tnef": "tnef", "application/vnd.ms-tnef": "tnef"}
_CONTAINERS |= {"application/pkcs7-mime": "signed", "application/x-pkcs7-mime": "signed"}
_BLANK_LINE = re.compile(rb"\n\r?\n")
_USUAL = "from to subject date message-id received return-path delivered-to mime-version content-type"
_USUAL_HEADER = re.compile(rb"\n(?:%b|content-transfer-encoding) *:" % _USUAL.replace(" ", "|").encode(), re.IGNORECASE)
_USUAL_NAMES = frozenset(_USUAL.split())
_USUAL_START = re.compile(rb"[A-Za-z][\w-]*+:[^\r\n]*+\r?\n")
_BEFORE_HEADERS = re.compile(rb"(?:\xef\xbb\xbf)?\s*+(?:>?From (?! *:).*\n)?")
_TYPE = re.compile(r"""[\s"']*([\w.+-]{1,30})\s*/\s*([\w.+-]{1,100})""", re.ASCII)
_TOKEN = re.compile(r"""[\s"']*([\w-]*)""", re.ASCII)
_AFTER_BOUNDARY = re.compile(rb"--(?![\w-])|[ \t\r]*+(?:\n|\Z)")
_FIRST_BOUNDARY = re.compile(rb"^--(\S.{0,200}?)[ \t\r]*\ncontent-", re.MULTILINE | re.IGNORECASE)


class _Budget:
    """What one mail has left of its limits."""

    parts = MAX_PARTS + 1  # and the mail itself
    header_bytes = MAX_HEADER_BYTES
    containers = MAX_CONTAINERS

    def spend(self, header_bytes: int) -> None:
        self.parts -= 1
        self.header_bytes -= header_bytes
        if self.parts < 0:
            raise BadInput(f"the mail has more than {MAX_PARTS:,} MIME parts")
        if self.header_bytes < 0:
            raise BadInput(f"the headers are longer than {MAX_HEADER_BYTES >> 20} MB")


class Part:
    """A mail, or one part of it."""

    __slots__ = (
        "_content",
        "_data",
        "_start",
        "_stop",
        "_utf8",
        "children",
        "headers",
        "parameters",
        "repeats",
        "type",
    )

    def __init__(self, data: bytes, start: int, stop: int, budget: _Budget, default_type: str = "text/plain") -> None:
        self._data, self._stop = data, stop
        # `headers` has the first raw value of each lower-case name, and `repeats` the later ones.
        end, self.headers, self.repeats = split_head(data, start, min(stop, start + 2 * MAX_HEADER_BYTES))
        if data.startswith((b"\n", b"\r\n"), end, stop):
            self._start = end + (1 if data[end] == 10 else 2)
        else:
            self._start = self._find_body(start, end)
        budget.spend(self._start - start)
        named, self.parameters = _content_type(self.headers.get("content-type", "")[:LONGEST])
        self.type = named or default_type
        self.children: list[Part] = []
        self._content: bytes | None = None
        self._utf8: bytes | None = None

    @property
    def content(self) -> bytes:
        """The bytes, without their transfer encoding."""
        if self._content is None:
            encoding = self._token("content-transfer-encoding")
            self._content = decode_transfer(self._data, self._start, self._stop, encoding)
        return self._content

    @property
    def utf8(self) -> bytes:
        """The content as text, in valid UTF-8."""
        if self._utf8 is None:
            self._utf8 = to_utf8(self.content, self.parameters.get("charset", ""))
        return self._utf8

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
        if "content-disposition" not in self.headers:
            return bool(self.parameters.get("name"))
        return self._token("content-disposition") == "attachment" or bool(self.filename)

    def _token(self, header: str) -> str:
        raw = self.headers.get(header)
        return _first_token(raw[:40]) if raw else ""

    def _find_body(self, start: int, end: int) -> int:
        """Where the body starts, after a line that is no header: one is broken, or the blank line is missing."""
        data = self._data
        blank = _BLANK_LINE.search(data, end, min(self._stop, start + MAX_HEADER_BYTES))
        if (
            end == start
            or data.startswith(b"--", end)
            or not (blank and _USUAL_HEADER.search(data, end, blank.start()))
        ):
            return end
        while (line_end := data.find(b"\n", end, blank.start())) >= 0:
            end, more, _ = split_head(data, line_end + 1, blank.start())
            for name, raw in more.items():
                self.headers.setdefault(name, raw)
        return blank.end()

    def _split_multipart(self, depth: int, budget: _Budget) -> None:
        """Fill `children`, and theirs in turn."""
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
        for first, last in _part_offsets(data, start, stop, b"--" + boundary) if boundary else ():
            child = Part(data, first, last, budget, default_type)
            self.children.append(child)
            if not child.type.startswith("text/"):
                child._open(depth + 1, budget, self.children)
        if not self.children:
            self.type = "text/plain"

    def _open(self, depth: int, budget: _Budget, siblings: Sequence["Part"] = ()) -> None:
        """Fill `children`, if this is a multipart or a container. One that cannot be opened stays an attachment."""
        if self.type.startswith("multipart/"):
            return self._split_multipart(depth, budget)
        kind = _CONTAINERS.get(self.type)
        if self.type == "application/octet-stream":
            name = self.filename.lower()
            kind = "tnef" if name == "winmail.dat" else "signed" if name.endswith(".p7m") else None
        if not kind or budget.containers == 0:
            return None
        budget.containers -= 1
        from .containers import open_signed, open_tnef  # their libraries are slow to import, and seldom needed

        try:
            if kind == "tnef":
                has_text = any(one.type == "text/plain" and one.content.strip() for one in siblings)
                inner = open_tnef(self.content, with_text=not has_text)
            else:
                inner = open_signed(self.content, self.filename)
        except Exception:  # the libraries raise whatever they trip over
            return None
        self.type, self.children, self._content = "multipart/mixed", [Part(inner, 0, len(inner), budget)], None
        return self.children[0]._open(depth + 1, budget)


def parse(raw: bytes) -> Part:
    """The tree of a mail. An attached mail is a leaf: parse its content."""
    if not _USUAL_START.match(raw):
        raw = _normalise_saved_mail(raw)
    if not raw:
        raise BadInput("the mail is empty")
    budget = _Budget()
    root = Part(raw, 0, len(raw), budget)
    if _USUAL_NAMES.isdisjoint(root.headers):
        raise BadInput("not a mail: it starts with no header such as From, Subject or Content-Type")
    if not root.type.startswith("text/"):
        root._open(1, budget)
    return root


def _normalise_saved_mail(raw: bytes) -> bytes:
    """Undo what editors, shells, mailboxes and Outlook do to a saved mail."""
    if raw.startswith(MSG_SIGNATURE):
        from .msg import msg_as_mail

        return msg_as_mail(raw)
    if raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raw = to_utf8(raw)
    line_end = raw.find(b"\n", 0, 4096)
    if line_end > 1 and raw[line_end - 2 : line_end] == b"\r\r":  # converted to CRLF twice
        raw = raw.replace(b"\r\r\n", b"\r\n")
    elif raw.count(b"\r", 0, line_end if line_end >= 0 else 4096) > 1:
        raw = raw.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return _BEFORE_HEADERS.sub(b"", raw, count=1)


@lru_cache(maxsize=1024)
def _content_type(raw: str) -> tuple[str, Mapping[str, str]]:
    named = _TYPE.match(raw)
    return f"{named[1]}/{named[2]}".lower() if named else "", parameters(raw)


@lru_cache(maxsize=256)
def _first_token(raw: str) -> str:
    found = _TOKEN.match(raw)
    return found[1].lower() if found else ""


def _part_offsets(data: bytes, start: int, stop: int, delimiter: bytes) -> Iterator[tuple[int, int]]:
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
