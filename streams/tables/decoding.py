"""From a stream of bytes that cannot seek to a stream of text."""

import codecs
import io
import re
from typing import IO, Any, TextIO

from ...models.errors import CannotRun
from ...models.mail.charsets import codec_of

HEAD_BYTES = 1 << 16  # what is looked at to tell format, encoding and delimiter
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),  # before UTF-16, whose mark it starts with
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)
_DECLARED = re.compile(rb"<(?:meta[^>]{0,200}?charset|\?xml[^>]{0,80}?encoding)\s*=\s*[\"']?([\w-]+)", re.IGNORECASE)
GUESS = "cp1252"


def _as_windows(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode(GUESS, errors="replace"), error.end


# Files that were pasted together, or whose first accent comes after the head, mix the two encodings.
codecs.register_error("mailstencil.windows", _as_windows)


class Peeked(io.RawIOBase):
    """A stream whose `head` has been seen and will be read again."""

    def __init__(self, stream: IO[bytes] | io.BufferedIOBase) -> None:
        self.head = stream.read(HEAD_BYTES)
        self._again, self._stream = io.BytesIO(self.head), stream

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._again.read(len(buffer)) or self._stream.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)


def check_encoding(name: str) -> str:
    try:
        io.TextIOWrapper(io.BytesIO(b"    "), name, errors="replace").read()
    except (LookupError, UnicodeError):
        raise CannotRun(f"--encoding: no text encoding is called {name!r}") from None
    return "utf-8-sig" if codecs.lookup(name).name == "utf-8" else name


def evident_encoding(head: bytes) -> str | None:
    """The encoding that the start of a file shows or declares; None if it does neither."""
    for mark, name in _MARKS:
        if head.startswith(mark):
            return name
    even, odd = head[0::2].count(0), head[1::2].count(0)
    if max(even, odd) > max(len(head) / 8, 8 * min(even, odd)):
        return "utf-16-be" if even > odd else "utf-16-le"
    try:
        codecs.getincrementaldecoder("utf-8")().decode(head, final=len(head) < HEAD_BYTES)
    except UnicodeDecodeError:
        valid = False
    else:
        valid = True
    # Pages that were saved again as UTF-8 often keep their old declaration.
    if (head.isascii() or not valid) and (declared := _DECLARED.search(head)):
        name = codec_of(declared[1].decode())
        if name and not name.startswith("utf"):
            return name
    return "utf-8" if valid else None


def as_text(stream: Peeked, encoding: str) -> TextIO:
    errors = "mailstencil.windows" if encoding.startswith("utf-8") else "replace"
    return io.TextIOWrapper(io.BufferedReader(stream, HEAD_BYTES), encoding, errors, newline="")
