"""Wrappers of open files."""

import codecs
import gzip
import io
from collections.abc import Callable
from typing import Any

File = Any  # binary and open for reading; the standard library's archives agree on no type for that


class Counted:
    """A file on disk, or standard input. It reports what is read, up to its size: a zip reads some bytes twice."""

    def __init__(self, file: File, size: int | None, progress: Callable[[int], None] | None) -> None:
        self.size = size  # None for a pipe
        self.seek, self.tell, self.seekable = file.seek, file.tell, file.seekable
        self._file, self._progress, self._told = file, progress, 0

    def read(self, count: int = -1) -> bytes:
        data: bytes = self._file.read(count)
        self._tell(len(data))
        return data

    def finish(self) -> None:
        """Report what was skipped, so that the reports add up to the size."""
        self._tell(self.size or 0)

    def _tell(self, count: int) -> None:
        if self.size is not None:
            count = min(count, self.size - self._told)
        if count and self._progress:
            self._told += count
            self._progress(count)


class Rewound(io.BufferedIOBase):
    """A stream from its beginning, after `start` was read from it."""

    def __init__(self, start: bytes, file: File) -> None:
        self._start, self._file = io.BytesIO(start), file

    def read(self, count: int | None = -1) -> bytes:
        data = self._start.read(count)
        rest: bytes = self._file.read(-1 if count is None or count < 0 else count - len(data))
        return data + rest


class Recoded:
    """Text in another encoding, as UTF-8. `count` is of the bytes taken in."""

    def __init__(self, file: File, encoding: str) -> None:
        self._file, self._decoder = file, codecs.getincrementaldecoder(encoding)("replace")

    def read(self, count: int) -> bytes:
        return self._decoder.decode(self._file.read(count)).encode()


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
