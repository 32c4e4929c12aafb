"""Writes records and waits until the broker has every one.

Invariant: a partition has one unacknowledged batch at most, so after a failure it holds a prefix of what was sent
to it. Watermarks depend on that.
"""

import asyncio
from collections.abc import Iterable
from itertools import count, zip_longest
from typing import Any, Self

from aiokafka import errors
from aiokafka.partitioner import murmur2

from .cluster import REQUEST_SECONDS, Cluster, start_client, stop_client
from .failures import root_cause
from .records import Send

WRITE_SECONDS = 2 * REQUEST_SECONDS  # aiokafka alone would try for ever
# A newer producer took the id, or the broker gave up on a transaction or on an id long unused.
_FENCED = (errors.ProducerFenced, errors.InvalidProducerEpoch, errors.InvalidProducerIdMapping, errors.InvalidTxnState)


class Fenced(Exception):
    """This writer may write no more. Its last write took effect wholly or not at all."""


class Writer:
    """With a transactional id each write is all or nothing, and `start` fences every earlier writer of that id."""

    def __init__(self, cluster: Cluster, transactional_id: str | None = None) -> None:
        self._cluster = cluster
        self._transactional = transactional_id is not None
        self._producer = cluster.producer(transactional_id)
        self._turns = count()

    async def start(self) -> Self:
        """Connect, and take the transactional id."""
        try:
            async with asyncio.timeout(WRITE_SECONDS):
                await start_client(self._producer)
        except BaseException as error:
            await self.close()
            if isinstance(error, TimeoutError):
                cure = "too few replicas of its transaction log may be in sync (transaction.state.log.min.isr)"
                raise errors.KafkaTimeoutError(f"it gave no producer id in {WRITE_SECONDS} s: {cure}") from None
            raise
        return self

    async def __aenter__(self) -> Self:
        return await self.start()

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        await stop_client(self._producer)

    async def write(self, sends: Iterable[Send]) -> dict[tuple[str, int], int]:
        """Returns the offset after the last record written, for each topic name and partition."""
        try:
            async with asyncio.timeout(WRITE_SECONDS):
                return await self._write(sends)
        except TimeoutError:
            raise errors.KafkaTimeoutError(f"a write was not acknowledged in {WRITE_SECONDS} s") from None

    async def _write(self, sends: Iterable[Send]) -> dict[tuple[str, int], int]:
        if not self._transactional:
            return await self._send(sends)
        try:
            await self._producer.begin_transaction()
            ends = await self._send(sends)
            await self._producer.commit_transaction()
        except Exception as error:
            cause = self._producer.failure() or error
            if isinstance(root_cause(cause), _FENCED):
                raise Fenced(type(root_cause(cause)).__name__) from cause
            raise cause  # noqa: B904
        return ends

    async def _send(self, sends: Iterable[Send]) -> dict[tuple[str, int], int]:
        queues = self._batch(sends)
        ends = {}
        for round_ in zip_longest(*queues.values()):
            due = [(place, batch) for place, batch in zip(queues, round_, strict=True) if batch is not None]
            acks = [await self._producer.send_batch(batch, topic, partition=at) for (topic, at), batch in due]
            for (place, batch), ack in zip(due, await self._acknowledged(acks), strict=True):
                if isinstance(ack, BaseException):
                    ack.args = (*ack.args, f"writing to {place[0]}")
                    raise ack
                ends[place] = ack.offset + batch.record_count()
        return ends

    async def _acknowledged(self, acks: list[asyncio.Future[Any]]) -> list[Any]:
        return await asyncio.gather(*acks, return_exceptions=True)

    def _batch(self, sends: Iterable[Send]) -> dict[tuple[str, int], list[Any]]:
        """Whole batches spare aiokafka a future and a wake-up for each record."""
        queues: dict[tuple[str, int], list[Any]] = {}
        turn, topic = next(self._turns), None
        for send in sends:
            if send.topic is not topic:
                topic, name = send.topic, self._cluster.name(send.topic)
            key, value, partition, headers = send.key, send.value, send.partition, list(send.headers)
            if partition is None:
                choices = self._cluster.partitions[name]
                partition = (turn if key is None or choices == 1 else murmur2(key) & 0x7FFFFFFF) % choices
            queue = queues.setdefault((name, partition), [])
            # A full batch refuses a record, and an empty one takes any.
            while not queue or queue[-1].append(timestamp=None, key=key, value=value, headers=headers) is None:
                queue.append(self._producer.create_batch())
        return queues
