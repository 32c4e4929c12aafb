"""Time per mail and size of state under three floods, and whether established templates outlive them.

    python -m benchmarks.bounded [FLOOD]... [--mails N] [--partition-templates N]

Small generated shapes go straight to the templates stage, without facets, over a SQLite file. Twenty templates reach
k first, in the flooded domain, and get no mail during the flood. Figures are printed at a tenth of the mails and at
the end, each for the last stretch before it, beside a mail of a known template at that same moment.
"""

import argparse
import random
import resource
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from mailstencil.models.privacy.keys import Keys
from mailstencil.models.structure.mail_hash import make_layout, strip
from mailstencil.models.template_stage import TemplateStage
from mailstencil.models.templates.counters import partition_counts
from mailstencil.schemas.event import Event
from mailstencil.schemas.settings import Settings
from mailstencil.schemas.shape import ROW, Shape
from mailstencil.streams.embedded.database import Database

BATCH = 250
ESTABLISHED = 20
DOMAIN = "flooded.example"
TAGS = ("div", "p", "span", "td", "li", "b", "a", "h1", "h2", "em", "font", "center")
_letters = random.Random(0)
WORDS = ["".join(_letters.choices("abcdefghijklmnopqrstuvwxyz", k=6)) for _ in range(20_000)]


def words(chance: random.Random, count: int) -> str:
    return " ".join(chance.choices(WORDS, k=count))


def shape(number: int, domain: str, sender: str, subject: str, leaves: list[str], tags: list[str]) -> Shape:
    xpaths = [f"/html[1]/body[1]/{tag}[{at + 1}]" for at, tag in enumerate(tags)]
    return Shape(
        id=f"{number:032x}",
        origin=str(number),
        time=1_800_000_000_000 + number,
        recipient=f"{number:016x}",
        sender_domain=domain,
        sender_address=f"{sender}@{domain}",
        subject=subject,
        layout=make_layout(domain, xpaths, strip(xpaths), bytes([ROW]) * len(tags), {}, html=True),
        leaves=leaves,
        marks=bytes(len(leaves)),
    )


def any_layout(chance: random.Random) -> list[str]:
    return ["/".join(chance.choices(TAGS, k=3)) for _ in range(6)]


def known(number: int, _: random.Random) -> Shape:
    script = random.Random(number % ESTABLISHED)
    leaves = [*(words(script, 6) for _ in range(5)), f"Order {number}"]
    return shape(number, DOMAIN, "orders", words(script, 4), leaves, any_layout(script))


def free_mail(number: int, chance: random.Random) -> Shape:
    leaves = [words(chance, 6) for _ in range(6)]
    return shape(number, DOMAIN, words(chance, 2), words(chance, 4), leaves, chance.choices(TAGS[:4], k=6))


def domains(number: int, chance: random.Random) -> Shape:
    leaves = [words(chance, 6) for _ in range(6)]
    return shape(number, f"{number}.example", "mail", words(chance, 4), leaves, any_layout(chance))


def layouts(number: int, chance: random.Random) -> Shape:
    script = random.Random("one script")
    leaves = [*(words(script, 6) for _ in range(5)), words(chance, 6)]
    return shape(number, DOMAIN, "news", words(script, 4), leaves, any_layout(chance))


Maker = Callable[[int, random.Random], Shape]
FLOODS: dict[str, Maker] = {"free-mail": free_mail, "domains": domains, "layouts": layouts}


class Run:
    def __init__(self, file: Path, settings: Settings) -> None:
        self.database = Database(file)
        self._store = self.database.store("templates")
        self.stage = TemplateStage(self._store, settings, Keys("a benchmark"), lambda _: [])
        self._chance = random.Random(1)
        self._sent = 0

    def feed(self, make: Maker, mails: int) -> float:
        """CPU microseconds per mail, storing included."""
        spent = 0.0
        for start in range(0, mails, BATCH):
            shapes = [make(self._sent + at, self._chance) for at in range(min(BATCH, mails - start))]
            self._sent += len(shapes)
            before = time.process_time()
            outcome = self.stage.process(shapes)
            self._store.apply(outcome.changes)
            self.database.commit()
            spent += time.process_time() - before
            assert all(isinstance(result, Event) for result in outcome.results), outcome.results
        return spent / max(mails, 1) * 1e6


def flood(name: str, mails: int, settings: Settings) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        run = Run(Path(scratch, "state.sqlite"), settings)
        run.feed(known, ESTABLISHED * 100)
        established = {entry.template for entry in run.stage.registry.entries()}
        done, stretch = 0, mails // 50
        for mark in (mails // 10, mails):
            run.feed(FLOODS[name], mark - stretch - done)
            cost, done = run.feed(FLOODS[name], stretch), mark
            kept = len(established & {entry.template for entry in run.stage.registry.entries()})
            [(size, largest)] = run.database.rows(
                "SELECT sum(length(key) + length(value)), max(length(value)) FROM templates"
            )
            print(
                f"{name:9} {mark:>9,} mails: {cost:5.0f} us a mail, {run.feed(known, 5000):3.0f} us a known one; "
                f"{partition_counts(run.stage.context.state).templates:,} templates, {size / 1e6:.1f} MB of state, "
                f"largest record {largest / 1e3:.0f} KB; {kept} of {len(established)} established kept; "
                f"peak memory {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3:.0f} MB",
                flush=True,
            )
        run.database.close()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("floods", nargs="*", metavar="FLOOD", help=f"{', '.join(FLOODS)}; by default all")
    parser.add_argument("--mails", type=int, default=1_000_000)
    parser.add_argument("--partition-templates", type=int, default=Settings().partition_templates)
    args = parser.parse_args()
    if unknown := set(args.floods) - FLOODS.keys():
        parser.error(f"no such flood: {', '.join(unknown)}")
    for name in args.floods or FLOODS:
        flood(name, args.mails, Settings(partition_templates=args.partition_templates))


if __name__ == "__main__":
    main()
