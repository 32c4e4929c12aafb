"""Exact counts of a partition and its domains, kept in state so that they survive a restart."""

from ...schemas.templates import Domain, PartitionCounts, XCluster
from ..state import State
from .records import COUNTS_KEY, domain_key

LARGEST = 20  # domains named in metrics; each is a label value, so there must be few


def partition_counts(state: State) -> PartitionCounts:
    return state.load(COUNTS_KEY, PartitionCounts)


def largest_domains(state: State) -> list[Domain]:
    """The domains with the most x-clusters, most first, among those that have had a template published."""
    domains = [state.load(domain_key(key, "domain"), Domain) for key in partition_counts(state).largest]
    return sorted(domains, key=lambda domain: (-domain.x_clusters, domain.name))


def mail_counts(state: State) -> tuple[dict[str, int], dict[str, int]]:
    """Mails by the key of each domain, and by the keyed name of each x-cluster. Reads the whole partition."""
    domains, x_clusters = {}, {}
    for key in state.scan("d/"):
        match key.split("/"):
            case [_, domain, "domain"]:
                domains[domain] = state.load(key, Domain).mails
            case [_, _, "x", name]:
                x_clusters[name] = sum(state.load(key, XCluster).mails.values())
    return domains, x_clusters


def add(state: State, domain: str, what: str, change: int) -> None:
    """Change a count that the census and the domain both keep."""
    record = state.edit(domain_key(domain, "domain"), Domain)
    for counts in (record, state.edit(COUNTS_KEY, PartitionCounts)):
        setattr(counts, what, getattr(counts, what) + change)
    if what == "x_clusters":
        rank(state, domain, record)


def rank(state: State, domain: str, record: Domain) -> None:
    if record.name is not None:
        largest = state.edit(COUNTS_KEY, PartitionCounts).largest
        largest[domain] = record.x_clusters
        if len(largest) > LARGEST:
            del largest[min(reversed(largest), key=largest.__getitem__)]


def resize(totals: PartitionCounts, before: int, after: int) -> None:
    """Move a template between the buckets of the size distribution. Size 0 is in none."""
    for mails, change in ((before, -1), (after, 1)):
        if mails:
            bucket = 1 << mails.bit_length() - 1
            totals.sizes[bucket] = totals.sizes.get(bucket, 0) + change
            if not totals.sizes[bucket]:
                del totals.sizes[bucket]
