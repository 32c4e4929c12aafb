"""Fixtures for every test that needs Kafka: one real broker for the session, and a fresh prefix for each test.

    def test_something(kafka):
        worker = kafka.worker("--k", 2)           # returns once it is ready; stopped when the test ends
        kafka.send("raw", [make_mail("<p>Hi")])   # by an independent client
        [event] = kafka.events(1)
        kafka.settle()                            # every step has taken all that was sent
        run("templates", *kafka.flags)

Without Java, tests marked `mock_serves` run on librdkafka's mock and the others are skipped. Under CI they fail.
"""

import json
import logging
import os
import re
import secrets
import signal
import subprocess
import sys
import time
import urllib.error
import urllib.request
from contextlib import suppress
from functools import partial
from pathlib import Path

import pytest
from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, KafkaException, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, AlterConfigOpType, ConfigEntry, ConfigResource

from mailstencil.models.errors import CannotRun
from mailstencil.schemas.kafka import KafkaSettings
from mailstencil.streams.kafka.broker import LocalBroker, free_port, jars, java
from mailstencil.streams.kafka.topics import TOPICS
from tests.support import COMMAND, SECRET

PATIENCE = 180  # seconds; reached only by a test that fails
PARTITIONS = 4
QUIET = logging.getLogger("librdkafka")
QUIET.setLevel(logging.CRITICAL)


def pytest_configure(config):
    config.addinivalue_line("markers", "mock_serves: without Java, this test runs on librdkafka's mock cluster")


def wait_for(condition, what="the condition", seconds=PATIENCE, pause=0.1):
    """The first true value that `condition()` gives."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"waited {seconds} s for {what}"
        time.sleep(pause)
    return value


def patched(name):
    """The command, as that function of unguarded.py changes it."""
    return [sys.executable, Path(__file__).with_name("unguarded.py"), name]


class Worker:
    """A `mailstencil worker` process."""

    def __init__(self, command, state, log, env):
        self.state, self._log = state, log
        with log.open("w") as file:
            self.process = subprocess.Popen(command, stdout=file, stderr=file, env=env)
        self.watched = True  # its exit fails whatever the test is waiting for

    @property
    def log(self):
        return self._log.read_text(errors="replace")

    @property
    def port(self):
        return int(wait_for(lambda: self.check() or re.search(r"http://[\d.]+:(\d+)/", self.log), "the web port")[1])

    def check(self):
        assert not self.watched or self.process.poll() is None, f"the worker has exited:\n{self.log}"

    def get(self, path):
        """The text of a page, or None unless its status is 200."""
        try:
            opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            with opener.open(f"http://127.0.0.1:{self.port}{path}", timeout=PATIENCE) as response:
                return response.read().decode()
        except (urllib.error.URLError, ConnectionError):
            return None

    def metric(self, name, **labels):
        """The sum of the samples that have this name and these labels."""
        lines = re.findall(rf"^{name}(\{{.*\}})? (\S+)$", self.get("/metrics") or "", re.MULTILINE)
        return sum(float(n) for found, n in lines if all(f'{key}="{value}"' in found for key, value in labels.items()))

    def ready(self):
        wait_for(lambda: self.get("/readyz"), "the worker to be ready")
        return self

    def exited(self):
        """Its exit status, once it ends of its own accord."""
        self.watched = False
        return self.process.wait(PATIENCE)

    def stop(self):
        """SIGTERM, which must end it cleanly."""
        self.process.terminate()
        assert self.exited() == 0, self.log

    def kill(self):
        self.process.kill()
        self.exited()

    def freeze(self):
        self.process.send_signal(signal.SIGSTOP)

    def thaw(self):
        self.process.send_signal(signal.SIGCONT)


class Kafka:
    """One prefix on a broker. Topics are named by their suffix, such as "raw"."""

    def __init__(self, address, folder, prefix=None, client=None, flags=()):
        self.address, self.folder = address, folder
        self.prefix = prefix or f"t{secrets.token_hex(4)}"
        self.flags = ["--broker", address, "--prefix", self.prefix, *flags]
        self.settings = KafkaSettings(broker=address, prefix=self.prefix)
        self.env = os.environ | {"MAILSTENCIL_SECRET": SECRET}
        self.client = {"bootstrap.servers": address, "logger": QUIET, **(client or {})}
        self.command = COMMAND
        self.workers = []
        self.producer = Producer(self.client | {"message.max.bytes": 100 << 20, "enable.idempotence": True})
        self._offsets = self._consumer(f"{self.prefix}.workers")

    def topic(self, suffix):
        return f"{self.prefix}.{suffix}"

    def worker(self, *flags, state=None, wait=True, env=None, command=None):
        """Start a worker, with a new state folder unless one is given."""
        number = len(self.workers)
        state = state or self.folder / f"state-{number}"
        usual = ["--state", state, "--web-port", 0, "--partitions", PARTITIONS, "--session-seconds", 6]
        line = [*(command or self.command), "worker", *map(str, [*self.flags, *usual, *flags])]
        self.workers.append(Worker(line, state, self.folder / f"worker-{number}.log", self.env | (env or {})))
        return self.workers[-1].ready() if wait else self.workers[-1]

    def shared_by(self, *workers):
        """Wait until each of these workers has some of the templates' partitions, and together they have all."""

        def shared():
            counts = [worker.metric("mailstencil_partitions", step="templates") for worker in workers]
            return all(counts) and sum(counts) == self.partitions("shapes")

        self.wait_for(shared, "the workers to share the partitions")

    def wait_for(self, condition, what="the condition", **options):
        """As `wait_for`, but a worker's exit ends the wait at once."""

        def checked():
            for worker in self.workers:
                worker.check()
            return condition()

        return wait_for(checked, what, **options)

    def send(self, suffix, values, **options):
        """Send each value: bytes, a dict for JSON, or a pair of that and a dict of `key`, `headers`, `partition`."""
        failures = []
        for item in values:
            value, own = item if isinstance(item, tuple) else (item, {})
            value = json.dumps(value).encode() if isinstance(value, dict) else value
            self.producer.produce(
                self.topic(suffix), value, on_delivery=lambda error, _: failures.append(error), **options | own
            )
            if len(self.producer) > 2000:
                self.producer.flush(PATIENCE)
        assert self.producer.flush(PATIENCE) == 0
        assert not any(failures), set(filter(None, failures))

    def configure(self, suffix, configs):
        """Change a topic's settings, and wait until the broker has them."""
        admin = AdminClient(self.client)
        change = AlterConfigOpType.SET
        entries = [ConfigEntry(name, str(value), incremental_operation=change) for name, value in configs.items()]
        topic = ConfigResource("topic", self.topic(suffix), incremental_configs=entries)
        admin.incremental_alter_configs([topic])[topic].result()

        def changed():
            found = admin.describe_configs([topic])[topic].result()
            return all(found[name].value in (str(value), f"{value}.0") for name, value in configs.items())

        wait_for(changed, "the new settings")

    def partitions(self, suffix):
        found = self.producer.list_topics(timeout=PATIENCE).topics.get(self.topic(suffix))
        return len(found.partitions) if found else 0

    def read(self, suffix, at_least=0):
        """All the committed records of a topic, as confluent-kafka's messages, once there are enough."""
        count = self.wait_for(lambda: self.partitions(suffix), f"topic {suffix}")
        consumer = self._consumer(self.topic("tests"))
        consumer.assign([TopicPartition(self.topic(suffix), number, OFFSET_BEGINNING) for number in range(count)])
        records, ended = [], set()

        def enough():
            for message in consumer.consume(10_000, 0.05):
                if not message.error():
                    records.append(message)
                    ended.discard(message.partition())
                elif message.error().code() == KafkaError._PARTITION_EOF:
                    ended.add(message.partition())
            return len(ended) == count and len(records) >= at_least

        try:
            self.wait_for(enough, f"{at_least} records in {suffix}", pause=0)
        finally:
            consumer.close()
        return records

    def events(self, at_least=0):
        return [json.loads(message.value()) for message in self.read("classified", at_least)]

    def compacted(self, suffix):
        """The last value of each key that is not deleted."""
        last = {message.key(): message.value() for message in self.read(suffix)}
        return {key: value for key, value in last.items() if value is not None}

    def lag(self, suffix):
        """The records of a topic whose offsets the workers have not committed."""
        places = [TopicPartition(self.topic(suffix), number) for number in range(self.partitions(suffix))]
        ends = [self._offsets.get_watermark_offsets(place, PATIENCE)[1] for place in places]
        committed = self._offsets.committed(places, PATIENCE)
        return sum(max(0, end - max(0, place.offset)) for end, place in zip(ends, committed, strict=True))

    def rewind(self, suffix):
        """Set the workers' offsets back to the start, as an operator may once they have all stopped."""
        places = [TopicPartition(self.topic(suffix), number, 0) for number in range(self.partitions(suffix))]

        def accepted():
            with suppress(KafkaException):  # until the group has no members
                return not any(place.error for place in self._offsets.commit(offsets=places, asynchronous=False))

        wait_for(accepted, "the group to be empty")

    def settle(self, *suffixes):
        """Wait until the workers have taken all that these topics hold, one after another. By default: the mail's."""

        def taken(suffix):
            with suppress(KafkaException):  # a broker that has just restarted does not know the group yet
                return self.lag(suffix) == 0

        for suffix in suffixes or ("raw", "labels", "actions", "shapes"):
            self.wait_for(partial(taken, suffix), f"the workers to take all of {suffix}")

    def close(self):
        for worker in self.workers:
            worker.kill()
        self._offsets.close()

    def _consumer(self, group):
        options = {"group.id": group, "enable.auto.commit": False, "enable.partition.eof": True}
        return Consumer(self.client | options | {"fetch.wait.max.ms": 50, "auto.offset.reset": "earliest"})


def why_no_kafka():
    try:
        java(), jars()
    except CannotRun as error:
        if os.environ.get("CI", "").lower() in ("true", "1"):
            raise
        return str(error)
    return None


@pytest.fixture(scope="session")
def broker(tmp_path_factory):
    """The session's LocalBroker, or None where Kafka cannot run."""
    if why_no_kafka():
        yield None
        return
    local = LocalBroker(tmp_path_factory.mktemp("broker"), free_port(), {"log.cleaner.backoff.ms": 500})
    try:
        local.start()
        yield local
    finally:
        local.stop()


@pytest.fixture
def kafka(broker, request, tmp_path):
    if broker is not None:
        cluster = Kafka(f"127.0.0.1:{broker.port}", tmp_path)
    elif request.node.get_closest_marker("mock_serves"):
        mock = Producer({"test.mock.num.brokers": 1, "logger": QUIET})
        [node] = mock.list_topics(timeout=PATIENCE).brokers.values()
        cluster = Kafka(f"{node.host}:{node.port}", tmp_path)
        cluster.command = patched("on_the_mock")
        for topic in TOPICS:  # the mock makes a topic of four partitions when it is first asked for one
            mock.list_topics(cluster.topic(topic.suffix), timeout=PATIENCE)
    else:
        pytest.skip(f"needs real Kafka. {why_no_kafka()}")
    yield cluster
    cluster.close()
    for number, worker in enumerate(cluster.workers):
        print(f"--- the log of worker {number}\n{worker.log}")
