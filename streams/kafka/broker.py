"""A single-node Apache Kafka on loopback, for trying things and for tests. Maven fetches its jars once."""

import base64
import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Mapping, Sequence
from pathlib import Path

from ...models.errors import CannotRun
from ..locks import lock
from .topics import DEFAULT_PARTITIONS

VERSION = "4.1.1"
JAVA = 17
START_SECONDS = 180
INSTALL = (
    f"install Java {JAVA} or later and Maven (Debian, Ubuntu: apt install default-jre-headless maven; "
    "macOS: brew install maven), or run Kafka in Docker: see compose/"
)
POM = f"""<project><modelVersion>4.0.0</modelVersion>
<groupId>mailstencil</groupId><artifactId>broker</artifactId><version>1</version><dependencies>
<dependency><groupId>org.apache.kafka</groupId><artifactId>kafka_2.13</artifactId><version>{VERSION}</version>
</dependency><dependency><groupId>org.slf4j</groupId><artifactId>slf4j-simple</artifactId><version>1.7.36</version>
</dependency></dependencies></project>"""
# The heap grows only as needed, up to what several of the largest mails take. The rest is for a quick start.
JVM = ["-Xms64m", "-Xmx1g", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData"]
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


def java() -> str:
    home = os.environ.get("JAVA_HOME")
    for path in filter(None, [home and shutil.which("java", path=Path(home, "bin")), shutil.which("java")]):
        said = subprocess.run([path, "-version"], capture_output=True, text=True, check=False).stderr
        if (version := re.search(r'version "(\d+)', said)) and int(version[1]) >= JAVA:
            return path
    raise CannotRun(f"Kafka needs Java {JAVA}, which was not found: {INSTALL}")


def jars() -> Path:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "mailstencil"
    folder = cache / f"kafka-{VERSION}"
    if folder.is_dir():
        return folder
    if not shutil.which("mvn"):
        raise CannotRun(f"Maven, which fetches Kafka, was not found: {INSTALL}")
    print(f"Fetching Apache Kafka {VERSION} (45 MB) into {cache}, once", file=sys.stderr)
    cache.mkdir(parents=True, exist_ok=True)
    with lock(cache / "lock", refusal=None), tempfile.TemporaryDirectory(dir=cache) as scratch:
        if not folder.is_dir():
            Path(scratch, "pom.xml").write_text(POM)
            goal = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies"
            command = ["mvn", "--batch-mode", "--quiet", goal, "-DoutputDirectory=jars", "-DincludeScope=runtime"]
            done = subprocess.run(command, cwd=scratch, capture_output=True, text=True, check=False)
            if done.returncode:
                raise CannotRun(f"Maven could not fetch Kafka:\n{(done.stdout + done.stderr).strip()[:1500]}")
            Path(scratch, "jars").rename(folder)
    return folder


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port: int = probe.getsockname()[1]
    return port


class LocalBroker:
    def __init__(self, data: Path, port: int, properties: Mapping[str, object] | None = None) -> None:
        self.data, self.port = data.resolve(), port
        self.log = self.data / "kafka.log"
        self._properties = dict(properties or {})
        self.process: subprocess.Popen[bytes] | None = None

    def start(self, format_options: Sequence[str] = ()) -> None:
        """Returns when the broker takes requests."""
        command = [java(), *JVM, "-Dorg.slf4j.simpleLogger.showDateTime=true", "-cp", str(jars() / "*")]
        command[1:1] = ["-Dorg.slf4j.simpleLogger.defaultLogLevel=warn"]
        command[1:1] = ["-Dorg.slf4j.simpleLogger.log.kafka.server.KafkaRaftServer=info"]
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
                cluster = base64.urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")
                format_ = ["kafka.tools.StorageTool", "format", f"--cluster-id={cluster}", "-c", config]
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
