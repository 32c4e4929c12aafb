"""A key-value store whose entries expire."""

from typing import TypeVar

from ...schemas.images import Kept
from ..state import State

Kind = TypeVar("Kind", bound=Kept)
EXPIRY = "expiry/"
SWEPT_AT_ONCE = 2000


def _expiry_key(key: str, until: int) -> str:
    return f"{EXPIRY}{until:014}/{key}"


class TtlStore:
    """Indexes each record by its expiry time, so that a sweep reads only the records that are due."""

    def __init__(self, state: State) -> None:
        self._state = state

    def get(self, key: str, kind: type[Kind], time: int) -> Kind | None:
        record = self._state.get(key, kind)
        return record if record is not None and record.until > time else None

    def put(self, key: str, record: Kept, until: int) -> None:
        self.delete(key, type(record))
        record.until = until
        self._state.put(key, record)
        self._state.put(_expiry_key(key, until), True)

    def delete(self, key: str, kind: type[Kept]) -> None:
        if (record := self._state.get(key, kind)) is not None:
            self._state.delete(_expiry_key(key, record.until))
            self._state.delete(key)

    def sweep(self, time: int) -> None:
        """Delete up to SWEPT_AT_ONCE expired records."""
        for entry in self._state.scan(EXPIRY, limit=SWEPT_AT_ONCE):
            _, until, key = entry.split("/", 2)
            if int(until) > time:
                break
            self._state.delete(entry)
            self._state.delete(key)
