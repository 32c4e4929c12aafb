"""Transfer encodings. Damage is passed over, and where the content belies the declaration, the content wins."""

import binascii
import re
from contextlib import suppress

__all__ = ["decode_transfer", "find", "lenient_base64", "quoted_printable"]

_SAMPLE = 2048  # bytes in which a wrong declaration must show
_NOT_AN_ESCAPE = re.compile(rb"=(?![0-9A-Fa-f]{2}|\r?\n)([ \t\r]*+(?:\n|\Z))?")
_SURELY_QUOTED = re.compile(rb"=(?:3D|\r?\n.|[C-F][0-9A-F](?![0-9A-F]{4}))")
_SOFT_BREAK = re.compile(rb"=(?<=[^\n=]{2}=)\r?\n(?=[^\r\n])")
_UTF8_ESCAPE = re.compile(rb"=(?:C[2-5]|D[01]|E2)=[89AB][0-9A-F]")
_BASE64_START = re.compile(rb"[A-Za-z0-9+/]{60,}\r?\n[A-Za-z0-9+/]|[A-Za-z0-9+/]{16,}={0,2}\s*\Z")
_PROSE = re.compile(rb"<[A-Za-z!/][^<]*>|[A-Za-z][,.]? [A-Za-z]{1,12}[,.]? [A-Za-z]")
_FOOTER = re.compile(rb"\n(?:-- ?|[-_]{4,})\r?\n")
_NOT_BASE64 = bytes(code for code in range(256) if not re.match(rb"[A-Za-z0-9+/=]", bytes([code])))
_BASE64_RUN = re.compile(rb"[^=]{2,}")
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x1a]")


def plain_quoted_printable(data: bytes, start: int, stop: int) -> bytes:
    """Decode `data[start:stop]`. An `=` that begins no escape stands for itself."""
    return binascii.a2b_qp(_NOT_AN_ESCAPE.sub(lambda odd: b"=3D" if odd[1] is None else b"", data[start:stop]))


def lenient_base64(data: bytes) -> bytes:
    """Skips stray characters, needs no padding, reads on after padding, and stops at a mailing list's footer."""
    decoded = bytearray()
    for run in _BASE64_RUN.finditer(_FOOTER.split(data, maxsplit=1)[0].translate(None, _NOT_BASE64)):
        decoded += binascii.a2b_base64((run[0][:-1] if len(run[0]) % 4 == 1 else run[0]) + b"==")
    return bytes(decoded)


try:
    from .transfer import clean_base64, find, quoted_printable
except ImportError:
    quoted_printable = plain_quoted_printable
    find = bytes.find

    def clean_base64(data: bytes, start: int, stop: int) -> bytes | None:
        return None


def decode_transfer(data: bytes, start: int, stop: int, declared: str, *, text: bool) -> bytes:
    """The content of the part at `data[start:stop]`."""
    if declared == "quoted-printable" and _SURELY_QUOTED.search(data, start, stop):
        return quoted_printable(data, start, stop)
    sample = data[start : min(stop, start + _SAMPLE)]
    if declared == "base64":
        if (decoded := clean_base64(data, start, stop)) is not None:
            return decoded
        if not (text and _PROSE.search(sample, 0, 200)):
            return lenient_base64(data[start:stop])
    elif declared.endswith(("uuencode", "uue")):
        return _uudecode(data[start:stop])
    if text and _BASE64_START.match(sample):
        decoded = lenient_base64(data[start:stop])
        if _PROSE.search(decoded, 0, _SAMPLE) and not _CONTROL.search(decoded, 0, _SAMPLE):
            return decoded
    # Decoding HTML that was never encoded would eat the `=10` of `width=100`.
    quoted = b'="' not in sample if declared == "quoted-printable" else text and _looks_quoted(sample)
    return quoted_printable(data, start, stop) if quoted else data[start:stop]


def _looks_quoted(sample: bytes) -> bool:
    if b'="' in sample or b"=" not in sample or b"quoted-printable" in sample:  # the last: a mail that shows another
        return False
    if b'=3D"' in sample or len(_UTF8_ESCAPE.findall(sample)) >= 2:
        return True
    lengths = [soft.start() - sample.rfind(b"\n", 0, soft.start()) for soft in _SOFT_BREAK.finditer(sample)]
    return sum(73 <= length <= 77 for length in lengths) >= 2


def _uudecode(data: bytes) -> bytes:
    decoded = bytearray()
    for line in re.finditer(rb"(?m)^[!-M][ -`]+", data):  # `begin` and `end` are in lower case
        with suppress(binascii.Error):
            decoded += binascii.a2b_uu(line[0])
    return bytes(decoded)
