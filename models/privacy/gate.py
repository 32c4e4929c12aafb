"""Counts a template's distinct recipients, and decides whether there are at least k (the *gate*).

Invariant: only the exact set of recipients opens the gate. The HyperLogLog sketch that replaces a large set can
count too high, so its estimate is used only for `reach`.
"""

from collections.abc import Iterable

from datasketches import hll_sketch, hll_union, tgt_hll_type

from ...schemas.templates import Audience

EXACT = 256  # or k, if that is more. Up to here, the set is no more than a few times the size of the sketch
LG_K = 11  # 1 KB, with a standard error near 2%


def admit(audience: Audience, recipients: Iterable[str], k: int) -> None:
    """Add recipients. The sketch replaces the exact set only when that holds more than k."""
    if not audience.sketch:
        recipients = audience.exact = list(dict.fromkeys((*audience.exact, *recipients)))
        if len(audience.exact) <= max(EXACT, k):
            return
    audience.exact, audience.sketch = [], _sketch(audience, recipients).serialize_compact()


def proves(audience: Audience, k: int) -> bool:
    """Whether at least k different people are known to have received the template."""
    # There is a sketch only once the exact set has held more than k.
    return len(audience.exact) >= k or bool(audience.sketch)


def reach(audience: Audience, more: Iterable[str] = ()) -> int:
    """Count the distinct recipients, including `more`: exactly for a few hundred, and then as an estimate."""
    if not audience.sketch:
        return len({*audience.exact, *more})
    return round(float(_sketch(audience, more).get_estimate()))


def unite(audience: Audience, other: Audience, k: int) -> None:
    """Add another template's recipients, for a merge."""
    admit(audience, other.exact, k)
    if other.sketch:
        union = hll_union(LG_K)
        union.update(_sketch(audience))
        union.update(_sketch(other))
        for recipient in audience.exact:
            union.update(recipient)
        audience.exact, audience.sketch = [], union.get_result(tgt_hll_type.HLL_4).serialize_compact()


def _sketch(audience: Audience, more: Iterable[str] = ()) -> hll_sketch:
    # Full size from the start: a small sketch lists a part of each hash, which `forget` could not take out.
    sketch = hll_sketch.deserialize(audience.sketch) if audience.sketch else hll_sketch(LG_K, tgt_hll_type.HLL_4, True)
    for recipient in more:
        sketch.update(recipient)
    return sketch
