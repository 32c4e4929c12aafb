"""A station is a step's object with all that it needs to take records and make its output safe.

Invariants:
- A batch is done only when the broker has acknowledged every record that it caused.
- A stateful station writes its changes, its records and its place in the source in one transaction, under an id
  that is fixed to the partition. Taking that id fences the last owner, and comes before the changelog is read, so
  nobody can write on the strength of stale state, whatever the group believes.
"""

import logging
from collections.abc import Callable, Sequence

from ...models.errors import BadInput, CannotRun, describe_bug
from ...schemas.mail import Rejected
from .dead_letters import letter_for
from .reading import fetch
from .records import Record, Send, origin_of
from .step import Output, StatefulStep, Step, Worker
from .table import TablePartition
from .writer import Writer

log = logging.getLogger("mailstencil")
POSITION = "!position"
SMALL = 500_000  # a value this short fits under Kafka's default limit, with any key and headers that we admit


class PartitionTask:
    def __init__(self, worker: Worker, make: Callable[[], Step], writer: Writer) -> None:
        self.worker, self.writer, self._make = worker, writer, make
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

    async def close(self) -> None:
        self.step.close()
        await self.writer.close()

    def _attempt(self, call: Callable[[], Output]) -> Output:
        """After a failure the step's memory may be ahead of its store, so it gives way to a new one."""
        try:
            output = call()
            output.records += self._changelog(output)
            for send in output.records:
                if len(send.value or b"") > SMALL and send.size > (room := self.worker.cluster.room(send.topic)):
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
        await self._write(output, records)
        for rejected in output.refused:
            log.warning("Dead letter: %s: %s", rejected.origin, rejected.cause)
        self.worker.metrics.batch(self.step.name, len(records), output.refused)
        if output.written:
            output.written()

    def _changelog(self, output: Output) -> list[Send]:
        return []

    async def _write(self, output: Output, records: Sequence[Record]) -> None:
        await self.writer.write(output.records)


class StatefulPartitionTask(PartitionTask):
    def __init__(
        self, worker: Worker, kind: type[StatefulStep], partition: int, table: TablePartition, writer: Writer
    ) -> None:
        super().__init__(worker, lambda: kind(worker, partition, table), writer)
        self._topic, self._partition, self._table = kind.changelog, partition, table

    @property
    def position(self) -> int | None:
        """The offset of the next record to take. The group's offsets only show progress to the cluster's tools."""
        stored = self._table.get(POSITION)
        return int(stored) if stored else None

    async def close(self) -> None:
        self.step.close()
        self._table.close()
        await self.writer.close()

    def _changelog(self, output: Output) -> list[Send]:
        return [Send(self._topic, value, key.encode(), (), self._partition) for key, value in output.changes.items()]

    async def _write(self, output: Output, records: Sequence[Record]) -> None:
        if records:
            output.changes[POSITION] = position = b"%d" % (records[-1].offset + 1)
            output.records.append(Send(self._topic, position, POSITION.encode(), (), self._partition))
        ends = await self.writer.write(output.records)
        if output.changes:
            end = ends[self.worker.cluster.name(self._topic), self._partition]
            self._table.apply(((key.encode(), value) for key, value in output.changes.items()), end)
