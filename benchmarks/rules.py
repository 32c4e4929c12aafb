"""Table 1 of the clustering paper, on generated mail; and what users' rules cost.

    python -m benchmarks.rules

As in the paper's 4.4, rules are made for some stripped structures of one day, each m-cluster takes the best of its
structures' rules, and that rule is applied to the cluster's mail of the next day. Drafts stand in for the editors.
"""

from collections import defaultdict
from collections.abc import Callable
from datetime import timedelta
from functools import cache, partial
from random import Random
from statistics import mean

from msgspec import to_builtins

from benchmarks.baseline import microseconds, plain_hash
from mailstencil.models.logic import Logic
from mailstencil.models.privacy.keys import Keys
from mailstencil.models.rules import drafts
from mailstencil.models.rules.index import run_all
from mailstencil.models.rules.program import Fault, Program
from mailstencil.models.structure.batch import Clusters, complete_linkage, random_pivots
from mailstencil.schemas import Settings
from mailstencil.schemas.mail import Mail
from mailstencil.schemas.rules import Rule
from mailstencil.streams.demo import generate
from mailstencil.streams.demo.stream import START, Generated

MAILS = 2000  # a day
EDITED = 0.5  # the share of structures that get a rule; the paper's editors could not cover all either
DRAWS = 10  # of PSC, as in the paper
LOGIC = Logic(Settings(), Keys("benchmark"))
Structure = tuple[str, tuple[str, ...]]  # a domain, and a stripped list


class Day:
    """The mail of a day that states a deal, by structure."""

    def __init__(self, number: int, count: int) -> None:
        self.mails: dict[Structure, list[tuple]] = defaultdict(list)
        for truth in generate(count, seed=number, start=START + timedelta(days=number), days=1):
            if truth.kind:
                shape, letter = LOGIC.reader.open(Mail(raw=truth.raw, origin="", time=0))
                self.mails[shape.sender_domain, shape.layout.paths].append((truth, shape, letter))
        self.successes = cache(self._successes)

    def _successes(self, program: Program, structure: Structure) -> int:
        mails = self.mails.get(structure, ())
        return sum(_is_right(program, truth, shape, letter) for truth, shape, letter in mails)


def _is_right(program: Program, truth: Generated, *mail) -> bool:
    [result] = run_all([program], *mail)
    known = to_builtins(truth.fields)
    return not isinstance(result, Fault) and all(known.get(name) == got for name, got in to_builtins(result).items())


def edit(day: Day, labels: bool) -> dict[Structure, Program]:
    programs = {}
    for structure in Random(0).sample(sorted(day.mails), int(EDITED * len(day.mails))):
        truth, shape, letter = day.mails[structure][0]
        if fields := drafts.from_mail(shape, letter, truth.category, labels=labels):
            programs[structure] = Program(Rule(schema=1, name="draft", domain=structure[0], fields=fields))
    return programs


def trial(first: Day, second: Day, programs: dict[Structure, Program], cluster: Callable[..., Clusters]) -> list[int]:
    """Attempts, successes, and the clusters that have a rule."""
    totals = [0, 0, 0]
    for domain in sorted({domain for domain, _ in first.mails}):
        structures = sorted(one for one in first.mails if one[0] == domain)
        for positions in cluster([paths for _, paths in structures]):
            members = [structures[at] for at in positions]
            if offered := [programs[one] for one in members if one in programs]:
                best = max(offered, key=lambda program: sum(first.successes(program, one) for one in members))
                totals[0] += sum(len(second.mails.get(one, ())) for one in members)
                totals[1] += sum(second.successes(best, one) for one in members)
                totals[2] += 1
    return totals


def table(count: int = MAILS) -> None:
    first, second = Day(0, count), Day(1, count)
    by_position, by_label = edit(first, labels=False), edit(first, labels=True)
    x_clusters = {shape.layout.x_cluster for one in by_position for _, shape, _ in first.mails[one]}
    print(f"Generated mail, {count:,} a day; rules for {len(by_position)} of {len(first.mails)} stripped structures.")
    print("A success has every field of the rule right. The last column is for rules anchored on labels.")
    print(f"{'method':<14}{'clusters':>9}{'attempts':>10}{'successes':>11}{'ratio':>8}{'by label':>10}")
    print(f"{'x-clustering':<14}{len(x_clusters):>9}")
    for name in ("SC", "PSC"):
        for bound in range(6):
            ways = [partial(random_pivots, bound=bound, seed=seed) for seed in range(DRAWS)]
            ways = ways if name == "PSC" else [partial(complete_linkage, bound=bound)]
            (tried, right, clusters), (tried_too, right_too, _) = (
                map(mean, zip(*(trial(first, second, programs, way) for way in ways), strict=True))
                for programs in (by_position, by_label)
            )
            counts = f"{f'{name}({bound})':<14}{clusters:>9.0f}{tried:>10,.0f}{right:>11,.0f}"
            print(f"{counts}{right / tried:>8.1%}{right_too / tried_too:>10.1%}")


def speed() -> None:
    day = Day(0, 600)
    programs = edit(day, labels=True)
    chosen = [(programs[one], *mail) for one in programs for mail in day.mails[one] if mail[1].layout.html]
    baseline = microseconds(plain_hash, [truth.raw for _, truth, _, _ in chosen])
    LOGIC.rules.put(Program(Rule(schema=1, name="other", domain="other.example", fields=chosen[0][0].rule.fields)))
    for name, work in (
        ("a mail of a domain without rules", lambda one: LOGIC.rules.read(*one[2:])),
        ("a mail read by one rule", lambda one: list(run_all([one[0]], *one[2:]))),
    ):
        cost = microseconds(work, chosen)
        print(f"{name}: {cost:,.1f} us more, {cost / baseline:.4f} of the baseline's {baseline:,.0f} us")


if __name__ == "__main__":
    table()
    speed()
