"""How a partition of the state knows a replay."""

from msgspec import msgpack

from ...models.state import Store
from ...schemas.bundle import BundledMessage, Watermark

POSITION = "!position"  # the offset of the next record to take. The group's offsets only show progress to tools
WATERMARKS = "!watermark/"  # then a source's topic and partition


class Watermarks:
    """Tells records that this partition has processed from new ones.

    One offset for each source partition is enough, because whoever reads a source sends its records here in order,
    starts at or before the first one not yet delivered, and leaves no gap (see writer.py).
    """

    def __init__(self, store: Store) -> None:
        self._store = store
        self._moved: dict[str, Watermark] = {}

    def is_replay(self, bundled: BundledMessage) -> bool:
        """Whether the message was processed before. If it was not, it is noted as processed."""
        if bundled.source is None:
            return False
        key = WATERMARKS + bundled.source
        mark = self._moved.get(key)
        if mark is None:
            stored = self._store.get(key)
            mark = msgpack.decode(stored, type=Watermark) if stored else Watermark(-1, 0)
        if bundled.offset <= mark.offset and bundled.stamp <= mark.stamp:
            return True
        self._moved[key] = Watermark(bundled.offset, max(mark.stamp, bundled.stamp))
        return False

    def changes(self) -> dict[str, bytes]:
        """The watermarks that have moved, to be stored with the batch."""
        return {key: msgpack.encode(mark) for key, mark in self._moved.items()}
