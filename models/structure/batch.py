"""The clustering paper's two batch algorithms, which cluster the stripped structures of one domain.

A bound is a number of edits, or with `relative` a share of the longer list's length. A cluster is a sorted list of
positions in the input.
"""

import random
from collections.abc import Hashable, Iterator, Sequence
from heapq import heapify, heappop, heappush

from .pivots import Paths, edit_distance, nearest_pivot

__all__ = ["complete_linkage", "incremental", "random_pivots"]
Clusters = list[list[int]]


def complete_linkage(structures: Sequence[Paths], bound: float, *, relative: bool = False) -> Clusters:
    """SC, algorithm 1: join the nearest two clusters while all their members are within the bound of each other.

    Among equal distances, the pair with the earliest members goes first.

    >>> complete_linkage(["abc", "abd", "xbd"], 1)
    [[0, 1], [2]]
    """
    lists = _numbered(structures, bound)
    near: list[dict[int, float]] = [{} for _ in lists]
    for one in range(len(lists)):
        for other, distance in _within(lists, one, range(one), bound, relative):
            near[one][other] = near[other][one] = distance
    queue = [(distance, one, other) for one, row in enumerate(near) for other, distance in row.items() if one < other]
    heapify(queue)
    clusters = {one: [one] for one in range(len(lists))}
    while queue:
        distance, kept, gone = heappop(queue)
        if near[kept].get(gone) != distance:
            continue  # queued before one of the two grew
        clusters[kept] += clusters.pop(gone)
        first, second = near[kept], near[gone]
        for other in first.keys() | second.keys():
            near[other].pop(kept, None)
            near[other].pop(gone, None)
        near[kept], near[gone] = {}, {}
        for other in first.keys() & second.keys():
            farthest = near[kept][other] = near[other][kept] = max(first[other], second[other])
            heappush(queue, (farthest, min(kept, other), max(kept, other)))
    return [sorted(members) for members in clusters.values()]


def random_pivots(structures: Sequence[Paths], bound: float, *, relative: bool = False, seed: int = 0) -> Clusters:
    """PSC, algorithm 2: draw a pivot, take all that is within the bound of it, and go on with the rest.

    >>> random_pivots(["abc", "abd", "xyz"], 1)
    [[0, 1], [2]]
    """
    lists = _numbered(structures, bound)
    rest = list(range(len(lists)))
    random.Random(seed).shuffle(rest)  # so the first that is left is a uniform draw
    clusters = []
    while rest:
        members = {other for other, _ in _within(lists, rest[0], rest, bound, relative)}
        clusters.append(sorted(members))
        rest = [other for other in rest if other not in members]
    return sorted(clusters)


def incremental(structures: Sequence[Paths], bound: int) -> Clusters:
    """Cluster as the stream does: in order, each structure joins the nearest pivot or becomes one."""
    lists = _numbered(structures, bound)
    clusters: dict[int, list[int]] = {}
    for one, paths in enumerate(lists):
        pivot = nearest_pivot(paths, ((pivot, lists[pivot]) for pivot in clusters), bound)
        clusters.setdefault(one if pivot is None else pivot, []).append(one)
    return list(clusters.values())


def _numbered(structures: Sequence[Paths], bound: float) -> list[list[int]]:
    """Replace each path with a small integer, which is quicker to compare and, unlike a hash, cannot collide."""
    if not bound >= 0:
        raise ValueError(f"the bound must be 0 or more, not {bound}")
    numbers: dict[Hashable, int] = {}
    return [[numbers.setdefault(path, len(numbers)) for path in paths] for paths in structures]


def _within(
    lists: list[list[int]], one: int, others: Sequence[int], bound: float, relative: bool
) -> Iterator[tuple[int, float]]:
    for other in others:
        scale = max(len(lists[one]), len(lists[other]), 1) if relative else 1
        edits = int(bound * scale + 1e-9)  # 0.29 * 100 is a little under 29
        if (distance := edit_distance(lists[one], lists[other], edits)) <= edits:
            yield other, distance / scale
