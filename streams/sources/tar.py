"""Reading a tar as it streams by, in memory that grows with neither its number of files nor their headers."""

import tarfile
from collections.abc import Iterator
from math import inf
from typing import IO

from ...models.errors import BadInput
from .files import File

# `tarfile` holds a long name, extended attributes and a sparse file's map whole. A path has 4 KB at most.
LONGEST_HEADER = 1 << 16


class _Limited:
    """A stream that may be read only so far."""

    def __init__(self, file: File) -> None:
        self._file, self._position = file, 0
        self.limit: float = LONGEST_HEADER

    def read(self, count: int) -> bytes:
        if self._position > self.limit:
            raise BadInput(f"a file in the tar has a name or header of over {LONGEST_HEADER >> 10} KB")
        data: bytes = self._file.read(count)
        self._position += len(data)
        return data


def is_tar(start: bytes) -> bool:
    """Text may have the same letters in that place, but no NUL before them."""
    return start[257:263] in (b"ustar\0", b"ustar ") and 0 in start[:257]


def tar_files(file: File, errors: str = "surrogateescape") -> Iterator[tuple[tarfile.TarInfo, IO[bytes]]]:
    """Each plain file, which is open until the next is asked for. `errors` is for names that are not UTF-8."""
    limited: File = _Limited(file)
    with tarfile.open(fileobj=limited, mode="r|", errors=errors) as archive:
        while member := archive.next():
            archive.members.clear()  # type: ignore[attr-defined]  # or it keeps a record of each file
            archive.pax_headers = {}  # and of each global header
            limited.limit = inf
            if member.isfile() and (content := archive.extractfile(member)):
                yield member, content
            limited.limit = archive.offset + LONGEST_HEADER
