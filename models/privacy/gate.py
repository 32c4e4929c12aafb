"""Who received a template.

Invariant: only the exact set opens the gate. The sketch can count too high, so it serves `reach` alone.
"""

from collections.abc import Iterable

from datasketches import hll_sketch, hll_union, tgt_hll_type

from ...schemas.templates import Audience

EXACT = 256  # or k, if that is more. Up to here, the set is no more than a few times the size of the sketch
LG_K = 11  # 1 KB, with a standard error near 2%


def admit(audience: Audience, recipients: Iterable[str], k: int) -> None:
    """Add recipients. The sketch takes over only when there are more than k."""
    if not audience.sketch:
        recipients = audience.exact = list(dict.fromkeys((*audience.exact, *recipients)))
        if len(audience.exact) <= max(EXACT, k):
            return
    sketch = _sketch(audience)
    for recipient in recipients:
        sketch.update(recipient)
    audience.exact, audience.sketch = [], sketch.serialize_compact()


def proves(audience: Audience, k: int) -> bool:
    # There is a sketch only once the exact set has held more than k.
    return len(audience.exact) >= k or bool(audience.sketch)


def reach(audience: Audience, more: Iterable[str] = ()) -> int:
    if not audience.sketch:
        return len({*audience.exact, *more})
    sketch = _sketch(audience)
    for recipient in more:
        sketch.update(recipient)
    return round(float(sketch.get_estimate()))


def unite(audience: Audience, other: Audience, k: int) -> None:
    admit(audience, other.exact, k)
    if other.sketch:
        union = hll_union(LG_K)
        union.update(_sketch(audience))
        union.update(_sketch(other))
        for recipient in audience.exact:
            union.update(recipient)
        audience.exact, audience.sketch = [], union.get_result(tgt_hll_type.HLL_4).serialize_compact()


def _sketch(audience: Audience) -> hll_sketch:
    if audience.sketch:
        return hll_sketch.deserialize(audience.sketch)
    # Full size from the start: a small sketch lists a part of each hash, which `forget` could not take out.
    return hll_sketch(LG_K, tgt_hll_type.HLL_4, True)
