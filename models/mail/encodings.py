"""Undoes the transfer encoding that a part declares: quoted-printable, base64 or uuencode."""

import binascii
import re
from contextlib import suppress
from email.message import Message
from typing import cast

import pybase64

__all__ = ["decode_transfer", "find", "quoted_printable"]

_NOT_AN_ESCAPE = re.compile(rb"=(?![0-9A-Fa-f]{2}|\r?\n)([ \t\r]*+(?:\n|\Z))?")


def plain_quoted_printable(data: bytes, start: int, stop: int) -> bytes:
    """Decode `data[start:stop]`. An `=` that begins no escape stands for itself."""
    return binascii.a2b_qp(_NOT_AN_ESCAPE.sub(lambda odd: b"=3D" if odd[1] is None else b"", data[start:stop]))


try:
    from .transfer import find, quoted_printable
except ImportError:
    quoted_printable = plain_quoted_printable
    find = bytes.find


def decode_transfer(data: bytes, start: int, stop: int, declared: str) -> bytes:
    """The content of the part at `data[start:stop]`. Damage never raises."""
    if declared == "quoted-printable":
        return quoted_printable(data, start, stop)
    if declared == "base64":
        with suppress(binascii.Error):  # seven times as fast as the `email` package, which also reads damaged base64
            return pybase64.b64decode(memoryview(data)[start:stop], validate=True, ignorechars=b"\r\n")
    elif "uue" not in declared:
        return data[start:stop]
    part = Message()
    part["Content-Transfer-Encoding"] = declared
    part.set_payload(data[start:stop].decode("ascii", "surrogateescape"))
    return cast("bytes", part.get_payload(decode=True))
