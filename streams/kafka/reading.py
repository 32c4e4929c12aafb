"""Reads topics from outside the group: to their end, for ever, or one record."""

import asyncio
import re
from collections.abc import AsyncGenerator, Iterable, Mapping

from aiokafka import AIOKafkaConsumer, TopicPartition

from .cluster import Cluster
from .records import Record, origin_of
from .topics import Topic

IDLE_MS = 5_000  # how long the broker holds a fetch that has nothing to return
MOST_RECORDS = 1000


async def seek(consumer: AIOKafkaConsumer, name: str, starts: Mapping[int, int | None]) -> list[TopicPartition]:
    """Assign partitions, each at its offset or else at its beginning."""
    places = [TopicPartition(name, partition) for partition in starts]
    consumer.assign(places)
    unknown = [place for place in places if starts[place.partition] is None]
    # Setting positions before the first await keeps aiokafka from starting a long fetch with only some of them.
    for place in places:
        if place not in unknown:
            consumer.seek(place, starts[place.partition])
    if unknown:
        await consumer.seek_to_beginning(*unknown)
    return places


async def end_offsets(cluster: Cluster, name: str) -> dict[int, int]:
    """For each partition, the offset up to which every transaction is decided."""
    async with cluster.consumer() as consumer:
        places = [TopicPartition(name, partition) for partition in range(cluster.partitions[name])]
        return {place.partition: end for place, end in (await consumer.end_offsets(places)).items()}


async def read_between(
    cluster: Cluster, name: str, starts: Mapping[int, int], ends: Mapping[int, int]
) -> AsyncGenerator[list[Record], None]:
    """The committed records from `starts` up to `ends`, a run of one partition at a time."""
    behind = {partition: start for partition, start in starts.items() if start < ends[partition]}
    if not behind:
        return
    async with cluster.consumer(fetch_max_wait_ms=50) as consumer:
        places = await seek(consumer, name, behind)
        while places:
            fetched = await consumer.getmany(*places, timeout_ms=50, max_records=MOST_RECORDS)
            for place, records in fetched.items():
                if wanted := [record for record in records if record.offset < ends[place.partition]]:
                    yield wanted
            # The position, unlike the last record, also passes transaction markers and aborted records.
            done = [place for place in places if await consumer.position(place) >= ends[place.partition]]
            consumer.pause(*done)
            places = [place for place in places if place not in done]


async def read_to_end(cluster: Cluster, topic: Topic) -> AsyncGenerator[list[Record], None]:
    """All that a topic holds now."""
    cluster.require(topic)
    ends = await end_offsets(cluster, cluster.name(topic))
    async for records in read_between(cluster, cluster.name(topic), dict.fromkeys(ends, 0), ends):
        yield records


async def follow(cluster: Cluster, name: str, starts: Mapping[int, int]) -> AsyncGenerator[list[Record], None]:
    """The committed records from `starts` on, as they come, also from partitions that are added."""
    async with cluster.consumer(fetch_max_wait_ms=IDLE_MS, consumer_timeout_ms=IDLE_MS) as consumer:
        await seek(consumer, name, starts)
        while True:
            for records in (await consumer.getmany(timeout_ms=IDLE_MS, max_records=MOST_RECORDS)).values():
                yield records
            assigned = {place.partition: place for place in consumer.assignment()}
            if new := (consumer.partitions_for_topic(name) or set()) - assigned.keys():
                positions = {number: await consumer.position(place) for number, place in assigned.items()}
                await seek(consumer, name, positions | dict.fromkeys(new, 0))
            await asyncio.sleep(0)


async def fetch(cluster: Cluster, origins: Iterable[str]) -> dict[str, Record]:
    """The records that are still at these origins, each `topic/partition/offset`."""
    wanted = set(origins)
    found: dict[str, Record] = {}
    offsets: dict[str, dict[int, list[int]]] = {}
    for origin in wanted:
        match = re.fullmatch(r"([^/]+)/(\d+)/(\d+)", origin)
        if match and int(match[2]) < cluster.partitions.get(match[1], 0):
            offsets.setdefault(match[1], {}).setdefault(int(match[2]), []).append(int(match[3]))
    for name, partitions in offsets.items():
        last = await end_offsets(cluster, name)
        starts = {partition: min(some) for partition, some in partitions.items()}
        ends = {partition: min(max(some) + 1, last[partition]) for partition, some in partitions.items()}
        async for records in read_between(cluster, name, starts, ends):
            found |= {origin_of(record): record for record in records if origin_of(record) in wanted}
    return found
