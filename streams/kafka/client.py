"""What commands other than the worker need of Kafka. These block, and raise CannotRun if the cluster fails.

Give a command its flags with `@settings_options("kafka", KafkaSettings)`.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from typing import TypeVar

from aiokafka import errors

from ...models.errors import CannotRun
from ...models.privacy.keys import Keys
from ...schemas.kafka import KafkaSettings
from ...schemas.messages import Notice
from .bundles import pack_notices
from .cluster import Cluster
from .provision import read_deployment
from .reading import end_offsets, follow, read_between, read_to_end
from .records import Record, Send
from .secret import secret_keys
from .topics import SETTINGS, Topic
from .writer import Writer

Result = TypeVar("Result")


def run(kafka: KafkaSettings, job: Callable[[Cluster], Awaitable[Result]]) -> Result:
    """Connect, and do a job."""
    logging.getLogger("aiokafka").addHandler(logging.NullHandler())  # what matters is raised
    cluster = Cluster(kafka)

    async def connected() -> Result:
        await cluster.survey()
        return await job(cluster)

    with cluster.explained():
        return asyncio.run(connected())


def read_all(kafka: KafkaSettings, topic: Topic) -> list[Record]:
    """Every committed record that the topic holds now, each partition in order."""

    async def job(cluster: Cluster) -> list[Record]:
        await _check_whole(cluster)
        return [record async for records in read_to_end(cluster, topic) for record in records]

    return run(kafka, job)


def read_compacted(kafka: KafkaSettings, topic: Topic) -> dict[bytes, bytes]:
    """The last value of each key that is not deleted."""
    last = {record.key or b"": record.value for record in read_all(kafka, topic)}
    return {key: value for key, value in last.items() if value is not None}


def send(kafka: KafkaSettings, sends: Iterable[Send]) -> None:
    """Returns when the broker has them all."""
    run(kafka, lambda cluster: _write(cluster, list(sends)))


def send_notices(kafka: KafkaSettings, notices: Iterable[Notice]) -> None:
    """Send each to the partition of its `domain`, or to all. A `time` of 0 becomes the broker's."""
    run(kafka, lambda cluster: _write(cluster, pack_notices(cluster, notices)))


def workers_keys(kafka: KafkaSettings) -> Keys:
    """The keys of MAILSTENCIL_SECRET, once it is known to be the workers' secret."""
    keys = secret_keys()

    async def job(cluster: Cluster) -> None:
        deployment = await read_deployment(cluster)
        if deployment and deployment.stamp.secret != keys.fingerprint():
            raise CannotRun(f"the workers of --prefix {kafka.prefix} have another secret: set MAILSTENCIL_SECRET to it")

    run(kafka, job)
    return keys


async def _check_whole(cluster: Cluster) -> None:
    """Raises CannotRun while a restore is unfinished."""
    if cluster.name(SETTINGS) in cluster.partitions:
        with suppress(errors.TopicAuthorizationFailedError):  # one who reads the catalogue needs no other right
            await read_deployment(cluster)


async def _write(cluster: Cluster, sends: list[Send]) -> None:
    for topic in {one.topic for one in sends}:
        cluster.require(topic)
    async with Writer(cluster) as writer:
        await writer.write(sends)


def follow_topic(kafka: KafkaSettings, topic: Topic, take: Callable[[list[Record], bool], None]) -> None:
    """Give `take` the topic's records, for ever, and with each run whether all that it held at the start has come."""

    async def job(cluster: Cluster) -> None:
        await _check_whole(cluster)
        cluster.require(topic)
        name = cluster.name(topic)
        ends = await end_offsets(cluster, name)
        async for records in read_between(cluster, name, dict.fromkeys(ends, 0), ends):
            take(records, False)
        take([], True)
        async for records in follow(cluster, name, ends):
            take(records, True)

    run(kafka, job)
