"""Writes RFC 5322 bytes by hand: the standard library's generator takes milliseconds a mail."""

import binascii
from email.header import Header
from functools import lru_cache

from .senders import TransferEncoding

_MEDIA_TYPES = {"txt": "text/plain", "html": "text/html"}


@lru_cache(maxsize=256)
def header_text(text: str) -> str:
    return text if text.isascii() else Header(text, "utf-8").encode()


def _part(kind: str, text: str, encoding: TransferEncoding) -> bytes:
    body = text.encode() + b"\n"
    if encoding == "quoted-printable":
        body = binascii.b2a_qp(body)
    elif encoding == "base64":
        line = binascii.b2a_base64(body, newline=False)
        body = b"\n".join([line[start : start + 76] for start in range(0, len(line), 76)]) + b"\n"
    head = f"Content-Type: {_MEDIA_TYPES[kind]}; charset=utf-8\nContent-Transfer-Encoding: {encoding}\n\n"
    return head.encode() + body


def assemble(headers: str, parts: dict[str, str], encoding: TransferEncoding, token: str) -> bytes:
    """A message of `headers`, which end in a newline, and of one body or several alternatives."""
    head = f"{headers}MIME-Version: 1.0\n".encode()
    bodies = [_part(kind, text, encoding) for kind, text in parts.items()]
    if len(bodies) == 1:
        return head + bodies[0]
    head += f'Content-Type: multipart/alternative; boundary="=_{token}"\n'.encode()
    boundary = f"\n--=_{token}".encode()
    return (boundary + b"\n").join([head, *bodies]) + boundary + b"--\n"
