"""The channel on which our agents listen: each value is a batch of records, not one record.

Faust spends more on an event than reading a mail costs, and acknowledges an event whose agent has failed. A batch is
fetched when the agent asks for it, so a backlog stays on the broker, and its offsets may be committed only after
`finish`.
"""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import faust
from faust.types import TP

from .group import Consumer
from .records import Record

IDLE_SECONDS = 1.0  # between looks at the position of a quiet partition, which the markers of transactions move


@dataclass(frozen=True, repr=False)  # no repr, as Faust may log it
class Batch:
    """Records of one topic."""

    records: Mapping[int, Sequence[Record]]  # by partition, each in order
    positions: Mapping[TP, int]  # where the partitions stand after them
    generation: int  # of the channel


class Batches(faust.Channel):  # type: ignore[type-arg]
    """The records of one topic, from the partitions that this worker has, at most `size` at a time."""

    def __init__(self, app: faust.App, topic: str, size: int, abort: Callable[[Exception], Awaitable[None]]) -> None:
        super().__init__(app, is_iterator=True)
        self.topic, self.size, self._abort = topic, size, abort
        self.finished: dict[TP, int] = {}  # the offset before which all is safe on the broker
        self.generation = 0  # rises at each pause; a batch from before it must be dropped
        self.flowing = asyncio.Event()
        self._next: asyncio.Future[Batch] | None = None
        self._left: Batch | None = None

    @property
    def consumer(self) -> Consumer:
        assert isinstance(self.app.consumer, Consumer)
        return self.app.consumer

    async def start(self, offsets: Mapping[int, int | None]) -> None:
        """Deliver these partitions, each from its offset or else from its beginning."""
        self.finished = await self.consumer.start_at({TP(self.topic, number): at for number, at in offsets.items()})
        self._left = None
        if offsets:
            self.flowing.set()

    def pause(self) -> None:
        """Deliver nothing until the next `start`."""
        self.flowing.clear()
        self.generation += 1
        if self._next is not None:
            self._next.cancel()

    def finish(self, batch: Batch, left: Sequence[Record] = ()) -> None:
        """All that the batch caused is safe, but for the records that were `left`. Those make the next batch."""
        runs: dict[int, list[Record]] = {}
        for record in left:
            runs.setdefault(record.partition, []).append(record)
        self._left = Batch(runs, batch.positions, batch.generation) if left else None
        self.finished |= {**batch.positions, **{TP(self.topic, number): run[0].offset for number, run in runs.items()}}

    async def __anext__(self) -> Batch:  # type: ignore[override]
        while True:
            await self.flowing.wait()
            if not self.flowing.is_set():  # paused again in the meantime
                continue
            if self._left is not None:
                batch, self._left = self._left, None
                return batch
            self._next = asyncio.ensure_future(self._fetch(self.generation))
            await asyncio.wait([self._next])
            fetch, self._next = self._next, None
            if not fetch.cancelled() and isinstance(error := fetch.exception(), Exception):
                await self._abort(error)
            if not fetch.cancelled() and fetch.result().generation == self.generation:
                if fetch.result().records:
                    return fetch.result()
                self.finish(fetch.result())

    async def _fetch(self, generation: int) -> Batch:
        records, positions = await self.consumer.fetch(self.finished, IDLE_SECONDS, self.size)
        if self.app.topics.acks_enabled_for(self.topic):  # a user's agent reads this topic too
            for message in [self.consumer.message_of(record) for run in records.values() for record in run]:
                await self.consumer.callback(message)
        return Batch({place.partition: run for place, run in records.items()}, positions, generation)

    def clone(self, **_: Any) -> Self:
        """Faust gives each actor a copy of its channel. This one has one agent, of one actor."""
        return self

    def get_topic_name(self) -> str:
        return self.topic

    def __str__(self) -> str:
        return self.topic
