"""Counts the templates and clusters of a partition and of each domain. The counts are exact and survive a restart."""

from ...schemas.templates import Domain, PartitionCounts
from ..state import State
from .records import COUNTS_KEY, domain_key

LARGEST = 20  # domains named in metrics; each is a label value, so there must be few


def partition_counts(state: State) -> PartitionCounts:
    return state.load(COUNTS_KEY, PartitionCounts)


def add(state: State, domain: str, what: str, change: int) -> None:
    """Change the counter named `what` in both the partition's record and the domain's."""
    record = state.edit(domain_key(domain, "domain"), Domain)
    for counts in (record, state.edit(COUNTS_KEY, PartitionCounts)):
        setattr(counts, what, getattr(counts, what) + change)
    if what == "x_clusters":
        rank(state, domain, record)


def rank(state: State, domain: str, record: Domain) -> None:
    """Update a published domain's place among those with the most x-clusters."""
    if record.name is not None:
        largest = state.edit(COUNTS_KEY, PartitionCounts).largest
        largest[domain] = record.x_clusters
        if len(largest) > LARGEST:
            del largest[min(reversed(largest), key=largest.__getitem__)]


def resize(totals: PartitionCounts, before: int, after: int) -> None:
    """Move a template between the buckets of the size histogram. A size of 0 belongs to no bucket."""
    for mails, change in ((before, -1), (after, 1)):
        if mails:
            bucket = 1 << mails.bit_length() - 1
            totals.sizes[bucket] = totals.sizes.get(bucket, 0) + change
            if not totals.sizes[bucket]:
                del totals.sizes[bucket]
