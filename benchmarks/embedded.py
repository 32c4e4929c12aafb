"""The whole embedded job, as the `classify` command, beside the baseline that only hashes. Linux only.

    python -m benchmarks.embedded

Each time is the difference between a long and a short run, so that start-up drops out, and learning too where the
templates repeat; it is the median of three laps. CPU time and memory count every process. The baseline, which has one
core, is timed before each run.
"""

import os
import re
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
LAPS = 3
CLASSIFY = [sys.executable, "-m", "mailstencil.streams", "classify"]
BASELINE = [sys.executable, "-m", "benchmarks.baseline"]


class Cost(NamedTuple):
    cpu: float  # seconds
    wall: float


def run(command: list[str | Path]) -> tuple[Cost, float]:
    """What a command costs, and the peak of the megabytes that its processes hold together."""
    start, peak = time.monotonic(), 0.0
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
        peak = max(peak, megabytes(process.pid))
        time.sleep(0.1)
    process.returncode = os.waitstatus_to_exitcode(ended[1])
    if process.returncode:
        raise SystemExit(f"{command} exited with {process.returncode}")
    return Cost(ended[2].ru_utime + ended[2].ru_stime, time.monotonic() - start), peak


def megabytes(process: int) -> float:
    """Of a process and its children, with what they share counted once."""
    try:
        own = re.findall(r"^Pss: *(\d+)", Path(f"/proc/{process}/smaps_rollup").read_text(), re.MULTILINE)
        children = Path(f"/proc/{process}/task/{process}/children").read_text().split()
    except OSError:  # it has just ended
        return 0
    return sum(map(int, own)) / 1024 + sum(megabytes(int(child)) for child in children)


def row(name: str, stream: Stream, short: int, long: int) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        boxes = {count: Path(scratch, f"{count}.mbox") for count in (short, long)}
        for count, box in boxes.items():
            write_mbox(box, islice(stream(), count))
        sample = [raw for raw in islice(stream(), 300) if b"text/html" in raw]
        write_mbox(Path(scratch, "sample.mbox"), sample)
        plain_peak = run([*BASELINE, Path(scratch, "sample.mbox")])[1]
        ours, plain = [], []
        for lap in range(LAPS):
            costs = []
            for count, box in boxes.items():
                plain.append(microseconds(plain_hash, sample))
                cost, peak = run([*CLASSIFY, box, "--state", Path(scratch, f"state-{lap}-{count}")])
                costs.append(cost)
            ours.append([(more - less) / (long - short) * 1e6 for less, more in zip(*costs, strict=True)])
    cpu, wall = map(statistics.median, zip(*ours, strict=True))
    baseline = statistics.median(plain)
    figures = ((cpu, baseline), (1e6 / wall, 1e6 / baseline), (peak, plain_peak))
    print(f"{name:<32}{baseline / cpu:>7.2f}x", *(f"{one:>9,.0f}{other:>9,.0f}" for one, other in figures), flush=True)


def main() -> None:
    real = originals()
    print(f"{'':<32}{'speed':>8}", *(f"{title:>9}{'baseline':>9}" for title in ("CPU µs", "mails/s", "MB")))
    row("known templates", lambda: replay(real, ENDLESS), 6_000, 18_000)
    row("known templates, new links", lambda: replay(real, ENDLESS, "links"), 3_000, 12_000)
    row("known templates, new skeletons", lambda: replay(real, ENDLESS, "skeleton"), 3_000, 9_000)
    row("every template new", lambda: replay(real, ENDLESS, "template"), 1_000, 3_000)
    row("the generated stream", lambda: (mail.raw for mail in generate(30_000)), 10_000, 30_000)


if __name__ == "__main__":
    main()
