"""Reads the events of `mail.classified`, without joining a consumer group or committing a position."""

import asyncio
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing, suppress

from ...schemas.kafka import KafkaSettings
from ..kafka import client
from ..kafka.cluster import Cluster
from ..kafka.reading import end_offsets, follow, read_between
from ..kafka.records import Record
from ..kafka.topics import CLASSIFIED


def consume(
    kafka: KafkaSettings,
    show: Callable[[list[Record]], None],
    note: Callable[[str], None],
    *,
    count: int | None,
    timeout: float | None,
    following: bool,
    new: bool,
) -> int:
    """Show runs of records until `count` have come, or none for `timeout` seconds. Returns how many came."""

    async def job(cluster: Cluster) -> int:
        shown = 0
        async with aclosing(_runs(cluster, note, following, new)) as runs:
            with suppress(TimeoutError, StopAsyncIteration):
                while count is None or shown < count:
                    records = (await asyncio.wait_for(anext(runs), timeout))[: count and count - shown]
                    show(records)
                    shown += len(records)
        return shown

    return client.run(kafka, job)


async def _runs(
    cluster: Cluster, note: Callable[[str], None], following: bool, new: bool
) -> AsyncGenerator[list[Record], None]:
    name = cluster.name(CLASSIFIED)
    if following and name not in cluster.partitions:
        note(f"Waiting for a worker to create {name}")
        while name not in cluster.partitions:
            await asyncio.sleep(0.5)
            await cluster.survey()
    cluster.require(CLASSIFIED)
    ends = await end_offsets(cluster, name)
    starts = ends if new else dict.fromkeys(ends, 0)
    reading = follow(cluster, name, starts) if following else read_between(cluster, name, starts, ends)
    async with aclosing(reading) as runs:
        async for records in runs:
            yield records
