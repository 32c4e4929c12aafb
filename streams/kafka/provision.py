"""Creates the topics that are missing, checks those that exist, and checks that all workers agree."""

import asyncio
import logging
import secrets
from collections.abc import Sequence

from aiokafka import errors
from aiokafka.admin import NewTopic
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType
from msgspec import DecodeError, json

from ...models.errors import CannotRun
from ...models.stamp import check_stamp
from ...schemas.bundle import Deployment
from ...schemas.kafka import WorkerSettings
from ...schemas.stamp import Stamp
from .cluster import REQUEST_SECONDS, Cluster
from .reading import read_to_end
from .records import Send
from .topics import DEFAULT_PARTITIONS, RAW, SETTINGS, SHAPES, TOPICS, Topic
from .writer import Writer

log = logging.getLogger("mailstencil")
LEAST_LIMIT = 1_000_000  # just under Kafka's default; our batches are made to fit it
ASK = "`mailstencil topics` prints the topics and rights to ask the cluster's owner for"


async def provision(cluster: Cluster, options: WorkerSettings, max_mail_mb: int, stamp: Stamp) -> Deployment:
    if options.partitions is not None and options.partitions < 1:
        raise CannotRun("--partitions must be at least 1")
    await cluster.survey()
    partitions = options.partitions or cluster.partitions.get(cluster.name(SHAPES), DEFAULT_PARTITIONS)
    if cluster.kafka.input_topic and cluster.kafka.input_topic not in cluster.partitions:
        raise CannotRun(f"--input-topic: there is no topic {cluster.kafka.input_topic}, or no right to see it")
    if missing := [topic for topic in TOPICS if cluster.name(topic) not in cluster.partitions]:
        if not options.create_topics:
            raise CannotRun(f"these topics are missing: {', '.join(map(cluster.name, missing))}. {ASK}")
        await create(cluster, missing, partitions, max_mail_mb)
    for topic in TOPICS:
        found, wanted = cluster.require(topic), 1 if topic.single else partitions
        if found != wanted and not topic.public:
            raise CannotRun(f"topic {cluster.name(topic)} has {found} partitions, but needs {wanted}")
    await check_configs(cluster, TOPICS, max_mail_mb)

    deployment = await read_deployment(cluster)
    if deployment is None:
        # Workers that start together may all write one. Each has a key of its own, and the first holds.
        ours = Deployment(id=secrets.token_hex(8), stamp=stamp, partitions=partitions)
        async with Writer(cluster) as writer:
            await writer.write([Send(SETTINGS, json.encode(ours), ours.id.encode())])
        deployment = await read_deployment(cluster) or ours
    check_deployment(cluster, deployment, stamp)
    return deployment


def check_deployment(cluster: Cluster, deployment: Deployment, stamp: Stamp) -> None:
    check_stamp(deployment.stamp, stamp, f"the state under --prefix {cluster.kafka.prefix}")
    if deployment.partitions != (found := cluster.require(SHAPES)):
        raise CannotRun(
            f"topic {cluster.name(SHAPES)} has {found} partitions, but the state was made with "
            f"{deployment.partitions}, and senders cannot move between them: start afresh under a new --prefix"
        )


async def read_deployment(cluster: Cluster) -> Deployment | None:
    name = cluster.name(SETTINGS)
    runs = [run async for run in read_to_end(cluster, SETTINGS)]
    try:
        return json.decode(runs[0][0].value or b"", type=Deployment) if runs else None
    except DecodeError:
        raise CannotRun(f"topic {name} belongs to another program: choose another --prefix") from None


async def create(cluster: Cluster, topics: Sequence[Topic], partitions: int, max_mail_mb: int) -> None:
    async with cluster.admin() as admin:
        replicas = min(3, len((await admin.describe_cluster())["brokers"]))
        safety = {"min.insync.replicas": str(max(1, replicas - 1))}
        wanted = [
            NewTopic(
                cluster.name(topic),
                1 if topic.single else partitions,
                replicas,
                topic_configs=topic.configs(max_mail_mb) | safety,
            )
            for topic in topics
        ]
        for name, code, *message in (await admin.create_topics(wanted)).topic_errors:
            if (error := errors.for_code(code)) not in (errors.NoError, errors.TopicAlreadyExistsError):
                raise CannotRun(f"cannot create topic {name}: {message[0] if message else error.__name__} {ASK}")
    # Brokers hear of a new topic a moment after the controller has made it.
    for _ in range(REQUEST_SECONDS * 10):
        await cluster.survey()
        if all(cluster.name(topic) in cluster.partitions for topic in topics):
            return
        await asyncio.sleep(0.1)


async def check_configs(cluster: Cluster, topics: Sequence[Topic], max_mail_mb: int) -> None:
    """Refuses what would lose state, warns of what limits mail, and notes each topic's largest record."""
    async with cluster.admin() as admin:
        try:
            responses = await admin.describe_configs(
                [ConfigResource(ConfigResourceType.TOPIC, cluster.name(topic)) for topic in topics]
            )
        except errors.IncompatibleBrokerVersion:
            responses = []
    found = {
        name: {entry[0]: entry[1] for entry in entries}
        for response in responses
        for _, _, _, name, entries in response.resources
    }
    for topic in topics:
        name, wanted = cluster.name(topic), topic.configs(max_mail_mb)
        if not found.get(name):
            log.warning("No right to see the settings of topic %s, so they are not checked", name)
            if topic is not RAW:  # a record over the real limit would stop every worker at every start
                cluster.limits[name] = LEAST_LIMIT
            continue
        policy = found[name].get("cleanup.policy")
        if policy != wanted["cleanup.policy"] and (topic.days is None or not topic.public):
            raise CannotRun(f"topic {name} has cleanup.policy={policy}, but needs {wanted['cleanup.policy']}. {ASK}")
        cluster.limits[name] = limit = int(found[name].get("max.message.bytes", wanted["max.message.bytes"]))
        if limit < LEAST_LIMIT and topic is not RAW:
            raise CannotRun(f"topic {name} has max.message.bytes={limit}, but needs at least {LEAST_LIMIT}. {ASK}")
        if limit < int(wanted["max.message.bytes"]) and not (topic is RAW and cluster.kafka.input_topic):
            log.warning("Topic %s has max.message.bytes=%d, not %s", name, limit, wanted["max.message.bytes"])
