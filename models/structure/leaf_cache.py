"""Caches a value for each leaf of an x-cluster's last mail, so that the next mail computes only those that differ."""

from collections.abc import Callable
from itertools import compress, count
from operator import ne
from typing import Generic, TypeVar

from msgspec import Struct

from ..lru import LruCache

Value = TypeVar("Value")
Summary = TypeVar("Summary")
CACHE_BYTES = 16 << 20  # some 1,500 structures of ordinary mail
_LEAF_BYTES = 160  # what a leaf takes beside its text: its object, its value, and their places in lists and sets
_ZEROS = bytes.maketrans(b"123456789", b"0" * 9)


def zeroed(text: str) -> bytes:
    """Encode a text with every digit replaced by zero. Translating bytes is several times quicker than str."""
    return text.encode(errors="replace").translate(_ZEROS)


def plain_reworded(leaves: list[str], before: list[str]) -> list[int]:
    """List the positions at which two equally long lists differ in more than the values of their digits."""
    return [at for at in compress(count(), map(ne, leaves, before)) if zeroed(leaves[at]) != zeroed(before[at])]


try:
    from .rewording import reworded
except ImportError:
    reworded = plain_reworded


class _CachedLeaves(Struct, Generic[Value, Summary], gc=False):
    leaves: list[str]
    values: list[Value]
    summary: Summary
    size: int


class LeafCache(Generic[Value, Summary]):
    """Computes `summarise(list(map(value_of, leaves)))`. `value_of` must ignore the values of digits."""

    def __init__(self, value_of: Callable[[str], Value], summarise: Callable[[list[Value]], Summary]) -> None:
        self._value_of, self._summarise = value_of, summarise
        self._known: LruCache[str, _CachedLeaves[Value, Summary]] = LruCache(CACHE_BYTES)

    def summary(self, x_cluster: str, leaves: list[str]) -> Summary:
        known = self._known.get(x_cluster)
        if known is None or len(known.leaves) != len(leaves):
            return self.remember(x_cluster, leaves, list(map(self._value_of, leaves)))
        places = reworded(leaves, known.leaves)
        if not places:
            known.leaves = leaves  # the next mail's are more often these very objects, which compare at once
        values = known.values
        for at in places:
            if (value := self._value_of(leaves[at])) != values[at]:
                values = values.copy() if values is known.values else values
                values[at] = value
        return known.summary if values is known.values else self.remember(x_cluster, leaves, values)

    def remember(self, x_cluster: str, leaves: list[str], values: list[Value]) -> Summary:
        """Cache these leaves and values for the x-cluster, and return their summary."""
        summary = self._summarise(values)
        size = sum(map(len, leaves)) + _LEAF_BYTES * (len(leaves) + 4)
        self._known.put(x_cluster, _CachedLeaves(leaves, values, summary, size))
        return summary
