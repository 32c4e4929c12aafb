"""A single-node Apache Kafka on loopback, for trying things and for tests."""

import base64
import os
import re
import socket
import subprocess
import time
import uuid
from collections.abc import Mapping, Sequence
from pathlib import Path

from ...models.errors import CannotRun
from ..locks import lock
from .installation import VERSION, jars, java
from .ports import free_port
from .topics import DEFAULT_PARTITIONS

__all__ = ["VERSION", "LocalBroker", "free_port", "jars", "java"]

START_SECONDS = 180
# The heap grows only as needed, up to what several of the largest mails take. The rest is for a quick start.
JVM = ["-Xms64m", "-Xmx1g", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData"]
LOGGING = [
    "-Dorg.slf4j.simpleLogger.showDateTime=true",
    "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
    "-Dorg.slf4j.simpleLogger.log.kafka.server.KafkaRaftServer=info",  # it says when the broker has started
]
PROPERTIES = {
    "process.roles": "broker,controller",
    "node.id": 1,
    "controller.listener.names": "CONTROLLER",
    "offsets.topic.replication.factor": 1,
    "offsets.topic.num.partitions": 1,
    "transaction.state.log.replication.factor": 1,
    "transaction.state.log.min.isr": 1,
    "transaction.state.log.num.partitions": 1,
    "group.initial.rebalance.delay.ms": 0,
    "group.min.session.timeout.ms": 1000,
    "num.network.threads": 2,
    "num.io.threads": 2,
    "log.cleaner.dedupe.buffer.size": 16 << 20,
    "log.index.size.max.bytes": 1 << 20,
    # A topic that a producer brings into being before any worker has run is then fit to be mail.raw.
    "num.partitions": DEFAULT_PARTITIONS,
    "message.max.bytes": 64 << 20,
    "log.message.timestamp.type": "LogAppendTime",
    "log.retention.hours": 72,
}


def new_cluster_id() -> str:
    return base64.urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")


class LocalBroker:
    """One Kafka process, with its files in `data`. Several with one `cluster_id` and fit `properties` are a cluster."""

    def __init__(
        self, data: Path, port: int, properties: Mapping[str, object] | None = None, cluster_id: str | None = None
    ) -> None:
        self.data, self.port = data.resolve(), port
        self._cluster_id = cluster_id or new_cluster_id()
        self.log = self.data / "kafka.log"
        self._properties = dict(properties or {})
        self.process: subprocess.Popen[bytes] | None = None

    def start(self, format_options: Sequence[str] = ()) -> None:
        """Returns when the broker takes requests."""
        command = [java(), *JVM, *LOGGING, "-cp", str(jars() / "*")]
        try:
            socket.create_server(("127.0.0.1", self.port)).close()
        except OSError as error:
            raise CannotRun(f"cannot listen on port {self.port}: {os.strerror(error.errno or 0)}") from None
        self.data.mkdir(parents=True, exist_ok=True, mode=0o700)
        # Java inherits the lock with its output, and holds it for as long as it lives.
        with lock(self.log, refusal=f"another broker is using {self.data}") as log:
            log.truncate(0)
            config = str(self._configure())
            if not (self.data / "topics/meta.properties").exists():
                format_ = ["kafka.tools.StorageTool", "format", f"--cluster-id={self._cluster_id}", "-c", config]
                if subprocess.call([*command, *format_, *format_options], stdout=log, stderr=log):
                    raise self.failure()
            self.process = subprocess.Popen([*command, "kafka.Kafka", config], stdout=log, stderr=log)
        deadline = time.monotonic() + START_SECONDS
        while b"Kafka Server started" not in self.log.read_bytes():
            if self.process.poll() is not None or time.monotonic() > deadline:
                self.stop()
                raise self.failure()
            time.sleep(0.05)

    def stop(self) -> None:
        if self.process is not None:
            self.process.terminate()
            try:
                self.process.wait(60)
            except subprocess.TimeoutExpired:
                self.process.kill()
                self.process.wait()

    def failure(self) -> CannotRun:
        lines = [line for line in self.log.read_text(errors="replace").splitlines() if not line.startswith("\t")]
        return CannotRun("\n".join([f"Kafka stopped. The end of {self.log}:", *lines[-5:]]))

    def _configure(self) -> Path:
        controller = f"127.0.0.1:{free_port()}"
        properties = PROPERTIES | {
            "log.dirs": self.data / "topics",
            "controller.quorum.voters": f"1@{controller}",
            "listeners": f"CLIENT://127.0.0.1:{self.port},CONTROLLER://{controller}",
            "listener.security.protocol.map": "CLIENT:PLAINTEXT,CONTROLLER:PLAINTEXT",
            "inter.broker.listener.name": "CLIENT",
        }
        text = "".join(f"{name}={value}\n" for name, value in (properties | self._properties).items())
        path = self.data / "server.properties"
        # Java reads such a file as Latin-1.
        path.write_text(
            re.sub(r"[^\0-~]", lambda odd: "\\u" + odd[0].encode("utf-16-be").hex(" ", 2).replace(" ", "\\u"), text)
        )
        return path
