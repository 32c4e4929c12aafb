"""The whole embedded job, as the `classify` command, beside the baseline that only hashes. Linux only.

    python -m benchmarks.embedded [--jobs N]

The figures are of a stretch of one run, after start-up and after learning, where the templates repeat. CPU time and
memory count every process. The command is paused again and again for a turn of the baseline, which has one core, so
that a busy spell on the machine slows both alike.
"""

import argparse
import os
import re
import select
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

from benchmarks.baseline import SAMPLE, Baseline, originals, replay, write_mbox
from benchmarks.mixed import mixed
from mailstencil.streams.demo import generate
from mailstencil.streams.embedded.readers import MOST_READERS
from mailstencil.streams.embedded.reading import BATCH_MAILS

ENDLESS = 10**6  # copies; more than any run takes
TAIL = (MOST_READERS + 2) * BATCH_MAILS  # after the stretch, so that reading is as far ahead at both its ends
TURN_SECONDS = 0.25  # of the command


def family(process: int) -> Iterator[int]:
    yield process
    for child in Path(f"/proc/{process}/task/{process}/children").read_text().split():
        yield from family(int(child))


def cpu_seconds(process: int) -> float:
    threads = (thread for one in family(process) for thread in Path(f"/proc/{one}/task").iterdir())
    return sum(int((thread / "schedstat").read_text().split()[0]) for thread in threads) / 1e9


def megabytes(process: int) -> float:
    """What the processes share is counted once."""
    tables = (Path(f"/proc/{one}/smaps_rollup").read_text() for one in family(process))
    return sum(int(size) for table in tables for size in re.findall(r"(?m)^Pss: *(\d+)", table)) / 1024


def stretch(process: subprocess.Popen[bytes], first: int, last: int, baseline: Baseline) -> list[float]:
    """Between two counts of events: CPU microseconds a mail, the baseline's, mails a second, and peak megabytes."""
    events = 0
    while events < first:
        events += next_events(process)
    first, cpu, wall, peak, baselines = events, cpu_seconds(process.pid), 0.0, 0.0, []
    while events < last:
        start = time.monotonic()
        while events < last and time.monotonic() - start < TURN_SECONDS:
            events += next_events(process)
        wall += time.monotonic() - start
        os.killpg(process.pid, signal.SIGSTOP)
        baselines.append(baseline.turn())
        peak = max(peak, megabytes(process.pid))
        os.killpg(process.pid, signal.SIGCONT)
    cpu = cpu_seconds(process.pid) - cpu
    return [cpu / (events - first) * 1e6, statistics.mean(baselines), (events - first) / wall, peak]


def next_events(process: subprocess.Popen[bytes]) -> int:
    """How many events the next batch has. A batch is written at once, so a lull ends it."""
    assert process.stdout
    count = 0
    while not count or select.select([process.stdout], [], [], 0.005)[0]:
        if not (printed := os.read(process.stdout.fileno(), 1 << 20)):
            raise SystemExit(f"classify ended early, with {process.wait()}")
        count += printed.count(b"\n")
    return count


def row(name: str, mails: Iterator[bytes], first: int, last: int, flags: list[str]) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        box, start = Path(scratch, "in.mbox"), list(islice(mails, SAMPLE))
        write_mbox(box, islice(chain(start, mails), last + TAIL))
        baseline = Baseline(start)
        command = [sys.executable, "-m", "mailstencil.streams", "classify", box, "--state", f"{scratch}/state", *flags]
        with baseline.process, subprocess.Popen(command, stdout=subprocess.PIPE, process_group=0) as process:
            try:
                cpu, plain, rate, peak = stretch(process, first, last, baseline)
            finally:
                os.killpg(process.pid, signal.SIGKILL)
            figures = cpu, plain, rate, 1e6 / plain, peak, megabytes(baseline.process.pid)
    print(f"{name:<32}{plain / cpu:>7.2f}x", *(f"{figure:>9,.0f}" for figure in figures), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--jobs", help="passed to the command")
    jobs = parser.parse_args().jobs
    real, flags = originals(), ["--jobs", jobs] if jobs else []
    print(f"{'':<32}{'speed':>8}", *(f"{title:>9}{'baseline':>10}" for title in ("CPU µs", "mails/s", "MB")))
    row("known templates", replay(real, ENDLESS), 6_000, 36_000, flags)
    row("known templates, new links", replay(real, ENDLESS, "links"), 6_000, 21_000, flags)
    row("mixed, a tenth forwarded", mixed(real, ENDLESS), 1_500, 4_500, flags)
    row("known templates, new skeletons", replay(real, ENDLESS, "skeleton"), 6_000, 21_000, flags)
    row("every template new", replay(real, ENDLESS, "template"), 1_500, 6_500, flags)
    generated = (mail.raw for mail in generate(50_000) if b"text/html" in mail.raw)  # the baseline reads only HTML
    row("the generated stream", generated, 10_000, 30_000, flags)


if __name__ == "__main__":
    main()
