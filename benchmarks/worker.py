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
from collections import defaultdict
from contextlib import ExitStack, closing, contextmanager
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


def spread(mails):
    """In runs of twenty, as a busy producer's batches are."""
    return [(raw, {"partition": number // 20 % DEFAULT_PARTITIONS}) for number, raw in enumerate(mails)]


class Rival:
    """A process under test, with topics of its own."""

    def __init__(self, kafka, process, done):
        self.kafka, self.process, self.done = kafka, process, done
        self.sent = 0
        self.totals = defaultdict(float)

    def backlog(self, mails):
        """The CPU and wall seconds that it takes to work off mail that is already waiting."""
        self.process.send_signal(signal.SIGSTOP)
        self.kafka.send("raw", spread(mails))
        with self._timed(len(mails)) as spent:
            self.process.send_signal(signal.SIGCONT)
        return spent

    def live(self, mails, rate, after_each=lambda: None):
        with self._timed(len(mails)) as spent:
            start = time.time()
            for number, raw in enumerate(mails):
                time.sleep(max(0, start + number / rate - time.time()))
                options = {"partition": number % DEFAULT_PARTITIONS, "headers": {"ref": repr(time.time())}}
                self.kafka.producer.produce(self.kafka.topic("raw"), raw, **options)
                after_each()
            self.kafka.producer.flush()
        return spent

    @contextmanager
    def _timed(self, count):
        spent, cpu, wall = {}, cpu_seconds(self.process), time.monotonic()
        self.sent += count
        yield spent
        self.kafka.wait_for(lambda: self.done() >= self.sent, pause=0.25, seconds=1000)
        spent.update(cpu=cpu_seconds(self.process) - cpu, wall=time.monotonic() - wall)


def start_worker(kafka):
    started = time.monotonic()
    worker = kafka.worker(*FLAGS)
    print(f"The worker was ready in {time.monotonic() - started:.1f} s, and {cpu_seconds(worker.process):.1f} s of CPU")
    return Rival(kafka, worker.process, lambda: worker.metric("mailstencil_mails_total"))


def start_copier(kafka, stack):
    for suffix in ("raw", "copy"):
        kafka.producer.list_topics(kafka.topic(suffix))
    process = subprocess.Popen(
        [sys.executable, "-m", "benchmarks.copy_agent", f"--datadir={kafka.folder}/copy", "worker", "--without-web"],
        env=os.environ | {"COPY_PREFIX": kafka.prefix, "COPY_BROKER": kafka.address},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    stack.callback(process.kill)
    watcher = stack.enter_context(closing(Consumer(kafka.client | {"group.id": "watcher"})))
    places = [TopicPartition(kafka.topic("copy"), number) for number in range(DEFAULT_PARTITIONS)]
    return Rival(kafka, process, lambda: sum(watcher.get_watermark_offsets(place)[1] for place in places))


def latencies(worker, mails, rate):
    """Seconds from each `produce` until a consumer of committed records holds the event; and what that cost."""
    kafka, found = worker.kafka, []
    with closing(Consumer(kafka.client | {"group.id": "watcher", "fetch.wait.max.ms": 10})) as watcher:
        watcher.assign([TopicPartition(kafka.topic("classified"), n, OFFSET_END) for n in range(DEFAULT_PARTITIONS)])
        watcher.poll(2)

        def collect():
            found.extend(time.time() - float(json.loads(one.value())["ref"]) for one in watcher.consume(1000, 0))

        def collect_the_rest():
            while len(found) < len(mails):
                collect()
                time.sleep(0.002)
            return worker.sent

        counted, worker.done = worker.done, collect_the_rest
        spent = worker.live(mails, rate, collect)
        worker.done = counted
    return found, spent


def cost(new_kafka, stack, source, count):
    worker, copier = start_worker(new_kafka()), start_copier(new_kafka(), stack)
    warm = list(itertools.islice(source, WARM))
    for rival in (worker, copier):
        rival.backlog(warm)
    for _ in range(LAPS):
        mails = list(itertools.islice(source, count // LAPS))
        for rival in (worker, copier):
            for name, seconds in rival.backlog(mails).items():
                rival.totals[name] += seconds / len(mails) / LAPS

    def row(title, ours, theirs):
        print(f"{title:50}{ours:9,.0f}{theirs:9,.0f}{ours / theirs:8.2f}x")

    print(f"{f'Mails of {statistics.mean(map(len, mails)) / 1000:.0f} KB':50}{'worker':>9}{'copy':>9}{'ratio':>9}")
    row("backlog: CPU microseconds a mail", worker.totals["cpu"] * 1e6, copier.totals["cpu"] * 1e6)
    row("backlog: mails a second", 1 / worker.totals["wall"], 1 / copier.totals["wall"])
    rate = 0.5 / worker.totals["wall"]
    mails = list(itertools.islice(source, int(rate * LIVE_SECONDS)))
    found, ours = latencies(worker, mails, rate)
    theirs = copier.live(mails, rate)
    row(f"live, {rate:,.0f} a second: CPU microseconds a mail", *(s["cpu"] / len(mails) * 1e6 for s in (ours, theirs)))
    row("peak memory, MB", peak_mb(worker.process), peak_mb(copier.process))
    cuts = statistics.quantiles(found, n=100)
    print(f"Live latency, ms: p50 {cuts[49] * 1000:.0f}, p90 {cuts[89] * 1000:.0f}, p99 {cuts[98] * 1000:.0f}")
    idle = cpu_seconds(worker.process)
    time.sleep(10)
    print(f"Idle: {(cpu_seconds(worker.process) - idle) / 10:.1%} of a core")


def skew(new_kafka, source, count):
    print(f"{'Shares of two workers':28}{'mails read':>14}{'mails labelled':>16}{'CPU':>14}")
    for title, share in (("as the stream has them", 0), ("one domain sends 80%", 0.8)):
        kafka, chance = new_kafka(), random.Random(0)
        workers = [kafka.worker(*FLAGS, wait=False) for _ in "12"]
        kafka.shared_by(*workers)

        def measure(workers=workers):
            read = [worker.metric("mailstencil_records_total", step="read") for worker in workers]
            labelled = [worker.metric("mailstencil_mails_total") for worker in workers]
            return read, labelled, [cpu_seconds(worker.process) for worker in workers]

        for size in (WARM, count):
            before = measure()
            mails = [
                re.sub(rb"(?m)^From: .*", b"From: mail@giant.example", raw, count=1) if chance.random() < share else raw
                for raw in itertools.islice(source, size)
            ]
            kafka.send("raw", spread(mails))
            kafka.settle()
        grown = [(a1 - a0, b1 - b0) for (a0, b0), (a1, b1) in zip(before, measure(), strict=True)]
        read, labelled, cpu = (f"{a / (a + b):.0%} : {b / (a + b):.0%}" for a, b in grown)
        print(f"{title:28}{read:>14}{labelled:>16}{cpu:>14}")
        for worker in workers:
            worker.stop()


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
            cost(new_kafka, stack, stream(options.stream), options.mails)
        if options.only != "cost":
            skew(new_kafka, stream(options.stream), options.mails)


if __name__ == "__main__":
    main()
