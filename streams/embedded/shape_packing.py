"""Serialises shapes for the way back from a reading process. What several shapes share is sent only once.

A template's mails share their layout and most of their leaves, links and pictures, as the very same objects. Those go
through one long-lived pickler, which sends an object that it has met as a number. MessagePack is quicker for the rest.

Invariant: every batch of one packer is unpacked, in order, by one unpacker.
"""

import io
import pickle
from typing import NamedTuple

from msgspec import msgpack

from ...schemas.mail import Rejected
from ...schemas.shape import NO_LAYOUT, Shape
from .reading import Read

REMEMBERED_BYTES = 2 << 20  # as pickled; both ends keep all those objects alive, at several times the size

_decode_shapes = msgpack.Decoder(list[Shape]).decode


class PackedBatch(NamedTuple):
    memo_cleared: bool  # it refers to no earlier batch
    pickled: bytes
    shapes: bytes


class Packer:
    def __init__(self) -> None:
        self._file = io.BytesIO()
        self._pickler = pickle.Pickler(self._file, pickle.HIGHEST_PROTOCOL)
        self._remembered = 0

    def pack(self, read: Read) -> PackedBatch:
        """Leaves the shapes empty."""
        memo_cleared = self._remembered > REMEMBERED_BYTES
        if memo_cleared:
            self._pickler.clear_memo()
            self._remembered = 0
        self._pickler.dump(
            [(one.layout, one.leaves, one.links, one.images) if isinstance(one, Shape) else one for one in read]
        )
        pickled = self._file.getvalue()
        self._remembered += len(pickled)
        self._file.seek(0)
        self._file.truncate()
        shapes = [one for one in read if isinstance(one, Shape)]
        for shape in shapes:
            shape.layout, shape.leaves, shape.links, shape.images = NO_LAYOUT, [], [], []
        return PackedBatch(memo_cleared, pickled, msgpack.encode(shapes))


class Unpacker:
    def __init__(self) -> None:
        self._file = io.BytesIO()
        self._unpickler = pickle.Unpickler(self._file)

    def unpack(self, packed_batch: PackedBatch) -> Read:
        if packed_batch.memo_cleared:
            self._unpickler = pickle.Unpickler(self._file)
        self._file.seek(0)
        self._file.write(packed_batch.pickled)
        self._file.truncate()
        self._file.seek(0)
        shapes = iter(_decode_shapes(packed_batch.shapes))
        read: Read = []
        for one in self._unpickler.load():
            if not isinstance(one, Rejected):
                shape = next(shapes)
                shape.layout, shape.leaves, shape.links, shape.images = one
                one = shape
            read.append(one)
        return read
