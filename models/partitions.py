"""Joins and divides the records of the templates stage, for a move to another number of partitions.

Nearly every record belongs to one sender domain, and moves with it unchanged. The exceptions are the counts of a
partition, and the keys of its queues, which are numbered in each partition.
"""

from collections.abc import Iterable, Sequence

from msgspec import msgpack, structs

from ..schemas.templates import Domain, Head, PartitionCounts
from .errors import CannotRun
from .facet import domain_of, template_key
from .images.recipient_counts import SWEEPS
from .state import Changes, Store
from .templates.counters import LARGEST, resize
from .templates.lifecycle import UNSENT
from .templates.records import BELOW_K, PAST_K, domain_key

_OF_DOMAINS = ("x_clusters", "stripped", "m_clusters", "templates", "past_k")
_HISTORY = ("mails", "made", "expired", "evicted", "forgotten", "merged", "split", "dropped_ids")


def owner(key: str, value: bytes) -> str:
    """The key of the domain that a record belongs to. The partition's counts belong to none."""
    if key.startswith("d/"):
        return key.split("/", 2)[1]
    if key.startswith((BELOW_K, PAST_K)):
        return domain_of(msgpack.decode(value, type=str))
    if key.startswith(UNSENT):
        return domain_of(key.removeprefix(UNSENT))
    if key.startswith(SWEEPS):
        return key.rpartition("/")[2]
    raise CannotRun(f"the state has a record {key!r}, which this mailstencil cannot give to a partition: upgrade it")


def joining(store: Store, key: str, value: bytes) -> Changes:
    """The changes that add one partition's record to a store which has all heads, and other partitions' records."""
    if not key.startswith((BELOW_K, PAST_K)) or store.get(key) is None:
        return {key: value}
    template = msgpack.decode(value, type=str)
    head_key, free = template_key(template, "head"), f"{key}/{template}"
    head = msgpack.decode(store.get(head_key) or b"\x80", type=Head)
    return {free: value, head_key: msgpack.encode(structs.replace(head, queued=free))}


def joined_counts(parts: Sequence[PartitionCounts]) -> PartitionCounts:
    """The counts of one partition that holds all that these hold."""
    names = (*_OF_DOMAINS, *_HISTORY, "domains", "published")
    whole = structs.replace(PartitionCounts(), **{name: sum(getattr(part, name) for part in parts) for name in names})
    for part in parts:
        whole.sizes |= {size: whole.sizes.get(size, 0) + count for size, count in part.sizes.items()}
        _add_largest(whole, part.largest)
        _follow(whole, part)
    return whole


def divided_counts(
    whole: PartitionCounts, partitions: int, records: Iterable[tuple[int, str, bytes]]
) -> list[PartitionCounts]:
    """Count each partition's records. What only grows stays with the first, so that sums over all remain true."""
    parts = [PartitionCounts(**{name: getattr(whole, name) for name in _HISTORY})]
    parts += [PartitionCounts() for _ in range(1, partitions)]
    for number, key, value in records:
        part, domain = parts[number], owner(key, value)
        if key == domain_key(domain, "domain"):
            record = msgpack.decode(value, type=Domain)
            part.domains += 1
            for name in _OF_DOMAINS:
                setattr(part, name, getattr(part, name) + getattr(record, name))
            if record.name is not None:
                _add_largest(part, {domain: record.x_clusters})
        elif key.startswith(domain_key(domain, "t/")) and key.endswith("/head"):
            head = msgpack.decode(value, type=Head)
            if not head.merged_into:
                part.published += head.published
                resize(part, 0, head.mails)
    for part in parts:
        _follow(part, whole)
    return parts


def _add_largest(counts: PartitionCounts, domains: dict[str, int]) -> None:
    counts.largest = dict(sorted((counts.largest | domains).items(), key=lambda pair: -pair[1])[:LARGEST])


def _follow(counts: PartitionCounts, earlier: PartitionCounts) -> None:
    """Go on numbering from where an earlier owner of the domains had got to."""
    counts.queued = max(counts.queued, earlier.queued)
    counts.mails_elsewhere += max(0, earlier.arrivals - counts.arrivals)
    counts.removed_elsewhere += max(0, earlier.removals - counts.removals)
