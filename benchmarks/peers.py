"""Two libraries that each do a part of the job, beside the whole of ours, on the same mail and in turns.

    pip install drain3==0.9.11 extruct==0.18.0
    python -m benchmarks.peers

Neither reads MIME. Each is timed from the mail's bytes, with the standard library and lxml to prepare its input, and
again on input that was prepared beforehand.
"""

import gc
from collections.abc import Callable, Sequence
from statistics import mean

import extruct
from drain3 import TemplateMiner
from drain3.template_miner_config import TemplateMinerConfig

from benchmarks.baseline import html_body, microseconds, originals, replay
from benchmarks.fields import BATCH
from benchmarks.mixed import mixed, visible_text
from benchmarks.slots import Run
from mailstencil.streams.demo import generate


def log_line(raw: bytes) -> str:
    """Drain3 clusters lines, so a mail's text is given as one."""
    return " ".join(visible_text(html_body(raw)).split())


def read_markup(html: str) -> dict[str, list[object]]:
    """Only the two syntaxes that mail uses."""
    return extruct.extract(html, syntaxes=["json-ld", "microdata"], errors="ignore")


def compare(title: str, mails: Sequence[bytes]) -> None:
    """The first half is learned from, and the second is timed."""
    mails = [raw for raw in mails if html_body(raw)]
    miner, other_miner = (TemplateMiner(config=TemplateMinerConfig()) for _ in range(2))
    ours = Run(slots=False)
    works: dict[str, Callable[[Sequence[bytes]], float]] = {
        "mailstencil": lambda some: ours.seconds(some) / len(some) * 1e6,
        "Drain3": lambda some: microseconds(lambda raw: miner.add_log_message(log_line(raw)), some),
        "Drain3, given the text": lambda some: microseconds(other_miner.add_log_message, [*map(log_line, some)]),
        "extruct": lambda some: microseconds(lambda raw: read_markup(html_body(raw)), some),
        "extruct, given the HTML": lambda some: microseconds(read_markup, [*map(html_body, some)]),
    }
    batches = [mails[start : start + BATCH] for start in range(0, len(mails) - BATCH + 1, BATCH)]
    turns = [{name: work(batch) for name, work in works.items()} for batch in batches]
    times = {name: mean(turn[name] for turn in turns[len(turns) // 2 :]) for name in works}
    print(f"{title}: mailstencil finds {len(ours.templates)} templates, and Drain3 {len(miner.drain.clusters)}")
    for name, taken in times.items():
        print(f"  {name:<26}{taken:>8,.0f} us{taken / times['mailstencil']:>7.2f} times ours", flush=True)


if __name__ == "__main__":
    gc.set_threshold(100_000)
    compare("real mail with new digits and links", list(replay(originals(), 80, "links")))
    compare("mixed", list(mixed(originals(), 80)))
    compare("generated", [mail.raw for mail in generate(5000)])
