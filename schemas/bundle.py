"""The batches of messages on `mail.shapes`, and the records by which workers recognise replays and their own state."""

from msgspec import Raw, Struct

from .stamp import Stamp

BUNDLE_FORMAT = 1


class BundledMessage(Struct, array_like=True):
    """One message in a bundle. It is decoded separately, so that a damaged one does not spoil the others."""

    message: Raw  # a schemas.messages.Message
    layout: int | None = None  # for a shape, an index into Bundle.layouts
    key: bytes | None = None  # the key of the record that it came from
    source: str | None = None  # that record's topic/partition; None for a notice that came from no record
    offset: int = 0
    stamp: int = 0  # that record's timestamp, whoever set it


class Bundle(Struct):
    """Messages for one partition, in the order of their sources."""

    parcels: list[BundledMessage]
    layouts: list[bytes]  # encoded, each once: a layout is most of a shape, and many shapes share one
    format: int = BUNDLE_FORMAT


class Watermark(Struct, array_like=True):
    """The last record of one source partition that a state partition has absorbed."""

    offset: int
    stamp: int  # the latest timestamp so far; a lower offset with a later one means that the topic was made anew


class Deployment(Struct, kw_only=True):
    """The first record of `mail.settings`: what all workers under one prefix must agree on."""

    id: str  # random; tells a state folder that was filled from other topics of the same names
    stamp: Stamp
    partitions: int


class Checkpoint(Struct, kw_only=True):
    """How far a worker's own copy of a table partition has followed the changelog."""

    deployment: str
    offset: int  # of the next changelog record
    time: int  # seconds; when the copy last had all of the changelog
    topic_id: str = ""  # Kafka's id of the changelog
