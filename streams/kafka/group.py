"""Faust's consumer, made to serve two kinds of agents from one membership of the group.

Users' agents get their events through Faust's own fetcher. Ours ask for a batch when they are ready (`batches.py`), so
neither kind holds up the other.

Invariants:
- Only committed records are read.
- The offset that is committed never passes a record that any agent of this worker has yet to finish.
- aiokafka's consumer lives in Faust's thread, which keeps heartbeats going through a long batch. Reach it by `call`.
"""

import asyncio
import logging
from collections import defaultdict, deque
from collections.abc import Collection, Coroutine, Iterable, Mapping
from typing import Any, Protocol, TypeVar

import uvloop
from aiokafka import TopicPartition, errors
from faust.transport.drivers import aiokafka as driver
from faust.types import TP, ConsumerMessage

from . import compat
from .cluster import REQUEST_SECONDS, Cluster, start_client

log = logging.getLogger("mailstencil")
Result = TypeVar("Result")
Fetched = tuple[dict[TP, list[Any]], dict[TP, int]]  # records, and positions
FETCH = {"max_partition_fetch_bytes": 4 << 20, "fetch_max_bytes": 16 << 20, "consumer_timeout_ms": 1000}
# The broker gathers records for this long. Two such waits lie between a mail and its event.
# At 100 ms the p99 of latency was 640 ms; at 40 it is 260, for a tenth more CPU on live traffic.
GATHER = {"fetch_min_bytes": 4 << 20, "fetch_max_wait_ms": 40}


class Host(Protocol):
    """What the consumer needs of the app."""

    cluster: Cluster

    def reserved_topics(self) -> set[str]:
        """The inputs and changelogs of our agents, which Faust's fetcher and recovery must leave alone."""

    def finished_offsets(self) -> dict[TP, int]:
        """For each partition that our agents read, the offset before which they have finished all."""

    def on_subscribed(self) -> None: ...

    async def pause_agents(self) -> None: ...

    def resume_agents(self, assigned: set[TP]) -> None: ...

    def on_out_of_range(self, place: TP, offset: int) -> None: ...


def _on(loop: asyncio.AbstractEventLoop, job: Coroutine[Any, Any, Result]) -> asyncio.Future[Result]:
    return asyncio.wrap_future(asyncio.run_coroutine_threadsafe(job, loop))


class Progress:
    """How far users' agents have come in one partition."""

    def __init__(self) -> None:
        self.pending: deque[ConsumerMessage] = deque()
        self.end: int | None = None  # the offset that follows the pending messages

    def add(self, message: ConsumerMessage) -> None:
        self.pending.append(message)
        self.end = message.offset + 1

    def drop_unstarted(self) -> None:
        """At a rebalance Faust acknowledges, or drops, the messages that no agent has begun."""
        while self.pending and not (self.pending[-1].tracked or self.pending[-1].acked):
            self.end = self.pending.pop().offset

    def committable(self) -> int | None:
        """The offset before which all messages are acknowledged."""
        while self.pending and self.pending[0].acked:
            self.pending.popleft()
        return self.pending[0].offset if self.pending else self.end


class ConsumerThread(compat.FaustConsumerThread):
    """Runs the member of the group."""

    consumer: "Consumer"

    async def on_start(self) -> None:
        conf, host = self.app.conf, self.consumer.host
        self.time_started = self.thread_loop.time()
        self.member = host.cluster.new_consumer(
            group_id=conf.id,
            partition_assignment_strategy=[self.app.assignor],
            auto_offset_reset=conf.consumer_auto_offset_reset,
            session_timeout_ms=int(conf.broker_session_timeout * 1000),
            heartbeat_interval_ms=int(conf.broker_heartbeat_interval * 1000),
            rebalance_timeout_ms=REQUEST_SECONDS * 1000,
            request_timeout_ms=int(conf.broker_request_timeout * 1000),
            on_out_of_range=lambda place, at: self.parent_loop.call_soon_threadsafe(host.on_out_of_range, place, at),
            **FETCH | GATHER,
        )
        self.member.client.own_topics = host.cluster.names
        await start_client(self.member)

    async def on_partitions_revoked(self, revoked: set[TP]) -> None:
        await _on(self.parent_loop, self.consumer.on_partitions_revoked(revoked))

    async def on_partitions_assigned(self, assigned: set[TP], generation_id: int = 0) -> None:
        reserved = self.consumer.host.reserved_topics()
        self.member.pause(*(place for place in self.member.assignment() if place.topic in reserved))
        await _on(self.parent_loop, self.consumer.on_partitions_assigned(assigned, generation_id))

    async def seek_to_committed(self) -> Mapping[TP, int]:
        places = _places(self.consumer.unreserved(self.assignment()))
        offsets: Mapping[TP, int] = await self.consumer.call(self.member.seek_to_committed(*places)) if places else {}
        return offsets

    async def getmany(self, active_partitions: set[TP] | None, timeout: float) -> Mapping[TP, list[Any]]:
        return await self.consumer.fetch_for_users(active_partitions or (), timeout)

    def verify_event_path(self, now: float, tp: TP) -> None:
        """Faust's warnings of a stalled stream rest on its own count of commits. `health.py` watches the cluster."""


class Consumer(compat.FaustConsumer):
    """`app.consumer`. It fetches for both kinds of agents, and commits what all have finished."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.host: Host = self.app  # type: ignore[assignment]
        self._users_fetch: asyncio.Future[Fetched] | None = None
        # Of that fetch: for each partition, the offset of its last record, if any, and the position after it.
        self._users_ends: dict[TP, tuple[int | None, int]] = {}
        self._progress: dict[TP, Progress] = defaultdict(Progress)
        self._sent: dict[TP, int] = {}  # the offsets that were last committed
        self._committing = asyncio.Lock()

    def new_thread(self) -> ConsumerThread:
        return ConsumerThread(self, loop=self.loop, thread_loop=uvloop.new_event_loop(), beacon=self.beacon)

    def call(self, job: Coroutine[Any, Any, Result]) -> asyncio.Future[Result]:
        """Run a coroutine in the thread of `member`. Calls start in their order."""
        return _on(self.thread.thread_loop, job)

    @property
    def member(self) -> compat.Consumer:
        return self.thread.member

    async def ask(self, request: Any) -> Any:
        """The answer of any broker to a request."""
        return await self.call(self.member.client.ask(request))

    def unreserved(self, places: Iterable[TP]) -> set[TP]:
        """Those that are left to Faust's fetcher."""
        reserved = self.host.reserved_topics()
        return {place for place in places if place.topic not in reserved}

    def fetch(self, places: Collection[TP], seconds: float, most: int | None = None) -> asyncio.Future[Fetched]:
        """The next records of some partitions, and the positions after them, which also pass transactions' markers."""
        assert places, "aiokafka would return the records of all partitions"

        async def fetch() -> Fetched:
            records = await self.member.getmany(*wanted, timeout_ms=seconds * 1000, max_records=most)
            return _by_tp(records), _by_tp(self.member.positions(wanted))

        wanted = _places(places)
        return self.call(fetch())

    async def fetch_for_users(self, active: Iterable[TP], seconds: float) -> Mapping[TP, list[Any]]:
        """The next records for Faust's fetcher."""
        if not (places := self.unreserved(active)) or not self.flow_active:
            await asyncio.sleep(seconds / 10)
            return {}
        self._users_fetch = fetch = self.fetch(places, seconds)
        await asyncio.wait([fetch])
        if fetch.cancelled():
            return {}
        records, positions = fetch.result()
        self._users_ends = {
            at: (records[at][-1].offset if at in records else None, end) for at, end in positions.items()
        }
        return records

    async def start_at(self, offsets: Mapping[TP, int | None]) -> dict[TP, int]:
        """Begin to fetch reserved partitions, each from its offset or else its beginning. Returns the offsets."""

        async def start() -> dict[TP, int]:
            unknown = _places(place for place, offset in offsets.items() if offset is None)
            starts = dict(offsets) | (await self.member.beginning_offsets(unknown) if unknown else {})
            for place in unknown:
                if starts[place]:  # also when the offsets have expired, after a week without workers
                    log.warning(
                        "The group has no offset for %s/%d. Kafka has deleted all before %d", *place, starts[place]
                    )
            for place in _places(starts):
                self.member.seek(place, starts[place])
                self.member.resume(place)
            return _by_tp(starts)

        return await self.call(start())

    async def committed(self, places: Iterable[TP]) -> dict[TP, int | None]:
        """The group's offsets."""
        return {place: await self.call(self.member.committed(TopicPartition(*place))) for place in places}

    async def subscribe(self, topics: Iterable[str]) -> None:
        await super().subscribe({*topics, *self.host.reserved_topics()})
        self.host.on_subscribed()

    def resume_partitions(self, tps: Iterable[TP]) -> None:
        super().resume_partitions(self.unreserved(tps))

    async def on_partitions_revoked(self, revoked: set[TP]) -> None:
        await self.host.pause_agents()
        await super().on_partitions_revoked(revoked)
        await self.force_commit()

    async def on_partitions_assigned(self, assigned: set[TP], generation_id: int = 0) -> None:
        self._progress.clear()
        self._sent.clear()
        await super().on_partitions_assigned(assigned, generation_id)
        self.host.resume_agents(assigned)

    def stop_flow(self) -> None:
        super().stop_flow()
        if self._users_fetch is not None:  # it would return records of the next assignment, which Faust would drop
            self._users_fetch.cancel()
        for progress in self._progress.values():
            progress.drop_unstarted()

    def on_message(self, message: ConsumerMessage) -> None:
        if self.app.topics.acks_enabled_for(message.topic):
            self._progress[message.tp].add(message)

    async def getmany(self, timeout: float) -> Any:
        """Faust's, which then also moves past the markers of transactions. They would show as lag."""
        self._users_ends, generation = {}, self.app.consumer_generation_id
        async for item in super().getmany(timeout):
            yield item
        if self.flow_active and generation == self.app.consumer_generation_id:
            for place, (last, position) in self._users_ends.items():
                if self.app.topics.acks_enabled_for(place.topic):
                    progress = self._progress[place]
                    if not progress.pending if last is None else progress.end == last + 1:
                        progress.end = position

    async def force_commit(self, topics: Any = None, start_new_transaction: bool = True) -> bool:
        """Commit what all agents have finished."""
        async with self._committing:
            self.forget_acks()
            offsets = self.host.finished_offsets()
            for place, progress in self._progress.items():
                if (offset := progress.committable()) is not None:
                    theirs_only = place.topic not in self.host.reserved_topics()
                    if theirs_only or (progress.pending and place in offsets):
                        offsets[place] = min(offset, offsets.get(place, offset))
            offsets = {place: offset for place, offset in offsets.items() if self._sent.get(place) != offset}
            if not offsets:
                return False
            await self.app.producer.flush()  # what users' agents sent, and their tables' changelogs
            while not await self.host.cluster.check_topics(self.ask):  # offsets mean nothing in a topic made anew
                await asyncio.sleep(1)
            try:
                await self.call(self.member.commit(dict(zip(_places(offsets), offsets.values(), strict=True))))
            except (errors.CommitFailedError, errors.IllegalStateError):
                log.debug("Offsets were not committed, as the group is changing: some records will come again")
                return False
            self._sent |= offsets
            self.app.monitor.on_tp_commit(offsets)
            return True


class Transport(driver.Transport):
    """Faust's aiokafka driver with our consumer and producer."""

    Producer = compat.FaustProducer

    def create_consumer(self, callback: Any, **options: Any) -> Any:
        kind = driver.Consumer if self.app.client_only else Consumer  # a client must not join the group
        return kind(self, callback=callback, loop=self.loop, **options)


def _places(places: Iterable[TP]) -> list[TopicPartition]:
    return [TopicPartition(*place) for place in places]


def _by_tp(values: Mapping[Any, Any]) -> dict[TP, Any]:
    return {TP(*place): value for place, value in values.items()}
