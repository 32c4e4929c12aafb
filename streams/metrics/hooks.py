"""What the worker and its steps tell the metrics.

Every method is called on the event loop's thread, as is every request. Steps call them once their output is safe on
the broker, so nothing is counted for a batch that failed.
"""

import logging
import time
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from importlib.metadata import version

from prometheus_client import CollectorRegistry, ProcessCollector, generate_latest
from prometheus_client.core import Metric as Family

from ...models.logic import Logic
from ...models.state import Store
from ...models.template_stage import Outcome
from ...schemas.event import Event
from ...schemas.images import Ending
from ...schemas.learning import LabelSource
from ...schemas.mail import Rejected
from ...schemas.messages import Message
from . import declared, server
from .sheet import Sheet
from .state_gauges import StateGauges

log = logging.getLogger("mailstencil")
IMPLIED = frozenset({"merchant", "direction"})  # these follow from the sender and the kind, so they show no success


class Metrics:
    def __init__(self, steps: Sequence[str]) -> None:
        self._sheet = sheet = Sheet(declared.COUNTED)
        self._gauges: dict[int, StateGauges] = {}
        self._logic: Logic | None = None
        self._waiting = set(steps)
        self._registry = CollectorRegistry()
        self._registry.register(self)
        ProcessCollector(registry=self._registry)
        sheet.set(declared.BUILD, 1, version("mailstencil"))
        sheet.set(declared.PICTURES_PENDING, 0)
        for step in steps:
            self.batch(step, 0, ())
            for metric in (declared.PARTITIONS, declared.LAG, declared.PAUSES):
                sheet.set(metric, 0, step)

    def joined(self, logic: Logic, partitions: int) -> None:
        """The worker has checked the cluster, whose state has so many partitions."""
        self._logic = logic
        self._sheet.set(declared.STATE_PARTITIONS, partitions)

    def opened(self, partition: int, store: Store) -> None:
        """The templates step has recovered a partition."""
        self._gauges[partition] = StateGauges(partition, store)

    def closed(self, partition: int) -> None:
        self._gauges.pop(partition, None)

    def outcome(self, partition: int, messages: Sequence[Message], outcome: Outcome) -> None:
        """The templates step has committed a batch, and its store shows it."""
        sheet, now = self._sheet, time.time()
        pairs = zip(messages, outcome.results, strict=True)
        arrivals = [message.time / 1000 for message, result in pairs if isinstance(result, Event)]
        events = [result for result in outcome.results if isinstance(result, Event)]
        self._count(events)
        # The broker's clock may be ahead of ours.
        sheet.observe(declared.LATENCY, [now - arrival if arrival < now else 0.0 for arrival in arrivals])
        sheet.observe(declared.CONFIDENCE, [event.confidence for event in events])
        before, after = self._gauges[partition].advance()
        for change in declared.CHANGES.labels[0].values:
            sheet.add(declared.CHANGES, getattr(after, change) - getattr(before, change), change)
        learned, new = after.mails - before.mails, after.made - before.made
        sheet.add(declared.PLACEMENTS, new, "new")
        sheet.add(declared.PLACEMENTS, learned - new, "known")
        sheet.add(declared.PLACEMENTS, len(events) - learned, "unlearned")

    def checked(self, source: LabelSource, right: bool) -> None:
        """The learn step has had a new label, and held the current model to it before learning from it."""
        self._sheet.add(declared.CHECKS, 1, source, "right" if right else "wrong")

    def pictures(self, endings: Mapping[Ending, int], pending: int) -> None:
        """The images step has finished with some pictures, and has so many left."""
        for ending, count in endings.items():
            self._sheet.add(declared.PICTURES, count, ending)
        self._sheet.set(declared.PICTURES_PENDING, pending)

    def tables(self, tables: int, kept: int, junk: int) -> None:
        """The tables step has cleaned some tables, with so many rows."""
        self._sheet.add(declared.TABLES, tables)
        self._sheet.add(declared.TABLE_ROWS, kept, "kept")
        self._sheet.add(declared.TABLE_ROWS, junk, "junk")

    def batch(self, step: str, records: int, refused: Sequence[Rejected]) -> None:
        """Any step has finished a batch."""
        bugs = sum(rejected.bug for rejected in refused)
        self._sheet.add(declared.RECORDS, records, step)
        self._sheet.add(declared.DEAD_LETTERS, len(refused) - bugs, step, "input")
        self._sheet.add(declared.DEAD_LETTERS, bugs, step, "bug")

    def lagging(self, step: str, lag: Mapping[int, int]) -> None:
        """Every second: the records waiting in each partition that a step has."""
        self._sheet.set(declared.LAG, sum(lag.values()), step)

    def running(self, step: str, partitions: Collection[int]) -> None:
        """A step has recovered its share, which may be empty, and takes records."""
        self._sheet.set(declared.PARTITIONS, len(partitions), step)
        if self._waiting == {step}:
            log.info("Ready")
        self._waiting.discard(step)

    def stopped(self, step: str) -> None:
        """A step has paused for a rebalance, or was fenced."""
        self._sheet.set(declared.PARTITIONS, 0, step)
        self._sheet.set(declared.LAG, 0, step)
        self._sheet.add(declared.PAUSES, 1, step)
        self._waiting.add(step)

    async def serve(self, host: str, port: int | None) -> None:
        await server.serve(host, port, self.page, self._waiting)

    def page(self) -> bytes:
        """All metrics, in Prometheus's text format."""
        return generate_latest(self._registry)

    def collect(self) -> Iterator[Family]:
        sheet, state = self._sheet, Sheet(declared.STATE)
        for holdings in self._gauges.values():
            holdings.write(state)
        sheet.set(declared.READY, not self._waiting)
        if self._logic is not None:
            sheet.clear(declared.MODEL)
            sheet.set(declared.MODEL, 1, self._logic.classifier.weights.version)
            counts = self._logic.reader.counts
            for path, count in (("hit", counts.hits), ("miss", counts.misses), ("fallback", counts.fallbacks)):
                sheet.set(declared.BODIES, count, path)
        yield from state.families()
        yield from sheet.families()

    def _count(self, events: Sequence[Event]) -> None:
        """A batch has few sorts of event, so each sort is added once."""
        add = self._sheet.add
        sorts = Counter(
            (one.category, one.basis, one.published, one.offer, one.kind, tuple(one.field_sources.items()))
            for one in events
        )
        for (category, basis, published, offer, kind, sources), count in sorts.items():
            add(declared.MAILS, count, category)
            add(declared.BASES, count, basis)
            if published:
                add(declared.PUBLISHED, count)
            if offer:
                add(declared.OFFERS, count, category)
            if kind:
                add(declared.KINDS, count, kind)
            for name, source in sources:
                add(declared.FIELDS, count, name, source)
            if not IMPLIED.issuperset(dict(sources)):
                add(declared.EXTRACTED, count, category)
