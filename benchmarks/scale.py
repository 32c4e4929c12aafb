"""Time for each mail at ten times the mails and ten times the templates, on generated mail.

    python -m benchmarks.scale

The whole embedded job runs in this process, on a state folder. Each figure is that of a stretch of mail at that point
in the run, beside the baseline on mail of the same stream at the same moment.
"""

import re
import resource
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import count, islice
from pathlib import Path

from benchmarks.baseline import Baseline
from mailstencil.models.templates.counters import partition_counts
from mailstencil.schemas import Event, Settings
from mailstencil.schemas.mail import Mail
from mailstencil.streams.clock import now
from mailstencil.streams.demo import generate
from mailstencil.streams.embedded.runner import Runner
from mailstencil.streams.embedded.state_folder import StateFolder

STRETCH, TURN = 6000, 500
_SENDER = re.compile(rb"(?m)^(From: .*@)[\w.-]+")


def stream() -> Iterator[bytes]:
    return (mail.raw for mail in generate(10**6, days=28) if b"text/html" in mail.raw)


def from_domains(mails: Iterable[bytes], numbers: Iterable[int]) -> Iterator[bytes]:
    for raw, number in zip(mails, numbers, strict=False):
        yield _SENDER.sub(rb"\1sender-%d.example" % number, raw, count=1)


@contextmanager
def fresh_runner() -> Iterator[Runner]:
    with tempfile.TemporaryDirectory() as scratch, StateFolder(Path(scratch), Settings()) as folder:
        yield Runner(folder)


def feed(runner: Runner, mails: Iterable[bytes]) -> None:
    for results in runner.classify(Mail(raw=raw, origin="", time=now()) for raw in mails):
        assert all(isinstance(result, Event) for result in results), results


def measure(name: str, runner: Runner, mails: Iterator[bytes], plain: Baseline) -> None:
    ours = baseline = 0.0
    for _ in range(STRETCH // TURN):
        turn = list(islice(mails, TURN))
        baseline += plain.turn(120) * TURN / STRETCH
        start = time.process_time()
        feed(runner, turn)
        ours += (time.process_time() - start) / STRETCH * 1e6
    totals = partition_counts(runner.stage.context.state)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    figures = f"{totals.mails:>9,}{totals.templates:>11,}{ours:>8,.0f}{ours / baseline:>13.3f}{peak:>9,.0f}"
    print(f"{name:<22}{figures}", flush=True)


def main(plain: Baseline) -> None:
    print(f"{'':<22}{'mails':>9}{'templates':>11}{'CPU µs':>8}{'of baseline':>13}{'peak MB':>9}")
    with fresh_runner() as runner:
        mails = stream()
        for more in (10_000 - STRETCH, 90_000 - STRETCH):
            feed(runner, islice(mails, more))
            measure("a known template", runner, mails, plain)
    with fresh_runner() as runner:
        known, new = stream(), from_domains(stream(), count())
        feed(runner, islice(known, 10_000))
        for more in (10_000 - STRETCH, 90_000 - STRETCH):
            feed(runner, islice(new, more))
            measure("a new template", runner, new, plain)
            measure("a known template", runner, known, plain)


if __name__ == "__main__":
    baseline = Baseline(stream())
    with baseline.process:
        main(baseline)
