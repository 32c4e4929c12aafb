"""Reading a zip's files as streams, in memory that does not grow with what they unpack to."""

import bz2
import copy
import lzma
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from math import inf

from ...models.errors import BadInput
from .files import HEAD_BYTES, File, rewind

# A zip inside another archive can be far larger than the file that holds it. It is copied to disk, and its index,
# of about 100 bytes a file, takes ten times its size in memory.
LARGEST_INNER_ZIP = 1 << 30
LARGEST_INNER_INDEX = 16 << 20
LARGEST_DICTIONARY = 64 << 20  # that LZMA holds in memory; the highest level of xz uses this much
RARE_PACKING = "it is encrypted, or packed in a rare way: unpack the .zip first"


class _InnerZip(tempfile.SpooledTemporaryFile[bytes]):
    def read(self, count: int = -1, /) -> bytes:
        if count > LARGEST_INNER_INDEX:  # `zipfile` reads nothing else in one piece
            raise BadInput(f"a zip inside an archive has an index of over {LARGEST_INNER_INDEX >> 20} MB: unpack it")
        return super().read(count)


@contextmanager
def seekable_copy(stream: File, *, inner: bool) -> Iterator[File]:
    """A zip's index is at its end, and a stream cannot go back."""
    with _InnerZip(HEAD_BYTES) if inner else tempfile.TemporaryFile() as file:
        while data := stream.read(HEAD_BYTES):
            file.write(data)
            if file.tell() > (LARGEST_INNER_ZIP if inner else inf):
                raise BadInput(f"a zip inside an archive is larger than {LARGEST_INNER_ZIP >> 30} GB: unpack it")
        yield file


@contextmanager
def open_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Iterator[File]:
    """`zipfile` unpacks bzip2 and LZMA without a bound on one read, so it only hands over their packed bytes."""
    if member.flag_bits & 1:
        raise BadInput(RARE_PACKING)
    if member.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        with archive.open(member) as file:
            yield file
        return
    stored = copy.copy(member)
    stored.compress_type, stored.file_size = zipfile.ZIP_STORED, member.compress_size
    del stored.CRC  # it is that of the unpacked bytes
    with archive.open(stored) as packed:
        if member.compress_type == zipfile.ZIP_BZIP2:
            yield bz2.BZ2File(packed)
            return
        options = packed.read(9)[4:]  # after a version and their length; an .lzma file has the size next
        if member.compress_type != zipfile.ZIP_LZMA or int.from_bytes(options[1:], "little") > LARGEST_DICTIONARY:
            raise BadInput(RARE_PACKING)
        size = b"\xff" * 8 if member.flag_bits & 2 else member.file_size.to_bytes(8, "little")  # 2: it marks its end
        with lzma.LZMAFile(rewind(options + size, packed), format=lzma.FORMAT_ALONE) as unpacked:
            yield unpacked
