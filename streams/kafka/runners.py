"""A runner feeds one step from the partitions that the group has given to this worker.

Each has a consumer of its own, which fetches only one batch ahead: a slow step holds up no other, and a backlog
stays on the broker.
"""

import asyncio
import logging
import math
from collections.abc import Awaitable, Iterable, Mapping, Sequence
from contextlib import AsyncExitStack
from time import monotonic
from typing import Any, Protocol

from aiokafka import AIOKafkaConsumer, TopicPartition

from .partition_tasks import PartitionTask, StatefulPartitionTask
from .reading import IDLE_MS, end_offsets, read_between, seek
from .records import Record
from .step import StatefulStep, Step, Worker
from .table import Table
from .writer import Fenced, Writer

log = logging.getLogger("mailstencil")
REPORT_SECONDS = 1.0  # between commits of offsets: about this much of a stateless step's work is redone after a crash
FETCH = {"max_partition_fetch_bytes": 4 << 20, "fetch_max_bytes": 16 << 20, "consumer_timeout_ms": IDLE_MS}
# The broker does the gathering. Two such waits lie between a mail and its event.
# At 100 ms the p99 of latency was 640 ms; at 40 it is 260, for a tenth more CPU on live traffic.
GATHER = {"fetch_min_bytes": 4 << 20, "fetch_max_wait_ms": 40}


class Group(Protocol):
    session_seconds: int

    async def committed(self, topic: str, partitions: Iterable[int]) -> dict[int, int | None]: ...

    async def commit_offsets(self, topic: str, offsets: Mapping[int, int]) -> None: ...


class Runner:
    """Runs a step that keeps no state."""

    def __init__(self, worker: Worker, kind: type[Step], group: Group) -> None:
        self.worker, self.kind, self.group = worker, kind, group
        self.topic = worker.cluster.name(kind.source)
        self.busy = asyncio.Lock()  # held from taking a batch until it is safe; cancel `run` only while holding it
        self.stations: dict[int, PartitionTask] = {}  # by partition; a stateless step has one for all, under 0
        self._unreported: dict[int, int] = {}
        self._failure: Exception | None = None

    async def run(self, partitions: set[int]) -> None:
        """Take records until cancelled."""
        if self._failure is not None:
            raise self._failure
        self._unreported = {}
        starts = await self._open(partitions)
        if not partitions:
            self.worker.metrics.running(self.kind.name, partitions)
            return
        options = FETCH | (GATHER if self.kind.gathers else {"fetch_max_wait_ms": IDLE_MS})
        async with self.worker.cluster.consumer(**options) as consumer:
            places = await seek(consumer, self.topic, starts)
            self.worker.metrics.running(self.kind.name, partitions)
            try:
                await self._loop(consumer, places)
            except Exception as error:
                # A rebalance may cancel us while the consumer stops, and so hide this. The stations are then ahead
                # of their stores, and must not take another record.
                self._failure = error
                raise

    async def _loop(self, consumer: AIOKafkaConsumer, places: list[TopicPartition]) -> None:
        every = self.kind.every or math.inf
        next_poll, next_report = monotonic() + every, 0.0
        positions: dict[int, int] = {}
        while True:
            await self._take_next(consumer, max(0.0, min(next_poll, next_report) - monotonic()))
            if monotonic() >= next_poll:
                async with self.busy:
                    await _all(station.poll() for station in self.stations.values())
                next_poll = monotonic() + every
            if monotonic() >= next_report:
                lag = {}
                for place in places:
                    position = await consumer.position(place)  # past the markers that end transactions
                    if positions.get(place.partition) != position:
                        self._unreported[place.partition] = positions[place.partition] = position
                    lag[place.partition] = max(0, (consumer.highwater(place) or 0) - position)
                self.worker.metrics.lagging(self.kind.name, lag)
                await self.report()
                next_report = monotonic() + REPORT_SECONDS
            await asyncio.sleep(0)  # on a backlog nothing above need wait, and the other steps want their turn

    async def _take_next(self, consumer: AIOKafkaConsumer, seconds: float) -> None:
        """Take a batch, if one comes in so many seconds."""
        fetched = await consumer.getmany(timeout_ms=seconds * 1000, max_records=self.kind.batch)
        if not fetched:
            return
        async with self.busy:
            left = await self._take({place.partition: records for place, records in fetched.items()})
            self._unreported |= {place.partition: records[-1].offset + 1 for place, records in fetched.items()}
            for partition, first in {record.partition: record.offset for record in reversed(left)}.items():
                self._unreported[partition] = first
                consumer.seek(TopicPartition(self.topic, partition), first)

    async def report(self) -> None:
        """Commit the offsets of the batches that are done."""
        if self._unreported:
            await self.group.commit_offsets(self.topic, self._unreported)
            self._unreported = {}

    async def close(self, keep: Iterable[int] = ()) -> None:
        await _all(self.stations.pop(partition).close() for partition in self.stations.keys() - set(keep))

    async def _open(self, partitions: set[int]) -> Mapping[int, int | None]:
        """Make the stations fit the partitions, and say where each partition starts."""
        if not partitions:
            await self.close()
        elif not self.stations:
            writer = await Writer(self.worker.cluster).__aenter__()
            self.stations[0] = PartitionTask(self.worker, lambda: self.kind(self.worker), writer)
        return await self.group.committed(self.topic, partitions)

    async def _take(self, fetched: Mapping[int, Sequence[Record]]) -> Sequence[Record]:
        """Returns the records that are left for later."""
        return await self.stations[0].take([record for records in fetched.values() for record in records])


class StatefulRunner(Runner):
    """Runs a station for each partition, and recovers its table first."""

    kind: type[StatefulStep]

    def __init__(self, worker: Worker, kind: type[StatefulStep], group: Group, table: Table, deployment: str) -> None:
        super().__init__(worker, kind, group)
        self._table, self._deployment = table, deployment

    async def run(self, partitions: set[int]) -> None:
        while True:
            try:
                return await super().run(partitions)
            except Fenced:
                log.warning("Step %s was fenced: another worker may have taken over. Recovering", self.kind.name)
                self.worker.metrics.stopped(self.kind.name)
                async with self.busy:
                    await self.close()
                    self._failure = None
                # Time for the group to tell us if we have lost the partitions, so that we do not fence their owner.
                await asyncio.sleep(self.group.session_seconds / 3)

    async def _open(self, partitions: set[int]) -> Mapping[int, int | None]:
        async with self.busy:
            await self.close(keep=partitions)
        self._table.keep_only(partitions)
        if new := partitions - self.stations.keys():
            await self._recover(new)
        return {number: one.position for number, one in self.stations.items() if isinstance(one, StatefulPartitionTask)}

    async def _recover(self, partitions: set[int]) -> None:
        cluster, started = self.worker.cluster, monotonic()
        changelog = cluster.name(self.kind.changelog)
        async with AsyncExitStack() as undo:
            writers = {number: Writer(cluster, self._transactional_id(number)) for number in partitions}
            await _all(undo.enter_async_context(writer) for writer in writers.values())
            ends = await end_offsets(cluster, changelog)
            tables = {}
            for number in partitions:
                tables[number] = self._table.partition(number, self._deployment, ends[number])
                undo.callback(tables[number].close)
            starts = {number: table.offset for number, table in tables.items()}
            count = 0
            async for run in read_between(cluster, changelog, starts, ends):
                tables[run[0].partition].apply(((record.key, record.value) for record in run), run[-1].offset + 1)
                count += len(run)
            for number, table in tables.items():
                self.stations[number] = StatefulPartitionTask(self.worker, self.kind, number, table, writers[number])
            undo.pop_all()
        log.debug("Step %s recovered %d records in %.1f s", self.kind.name, count, monotonic() - started)

    def _transactional_id(self, partition: int) -> str:
        return f"{self.worker.cluster.kafka.prefix}.{self.kind.name}-{partition}"

    async def _take(self, fetched: Mapping[int, Sequence[Record]]) -> Sequence[Record]:
        await _all(self.stations[partition].take(records) for partition, records in fetched.items())
        return []


async def _all(jobs: Iterable[Awaitable[Any]]) -> None:
    """Run jobs side by side, and let each end before the first failure is raised."""
    for result in await asyncio.gather(*jobs, return_exceptions=True):
        if isinstance(result, BaseException):
            raise result
