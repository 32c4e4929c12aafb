"""A Faust table whose partitions are written in fenced transactions.

A stock table sends its changelog without waiting, lets a frozen worker overwrite newer state, and recovers aborted
records.

Invariants:
- A partition's changes, the records that go with them and its position in the input are one transaction, under an id
  that is fixed to the partition. Taking that id fences the last owner, and comes before the changelog is read, so
  nobody can write on the strength of stale state, whatever the group believes.
- The changelog is the truth, and the folder only a copy of a prefix of it (`store.py`).
"""

import asyncio
import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from contextlib import AsyncExitStack
from pathlib import Path
from time import monotonic
from typing import Any, NoReturn

import faust
from faust.tables.manager import TableManager
from faust.tables.recovery import Recovery
from faust.types import TP, CollectionT

from ...models.state import Changes
from .cluster import Cluster
from .reading import end_offsets, read_between
from .records import Send
from .store import Changelog, PartitionStore, discard
from .topics import Topic
from .watermarks import POSITION
from .writer import Writer

log = logging.getLogger("mailstencil")
SOURCE_ID = "!source-id"  # Kafka's id of the topic that this offset belongs to


class TablePartition:
    """One partition that this worker owns: `store` to read, and `commit` to write."""

    def __init__(self, cluster: Cluster, changelog: Topic, number: int, store: PartitionStore, writer: Writer) -> None:
        self.number, self.store, self.writer = number, store, writer
        self._cluster, self._changelog = cluster, changelog

    def position(self, source: str) -> int:
        """Where to go on in the input topic."""
        position, stored_id = int(self.store.get(POSITION) or 0), self.store.get(SOURCE_ID)
        if stored_id and stored_id.decode() != self._cluster.ids.get(source, stored_id.decode()):
            log.error(
                "Topic %s was deleted and made anew, so partition %d is read from its start. What the old one held "
                "unread is lost. To read mail again, stop all workers and reset their offsets on the input topic",
                source,
                self.number,
            )
            return 0
        return position

    def position_changes(self, source: str, position: int) -> Changes:
        """The changes that record how far the input topic has been taken."""
        changes: Changes = {POSITION: b"%d" % position}
        if (source_id := self._cluster.ids.get(source, "").encode()) and source_id != self.store.get(SOURCE_ID):
            changes[SOURCE_ID] = source_id
        return changes

    def changelog_records(self, changes: Changes) -> list[Send]:
        return [Send(self._changelog, value, key.encode(), (), self.number) for key, value in changes.items()]

    async def commit(self, changes: Changes, records: Sequence[Send]) -> None:
        """Write all in one transaction, and then to the store. Raises Fenced if the partition has a newer owner."""
        ends = await self.writer.write([*records, *self.changelog_records(changes)])
        if changes:
            end = ends[self._cluster.name(self._changelog), self.number]
            self.store.apply(((key.encode(), value) for key, value in changes.items()), end)


class _View(Mapping[bytes, bytes]):
    """What the open partitions hold, for those who read the table as a Faust table."""

    def __init__(self, partitions: Mapping[int, TablePartition]) -> None:
        self._partitions = partitions

    def __getitem__(self, key: bytes | str) -> bytes:
        for partition in self._partitions.values():
            if (value := partition.store.get(key if isinstance(key, str) else key.decode())) is not None:
                return value
        raise KeyError(key)

    def __iter__(self) -> Iterator[bytes]:
        return (key.encode() for one in list(self._partitions.values()) for key in one.store.scan("", "", None))

    def __len__(self) -> int:
        return sum(1 for _ in self)


class FencedTable(faust.Table):  # type: ignore[type-arg]
    """The state of one agent. Anyone may read the partitions that this worker has; only that agent writes."""

    def __init__(self, app: faust.App, cluster: Cluster, name: str, changelog: Topic, help: str) -> None:
        topic = app.topic(cluster.name(changelog), acks=False)
        options: dict[str, Any] = {"key_type": bytes, "value_type": bytes, "beacon": app.tables.beacon}
        self.open_partitions: dict[int, TablePartition] = {}
        super().__init__(app, name=name, changelog_topic=topic, help=help, **options)
        self.cluster, self.changelog = cluster, changelog

    @property
    def data(self) -> Any:  # type: ignore[override]
        return _View(self.open_partitions)

    def on_key_set(self, key: Any, value: Any = None) -> NoReturn:
        raise TypeError(f"table {self.name} is changed only by its own agent, in a transaction")

    on_key_del = on_key_set

    async def recover(self, numbers: Set[int], deployment: str) -> None:
        """Take over these partitions, unless they are open, and delete the copies of all others."""
        cluster, name, started = self.cluster, self.changelog_topic_name, monotonic()
        for number in set(range(cluster.partitions[name])) - numbers:
            discard(self._path(number))  # or it would keep what its new owner is told to forget
        if not (new := numbers - self.open_partitions.keys()):
            return
        async with AsyncExitStack() as undo:
            writers = {number: Writer(cluster, self.transactional_id(number)) for number in new}
            await run_all(undo.enter_async_context(writer) for writer in writers.values())
            ends = await end_offsets(cluster, name)
            kept, stores = cluster.tombstone_seconds.get(name, 0), {}
            for number in new:
                changelog = Changelog(deployment, cluster.ids.get(name, ""), ends[number], kept)
                stores[number] = PartitionStore(self._path(number), changelog)
                undo.callback(stores[number].close)
            count = 0
            async for run in read_between(cluster, name, {n: store.offset for n, store in stores.items()}, ends):
                changes = ((record.key, record.value) for record in run)
                stores[run[0].partition].apply(changes, run[-1].offset + 1, caught_up=False)
                count += len(run)
            for number, store in stores.items():
                store.apply((), store.offset)
                self.open_partitions[number] = TablePartition(cluster, self.changelog, number, store, writers[number])
            undo.pop_all()
        log.debug("Table %s recovered %d records in %.1f s", self.name, count, monotonic() - started)

    async def release(self, numbers: Iterable[int]) -> None:
        """Close these partitions."""
        closing = [self.open_partitions.pop(number) for number in numbers]
        for partition in closing:
            partition.store.close()
        await asyncio.shield(run_all(partition.writer.close() for partition in closing))

    def reset_state(self) -> None:
        """For `faust reset`: delete this worker's copies."""
        for path in self.app.conf.tabledir.glob(f"{self.name}-*.db"):
            discard(path)

    def transactional_id(self, number: int) -> str:
        return f"{self.cluster.kafka.prefix}.{self.name}-{number}"

    def _path(self, number: int) -> Path:
        return self.app.conf.tabledir / f"{self.name}-{number}.db"

    # Faust's own store and recovery have no part in this table.

    async def on_start(self) -> None:
        pass

    async def on_rebalance(self, *_: Any, **__: Any) -> None:
        pass

    async def on_recovery_completed(self, active_tps: set[TP], standby_tps: set[TP]) -> None:
        pass


class _Recovery(Recovery):
    def add_active(self, table: CollectionT, tp: TP) -> None:
        if not isinstance(table, FencedTable):
            super().add_active(table, tp)


class Tables(TableManager):
    """Has Faust recover users' tables, and pass over the fenced ones."""

    _users_recovery: Recovery | None = None

    @property
    def recovery(self) -> Recovery:
        if self._users_recovery is None:
            self._users_recovery = _Recovery(self.app, self, beacon=self.beacon, loop=self.loop)
        return self._users_recovery

    async def sleep(self, n: Any) -> None:
        """At its start Faust gives agents a second to name their topics. Ours need none."""
        ours = all(not isinstance(agent.channel, faust.Topic) for agent in self.app.agents.values())
        await super().sleep(0.01 if ours else n)


async def run_all(jobs: Iterable[Any]) -> None:
    """Run coroutines side by side, and let each end before the first failure is raised."""
    for result in await asyncio.gather(*jobs, return_exceptions=True):
        if isinstance(result, BaseException):
            raise result
