"""The batch algorithms and the stream's pivots, against brute force."""

import doctest
import random
from fractions import Fraction
from functools import cache
from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mailstencil.models.structure import batch
from tests.templates.world import World

structures = st.lists(st.text("abcd", max_size=5), max_size=9)
bounds = st.tuples(st.integers(0, 3), st.just(False)) | st.tuples(st.sampled_from([0, 0.2, 0.5, 0.6]), st.just(True))


@cache
def edits(a, b):
    if not a or not b:
        return len(a) + len(b)
    return min(edits(a[1:], b) + 1, edits(a, b[1:]) + 1, edits(a[1:], b[1:]) + (a[0] != b[0]))


def distance(a, b, relative):
    return Fraction(edits(a, b), max(len(a), len(b), 1) if relative else 1)


@given(structures, bounds)
def test_complete_linkage(lists, limit):
    bound, relative = limit
    clusters = [[one] for one in range(len(lists))]
    while len(clusters) > 1:
        far, first, second = min(
            (max(distance(lists[a], lists[b], relative) for a in first for b in second), first, second)
            for first, second in combinations(clusters, 2)
        )
        if far > Fraction(str(bound)):
            break
        clusters = sorted([*(one for one in clusters if one not in (first, second)), sorted(first + second)])
    assert batch.complete_linkage(lists, bound, relative=relative) == clusters


@given(structures, bounds, st.integers(0, 9))
def test_random_pivots(lists, limit, seed):
    bound, relative = limit
    order = list(range(len(lists)))
    random.Random(seed).shuffle(order)
    clusters = {}
    for one in order:
        near = (pivot for pivot in clusters if distance(lists[one], lists[pivot], relative) <= Fraction(str(bound)))
        clusters.setdefault(next(near, one), []).append(one)
    assert batch.random_pivots(lists, bound, relative=relative, seed=seed) == sorted(map(sorted, clusters.values()))


def nearest_pivots(lists, bound):
    clusters = {}
    for one, paths in enumerate(lists):
        near = [(edits(paths, lists[pivot]), pivot) for pivot in clusters if edits(paths, lists[pivot]) <= bound]
        clusters.setdefault(min(near)[1] if near else one, []).append(one)
    return list(clusters.values())


@given(structures, st.integers(0, 3))
def test_incremental(lists, bound):
    assert batch.incremental(lists, bound) == nearest_pivots(lists, bound)


@pytest.mark.parametrize("bound", [0, 1, 2, 3])
def test_the_stream_picks_the_nearest_pivot_among_many(bound):
    chance = random.Random(bound)
    lists = list(dict.fromkeys("".join(chance.sample("abcdefgh", chance.randint(1, 7))) for _ in range(90)))
    world = World(distance=bound)
    events = world.feed([world.shape("".join(f"<x{tag}>1</x{tag}>" for tag in tags)) for tags in lists])
    clusters = {}
    for one, event in enumerate(events):
        clusters.setdefault(event.m_cluster, []).append(one)
    assert list(clusters.values()) == nearest_pivots(lists, bound)


def test_a_negative_bound_is_refused():
    with pytest.raises(ValueError, match="0 or more"):
        batch.random_pivots(["a"], -1)


def test_the_examples():
    assert doctest.testmod(batch) == (0, 2)
