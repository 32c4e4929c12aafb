"""Records what the worker and its steps report, and writes the page that Prometheus scrapes.

Every method is called on the event loop's thread, as is every request. Steps call them once their output is safe on
the broker, so nothing is counted for a batch that failed.
"""

import logging
import time
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from importlib.metadata import version
from typing import Any

from aiohttp import web
from prometheus_client import ProcessCollector, generate_latest

from ...models.logic import Logic
from ...models.state import State, Store
from ...models.template_stage import Outcome
from ...models.templates.counters import partition_counts
from ...schemas.event import Event
from ...schemas.images import Ending
from ...schemas.learning import LabelSource
from ...schemas.mail import Rejected
from ...schemas.messages import Message
from ...schemas.templates import PartitionCounts
from . import declared, server
from .recipients import RecipientWatch
from .registry import BatchHistogram, Registry
from .senders import SenderWatch

log = logging.getLogger("mailstencil")
IMPLIED = frozenset({"merchant", "direction"})  # these follow from the sender and the kind, so they show no success


class Metrics:
    """The metrics of one worker. `steps` names its steps, which must all be running for it to be ready."""

    def __init__(self, steps: Sequence[str]) -> None:
        kept = [one for section in declared.SECTIONS.values() for one in section if one not in declared.SCRAPED]
        self._registry = registry = Registry(metric for metric in kept if metric.kind != "histogram")
        self._latency = BatchHistogram(declared.LATENCY, registry)
        self._confidence = BatchHistogram(declared.CONFIDENCE, registry)
        self._partitions: dict[int, tuple[Store, PartitionCounts]] = {}  # each with its totals after the last batch
        self._senders: dict[int, SenderWatch] = {}
        # By metric and label values, since the last scrape: the library takes a lock for each increase.
        self._event_counts: dict[tuple[Any, ...], int] = defaultdict(int)
        self._logic: Logic | None = None
        self._waiting = set(steps)
        self._recipients = RecipientWatch(registry)
        ProcessCollector(registry=registry)
        registry.series(declared.BUILD, version("mailstencil")).set(1)
        for step in steps:  # a series shows as 0 once it has been asked for
            for metric in (declared.PARTITIONS, declared.LAG, declared.PAUSES, declared.RECORDS, declared.SKIPPED):
                registry.series(metric, step)
            for cause in ("input", "bug"):
                registry.series(declared.DEAD_LETTERS, step, cause)

    def joined(self, logic: Logic, partitions: int) -> None:
        """The worker has checked the cluster, and found how many partitions the state has."""
        self._logic = logic
        self._registry.series(declared.STATE_PARTITIONS).set(partitions)

    def opened(self, partition: int, store: Store) -> None:
        """The templates step has recovered a partition."""
        self._partitions[partition] = store, partition_counts(State(store))
        self._senders[partition] = SenderWatch(time.monotonic())

    def closed(self, partition: int) -> None:
        """The templates step has given up a partition."""
        self._partitions.pop(partition, None)
        self._senders.pop(partition, None)

    def outcome(self, partition: int, messages: Sequence[Message], outcome: Outcome) -> None:
        """The templates step has committed a batch, and its store shows it."""
        add, now = self._registry.add, time.time()
        pairs = zip(messages, outcome.results, strict=True)
        arrivals = [message.time / 1000 for message, result in pairs if isinstance(result, Event)]
        events = [result for result in outcome.results if isinstance(result, Event)]
        self._count(events)
        if self._logic is not None and self._logic.settings.k > 1:
            self._recipients.take(messages, self._logic.settings.k)
        for action, count in self._senders[partition].take(messages, outcome, events).items():
            add(declared.ACTIONS, count, action)
        # The broker's clock may be ahead of ours.
        self._latency.observe([now - arrival if arrival < now else 0.0 for arrival in arrivals])
        self._confidence.observe([event.confidence for event in events])
        store, before = self._partitions[partition]
        after = partition_counts(State(store))
        self._partitions[partition] = store, after
        for change in declared.CHANGES.labels[0].values:
            add(declared.CHANGES, getattr(after, change) - getattr(before, change), change)
        learned, new = after.mails - before.mails, after.made - before.made
        add(declared.PLACEMENTS, new, "new")
        add(declared.PLACEMENTS, learned - new, "known")
        add(declared.PLACEMENTS, len(events) - learned, "unlearned")

    def checked(self, source: LabelSource, right: bool) -> None:
        """The learn step has had a new label, and tested the current model on it before learning from it."""
        self._registry.add(declared.CHECKS, 1, source, "right" if right else "wrong")

    def pictures(self, endings: Mapping[Ending, int], pending: int) -> None:
        """The images step has finished with some pictures, and has `pending` left."""
        for ending, count in endings.items():
            self._registry.add(declared.PICTURES, count, ending)
        self._registry.series(declared.PICTURES_PENDING).set(pending)

    def tables(self, tables: int, kept: int, junk: int) -> None:
        """The tables step has cleaned some tables, and judged each row as kept or junk."""
        self._registry.add(declared.TABLES, tables)
        self._registry.add(declared.TABLE_ROWS, kept, "kept")
        self._registry.add(declared.TABLE_ROWS, junk, "junk")

    def batch(self, step: str, records: int, refused: Sequence[Rejected]) -> None:
        """Any step has finished a batch."""
        bugs = sum(rejected.bug for rejected in refused)
        self._registry.add(declared.RECORDS, records, step)
        self._registry.add(declared.DEAD_LETTERS, len(refused) - bugs, step, "input")
        self._registry.add(declared.DEAD_LETTERS, bugs, step, "bug")

    def lagging(self, step: str, lag: Mapping[int, int]) -> None:
        """Every few seconds: the records waiting in each partition that a step has."""
        self._registry.series(declared.LAG, step).set(sum(lag.values()))

    def running(self, step: str, partitions: Collection[int]) -> None:
        """A step has recovered its partitions, if it has any, and takes records."""
        self._registry.series(declared.PARTITIONS, step).set(len(partitions))
        if self._waiting == {step}:
            log.info("Ready")
        self._waiting.discard(step)

    def stopped(self, step: str) -> None:
        """A step has paused for a rebalance, or was fenced."""
        self._registry.series(declared.PARTITIONS, step).set(0)
        self._registry.series(declared.LAG, step).set(0)
        self._registry.add(declared.PAUSES, 1, step)
        self._waiting.add(step)

    def reachable(self, kafka_answers: bool) -> None:
        """Every few seconds: whether the cluster serves this worker."""
        (self._waiting.discard if kafka_answers else self._waiting.add)("kafka")

    def skipped(self, step: str, records: int) -> None:
        """Kafka has deleted records that a step had not read."""
        self._registry.add(declared.SKIPPED, records, step)

    async def serve(self, host: str, port: int | None, app: web.Application | None = None) -> None:
        """Start the web server for the metrics and health routes, and for the routes that `app` has."""
        await server.serve(host, port, self.page, self._waiting, web.Application() if app is None else app)

    def page(self) -> bytes:
        """All metrics, in Prometheus's text format."""
        for series, count in self._event_counts.items():
            self._registry.series(*series).inc(count)
        self._event_counts.clear()
        scraped = Registry(declared.SCRAPED)
        for partition, (store, _) in self._partitions.items():
            _add_state(scraped, str(partition), State(store))
        scraped.add(declared.READY, not self._waiting)
        if self._logic is not None:
            for partition, (store, _) in self._partitions.items():
                self._senders[partition].report(scraped, str(partition), self._logic.templates(store), time.monotonic())
            scraped.add(declared.MODEL, 1, self._logic.classifier.weights.version)
            counts = self._logic.reader.counts
            for path, count in (("hit", counts.hits), ("miss", counts.misses), ("fallback", counts.fallbacks)):
                scraped.add(declared.BODIES, count, path)
        return generate_latest(scraped) + generate_latest(self._registry)

    def _count(self, events: Sequence[Event]) -> None:
        """Count a batch's events. Most are alike in all that is counted, so each group of like events is added once."""
        groups = Counter(
            (one.category, one.basis, one.published, one.offer, one.kind, tuple(one.field_sources.items()))
            for one in events
        )
        totals = self._event_counts
        for (category, basis, published, offer, kind, sources), count in groups.items():
            totals[declared.MAILS, category] += count
            totals[declared.BASES, basis] += count
            if published:
                totals[declared.PUBLISHED,] += count
            if offer:
                totals[declared.OFFERS, category] += count
            if kind:
                totals[declared.KINDS, kind] += count
            for name, source in sources:
                totals[declared.FIELDS, name, source] += count
            if not IMPLIED.issuperset(dict(sources)):
                totals[declared.EXTRACTED, category] += count


def _add_state(registry: Registry, partition: str, state: State) -> None:
    """Set the gauges of what a partition holds.

    `state` must be a fresh view of the store, which has only what was committed, so that the numbers are the same
    after a restart or a rebalance. The stage's own `State` runs ahead of the store while a transaction is open, and
    a read at that moment could put an old record into its cache.
    """
    totals, series, classes = partition_counts(state), registry.series, declared.SIZE_CLASSES
    for grain, count in declared.grains(totals):
        series(declared.CLUSTERS, partition, grain).set(count)
    series(declared.TEMPLATES, partition, "published").set(totals.published)
    series(declared.TEMPLATES, partition, "withheld").set(totals.past_k - totals.published)
    series(declared.TEMPLATES, partition, "below_k").set(totals.below_k)
    series(declared.DOMAINS, partition).set(totals.domains)
    series(declared.ABSORBED, partition).set(totals.mails)
    for mails, count in (dict.fromkeys(classes, 0) | totals.sizes).items():
        series(declared.SIZES, partition, str(classes[bisect_right(classes, mails) - 1])).inc(count)
