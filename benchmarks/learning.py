"""How much labels teach, and how much wrong ones cost, on the labelled mail.

    python -m benchmarks.learning [curve] [wrong] [shipping]

All mail is classified once at k = 1, so the examples are those that the product makes, weak labels among them. Every
figure is taken on senders that gave no label. `curve` also draws docs/learning-curve.png.
"""

import csv
import json
import sys
from collections.abc import Sequence
from pathlib import Path
from random import Random
from statistics import mean
from typing import NamedTuple

from matplotlib.figure import Figure
from msgspec import structs

from benchmarks.baseline import MAIL
from benchmarks.labels import KEYS, NoStore, read
from mailstencil.models.categories.classifier import Classifier, Model, starter_weights
from mailstencil.models.categories.labeller import Labeller
from mailstencil.models.categories.training import fit, judge_example
from mailstencil.models.facet import domain_of
from mailstencil.models.learn_stage import LearnStage
from mailstencil.models.template_stage import TemplateStage
from mailstencil.schemas import Event, Settings
from mailstencil.schemas.event import CATEGORIES
from mailstencil.schemas.learning import Example, Weights

STEPS = (0, 10, 30, 100, 200, 400)  # labels
BATCH = 10  # labels to a version
TRIALS = 12
PICTURE = Path(__file__).parent.parent / "docs/learning-curve.png"


class Case(NamedTuple):
    example: Example  # of its template, as the labeller sent it
    category: str
    shipping: bool

    @property
    def sender(self) -> str:
        return domain_of(self.example.template)


def cases() -> list[Case]:
    """One for each mail."""

    class Keeping(Labeller):
        def withholds(self, template: str) -> bool:
            return False  # personal mail too gives an example, to be scored

    classifier = Classifier()
    stage = TemplateStage(NoStore(), Settings(k=1), KEYS, lambda context: [Keeping(context, classifier)])
    with (MAIL / "labels.csv").open(encoding="utf-8") as file, (MAIL / "details.jsonl").open() as details:
        rows, kinds = list(csv.DictReader(file)), {one["path"]: one["kind"] for one in map(json.loads, details)}
    outcome = stage.process([structs.replace(read((MAIL / row["path"]).read_bytes()), recipient="me") for row in rows])
    examples = {one.template: one for one in outcome.outbox if isinstance(one, Example) and one.mails}
    return [
        Case(
            examples[event.template], row["category"], bool({"shipment", "delivery"} & set(kinds.get(row["path"], ())))
        )
        for row, event in zip(rows, outcome.results, strict=True)
        if isinstance(event, Event) and event.template in examples
    ]


def labelled(case: Case, category: str) -> Example:
    return structs.replace(case.example, category=category, source="person")


def teach(stage: LearnStage, examples: Sequence[Example]) -> Weights:
    for example in examples:
        stage.take(example, 0)
    work = stage.begin(0)
    work.job.run()
    stage.end(work, 0)
    return stage.current() or starter_weights()


def answers(weights: Weights, tested: Sequence[Case]) -> list[str]:
    model = Model(weights)
    return [judge_example(model, case.example)[0].category for case in tested]


def scores(given: Sequence[str], tested: Sequence[Case]) -> tuple[float, float]:
    """Accuracy and macro-F1."""
    truth = [case.category for case in tested]
    right = [one for one, other in zip(given, truth, strict=True) if one == other]
    f1 = mean(2 * right.count(name) / (given.count(name) + truth.count(name)) for name in set(truth))
    return len(right) / len(truth), f1


def curve(every: list[Case]) -> None:
    """Two folds by sender, each template counted once. The refit is that of `train`, on the same labels."""
    templates = list({case.example.template: case for case in every}.values())
    senders = sorted({case.sender for case in templates})
    Random(0).shuffle(senders)
    folds = [[case for case in templates if case.sender in senders[half::2]] for half in (0, 1)]
    figure = Figure(figsize=(8, 3.2), layout="constrained")
    for noise, axes in zip((0, 0.1), figure.subplots(1, 2, sharey=True), strict=True):
        random, online, refit, held = Random(1), {n: [] for n in STEPS}, {n: [] for n in STEPS}, 0
        for taught, tested in (folds, folds[::-1]):
            given = [
                labelled(case, random.choice([name for name in CATEGORIES if name != case.category]))
                if random.random() < noise
                else labelled(case, case.category)
                for case in random.sample(taught, len(taught))
            ]
            stage, weights = LearnStage(NoStore()), starter_weights()
            for count in range(0, STEPS[-1] + 1, BATCH):
                if count and (batch := given[count - BATCH : count]):
                    weights = teach(stage, batch)
                    held += bool(stage.registry().versions[-1].held)
                if count in STEPS:
                    online[count] += answers(weights, tested)
                    refit[count] += answers(fit(given[:count]), tested)
        print(f"{noise:.0%} wrong labels, {held} versions held; accuracy and macro-F1 on {len(templates)} templates")
        counts = [mean(min(count, len(fold)) for fold in folds) for count in STEPS]
        print("  labels", *(f"{count:>12.0f}" for count in counts))
        for name, given in (("online", online), ("refit", refit)):
            points = [scores(given[count], folds[1] + folds[0]) for count in STEPS]
            print(f"  {name:<6}", *(f"{accuracy:>6.3f} {f1:.3f}" for accuracy, f1 in points))
            axes.plot(counts, [accuracy for accuracy, _ in points], marker="o", label=name)
        axes.set(title=f"{noise:.0%} wrong labels", xlabel="Labels")
    figure.axes[0].set_ylabel("Accuracy on other senders")
    figure.axes[0].legend(frameon=False)
    figure.savefig(PICTURE, dpi=100)


def _trial(every: list[Case], chosen: list[Case], count: int, category: str, seed: int) -> tuple[list[Case], list[str]]:
    """Label templates of so many senders, after a hundred others have been seen. Return the other senders' answers."""
    random = Random(seed)
    picked = list({case.sender: case for case in random.sample(chosen, len(chosen))}.values())[:count]
    seen = [structs.replace(case.example, category=None, source=None) for case in random.sample(every, 100)]
    weights = teach(LearnStage(NoStore()), seen + [labelled(case, category) for case in picked])
    tested = [case for case in every if case.sender not in {one.sender for one in picked}]
    return tested, answers(weights, tested)


def wrong(every: list[Case]) -> None:
    """The worst kind: three senders' mail of one category gets the same wrong one."""
    right = {
        id(case) for case, one in zip(every, answers(starter_weights(), every), strict=True) if one == case.category
    }
    losses = []
    for seed, category in enumerate([*CATEGORIES * 2, *["purchase"] * 8]):
        to = Random(seed).choice([name for name in CATEGORIES if name != category])
        tested, given = _trial(every, [case for case in every if case.category == category], 3, to, seed)
        kept = [one == case.category for case, one in zip(tested, given, strict=True) if id(case) in right]
        losses.append(1 - mean(kept))
    print(f"three wrong labels, {len(losses)} trials: cost {mean(losses):.2%}, at worst {max(losses):.2%}")


def shipping(every: list[Case]) -> None:
    """Only mail whose kind is labelled counts as shipping mail, so precision is understated."""
    for count in (3, 5):
        recalls, precisions = [], []
        for seed in range(TRIALS):
            tested, given = _trial(every, [case for case in every if case.shipping], count, "shipping", seed)
            caught = sum(case.shipping and one == "shipping" for case, one in zip(tested, given, strict=True))
            recalls.append(caught / sum(case.shipping for case in tested))
            precisions.append(caught / max(given.count("shipping"), 1))
        print(
            f"{count} shipping labels, {TRIALS} trials: recall {mean(recalls):.2f} (least {min(recalls):.2f}),", end=" "
        )
        print(f"precision {mean(precisions):.2f} (least {min(precisions):.2f})")


if __name__ == "__main__":
    found = cases()
    for part in (wrong, shipping, curve):
        if part.__name__ in (sys.argv[1:] or [part.__name__]):
            part(found)
