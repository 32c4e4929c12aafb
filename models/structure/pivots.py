"""Incremental pivot clustering (clustering paper, 4.3): a structure joins the nearest pivot, or becomes one."""

from collections.abc import Hashable, Iterable, Sequence
from typing import TypeVar

from rapidfuzz.distance import Levenshtein

Name = TypeVar("Name")
Paths = Sequence[Hashable]


def edit_distance(first: Paths, second: Paths, bound: int) -> int:
    """Count the insertions, deletions and substitutions of whole paths. Above `bound`, return `bound + 1`."""
    return Levenshtein.distance(first, second, score_cutoff=bound)


def nearest_pivot(paths: Paths, pivots: Iterable[tuple[Name, Paths]], bound: int) -> Name | None:
    """The name of the nearest pivot within `bound` edits. The earlier wins a tie."""
    nearest = None
    for name, pivot in pivots:
        if bound < 0:
            break
        if (distance := edit_distance(paths, pivot, bound)) <= bound:
            nearest, bound = name, distance - 1
    return nearest
