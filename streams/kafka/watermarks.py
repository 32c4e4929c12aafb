"""How a partition of the state knows a replay."""

from msgspec import msgpack

from ...models.state import Store
from ...schemas.bundle import BundledMessage, Watermark


class Watermarks:
    """Tells records that this partition has absorbed from new ones.

    One offset for each source partition is enough, because whoever reads a source sends its records here in order,
    starts at or before the first one not yet delivered, and leaves no gap (see writer.py).
    """

    def __init__(self, store: Store) -> None:
        self._store = store
        self._moved: dict[str, Watermark] = {}

    def is_replay(self, parcel: BundledMessage) -> bool:
        """If it is not, it is from now on."""
        if parcel.source is None:
            return False
        key = f"!watermark/{parcel.source}"
        mark = self._moved.get(key)
        if mark is None:
            stored = self._store.get(key)
            mark = msgpack.decode(stored, type=Watermark) if stored else Watermark(-1, 0)
        if parcel.offset <= mark.offset and parcel.stamp <= mark.stamp:
            return True
        self._moved[key] = Watermark(parcel.offset, max(mark.stamp, parcel.stamp))
        return False

    def changes(self) -> dict[str, bytes]:
        return {key: msgpack.encode(mark) for key, mark in self._moved.items()}
