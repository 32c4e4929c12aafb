"""The whole embedded job, as the `classify` command, beside the baseline that only hashes.

    python -m benchmarks.embedded

Each figure is the difference between a long and a short run, so that start-up drops out, and learning too where the
templates repeat. CPU time counts every process. The baseline is timed before and after each run.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from benchmarks.baseline import microseconds, originals, plain_hash, replay, write_mbox
from mailstencil.streams.demo import generate

Stream = Callable[[], Iterable[bytes]]
ENDLESS = 10**6  # copies; more than any run takes
COMMAND = [sys.executable, "-m", "mailstencil.streams", "classify"]


class Cost(NamedTuple):
    cpu: float  # seconds
    wall: float
    megabytes: float  # the peak of the largest process


def classify(mails: Iterable[bytes]) -> Cost:
    with tempfile.TemporaryDirectory() as scratch:
        box = Path(scratch, "in.mbox")
        write_mbox(box, mails)
        start = time.monotonic()
        process = subprocess.Popen([*COMMAND, box, "--state", Path(scratch, "state")], stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            raise SystemExit(f"classify exited with {process.returncode}")
        return Cost(usage.ru_utime + usage.ru_stime, time.monotonic() - start, usage.ru_maxrss / 1024)


def row(name: str, stream: Stream, short: int, long: int) -> None:
    sample = [raw for raw in islice(stream(), 300) if b"text/html" in raw]
    costs, baselines = [], [microseconds(plain_hash, sample)]
    for count in (short, long):
        costs.append(classify(islice(stream(), count)))
        baselines.append(microseconds(plain_hash, sample))
    cpu, wall = ((costs[1][at] - costs[0][at]) / (long - short) for at in (0, 1))
    baseline = statistics.mean(baselines)
    figures = (
        f"{baseline:>9,.0f}{cpu * 1e6:>9,.0f}{baseline / cpu / 1e6:>8.2f}x{1 / wall:>9,.0f}{costs[1].megabytes:>7,.0f}"
    )
    print(f"{name:<36}{figures}", flush=True)


def main() -> None:
    real = originals()
    print(f"{'':<36}{'baseline':>9}{'CPU µs':>9}{'faster':>9}{'mails/s':>9}{'MB':>7}")
    row("known templates", lambda: replay(real, ENDLESS), 6_000, 18_000)
    row("known templates, new links", lambda: replay(real, ENDLESS, "links"), 3_000, 12_000)
    row("known templates, new skeletons", lambda: replay(real, ENDLESS, "skeleton"), 3_000, 9_000)
    row("every template new", lambda: replay(real, ENDLESS, "template"), 1_500, 4_500)
    row("the generated stream", lambda: (mail.raw for mail in generate(30_000)), 10_000, 30_000)


if __name__ == "__main__":
    main()
