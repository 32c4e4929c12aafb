"""Multisets (bags) of 64-bit hashes, packed into arrays so that thousands load and compare quickly.

Invariant: a count is never higher than the number of added sets that held the hash. Trimming only lowers counts.
"""

from bisect import bisect_left
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from ...schemas.templates import Bag

Array = NDArray[np.uint64]
Counts = NDArray[np.uint16]
HASH = np.dtype("<u8")
ROW = 16
_COUNT = np.dtype("<u2")


def array(hashes: Iterable[int]) -> Array:
    return np.fromiter(hashes, HASH)


def distinct(hashes: Array) -> Array:
    """Sort hashes and remove repeats, which is the form in which a set is added to a bag."""
    ordered = np.sort(hashes)
    keep = np.ones(len(ordered), bool)
    keep[1:] = ordered[1:] != ordered[:-1]
    return ordered[keep]


def unpack(bag: Bag) -> tuple[Array, Counts]:
    return np.frombuffer(bag.hashes, HASH), np.frombuffer(bag.counts, _COUNT)


def pack(hashes: Array, counts: Counts) -> Bag:
    keep = counts > 0
    return Bag(hashes=hashes[keep].tobytes(), counts=counts[keep].astype(_COUNT).tobytes())


def count(bag: Bag, value: int) -> int:
    hashes = memoryview(bag.hashes).cast("Q")
    at = bisect_left(hashes, value)
    return memoryview(bag.counts).cast("H")[at] if at < len(hashes) and hashes[at] == value else 0


def counts_of(bag: Bag, values: Array) -> Counts:
    hashes, counts = unpack(bag)
    if not len(hashes):
        return np.zeros(len(values), _COUNT)
    at = hashes.searchsorted(values)
    found: Counts = counts.take(at, mode="clip") * (hashes.take(at, mode="clip") == values)
    return found


def among(values: Array, ordered: Array) -> NDArray[np.bool_]:
    """For each value, whether it occurs in the sorted array."""
    if not len(ordered):
        return np.zeros(len(values), bool)
    found: NDArray[np.bool_] = ordered.take(ordered.searchsorted(values), mode="clip") == values
    return found


def row(hashes: list[int]) -> bytes:
    """Pack up to ROW hashes into a row of fixed width, padded with zeros."""
    return array(hashes[:ROW]).tobytes().ljust(ROW * HASH.itemsize, b"\0")


def hits(rows: Iterable[bytes], values: Iterable[int]) -> NDArray[np.bool_]:
    """For each hash of each row, whether it is among the values. Hundreds of rows take tens of microseconds."""
    hashes, wanted = np.frombuffer(b"".join(rows), HASH), np.sort(array(values))
    # A table of the low 16 bits rules out nearly all, so that few are left to search for.
    table = np.zeros(1 << 16, bool)
    table[wanted.view(_COUNT)[::4]] = True
    found = table.take(hashes.view(_COUNT)[::4])
    at = np.flatnonzero(found)
    found[at] = among(hashes[at], wanted)
    return found.reshape(-1, ROW)


def number(flags: Counts | NDArray[np.bool_]) -> int:
    """Count the entries that are not zero."""
    return int(np.count_nonzero(flags))


def summed(first: Bag, second: Bag) -> Bag:
    hashes = distinct(np.concatenate((unpack(first)[0], unpack(second)[0])))
    return pack(hashes, counts_of(first, hashes) + counts_of(second, hashes))


def added(bag: Bag, values: Array, limit: int) -> Bag:
    """Return the bag with each of these distinct values counted once more. Past `limit`, drop the rarest others.

    All of one count go together, so that what stays does not depend on the secret.
    """
    if not bag.hashes:
        return Bag(hashes=values.tobytes(), counts=b"\1\0" * len(values))
    hashes = distinct(np.concatenate((unpack(bag)[0], values)))
    counts = counts_of(bag, hashes)
    at = hashes.searchsorted(values)
    fresh = counts[at] + 1
    if len(hashes) > limit:
        counts[counts <= np.sort(counts)[len(hashes) - limit]] = 0
    counts[at] = fresh
    return pack(hashes, counts)


def removed(bag: Bag, values: Array) -> Bag:
    """Return the bag with each of these distinct values counted once less."""
    hashes, counts = unpack(bag)
    return pack(hashes, counts - among(hashes, values))


def halved(bag: Bag) -> Bag:
    hashes, counts = unpack(bag)
    return pack(hashes, counts // 2)
