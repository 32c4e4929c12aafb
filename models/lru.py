"""A least-recently-used cache whose capacity is measured in bytes."""

from collections import OrderedDict
from typing import Generic, Protocol, TypeVar


class Sized(Protocol):
    @property
    def size(self) -> int:
        """The approximate number of bytes that the value holds in memory."""


Key = TypeVar("Key")
Value = TypeVar("Value", bound=Sized)


class LruCache(Generic[Key, Value]):
    """Evicts the least recently used values when their sizes add up to more than `room` bytes."""

    def __init__(self, room: int) -> None:
        self._values: OrderedDict[Key, Value] = OrderedDict()
        self._room = self._most = room

    def get(self, key: Key) -> Value | None:
        if (value := self._values.get(key)) is not None:
            self._values.move_to_end(key)
        return value

    def put(self, key: Key, value: Value) -> None:
        if value.size > self._most:
            return  # it would drive out all others, and then go itself
        if (old := self._values.pop(key, None)) is not None:
            self._room += old.size
        self._values[key] = value
        self._room -= value.size
        while self._room < 0:
            self._room += self._values.popitem(last=False)[1].size
