"""Creates the topics that are missing, checks those that exist, and checks that all workers agree."""

import asyncio
import logging
import secrets
from collections.abc import Sequence
from time import monotonic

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
from .compat import Admin
from .failures import Unreachable
from .reading import read_to_end
from .records import Send
from .topics import DEFAULT_PARTITIONS, RAW, REPLICAS, SETTINGS, SHAPES, TOPICS, Topic, replica_configs
from .writer import Writer

log = logging.getLogger("mailstencil")
LEAST_LIMIT = 1_000_000  # just under Kafka's default; our batches are made to fit it
REFUSALS = 4  # in a row; a broker that is starting, or a proxy before it, may hang up for a moment
COORDINATOR_SECONDS = 40  # creating the log takes a second or two
# By the type of coordinator in Kafka's protocol: what it serves, and the broker's setting for its log.
INTERNAL_TOPICS = {
    0: ("consumer groups", "offsets.topic.replication.factor"),
    1: ("transactions", "transaction.state.log.replication.factor"),
}
ASK = "`mailstencil topics` prints the topics and rights to ask the cluster's owner for"
MOVE = "run `mailstencil backup`, and `mailstencil restore` under a new --prefix"


async def wait_for_broker(cluster: Cluster) -> None:
    """Wait for as long as nothing answers. Raises Unreachable if a broker refuses us, as for a wrong password."""
    refusals, next_warning = 0, 0.0
    while True:
        try:
            return await cluster.survey()
        except Unreachable as error:
            refusals = 0 if error.absent else refusals + 1
            if refusals == REFUSALS:
                raise
            if error.absent and monotonic() >= next_warning:
                log.warning("Waiting, as this worker %s", error)
                next_warning = monotonic() + 30
        await asyncio.sleep(0.5)


async def provision(cluster: Cluster, options: WorkerSettings, max_mail_mb: int, stamp: Stamp) -> Deployment:
    """Make a cluster that has been surveyed fit for a worker, or raise CannotRun with the cure."""
    partitions = await provision_topics(cluster, options, max_mail_mb)
    deployment = await read_deployment(cluster)
    if deployment is None:
        # Workers that start together may all write one. Each has a key of its own, and the first holds.
        ours = Deployment(id=secrets.token_hex(8), stamp=stamp, partitions=partitions)
        async with Writer(cluster) as writer:
            await writer.write([Send(SETTINGS, json.encode(ours), ours.id.encode())])
        deployment = await read_deployment(cluster) or ours
    check_deployment(cluster, deployment, stamp)
    return deployment


async def provision_topics(cluster: Cluster, options: WorkerSettings, max_mail_mb: int) -> int:
    """Create and check the topics. Returns the number of the state's partitions."""
    if options.partitions is not None and options.partitions < 1:
        raise CannotRun("--partitions must be at least 1")
    if options.replicas is not None and options.replicas < 1:
        raise CannotRun("--replicas must be at least 1")
    partitions = options.partitions or cluster.partitions.get(cluster.name(SHAPES), DEFAULT_PARTITIONS)
    if cluster.kafka.input_topic and cluster.kafka.input_topic not in cluster.partitions:
        raise CannotRun(f"--input-topic: there is no topic {cluster.kafka.input_topic}, or no right to see it")
    if missing := [topic for topic in TOPICS if cluster.name(topic) not in cluster.partitions]:
        if not options.create_topics:
            raise CannotRun(f"these topics are missing: {', '.join(map(cluster.name, missing))}. {ASK}")
        await create(cluster, missing, partitions, max_mail_mb, options.replicas)
    for topic in TOPICS:
        found, wanted = cluster.require(topic), 1 if topic.single else partitions
        if found != wanted and not topic.public:
            cure = "" if topic.single else f". To change their number, {MOVE}"
            raise CannotRun(f"topic {cluster.name(topic)} has {found} partitions, but needs {wanted}{cure}")
    wanted = options.replicas or min(REPLICAS, len(cluster.brokers))
    if few := [name for name in sorted(cluster.names) if cluster.replicas[name] < wanted]:
        log.warning(
            "These topics have fewer than %d replicas, so one broker's loss stops them: %s", wanted, ", ".join(few)
        )
    await check_configs(cluster, TOPICS, max_mail_mb)
    async with cluster.admin() as admin:
        await cluster.check_topics(admin.client.ask)
        await asyncio.gather(*(_wait_for_coordinator(cluster, admin, kind) for kind in INTERNAL_TOPICS))
    return partitions


def check_deployment(cluster: Cluster, deployment: Deployment, stamp: Stamp) -> None:
    check_stamp(deployment.stamp, stamp, f"the state under --prefix {cluster.kafka.prefix}")
    if deployment.partitions != (found := cluster.require(SHAPES)):
        raise CannotRun(
            f"topic {cluster.name(SHAPES)} has {found} partitions, but the state was made with "
            f"{deployment.partitions}, and senders cannot move between them: {MOVE}"
        )


async def read_deployment(cluster: Cluster) -> Deployment | None:
    """Raises CannotRun while a restore is unfinished."""
    deployment, restoring = await read_settings(cluster)
    if restoring:
        raise CannotRun(
            f"a restore under --prefix {cluster.kafka.prefix} has not finished: wait for it, "
            "or run `mailstencil restore` again"
        )
    return deployment


async def read_settings(cluster: Cluster) -> tuple[Deployment | None, str | None]:
    """The deployment, and the id of the backup that is being restored into it."""
    records = [record async for run in read_to_end(cluster, SETTINGS) for record in run]
    if not records:
        return None, None
    try:
        deployment = json.decode(records[0].value or b"", type=Deployment)
    except DecodeError:
        raise CannotRun(f"topic {cluster.name(SETTINGS)} belongs to another program: choose another --prefix") from None
    restoring = {record.key: record.value for record in records}.get(restoring_key(deployment))
    return deployment, restoring.decode() if restoring else None


def restoring_key(deployment: Deployment) -> bytes:
    return f"restoring/{deployment.id}".encode()


async def _wait_for_coordinator(cluster: Cluster, admin: Admin, kind: int) -> None:
    """Kafka creates its own topics on first use. Where it cannot, aiokafka would look for their leader for ever."""
    what, setting = INTERNAL_TOPICS[kind]
    problem = (
        f"Kafka has no coordinator for {what}. It cannot create their log while fewer brokers are up than its "
        f"{setting}: start the others, or lower that setting"
    )
    started, warned = monotonic(), False
    while True:
        try:
            await admin.find_coordinator(cluster.group, kind)
        except errors.GroupCoordinatorNotAvailableError:
            if monotonic() - started > COORDINATOR_SECONDS:
                raise CannotRun(problem) from None
            if monotonic() - started > COORDINATOR_SECONDS / 4 and not warned:
                log.warning("Waiting: %s", problem)
                warned = True
            await asyncio.sleep(0.2)
        else:
            return


async def create(
    cluster: Cluster, topics: Sequence[Topic], partitions: int, max_mail_mb: int, replicas: int | None = None
) -> None:
    """Create topics with that many replicas, or else with three or as many as the cluster has brokers."""
    # Kafka does not list a broker that is down, but it does place replicas on it. So ask for the most first.
    least = replicas or min(REPLICAS, len(cluster.brokers))
    async with cluster.admin() as admin:
        for count in range(replicas or REPLICAS, least - 1, -1):
            configs = {topic: topic.configs(max_mail_mb) | replica_configs(count) for topic in topics}
            wanted = [
                NewTopic(cluster.name(topic), 1 if topic.single else partitions, count, topic_configs=own)
                for topic, own in configs.items()
            ]
            results = (await admin.create_topics(wanted)).topic_errors
            refused = [(name, errors.for_code(code), message) for name, code, *message in results]
            refused = [one for one in refused if one[1] not in (errors.NoError, errors.TopicAlreadyExistsError)]
            if not any(error is errors.InvalidReplicationFactorError for _, error, _ in refused):
                break
    for name, error, message in refused:
        reason = (message[0] if message and message[0] else error.__name__).rstrip(".")
        raise CannotRun(f"cannot create topic {name}: {reason}. {_cure(cluster, name, error, reason, max_mail_mb)}")
    if replicas is None and count < REPLICAS:
        alone = count == len(cluster.servers) == 1
        message = "New topics have %d of %d replicas, as Kafka knows of no more brokers"
        log.log(logging.INFO if alone else logging.WARNING, message, count, REPLICAS)
    # Brokers hear of a new topic a moment after the controller has made it.
    for _ in range(REQUEST_SECONDS * 10):
        await cluster.survey()
        if all(cluster.name(topic) in cluster.partitions for topic in topics):
            return
        await asyncio.sleep(0.1)


def _cure(cluster: Cluster, name: str, error: type[Exception], reason: str, max_mail_mb: int) -> str:
    if error is errors.InvalidReplicationFactorError:
        return "Start the brokers that are down, or accept fewer copies with --replicas N"
    about_settings = error in (
        errors.PolicyViolationError,
        errors.InvalidConfigurationError,
        errors.InvalidRequestError,
    )
    if name == cluster.name(RAW) and (about_settings or "message.bytes" in reason):
        return (
            f"It asks for records of {max_mail_mb + 1} MB. Where the cluster allows less, set --max-mail-mb to one "
            "below its limit: 7 for records of 8 MB"
        )
    return ASK


async def check_configs(cluster: Cluster, topics: Sequence[Topic], max_mail_mb: int) -> None:
    """Refuses what would lose state, warns of what limits mail, and notes each topic's limits."""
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
        cluster.tombstone_seconds[name] = int(found[name].get("delete.retention.ms", 0)) / 1000
        cluster.limits[name] = limit = int(found[name].get("max.message.bytes", wanted["max.message.bytes"]))
        if limit < LEAST_LIMIT and topic is not RAW:
            raise CannotRun(f"topic {name} has max.message.bytes={limit}, but needs at least {LEAST_LIMIT}. {ASK}")
        if limit < int(wanted["max.message.bytes"]) and not (topic is RAW and cluster.kafka.input_topic):
            log.warning("Topic %s has max.message.bytes=%d, not %s", name, limit, wanted["max.message.bytes"])
