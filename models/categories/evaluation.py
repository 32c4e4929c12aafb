"""Measures the classifier by cross-validation, as in the clustering paper's table 3.

Invariants:
- Every method answers for the same mails: the first of each labelled template and category.
- A mail's answer comes from a model that saw no label of its fold. It is the label of the mail's group (its template,
  x-cluster or sender address), judged from that group's mails as the stream would judge it.
"""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Literal
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from ...schemas.evaluation import Evaluation, Measures, Method
from ..errors import CannotRun
from .classifier import Model
from .dataset import LabelledMail, by_label, example_of, examples_of, grouped
from .offers import MAIL_THRESHOLD
from .training import fit, judge_example
from .vectors import Floats

Split = Literal["template", "sender"]
Truths = NDArray[np.bool_]
GRAINS: dict[Method, Callable[[LabelledMail], Hashable]] = {
    "current": lambda item: item.template,
    "template": lambda item: item.template,
    "x_cluster": lambda item: (item.sender, item.x_cluster),
    "sender": lambda item: (item.sender, item.address),
}
NEVER = -1e9  # the log-odds of a category that a model does not have


@dataclass(frozen=True, slots=True)
class Answer:
    """A model's prediction for one labelled mail."""

    item: LabelledMail
    group: Hashable
    category: str
    odds: dict[str, float]
    offer: float
    weekly: list[str]  # the group's label in each week that it has mail


def answer(items: Sequence[LabelledMail], model: Model) -> list[Answer]:
    """Predict with a model as it is, without training."""
    groups = grouped(items, GRAINS["current"])
    return [_answer(model, item, item.template, groups[item.template]) for item in _firsts(items)]


def cross_validate(
    items: Sequence[LabelledMail], method: Method, split: Split, folds: int, categories: Sequence[str] | None = None
) -> list[Answer]:
    """Train on top of the starter model once for each fold, and answer for the fold that was left out."""
    grain = GRAINS[method]
    groups, fold_of, answers = grouped(items, grain), _folds(items, split, folds), []
    for fold in range(folds):
        if held := [item for item in _firsts(items) if fold_of(item) == fold]:
            taught = (item for item in items if fold_of(item) != fold)
            model = Model(fit(examples_of(taught, by_label if method == "template" else grain), None, categories))
            answers += [_answer(model, item, grain(item), groups[grain(item)]) for item in held]
    return answers


def _firsts(items: Sequence[LabelledMail]) -> list[LabelledMail]:
    """Pick the first mail of each labelled template and category."""
    return [group[0] for group in grouped(items, lambda item: (item.group, item.category)).values()]


def _folds(items: Sequence[LabelledMail], split: Split, folds: int) -> Callable[[LabelledMail], int]:
    """Assign templates or senders to folds, stratified by category."""

    def unit(item: LabelledMail) -> str:
        return item.group if split == "template" else item.sender

    units = [group[0] for group in grouped(items, unit).values()]
    if len(units) < 2:
        raise CannotRun(f"the labelled mail has only one {split}, so none can be left out to test on")
    units.sort(key=lambda item: (item.category, crc32(unit(item).encode(errors="replace"))))
    dealt = {unit(item): number % folds for number, item in enumerate(units)}
    return lambda item: dealt[unit(item)]


def _answer(model: Model, item: LabelledMail, key: Hashable, group: list[LabelledMail]) -> Answer:
    judgement, _ = judge_example(model, example_of(group))
    weeks = grouped((one for one in group if one.week), lambda one: one.week).values()
    weekly = [judge_example(model, example_of(week))[0].category for week in weeks] if len(weeks) > 1 else []
    odds = dict(zip(model.categories, judgement.odds, strict=True))
    return Answer(item, key, judgement.category, odds, model.score_mail(item.mail)[1], weekly)


def ranking(answers: Sequence[Answer], category: str) -> tuple[Truths, Floats]:
    """Whether each mail is of the category, and its score for it."""
    truths = np.array([one.item.category == category for one in answers])
    return truths, np.array([one.odds.get(category, NEVER) for one in answers])


def curve(truths: Truths, scores: Floats) -> tuple[Floats, Floats]:
    """Recall and precision at each threshold, from the highest down."""
    order = np.argsort(-scores, kind="stable")
    ends = np.flatnonzero(np.append(np.diff(scores[order]), 1))  # equal scores pass a threshold together
    hits = np.cumsum(truths[order], dtype=np.float64)[ends]
    return hits / max(int(truths.sum()), 1), hits / (ends + 1)


def auc(truths: Truths, scores: Floats) -> float | None:
    """The area under the ROC curve: the chance that a true mail outscores a false one."""
    true, false = scores[truths], np.sort(scores[~truths])
    if not (len(true) and len(false)):
        return None
    below = false.searchsorted(true, "left") + false.searchsorted(true, "right")
    return round(float(below.mean()) / 2 / len(false), 3)


def _measures(truths: Truths, scores: Floats, given: Truths) -> Measures:
    hits, true, said = int((truths & given).sum()), int(truths.sum()), int(given.sum())
    return Measures(
        count=true,
        precision=round(hits / max(said, 1), 3),
        recall=round(hits / max(true, 1), 3),
        f1=round(2 * hits / max(true + said, 1), 3),
        auc=auc(truths, scores),
    )


def summarise(answers: Sequence[Answer], method: Method, split: Split | None) -> Evaluation:
    names = sorted({one.item.category for one in answers})
    given = np.array([one.category for one in answers])
    categories = {name: _measures(*ranking(answers, name), given == name) for name in names}
    offers = np.array([one.offer for one in answers if one.item.offer is not None])
    offered = np.array([one.item.offer for one in answers if one.item.offer is not None], bool)
    recurring = {one.group: one.weekly for one in answers if one.weekly}.values()
    return Evaluation(
        method=method,
        split=split,
        templates=len(answers),
        macro_f1=round(sum(measures.f1 for measures in categories.values()) / len(names), 3),
        accuracy=round(sum(one.category == one.item.category for one in answers) / len(answers), 3),
        categories=categories,
        offer=_measures(offered, offers, offers >= MAIL_THRESHOLD) if len(offers) else None,
        confusion={name: dict(Counter(a.category for a in answers if a.item.category == name)) for name in names},
        recurring=len(recurring),
        stability=round(sum(len(set(week)) == 1 for week in recurring) / len(recurring), 3) if recurring else None,
    )
