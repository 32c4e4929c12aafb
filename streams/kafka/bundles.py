"""Packs messages into the records of `mail.shapes`, one bundle for each partition, and unpacks them."""

from collections.abc import Iterable, Sequence
from functools import lru_cache

from msgspec import DecodeError, Raw, msgpack

from ...models.errors import BadInput, CannotRun
from ...schemas.bundle import BUNDLE_FORMAT, Bundle, BundledMessage
from ...schemas.messages import Message, Notice
from ...schemas.shape import NO_LAYOUT, Layout, Shape
from .cluster import BATCH_BYTES, Cluster
from .records import Record, Send
from .topics import SHAPES

BUNDLE_BYTES = BATCH_BYTES - 50_000
MESSAGE_OVERHEAD = 320  # a topic's name, and a few numbers
CACHED_LAYOUT_BYTES = 64_000  # with the cache's size, bounds its memory

_encode = msgpack.Encoder().encode
_decode_bundle = msgpack.Decoder(Bundle).decode
_decode_message = msgpack.Decoder(Message).decode
_decode_layout = msgpack.Decoder(Layout).decode
_cached_layout = lru_cache(maxsize=512)(_decode_layout)


def partition_of(domain: str, partitions: int) -> int:
    """The partition that owns a domain's key. Stored state depends on this."""
    try:
        return int(domain, 16) % partitions
    except ValueError:
        raise BadInput("no template has this id") from None


class _OpenBundle:
    """A bundle that still takes messages."""

    def __init__(self) -> None:
        self.messages: list[BundledMessage] = []
        self.layouts: dict[bytes, int] = {}
        self.size = 0


class Packer:
    """Gathers one batch. Messages from one source must be added in the order of their offsets."""

    def __init__(self, cluster: Cluster) -> None:
        self._partitions = cluster.require(SHAPES)
        self._room = cluster.room(SHAPES)
        self._bundles: dict[int, list[_OpenBundle]] = {}
        self._layouts: dict[int, tuple[Layout, bytes]] = {}  # by id(); holding the layout keeps its id its own

    def add_shape(self, shape: Shape, domain: str, source: Record) -> None:
        """Raises BadInput if the shape cannot fit into a record."""
        layout = shape.layout
        if (known := self._layouts.get(id(layout))) is None:
            known = self._layouts[id(layout)] = layout, _encode(layout)
        shape.layout = NO_LAYOUT
        message = _encode(shape)
        shape.layout = layout
        self._add(partition_of(domain, self._partitions), message, known[1], source)

    def add_notice(self, notice: Notice, source: Record | None = None, partition: int | None = None) -> None:
        if partition is None and notice.domain is not None:
            partition = partition_of(notice.domain, self._partitions)
        for target in range(self._partitions) if partition is None else [partition]:
            self._add(target, _encode(notice), b"", source)

    def _add(self, partition: int, message: bytes, layout: bytes, source: Record | None) -> None:
        bundled = BundledMessage(Raw(message))
        if source is not None:
            bundled.key, bundled.source = source.key, f"{source.topic}/{source.partition}"
            bundled.offset, bundled.stamp = source.offset, source.timestamp
        size = len(message) + len(bundled.key or b"") + MESSAGE_OVERHEAD
        if size + len(layout) > self._room:
            raise BadInput(
                f"too large once read: {size + len(layout):,} bytes, and a record of the shapes topic "
                f"holds {self._room:,} (max.message.bytes)"
            )
        bundles = self._bundles.setdefault(partition, [])
        if not bundles or bundles[-1].size + size + len(layout) > BUNDLE_BYTES:
            bundles.append(_OpenBundle())
        bundle = bundles[-1]
        if layout:
            size += 0 if layout in bundle.layouts else len(layout)
            bundled.layout = bundle.layouts.setdefault(layout, len(bundle.layouts))
        bundle.messages.append(bundled)
        bundle.size += size

    def sends(self) -> list[Send]:
        return [
            Send(SHAPES, _encode(Bundle(bundle.messages, list(bundle.layouts))), partition=partition)
            for partition, bundles in self._bundles.items()
            for bundle in bundles
        ]


def pack_notices(cluster: Cluster, notices: Iterable[Notice]) -> list[Send]:
    packer = Packer(cluster)
    for notice in notices:
        packer.add_notice(notice)
    return packer.sends()


def unpack(record: Record) -> list[tuple[BundledMessage, Message | None]]:
    """Each bundled message with its content, or None for one that this release cannot read."""
    try:
        bundle = _decode_bundle(record.value or b"")
    except DecodeError:
        raise BadInput("not a bundle: only mailstencil may write to the shapes topic") from None
    if bundle.format > BUNDLE_FORMAT:
        raise CannotRun(f"{record.topic} was written by a later mailstencil (format {bundle.format}): upgrade this one")
    layouts = [_layout(encoded) for encoded in bundle.layouts]
    return [(bundled, _open(bundled, layouts, record.timestamp)) for bundled in bundle.parcels]


def _layout(encoded: bytes) -> Layout | None:
    try:
        return _cached_layout(encoded) if len(encoded) < CACHED_LAYOUT_BYTES else _decode_layout(encoded)
    except DecodeError:
        return None


def _open(bundled: BundledMessage, layouts: Sequence[Layout | None], time: int) -> Message | None:
    try:
        message: Message = _decode_message(bundled.message)
        if isinstance(message, Shape):
            if (layout := layouts[bundled.layout or 0]) is None:
                return None
            message.layout = layout
    except (DecodeError, IndexError):
        return None
    message.time = message.time or time
    return message
