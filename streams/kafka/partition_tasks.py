"""Hands an agent's batches to its step, and makes what the step returns safe on the broker.

Invariants:
- A batch is finished only when the broker has acknowledged every record that it caused.
- A record that makes the step fail becomes a dead letter, and changes nothing else.
- A failed write ends the process. Faust would restart the agent, and go on with the next batch.
"""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable, Sequence, Set
from contextlib import asynccontextmanager
from functools import partial
from time import monotonic
from typing import Protocol

from faust.types import TP

from ...models.errors import BadInput, CannotRun, describe_bug
from ...schemas.mail import Rejected
from .batches import Batch, Batches
from .dead_letters import letter_for
from .reading import fetch
from .records import Record, origin_of
from .step import Output, StatefulStep, Step, Worker
from .table import FencedTable, TablePartition, run_all
from .writer import Fenced, Writer

log = logging.getLogger("mailstencil")
SMALL = 500_000  # a value this short fits under Kafka's default limit, with any key and headers that we admit


class PartitionTask:
    """One step object. A stateful step has one for each partition of its table, and any other has one in all."""

    def __init__(self, worker: Worker, make: Callable[[], Step], sink: Writer | TablePartition) -> None:
        self.worker, self.sink, self._make = worker, sink, make
        self.step = make()

    async def take(self, records: Sequence[Record]) -> Sequence[Record]:
        """Returns the records that the step left for later."""
        try:
            output = self._attempt(lambda: self.step.process(records))
        except CannotRun:
            raise
        except Exception as error:
            if len(records) > 1:
                for record in records:
                    await self.take([record])
                return []
            bug = not isinstance(error, BadInput)
            cause = describe_bug(error) if bug else str(error)
            output = Output(refused=[Rejected(origin=origin_of(records[0]), cause=cause, bug=bug)])
        taken = len(records) - output.left
        await self._finish(output, records[:taken])
        return records[taken:]

    async def poll(self) -> None:
        """Call the step's `poll`, and write its output. A failure of the step is logged."""
        try:
            output = self._attempt(self.step.poll)
        except CannotRun:
            raise
        except Exception as error:
            log.error("Step %s: %s", self.step.name, error if isinstance(error, BadInput) else describe_bug(error))
            return
        if output.records or output.refused or output.changes:
            await self._finish(output, [])
        elif output.written:
            output.written()

    def _attempt(self, call: Callable[[], Output]) -> Output:
        """After a failure the step's memory may be ahead of its store, so it gives way to a new one."""
        try:
            output = call()
            large = [send for send in output.records if len(send.value or b"") > SMALL]
            if isinstance(self.sink, TablePartition):
                large += self.sink.changelog_records({k: v for k, v in output.changes.items() if len(v or b"") > SMALL})
            for send in large:
                if send.size > (room := self.worker.cluster.room(send.topic)):
                    name = self.worker.cluster.name(send.topic)
                    raise BadInput(f"it makes a record of {send.size:,} bytes, and those of {name} hold {room:,}")
        except Exception:
            self.step.close()
            self.step = self._make()
            raise
        return output

    async def _finish(self, output: Output, records: Sequence[Record]) -> None:
        if output.refused:
            known = {origin_of(record): record for record in records}
            known |= await fetch(self.worker.cluster, {rejected.origin for rejected in output.refused} - known.keys())
            for rejected in output.refused:
                output.records += letter_for(rejected, known.get(rejected.origin))
        if isinstance(self.sink, Writer):
            await self.sink.write(output.records)
        else:
            position = self.sink.position_changes(records[-1].topic, records[-1].offset + 1) if records else {}
            await self.sink.commit(output.changes | position, output.records)
        for rejected in output.refused:
            log.warning("Dead letter: %s: %s", rejected.origin, rejected.cause)
        self.worker.metrics.batch(self.step.name, len(records), output.refused)
        if output.written:
            output.written()


class Host(Protocol):
    """What the tasks need of the app."""

    worker: Worker
    deployment: str
    draining: bool
    session_seconds: int

    @property
    def should_stop(self) -> bool: ...

    async def abort(self, error: BaseException) -> None: ...

    async def admitted(self) -> None: ...


class PartitionTasks:
    """The tasks of one agent, for the partitions that the group has given to this worker."""

    def __init__(self, app: Host, step: type[Step], batches: Batches, table: FencedTable | None) -> None:
        self.app, self.step, self.batches, self.table = app, step, batches, table
        self.busy_since: float | None = None
        self._tasks: dict[int, PartitionTask] = {}  # by partition; a stateless step's only one is under 0
        self._partitions: Set[int] = set()
        self._busy = asyncio.Lock()  # held from taking a batch until it is safe
        self._opening: asyncio.Task[None] | None = None

    async def process(self, batch: Batch) -> None:
        """Run the step on a batch and write its output. Only then may the batch's offsets be committed."""
        async with self._turn():
            if batch.generation != self.batches.generation:
                return
            left: Sequence[Record] = ()
            if self.table is None:
                left = await self._tasks[0].take([record for run in batch.records.values() for record in run])
            else:
                await run_all(self._take_all(self._tasks[number], run) for number, run in batch.records.items())
            self.batches.finish(batch, left)

    async def poll(self) -> None:
        """Call the step's `poll` for each partition, between batches, and write its output."""
        if self.batches.flowing.is_set():
            async with self._turn():
                if self.batches.flowing.is_set():
                    await run_all(task.poll() for task in self._tasks.values())

    def resume(self, partitions: Set[int], delay: float = 0) -> None:
        """Start on these partitions in the background, as recovering a table may outlast a rebalance."""
        self._partitions = partitions
        self.batches.finished = {}
        self._opening = asyncio.create_task(self._open(delay))

    async def pause(self) -> None:
        """Finish the batch in hand, and take no other."""
        self.batches.pause()
        async with self._busy:
            while self._opening and self._opening.cancel():  # again, if a library has swallowed it
                await asyncio.wait([self._opening], timeout=1)
            self.batches.pause()
        self.app.worker.metrics.stopped(self.step.name)

    async def close(self, keep: Set[int] = frozenset()) -> None:
        """End the tasks of all partitions but these."""
        closing = {number: self._tasks.pop(number) for number in self._tasks.keys() - keep}
        for task in closing.values():
            task.step.close()
        if self.table is not None:
            await self.table.release(closing)
        elif closing and isinstance(writer := closing[0].sink, Writer):
            await writer.close()

    @asynccontextmanager
    async def _turn(self) -> AsyncIterator[None]:
        """The right to call the steps. No failure gets past it to Faust."""
        async with self._busy:
            self.busy_since = monotonic()
            try:
                try:
                    yield
                except Fenced as error:
                    await self._start_again(error)
            except (Exception, asyncio.CancelledError) as error:  # aiokafka may raise a cancellation of its own
                if self.app.should_stop:
                    raise
                await self.app.abort(error)
            finally:
                self.busy_since = None

    async def _start_again(self, error: Fenced) -> None:
        if self.app.draining:
            raise CannotRun(f"the last write of step {self.step.name} was refused: {error}")
        log.warning("Step %s was fenced: another worker may have taken over. Recovering", self.step.name)
        self.batches.pause()
        self.app.worker.metrics.stopped(self.step.name)
        await self.close()
        # Time for the group to tell us if we have lost the partitions, so that we do not fence their owner.
        self.resume(self._partitions, delay=self.app.session_seconds / 3)

    async def _take_all(self, task: PartitionTask, records: Sequence[Record]) -> None:
        while records:
            records = await task.take(records)

    async def _open(self, delay: float) -> None:
        try:
            await asyncio.sleep(delay)
            await self.app.admitted()
            starts = await (self._open_stateless() if self.table is None else self._open_table(self.table))
            await self.batches.start(starts)
            self.app.worker.metrics.running(self.step.name, self._partitions)
        except Exception as error:
            await self.app.abort(error)

    async def _open_stateless(self) -> dict[int, int | None]:
        worker = self.app.worker
        if not self._partitions:
            await self.close()
        elif not self._tasks:
            self._tasks[0] = PartitionTask(worker, partial(self.step, worker), await Writer(worker.cluster).start())
        offsets = await self.batches.consumer.committed(TP(self.batches.topic, number) for number in self._partitions)
        return {place.partition: offset for place, offset in offsets.items()}

    async def _open_table(self, table: FencedTable) -> dict[int, int | None]:
        assert issubclass(self.step, StatefulStep)
        await self.close(keep=self._partitions)
        await table.recover(self._partitions, self.app.deployment)
        for number, partition in table.open_partitions.items():
            if number not in self._tasks:
                make = partial(self.step, self.app.worker, number, partition.store)
                self._tasks[number] = PartitionTask(self.app.worker, make, partition)
        return {number: one.position(self.batches.topic) for number, one in table.open_partitions.items()}
