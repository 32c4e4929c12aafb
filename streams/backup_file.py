"""Writes and reads backup files: gzip of a first line with the version, and then MessagePack records.

Each record follows its length, and a length of 0 ends the file. With gzip's checksum, that shows any cut or damage.
"""

import gzip
import os
import re
import tempfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import BinaryIO

from msgspec import DecodeError, msgpack

from ..models.errors import CannotRun
from ..schemas.backup import BACKUP_FORMAT, BackupHeader, Block
from ..schemas.stamp import STATE_FORMAT
from .disk import put_in_place

MAGIC = b"mailstencil backup "
LENGTH_BYTES = 4
LARGEST_RECORD = 1 << 28  # a greater length is damage, and must not claim the memory


def check_target(path: Path) -> None:
    """Only a backup is ever replaced, so that a slip cannot cost a mailbox, a secret or the state itself."""
    if str(path) == "-" or (path.exists() and not path.is_file()):
        raise CannotRun(f"a backup is written to a file, which {path} is not")
    if not path.resolve().parent.is_dir():
        raise CannotRun(f"there is no folder {path.parent} to write the backup in")
    if path.exists() and path.stat().st_size:
        try:
            with gzip.open(path) as file:
                ours = file.read(len(MAGIC)) == MAGIC
        except (gzip.BadGzipFile, EOFError, zlib.error):
            ours = False
        if not ours:
            raise CannotRun(f"{path} is there already, and is not a backup: choose another name")


def write(path: Path, header: BackupHeader, blocks: Iterable[Block]) -> None:
    """The file appears whole or not at all, and only its owner can read it."""
    path = path.resolve()
    descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=f"{path.name}.", suffix=".part")
    try:
        # Most of the state is hashes, on which a higher level gains little.
        with os.fdopen(descriptor, "wb") as file, gzip.GzipFile("", "wb", 1, file, mtime=0) as packed:
            packed.write(b"%s%d\n" % (MAGIC, BACKUP_FORMAT))
            for record in map(msgpack.encode, chain([header], blocks)):
                packed.write(len(record).to_bytes(LENGTH_BYTES) + record)
            packed.write(bytes(LENGTH_BYTES))
        put_in_place(Path(draft), path)
    finally:
        Path(draft).unlink(missing_ok=True)


class BackupReader:
    """An open backup file. Raises CannotRun for one that is not whole, or that a later release wrote."""

    def __init__(self, file: BinaryIO, name: str) -> None:
        self._file, self._name = file, name
        if not file.seekable():
            raise CannotRun(f"{name} is checked before it is restored, so it must be a file and not a pipe")
        self._size = file.seek(0, os.SEEK_END)
        with self._checked():
            self.header = msgpack.decode(next(self._records(), b""), type=BackupHeader)
        if self.header.stamp.format > STATE_FORMAT:
            raise self._later()

    def blocks(self, advance: Callable[[int, int], None]) -> Iterator[Block]:
        """Each block, from the first. `advance` is given the bytes read so far, and the size of the file."""
        with self._checked():
            records = self._records()
            next(records)
            for record in records:
                advance(self._file.tell(), self._size)
                yield msgpack.decode(record, type=Block)

    def _records(self) -> Iterator[bytes]:
        self._file.seek(0)
        zipped = self._file.read(2) == b"\x1f\x8b"
        self._file.seek(0)
        with gzip.GzipFile(fileobj=self._file, mode="rb") as file:
            version = re.fullmatch(MAGIC + rb"(\d+)\n", file.readline(64)) if zipped else None
            if version is None:
                raise CannotRun(f"{self._name} is {'not a mailstencil backup' if self._size else 'empty'}")
            if int(version[1]) > BACKUP_FORMAT:
                raise self._later()
            while length := int.from_bytes(_exactly(file, LENGTH_BYTES)):
                yield _exactly(file, length)
            if file.read(1):  # reaching the end has gzip compare its checksum
                raise gzip.BadGzipFile

    def _later(self) -> CannotRun:
        return CannotRun(f"{self._name} was written by a later mailstencil: upgrade this one")

    @contextmanager
    def _checked(self) -> Iterator[None]:
        try:
            yield
        except EOFError:
            raise CannotRun(f"{self._name} is cut off: copy it again, or use another backup") from None
        except (gzip.BadGzipFile, zlib.error, DecodeError, UnicodeDecodeError):
            raise CannotRun(f"{self._name} is damaged: copy it again, or use another backup") from None


def _exactly(file: gzip.GzipFile, size: int) -> bytes:
    if size > LARGEST_RECORD:
        raise gzip.BadGzipFile
    if len(read := file.read(size)) < size:
        raise EOFError
    return read
