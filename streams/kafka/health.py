"""Watches the cluster for a worker: whether it answers, how far behind the agents are, and what Kafka has deleted."""

import asyncio
import logging
from collections.abc import Sequence
from time import monotonic
from typing import Any

from aiokafka import TopicPartition, errors
from faust.types import TP

from .group import Consumer
from .partition_tasks import PartitionTasks
from .step import Worker

log = logging.getLogger("mailstencil")
CHECK_SECONDS = 2
SILENCE_SECONDS = 8  # a worker is not ready once a leader of its partitions has been silent for this long
STUCK_SECONDS = 20  # or a batch has been in hand for this long; the slowest that Kafka does not hold up take a third


class Health:
    """Keeps `/readyz` and the metrics of lag true."""

    def __init__(self, worker: Worker, consumer: Consumer, agents: Sequence[PartitionTasks]) -> None:
        self._worker, self._consumer, self._agents = worker, consumer, agents
        self.reachable = True

    async def watch(self) -> None:
        """Runs for ever. Raises CannotRun if a topic was deleted, and KafkaError if the group refuses this worker."""
        while True:
            await asyncio.sleep(CHECK_SECONDS)
            await self._consumer.call(self._poll_group())
            reachable = await self._check()
            if reachable and not self.reachable:
                log.info("Kafka answers again")
            elif self.reachable and not reachable:
                log.warning("Kafka at %s does not answer. Waiting for it", self._worker.cluster.kafka.broker)
            self.reachable = reachable
            self._worker.metrics.reachable(reachable)

    async def report_gap(self, place: TP, offset: int) -> None:
        """Say what it means that a partition does not have the offset at which this worker was to go on."""
        consumer, asked = self._consumer, TopicPartition(*place)
        start = (await consumer.call(consumer.member.beginning_offsets([asked])))[asked]
        # The group's offset, unlike a table's position, is past the marker of the last transaction.
        unread = max(offset, (await consumer.committed([place]))[place] or 0)
        if offset > start:
            log.error("%s/%d has no offset %d: it was made anew or cut short. Reading from its start", *place, offset)
        elif unread < start:
            log.error("Kafka deleted %s/%d from offset %d to %d before it was read", *place, unread, start - 1)
            for agent in self._agents:
                if agent.batches.topic == place.topic:
                    self._worker.metrics.skipped(agent.step.name, start - unread)

    async def _poll_group(self) -> None:
        """aiokafka raises the group's errors from a poll, and leaves the group if none comes."""
        member = self._consumer.member
        try:
            async with asyncio.timeout(CHECK_SECONDS):  # a poll waits for a rebalance to end
                await member.getmany(TopicPartition("", 0))
        except TimeoutError:
            pass

    async def _check(self) -> bool:
        consumer = self._consumer
        places = [TopicPartition(*place) for agent in self._agents for place in agent.batches.finished]
        if not await self._worker.cluster.check_topics(consumer.ask):
            return False
        try:
            ends: dict[Any, int] = await consumer.call(_within(SILENCE_SECONDS, consumer.member.end_offsets(places)))
        except (errors.KafkaError, TimeoutError):
            return False
        for agent in self._agents:
            if agent.batches.flowing.is_set():
                lag = {at.partition: max(0, ends.get(at, 0) - done) for at, done in agent.batches.finished.items()}
                self._worker.metrics.lagging(agent.step.name, lag)
        return not any(agent.busy_since and monotonic() - agent.busy_since > STUCK_SECONDS for agent in self._agents)


async def _within(seconds: float, job: Any) -> Any:
    """A timeout that runs in the consumer's thread, where a long batch cannot use it up."""
    async with asyncio.timeout(seconds):
        return await job
