"""Connections to the cluster."""

import asyncio
import re
import ssl
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Sequence
from contextlib import AbstractContextManager, asynccontextmanager, suppress
from time import monotonic
from typing import Any

from aiokafka import errors

from ...models.errors import CannotRun
from ...schemas.kafka import KafkaSettings
from . import failures
from .compat import Admin, Consumer, Producer
from .protocol import TopicIdsRequest
from .topics import RECORD_BYTES, TOPICS, Topic

# How long a broker may stay away before a write fails. A rolling restart takes less.
REQUEST_SECONDS = 60
# Below Kafka's default limit of 1 MB for a batch of records, so that only a single large record can pass it.
BATCH_BYTES = 900_000
# A dead worker's open transaction holds up readers until its successor starts, or for this long.
TRANSACTION_SECONDS = 60
STOP_SECONDS = 2
# Each client asks this often which brokers and partitions there are. That is how it learns of a failover from a frozen
# broker, which breaks no connection, and of new partitions.
METADATA_SECONDS = 4
RECORD_OVERHEAD = 1024  # the headers of a batch and of a record


class Cluster:
    """One cluster, seen through one prefix."""

    def __init__(self, kafka: KafkaSettings) -> None:
        names = {"--prefix": kafka.prefix, "--input-topic": kafka.input_topic, "--tables-prefix": kafka.tables_prefix}
        for flag, name in names.items():
            if name is not None and not re.fullmatch(r"[A-Za-z0-9._-]{1,200}", name):
                raise CannotRun(f"{flag} may hold only letters, digits, dots, hyphens and underscores")
        if bool(kafka.sasl_username) != bool(kafka.sasl_password):
            raise CannotRun("SASL needs both --sasl-username and MAILSTENCIL_SASL_PASSWORD")
        self.kafka = kafka
        self.servers = [_server(server) for server in kafka.broker.split(",")]
        self.tls = _tls_context(kafka)
        self.group = f"{kafka.prefix}.workers"
        # By topic name, as `survey` last found them:
        self.partitions: dict[str, int] = {}
        self.replicas: dict[str, int] = {}
        self.brokers: set[int] = set()  # also those that are down, if they hold a replica
        self._addresses: dict[int, str] = {}  # of the brokers that have been seen, by id
        # By topic name, where the cluster has told us:
        self.ids: dict[str, str] = {}
        self.limits: dict[str, int] = {}  # max.message.bytes
        self.tombstone_seconds: dict[str, float] = {}  # delete.retention.ms

    @property
    def names(self) -> set[str]:
        """The names of all our topics."""
        return set(map(self.name, TOPICS))

    def name(self, topic: Topic) -> str:
        return topic.name(self.kafka)

    def room(self, topic: Topic) -> int:
        """The most bytes of key, headers and value that one record of the topic can hold."""
        return self.limits.get(self.name(topic), RECORD_BYTES) - RECORD_OVERHEAD

    def _options(self) -> dict[str, Any]:
        plain, secure = ("SASL_PLAINTEXT", "SASL_SSL") if self.kafka.sasl_username else ("PLAINTEXT", "SSL")
        return {
            "bootstrap_servers": list({*self.servers, *self._addresses.values()}),  # those that were given may be down
            "client_id": "mailstencil",
            "request_timeout_ms": REQUEST_SECONDS * 1000,
            "metadata_max_age_ms": METADATA_SECONDS * 1000,
            "security_protocol": secure if self.tls else plain,
            "ssl_context": self.tls,
            "sasl_mechanism": self.kafka.sasl_mechanism,
            "sasl_plain_username": self.kafka.sasl_username,
            "sasl_plain_password": self.kafka.sasl_password,
        }

    def new_consumer(self, **options: Any) -> Consumer:
        """A consumer of committed records, not yet started."""
        defaults: dict[str, Any] = {
            "isolation_level": "read_committed",
            "auto_offset_reset": "earliest",
            "enable_auto_commit": False,
        }
        return Consumer(**self._options() | defaults | options)

    @asynccontextmanager
    async def consumer(self, **options: Any) -> AsyncIterator[Consumer]:
        """A running consumer that joins no group: assign it partitions."""
        consumer = self.new_consumer(**options)
        try:
            await start_client(consumer)
            yield consumer
        finally:
            await stop_client(consumer)

    def producer(self, transactional_id: str | None = None) -> Producer:
        """An idempotent producer, not yet started."""
        return Producer(
            **self._options(),
            enable_idempotence=True,
            transactional_id=transactional_id,
            transaction_timeout_ms=TRANSACTION_SECONDS * 1000,
            max_batch_size=BATCH_BYTES,
        )

    @asynccontextmanager
    async def admin(self) -> AsyncIterator[Admin]:
        """A running admin client. Raises Unreachable, with advice, if no broker lets it in."""
        admin = Admin(**self._options())
        try:
            with failures.connecting(self.kafka):
                await admin.start()
            yield admin
        finally:
            await admin.close()

    async def survey(self) -> None:
        """Learn which topics and brokers exist."""
        async with self.admin() as admin:
            topics = {topic["topic"]: topic["partitions"] for topic in await admin.describe_topics()}
            self._note_brokers(listed := admin.client.cluster.brokers())
        self.brokers = {broker.nodeId for broker in listed}
        self.partitions = {name: len(partitions) for name, partitions in topics.items() if partitions}
        self.replicas = {name: min(len(one["replicas"]) for one in topics[name]) for name in self.partitions}
        self.brokers |= {node for partitions in topics.values() for one in partitions for node in one["replicas"]}

    async def check_topics(self, ask: Callable[[Any], Awaitable[Any]]) -> bool:
        """Note the ids and partitions of our topics, by `ask`ing a broker. Returns whether one answered.

        Raises CannotRun if a topic has gone, or been made anew, since the first call.
        """
        for _ in range(3):  # one broker may hear of a new topic a moment after the others
            try:
                answer = await ask(TopicIdsRequest(list(self.names)))
            except errors.KafkaConnectionError:
                return False
            except NotImplementedError:  # a broker from before Kafka 2.8
                return True
            self._note_brokers(answer.brokers)
            found = answer.found()
            gone = [name for name in self.names if name not in found]
            anew = [name for name, (topic_id, _) in found.items() if self.ids.setdefault(name, topic_id) != topic_id]
            if not gone and not anew:
                self.partitions |= {name: count for name, (_, count) in found.items()}
                return True
            await asyncio.sleep(1)
        raise CannotRun(
            f"topic {min(gone or anew)} was deleted{'' if gone else ' and made anew'} while this worker ran, "
            "and what it held is lost. Start the worker again to go on"
        )

    def _note_brokers(self, brokers: Iterable[Sequence[Any]]) -> None:
        self._addresses |= {
            node: f"[{host}]:{port}" if ":" in host else f"{host}:{port}" for node, host, port, *_ in brokers
        }

    def require(self, topic: Topic) -> int:
        """The number of partitions of a topic that must exist."""
        if self.name(topic) not in self.partitions:
            raise CannotRun(
                f"there is no topic {self.name(topic)} at {self.kafka.broker}, or no right to see it: "
                "check --prefix, or start `mailstencil worker`, which creates it"
            )
        return self.partitions[self.name(topic)]

    def explained(self) -> AbstractContextManager[None]:
        """Turn a Kafka error into CannotRun."""
        return failures.explained(self.kafka)


async def start_client(client: Consumer | Producer) -> None:
    """The cluster has answered before, so give it time to come back."""
    deadline = monotonic() + REQUEST_SECONDS
    while True:
        try:
            await client.start()
        except errors.KafkaConnectionError:
            if monotonic() > deadline:
                raise
            await asyncio.sleep(0.5)
        else:
            return


async def stop_client(client: Consumer | Producer) -> None:
    """In a task of its own, because aiokafka's `stop` may swallow its caller's cancellation, or raise a false one."""

    async def stop() -> None:
        try:
            # Every write was awaited, so all that can be left is a failed one, which would be retried for ever.
            with suppress(errors.KafkaError, TimeoutError):
                await asyncio.wait_for(client.stop(), STOP_SECONDS)
        finally:
            await client.client.close()

    await asyncio.wait([asyncio.create_task(stop())])


def _server(text: str) -> str:
    match = re.fullmatch(r"(?:\w+://)?([\w.-]+|\[[\da-fA-F:]+\])(?::(\d{1,5}))?/?", text.strip())
    if not match or int(match[2] or 0) > 65535:
        raise CannotRun(f"--broker must be HOST:PORT, not {text!r}")
    return f"{match[1]}:{match[2] or 9092}"


def _tls_context(kafka: KafkaSettings) -> ssl.SSLContext | None:
    if not (kafka.tls or kafka.tls_ca or kafka.tls_cert or kafka.tls_key):
        return None
    if kafka.tls_key and not kafka.tls_cert:
        raise CannotRun("--tls-key needs --tls-cert")
    culprit = f"--tls-ca {kafka.tls_ca}"
    try:
        context = ssl.create_default_context(cafile=kafka.tls_ca)
        if kafka.tls_cert:
            culprit = f"--tls-cert {kafka.tls_cert} and its key"
            context.load_cert_chain(kafka.tls_cert, kafka.tls_key, password="")
    except OSError as error:
        reason = "not PEM, or locked by a password" if isinstance(error, ssl.SSLError) else error.strerror
        raise CannotRun(f"cannot use {culprit}: {reason}") from None
    return context
