"""The Faust app: it joins the group, shares out the partitions and owns the RocksDB tables.

Records do not pass through Faust's streams, and tables are not recovered by Faust. Its agents acknowledge an event
that failed and cost more for each than reading a mail does; its recovery reads aborted transactions as if they had
committed. Runners do both jobs instead (runners.py).
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Coroutine, Iterable, Mapping
from pathlib import Path
from typing import Any, TypeVar

import faust
from aiokafka import TopicPartition, errors
from faust.app import BootStrategy
from faust.tables.manager import TableManager
from faust.transport.drivers import aiokafka as driver
from faust.types import TP
from mode import ServiceT

from .cluster import REQUEST_SECONDS, Cluster
from .step import StatefulStep
from .table import OPTIONS, Table

log = logging.getLogger("mailstencil")
Result = TypeVar("Result")


def _on(loop: asyncio.AbstractEventLoop, job: Coroutine[Any, Any, Result]) -> Awaitable[Result]:
    return asyncio.wrap_future(asyncio.run_coroutine_threadsafe(job, loop))


class MemberThread(driver.AIOKafkaConsumerThread):
    """Faust's consumer, which fetches nothing. Its own thread keeps heartbeats going through a long batch."""

    async def on_partitions_revoked(self, revoked: set[TP]) -> None:
        await _on(self.parent_loop, self.consumer.on_partitions_revoked(revoked))

    async def on_partitions_assigned(self, assigned: set[TP], generation_id: int = 0) -> None:
        member = self._ensure_consumer()
        member.pause(*member.assignment())
        await _on(self.parent_loop, self.consumer.on_partitions_assigned(assigned, generation_id))

    def verify_event_path(self, now: float, tp: TP) -> None:
        """Faust would complain that nothing is fetched."""


class Member(driver.Consumer):
    def _new_consumer_thread(self) -> MemberThread:
        return MemberThread(self, loop=self.loop, beacon=self.beacon)


class Transport(driver.Transport):
    Consumer = Member


class Tables(TableManager):
    """Leaves recovery to the runners."""

    async def on_rebalance(self, *args: Any, **kwargs: Any) -> None:
        self.app.on_rebalance_end()

    def on_partitions_revoked(self, revoked: set[TP]) -> None:
        pass


class Boot(BootStrategy):
    def server(self) -> Iterable[ServiceT]:
        return [self.app.consumer]


class App(faust.App):
    BootStrategy = Boot

    def __init__(self, cluster: Cluster, folder: Path, session_seconds: int) -> None:
        self.cluster, self.session_seconds = cluster, session_seconds
        super().__init__(
            f"{cluster.kafka.prefix}.workers",
            loop=asyncio.get_running_loop(),
            broker=[f"kafka://{server}" for server in cluster.servers],
            broker_client_id="mailstencil",
            broker_credentials=_credentials(cluster),
            broker_session_timeout=session_seconds,
            broker_heartbeat_interval=min(1, session_seconds / 5),
            broker_request_timeout=max(session_seconds, REQUEST_SECONDS) + 30,
            broker_rebalance_timeout=REQUEST_SECONDS,
            store="rocksdb://",
            datadir=folder,
            tabledir=folder / "tables",
            table_standby_replicas=0,
            topic_allow_declare=False,
            topic_disable_leader=True,
            stream_wait_empty=False,
            web_enabled=False,
            Table=Table,
            TableManager=Tables,
        )
        self.transport = Transport(self.conf.broker_consumer, self)

    def table_of(self, kind: type[StatefulStep]) -> Table:
        partitions = self.cluster.require(kind.changelog)
        changelog = self.topic(self.cluster.name(kind.changelog), partitions=partitions, acks=False)
        table = self.Table(
            kind.name,
            key_type=bytes,
            value_type=bytes,
            partitions=partitions,
            changelog_topic=changelog,
            options=dict(OPTIONS),
        )
        assert isinstance(table, Table)
        return table

    async def join(
        self, topics: Iterable[str], pause: Callable[[], Awaitable[None]], resume: Callable[[set[TP]], None]
    ) -> None:
        """Enter the group. Each rebalance waits for `pause`, then calls `resume` with what is now ours."""

        async def revoked(*_: Any, **__: Any) -> None:
            await pause()

        async def assigned(*_: Any, **__: Any) -> None:
            resume(self.assignor.assigned_actives())

        self.on_partitions_revoked.connect(revoked)
        self.on_partitions_assigned.connect(assigned)
        await self.start()

        async def subscribe() -> None:
            self._member.subscribe({*topics, *self.tables.changelog_topics}, listener=self._thread._rebalance_listener)

        await _on(self._thread.thread_loop, subscribe())

    async def stay(self) -> None:
        """Show the group that the worker's own thread lives, and raise what has gone wrong in Faust's."""
        while not self.should_stop and not self.crashed:
            await _on(self._thread.thread_loop, self._member.getmany(timeout_ms=2000))
        raise self.crash_reason or errors.KafkaError("the group's consumer has stopped")

    async def leave(self) -> None:
        await _on(self._thread.thread_loop, self._member.stop())

    async def committed(self, topic: str, partitions: Iterable[int]) -> dict[int, int | None]:
        async def ask() -> dict[int, int | None]:
            return {number: await self._member.committed(TopicPartition(topic, number)) for number in partitions}

        return await _on(self._thread.thread_loop, ask())

    async def commit_offsets(self, topic: str, offsets: Mapping[int, int]) -> None:
        places = {TopicPartition(topic, partition): offset for partition, offset in offsets.items()}
        try:
            await _on(self._thread.thread_loop, self._member.commit(places))
        except (errors.CommitFailedError, errors.IllegalStateError):
            log.debug("Offsets of %s were not committed, as the group is changing: some records will come again", topic)

    @property
    def _thread(self) -> driver.AIOKafkaConsumerThread:
        assert isinstance(self.consumer, Member)
        return self.consumer._thread

    @property
    def _member(self) -> Any:
        return self._thread._ensure_consumer()


def _credentials(cluster: Cluster) -> faust.SASLCredentials | faust.SSLCredentials | None:
    kafka = cluster.kafka
    if kafka.sasl_username:
        # Faust connects in plain text, silently, unless the TLS context is inside the credentials.
        return faust.SASLCredentials(
            username=kafka.sasl_username,
            password=kafka.sasl_password,
            mechanism=kafka.sasl_mechanism,
            ssl_context=cluster.tls,
        )
    return faust.SSLCredentials(cluster.tls) if cluster.tls else None
