"""What a partition holds, read from its store whenever Prometheus asks.

The store has only what was committed, and goes wherever the partition goes, so these numbers are the same after a
restart or a rebalance. The stage's own `State` is never used: it runs ahead of the store while a transaction is open,
and a read at that moment could put an old record into its cache.
"""

from bisect import bisect_right

from ...models.state import State, Store
from ...models.templates.counters import largest_domains, partition_counts
from ...schemas.templates import Domain, PartitionCounts
from . import declared
from .sheet import Sheet


class StateGauges:
    def __init__(self, partition: int, store: Store) -> None:
        self._partition, self._store = str(partition), store
        self._counted = partition_counts(State(store))

    def advance(self) -> tuple[PartitionCounts, PartitionCounts]:
        """The census as it was at the last call, and as it is."""
        before, self._counted = self._counted, partition_counts(State(self._store))
        return before, self._counted

    def write(self, sheet: Sheet) -> None:
        state, partition = State(self._store), self._partition
        totals = partition_counts(state)
        for grain, count in _grains(totals):
            sheet.set(declared.CLUSTERS, count, partition, grain)
        sheet.set(declared.TEMPLATES, totals.published, partition, "published")
        sheet.set(declared.TEMPLATES, totals.past_k - totals.published, partition, "withheld")
        sheet.set(declared.TEMPLATES, totals.below_k, partition, "below_k")
        sheet.set(declared.DOMAINS, totals.domains, partition)
        sheet.set(declared.ABSORBED, totals.mails, partition)
        classes = declared.SIZE_CLASSES
        for mails, count in (dict.fromkeys(classes, 0) | totals.sizes).items():
            sheet.add(declared.SIZES, count, partition, str(classes[bisect_right(classes, mails) - 1]))
        for domain in largest_domains(state):
            if domain.name:
                for grain, count in _grains(domain):
                    sheet.set(declared.DOMAIN_CLUSTERS, count, partition, domain.name, grain)


def _grains(counts: PartitionCounts | Domain) -> list[tuple[str, int]]:
    numbers = counts.x_clusters, counts.stripped, counts.m_clusters, counts.templates
    return list(zip(declared.GRAINS, numbers, strict=True))
