"""Reading a tar as it streams by, in memory that does not grow with its number of files."""

import tarfile
from collections.abc import Iterator
from typing import IO

from .files import File


def is_tar(start: bytes) -> bool:
    """Text may have the same letters in that place, but no NUL before them."""
    return start[257:263] in (b"ustar\0", b"ustar ") and 0 in start[:257]


def tar_files(file: File, errors: str = "surrogateescape") -> Iterator[tuple[tarfile.TarInfo, IO[bytes]]]:
    """Each plain file, which is open until the next is asked for. `errors` is for names that are not UTF-8."""
    with tarfile.open(fileobj=file, mode="r|", errors=errors) as archive:
        while member := archive.next():
            archive.members.clear()  # type: ignore[attr-defined]  # or it keeps a record of each file
            if member.isfile() and (content := archive.extractfile(member)):
                yield member, content
