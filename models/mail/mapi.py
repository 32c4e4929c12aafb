"""Writes an Outlook item as MIME. A `.msg` file and a `winmail.dat` both hold one, as numbered *MAPI properties*."""

import mimetypes
import re
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime, quote
from typing import NamedTuple
from urllib.parse import quote as percent_encode

from blake3 import blake3

from .charsets import decode
from .rtf import rtf_body

# The numbers of the properties, from [MS-OXPROPS].
SUBJECT, HEADERS, MESSAGE_ID, SENT, DELIVERED = 0x0037, 0x007D, 0x1035, 0x0039, 0x0E06
TEXT, RTF, HTML, HTML_CODEPAGE, CODEPAGE = 0x1000, 0x1009, 0x1013, 0x3FDE, 0x3FFD
CONTENT, MEDIA_TYPE, CONTENT_ID, RECIPIENT_KIND = 0x3701, 0x370E, 0x3712, 0x0C15
# In the order of preference. An address may be Exchange's own, which has no `@`.
FILE_NAMES, SENDER_NAMES, SENDER_ADDRESSES = (
    (0x3707, 0x3704, 0x3001),
    (0x0042, 0x0C1A),
    (0x5D02, 0x0065, 0x5D01, 0x0C1F),
)
ADDRESSES = (0x39FE, 0x3003)
NEEDED = frozenset((SUBJECT, HEADERS, MESSAGE_ID, SENT, DELIVERED, TEXT, RTF, HTML, HTML_CODEPAGE, CODEPAGE)).union(
    (CONTENT, MEDIA_TYPE, CONTENT_ID, RECIPIENT_KIND), FILE_NAMES, SENDER_NAMES, SENDER_ADDRESSES, ADDRESSES
)

_CODEPAGES = {65001: "utf-8", 1200: "utf-16le", 20127: "ascii", 20866: "koi8-r", 21866: "koi8-u", 54936: "gb18030"}
_CODEPAGES |= {51932: "euc-jp", 51949: "euc-kr"} | dict.fromkeys((50220, 50221, 50222), "iso-2022-jp")
_CODEPAGES |= {28590 + number: f"iso-8859-{number}" for number in range(1, 16)}
# The stored headers describe the parts as they were sent, which Outlook has taken apart.
_PART_HEADER = re.compile(r"^(?:content-|mime-version).*\n(?:[ \t].*\n)*", re.IGNORECASE | re.MULTILINE)
_FIRST_HEADER = re.compile(r"^[!-9;-~]+:", re.MULTILINE)
_WINDOWS_EPOCH = datetime(1601, 1, 1, tzinfo=UTC)
_TYPES = mimetypes.MimeTypes()  # an instance knows Python's own table alone, and not the system's


class Item(NamedTuple):
    """A message, an attachment or a recipient. A time is a number of 100 ns since 1601, as Windows counts."""

    properties: dict[int, str | bytes | int]
    attachments: list["Item"]  # of an attachment: the message that it is, if it is one
    recipients: list["Item"]

    def text(self, *numbers: int) -> str:
        """The first of these properties that has any text."""
        return next(filter(None, map(self._text, numbers)), "")

    def address(self, *numbers: int) -> str:
        return next((one for one in map(self._text, numbers) if re.fullmatch(r"[^\s<>@]+@[^\s<>@]+", one)), "")

    def _text(self, number: int) -> str:
        value = self.properties.get(number)
        if isinstance(value, bytes):
            codepage = self.properties.get(HTML_CODEPAGE if number == HTML else CODEPAGE)
            return decode(value, charset_of(codepage or self.properties.get(HTML_CODEPAGE)))
        return value.rstrip("\0") if isinstance(value, str) else ""


def charset_of(codepage: object) -> str:
    return _CODEPAGES.get(codepage, f"cp{codepage}") if isinstance(codepage, int) else ""


def as_mail(message: Item) -> bytes:
    """The message with its headers: those that it arrived with, and others made from its properties."""
    stored = message.text(HEADERS).replace("\r\n", "\n")
    first = _FIRST_HEADER.search(stored)  # Exchange 2003 puts a line of its own above them
    head = _PART_HEADER.sub("", stored[first.start() :].partition("\n\n")[0].rstrip() + "\n") if first else ""
    name, address = quote(message.text(*SENDER_NAMES)), message.address(*SENDER_ADDRESSES)
    to = sorted(message.recipients, key=lambda one: one.properties.get(RECIPIENT_KIND) != 1)  # To before Cc
    made = {
        "From": f'"{name}" <{address}>' if address else name and f'"{name}"',
        "To": ", ".join(filter(None, (one.address(*ADDRESSES) for one in to))),
        "Subject": message.text(SUBJECT),
        "Date": _date(message.properties.get(SENT) or message.properties.get(DELIVERED)),
        "Message-ID": message.text(MESSAGE_ID),
        "Received": (delivered := _date(message.properties.get(DELIVERED))) and f"; {delivered}",
    }
    # Of two headers with one name, the reader takes the first.
    return head.encode(errors="replace") + _headers(made) + as_parts(message)


def as_parts(message: Item, *, with_text: bool = True) -> bytes:
    """The message's bodies and attachments, as one multipart."""
    html, text = message.text(HTML), message.text(TEXT)
    if not html and isinstance(packed := message.properties.get(RTF), bytes):
        html, plain = rtf_body(packed)
        text = text or plain
    bodies = [
        _headers({"Content-Type": f"text/{kind}; charset=utf-8"}) + b"\n" + body.encode(errors="replace")
        for kind, body in (("plain", text if with_text else ""), ("html", html))
        if body
    ]
    parts = [_multipart("alternative", bodies)] if bodies else []
    return _multipart("mixed", [*parts, *map(_attachment, message.attachments)] or [b"\n"])


def file_part(name: str, content: bytes, media_type: str = "", content_id: str = "") -> bytes:
    """A MIME part that holds a file."""
    guessed = _TYPES.guess_type(name)[0] if media_type in ("", "application/octet-stream") else media_type
    headers = {
        "Content-Type": guessed or "application/octet-stream",
        "Content-Disposition": f"attachment; filename*=utf-8''{percent_encode(name[:255], errors='replace')}",
        "Content-ID": content_id,
    }
    return _headers(headers) + b"\n" + content


def _attachment(item: Item) -> bytes:
    name, content = item.text(*FILE_NAMES), item.properties.get(CONTENT)
    if item.attachments:
        return file_part(name, as_mail(item.attachments[0]), "message/rfc822")
    return file_part(name, content if isinstance(content, bytes) else b"", item.text(MEDIA_TYPE), item.text(CONTENT_ID))


def _multipart(kind: str, parts: list[bytes]) -> bytes:
    delimiter = b"\r\n--" + blake3(b"".join(parts)).hexdigest(16).encode()  # no part can hold a hash of itself
    head = _headers({"Content-Type": f"multipart/{kind}; boundary={delimiter[4:].decode()}"})
    return b"".join([head, *(piece for part in parts for piece in (delimiter, b"\n", part)), delimiter, b"--\n"])


def _headers(values: dict[str, str]) -> bytes:
    """A line end in a value would begin another header."""
    lines = (f"{name}: {' '.join(value.split())}\n" for name, value in values.items() if value)
    return "".join(lines).encode(errors="replace")


def _date(time: object) -> str:
    if not isinstance(time, int) or not 0 < time < 1 << 61:  # which is in the year 8907
        return ""
    return format_datetime(_WINDOWS_EPOCH + timedelta(microseconds=time // 10))
