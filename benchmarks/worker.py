"""The whole worker on real Kafka, beside a default Faust agent that only copies the same mail. Linux only.

python -m benchmarks.worker [--stream real|generated] [--mails N] [--only cost|skew]

CPU is that of the worker's process, all threads; the broker's is left out. Throughput and latency are wall time, and
mean something only on an idle machine.
"""

import argparse
import itertools
import json
import os
import random
import re
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path

from confluent_kafka import OFFSET_END, Consumer, TopicPartition

from benchmarks import baseline
from mailstencil.streams.demo import generate
from mailstencil.streams.kafka.broker import LocalBroker, free_port
from mailstencil.streams.kafka.topics import DEFAULT_PARTITIONS
from tests.kafka.fixtures import Kafka

LAPS = 3  # the two take turns, so that a busy spell on the machine slows them alike
WARM = 6000  # mails before any is measured: every template is then known and past k
LIVE_SECONDS = 15
IDLE_SECONDS = 10
FLAGS = ["--partitions", DEFAULT_PARTITIONS, "--session-seconds", 300]


def cpu_seconds(process):
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def peak_mb(process):
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1]) / 1024


def stream(kind):
    if kind == "real":
        return baseline.replay(baseline.originals(), 10**6)
    return (mail.raw for mail in generate(10**6, days=28))


def ref_of(raw):
    """The copying agent drops headers, so a mail is known by its bytes."""
    return str(hash(raw))


def spread(mails):
    """In runs of twenty, as a busy producer's batches are."""
    return [(raw, {"partition": number // 20 % DEFAULT_PARTITIONS}) for number, raw in enumerate(mails)]


class Rival:
    """A process under test, with topics of its own. It writes a record to `output` for each mail."""

    output: str

    def __init__(self, kafka, process, stack):
        self.kafka, self.process, self.sent = kafka, process, 0
        options = {"group.id": "watcher", "fetch.wait.max.ms": 10}
        self._watcher = stack.enter_context(closing(Consumer(kafka.client | options)))
        self._places = [TopicPartition(kafka.topic(self.output), n, OFFSET_END) for n in range(DEFAULT_PARTITIONS)]

    def ref_in(self, value):
        """The `ref_of` the mail that a record of the output is for."""
        raise NotImplementedError

    def done(self):
        return sum(self._watcher.get_watermark_offsets(place)[1] for place in self._places) >= self.sent

    def backlog(self, mails):
        """The CPU and wall seconds that it takes to work off mail that is already waiting."""
        self.process.send_signal(signal.SIGSTOP)
        self.kafka.send("raw", spread(mails))
        self.sent += len(mails)
        cpu, wall = cpu_seconds(self.process), time.monotonic()
        self.process.send_signal(signal.SIGCONT)
        self.kafka.wait_for(self.done, pause=0.1, seconds=1000)
        return cpu_seconds(self.process) - cpu, time.monotonic() - wall

    def live(self, mails, rate):
        """The CPU seconds, and for each mail the seconds from `produce` until a consumer holds its committed record."""
        kafka, produced, waits = self.kafka, {}, []

        def collect():
            kafka.producer.poll(0)  # frees the mail that has been delivered
            waits.extend(time.time() - produced[self.ref_in(one.value())] for one in self._watcher.consume(1000, 0))
            return len(waits) >= len(mails)

        self._watcher.assign(self._places)
        self._watcher.poll(2)
        cpu, start = cpu_seconds(self.process), time.time()
        for number, raw in enumerate(mails):
            time.sleep(max(0, start + number / rate - time.time()))
            produced[ref := ref_of(raw)] = time.time()
            kafka.producer.produce(kafka.topic("raw"), raw, partition=number % DEFAULT_PARTITIONS, headers={"ref": ref})
            collect()
        self.sent += len(mails)
        kafka.wait_for(collect, pause=0.002)
        self._watcher.unassign()
        return cpu_seconds(self.process) - cpu, waits


class Worker(Rival):
    output = "classified"

    def __init__(self, kafka, stack):
        started = time.monotonic()
        self._worker = kafka.worker(*FLAGS)
        stack.callback(self._worker.kill)
        super().__init__(kafka, self._worker.process, stack)
        wall, cpu = time.monotonic() - started, cpu_seconds(self.process)
        print(f"The worker was ready in {wall:.1f} s, and {cpu:.1f} s of CPU")

    def ref_in(self, value):
        return json.loads(value)["ref"]

    def done(self):
        """Offsets also count the markers of transactions. The metric is exact, but each look costs the worker CPU."""
        return super().done() and self._worker.metric("mailstencil_mails_total") >= self.sent


class Copier(Rival):
    output = "copy"

    def __init__(self, kafka, stack):
        for suffix in ("raw", "copy"):
            kafka.producer.list_topics(kafka.topic(suffix))
        command = [sys.executable, "-m", "benchmarks.copy_agent", f"--datadir={kafka.folder}/copy"]
        process = subprocess.Popen(
            [*command, "worker", "--without-web"],
            env=os.environ | {"COPY_PREFIX": kafka.prefix, "COPY_BROKER": kafka.address},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        stack.callback(process.kill)
        super().__init__(kafka, process, stack)

    def ref_in(self, value):
        return ref_of(value)


def cost(new_kafka, source, count):
    def row(title, figures, digits=0):
        ours, theirs = figures
        ratio = f"{ours / theirs:8.2f}x" if theirs else ""
        print(f"{title:50}{ours:9,.{digits}f}{theirs:9,.{digits}f}{ratio}", flush=True)

    with ExitStack() as stack:
        rivals = Worker(new_kafka(), stack), Copier(new_kafka(), stack)
        warm = list(itertools.islice(source, WARM))
        for rival in rivals:
            rival.backlog(warm)
        cpu, wall = [0, 0], [0, 0]  # seconds a mail
        for _ in range(LAPS):
            mails = list(itertools.islice(source, count // LAPS))
            for index, rival in enumerate(rivals):
                for total, seconds in zip((cpu, wall), rival.backlog(mails), strict=True):
                    total[index] += seconds / len(mails) / LAPS
        print(f"{f'Mails of {statistics.mean(map(len, mails)) / 1000:.0f} KB':50}{'worker':>9}{'copy':>9}{'ratio':>9}")
        row("backlog: CPU microseconds a mail", (seconds * 1e6 for seconds in cpu))
        row("backlog: mails a second", (1 / seconds for seconds in wall))

        rate = 0.5 / wall[0]
        mails = list(itertools.islice(source, int(rate * LIVE_SECONDS)))
        cpu, waits = zip(*(rival.live(mails, rate) for rival in rivals), strict=True)
        row(f"live, {rate:,.0f} a second: CPU microseconds a mail", (seconds / len(mails) * 1e6 for seconds in cpu))
        for rank in (50, 90, 99):
            row(f"live: p{rank} of latency, ms", (statistics.quantiles(some, n=100)[rank - 1] * 1000 for some in waits))
        row("peak memory, MB", (peak_mb(rival.process) for rival in rivals))

        before = {rival: cpu_seconds(rival.process) for rival in rivals}
        time.sleep(IDLE_SECONDS)
        row("idle: % of a core", ((cpu_seconds(one.process) - before[one]) / IDLE_SECONDS * 100 for one in rivals), 1)


def shares(kafka, mails, count):
    """How two workers share each stage's work since they started, and the CPU once they are warm."""
    workers = [kafka.worker(*FLAGS, wait=False) for _ in "12"]
    kafka.shared_by(*workers)
    for size in (WARM, count):
        before = {worker: cpu_seconds(worker.process) for worker in workers}
        kafka.send("raw", spread(itertools.islice(mails, size)))
        kafka.settle()
    work = {
        "read: mails": [worker.metric("mailstencil_records_total", step="read") for worker in workers],
        "templates: mails": [worker.metric("mailstencil_mails_total") for worker in workers],
        "images: requests": [worker.metric("mailstencil_records_total", step="images") for worker in workers],
        "learn: examples": [worker.metric("mailstencil_records_total", step="learn") for worker in workers],
        "CPU": [cpu_seconds(worker.process) - before[worker] for worker in workers],
    }
    for worker in workers:
        worker.stop()
    return {name: f"{a / (a + b):.0%} : {b / (a + b):.0%}" if a + b else "none" for name, (a, b) in work.items()}


def skew(new_kafka, source, count):
    chance = random.Random(0)
    skewed = (
        re.sub(rb"(?m)^From: .*", b"From: mail@giant.example", raw, count=1) if chance.random() < 0.8 else raw
        for raw in source
    )
    even, uneven = shares(new_kafka(), source, count), shares(new_kafka(), skewed, count)
    print(f"{'Shares of two workers':24}{'senders as they are':>22}{'one domain sends 80%':>24}")
    for name in even:
        print(f"{name:24}{even[name]:>22}{uneven[name]:>24}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--stream", choices=["real", "generated"], default="real" if baseline.MAIL.is_dir() else "generated"
    )
    parser.add_argument("--mails", type=int, default=18_000)
    parser.add_argument("--only", choices=["cost", "skew"])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        broker = LocalBroker(Path(scratch, "broker"), free_port())
        stack.callback(broker.stop)
        broker.start()

        def new_kafka():
            folder = Path(tempfile.mkdtemp(dir=scratch))
            return stack.enter_context(closing(Kafka(f"127.0.0.1:{broker.port}", folder)))

        if options.only != "skew":
            cost(new_kafka, stream(options.stream), options.mails)
        if options.only != "cost":
            skew(new_kafka, stream(options.stream), options.mails // 2)


if __name__ == "__main__":
    main()
