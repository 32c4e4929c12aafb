"""Wrappers of binary streams that count, rewind, transcode or unzip what is read from them."""

import gzip
import io
import re
from collections.abc import Callable
from typing import IO, Any

File = Any  # binary and open for reading; the standard library's archives agree on no type for that
HEAD_BYTES = 1 << 16  # how much of a file is looked at to tell its format and charset
# Ends where no charset cuts a character in two: at a multiple of four bytes, after a byte that is never a lead byte.
_WHOLE_CHARACTERS = re.compile(rb"(?:....)*...[\0-/]", re.DOTALL)


class Counted:
    """A file on disk, or standard input. It reports what is read, up to its size: a zip reads some bytes twice."""

    def __init__(self, file: File, size: int | None, progress: Callable[[int], None] | None) -> None:
        self.size = size  # None for a pipe
        self.seek, self.tell, self.seekable = file.seek, file.tell, file.seekable
        self._file, self._progress, self._reported = file, progress, 0

    def read(self, count: int = -1) -> bytes:
        data: bytes = self._file.read(count)
        self._report(len(data))
        return data

    def finish(self) -> None:
        """Report what was skipped, so that the reports add up to the size."""
        self._report(self.size or 0)

    def _report(self, count: int) -> None:
        if self.size is not None:
            count = min(count, self.size - self._reported)
        if count and self._progress:
            self._reported += count
            self._progress(count)


def rewind(start: bytes, file: File) -> IO[bytes]:
    """A stream from its beginning, after `start` was read from it. The file need not be able to seek."""
    return io.BufferedReader(_Rewound(start, file))


class _Rewound(io.RawIOBase):
    def __init__(self, start: bytes, file: File) -> None:
        self._start, self._file = io.BytesIO(start), file

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._start.read(len(buffer)) or self._file.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)


class Transcoded:
    """Text in any charset, as UTF-8. Each block is decoded on its own, with the charset found last as the hint."""

    def __init__(self, file: File, on_charset: Callable[[str], None] = lambda _: None) -> None:
        self._file, self._on_charset = file, on_charset
        self._charset, self._undecoded, self._ready = "utf_8", b"", io.BytesIO()

    def read(self, count: int) -> bytes:
        from ...models.mail.decoding import Decoded  # slow to import, and most files need no transcoding

        while not (text := self._ready.read(count)):
            data = self._undecoded + (more := self._file.read(HEAD_BYTES))
            if not data:
                break
            whole = _WHOLE_CHARACTERS.match(data) if len(more) == HEAD_BYTES else None
            end = whole.end() if whole else len(data)
            decoded, self._undecoded = Decoded(data[:end], self._charset), data[end:]
            if (found := decoded.original_encoding) and found not in ("utf_8", self._charset):
                self._charset = found
                self._on_charset(found)
            self._ready = io.BytesIO(decoded.text.encode(errors="replace"))
        return text


class Gunzipped:
    """Unlike GzipFile, it hands over what it could unpack before it raises for a cut or damaged file."""

    def __init__(self, file: File) -> None:
        self._file = gzip.GzipFile(fileobj=file)
        self._error: Exception | None = None

    def read(self, count: int) -> bytes:
        data = bytearray()
        try:
            while not self._error and len(data) < count and (more := self._file.read1(count - len(data))):
                data += more
        except Exception as error:
            self._error = error
        if self._error and count and not data:
            raise self._error
        return bytes(data)
