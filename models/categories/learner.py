"""Learns from one example at a time, as far as the evidence goes.

Invariants:
- A label that contradicts a confident model waits until other senders' like mail has the same label.
- A category that the model lacks waits until it is declared, or given to several templates.
- A step moves only the example's own features, scaled by idf, and the most similar starter mails and earlier labels are
  rehearsed with it. So mail with other wording keeps its label.

The thresholds were chosen with `benchmarks/learning.py`.
"""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from ...schemas.event import CATEGORIES
from ...schemas.learning import Remembered
from .neighbours import BIAS, TRAITS, Neighbours, Row, starter_rows
from .online import OnlineModel, Target, softmax
from .vectors import sigmoid

CONFIDENT = (0.6, 0.9)  # a label needs one more sender's support for each of these that the model reaches
ALIKE = 0.25  # a cosine that few pairs of one category reach, and hardly any pair of two categories
SEVERAL = 3  # templates that make a category which nobody declared
RATE, PASSES, GOAL = 2.3, 4, 0.9
REHEARSED, REHEARSAL_WEIGHT = 24, 0.5
UNSUPPORTED_WEIGHT, WEAK_WEIGHT = 0.5, 0.2
# For a category that labels brought:
OWN_RATE, OWN_PASSES, OWN_GOAL = 3.0, 5, 0.95
OWN_REHEARSED = 8  # its latest labels
STATEMENTS, OWN_BIAS = 2.0, 1.0  # the scales of these features
PERHAPS_OWN = 0.21  # a starter mail of its parent with this cosine may belong to it, and is not rehearsed


class Learner:
    """Changes `model`, `confusion`, and the status of entries in `index`, whose templates it adds to `changed`."""

    def __init__(
        self,
        model: OnlineModel,
        index: Mapping[str, Remembered],
        earlier: list[Row],
        confusion: dict[str, dict[str, int]],
        declared: Collection[str] = (),
    ) -> None:
        self.model, self.confusion = model, confusion
        self.changed: set[str] = set()
        self.neighbours = Neighbours(earlier)
        self._index, self._declared = index, declared

    def learn(self, row: Row) -> None:
        """Predict, then learn."""
        entry, category = self._index[row.template], row.category
        self.neighbours.add(row)
        self.changed.add(row.template)
        if category is None:
            entry.status = "learned"
        elif not row.person:
            entry.status = "fresh"
            self._learn_weak(row, category)
        else:
            if not entry.repeated:
                counts, predicted = self.confusion.setdefault(category, {}), self.model.predict(row)
                counts[predicted] = counts.get(predicted, 0) + 1
            entry.status = "waiting"
            same = [one for one in self._labels("waiting", "fresh", "learned") if one.category == category]
            waiting = [one for one in same if self._index[one.template].status == "waiting"]
            opens = category not in self.model.categories
            if opens and not self._open(category, same):
                return
            if not opens:
                cosines = self.neighbours.similarities([row], waiting)
                waiting = [one for one, cosine in zip(waiting, cosines, strict=True) if one is row or cosine >= ALIKE]
            for one in reversed(waiting):
                self._try(one, category, same)

    def _labels(self, *statuses: str) -> list[Row]:
        return [row for row in self.neighbours.labels() if self._index[row.template].status in statuses]

    def _open(self, category: str, rows: list[Row]) -> bool:
        declared = any(self._index[row.template].declared for row in rows)
        if not (declared or category in (*CATEGORIES, *self._declared) or len(rows) >= SEVERAL):
            return False
        chances = sum(softmax(self.model.odds(row)[:-1]) for row in rows)
        parent = self.model.categories[int(np.argmax(chances))]
        self.model.add_category(category, self.model.refines.get(parent, parent))
        return True

    def _try(self, row: Row, category: str, same: list[Row]) -> None:
        """Learn a person's label if it has the support that it needs."""
        entry, model = self._index[row.template], self.model
        odds, column = model.odds(row), model.categories.index(category)
        chances, offer = softmax(odds[:-1]), float(sigmoid(odds[-1:])[0])
        wrong_offer = 0.0 if row.offer is None else abs(row.offer - offer)
        own = [one for one in same if self._index[one.template].status != "waiting"]
        if chances[column] < GOAL or wrong_offer > 1 - GOAL or (category in model.refines and len(own) < OWN_REHEARSED):
            against = float(np.delete(chances, column).max(initial=0))
            if category in model.refines:  # its first labels say what it is, and it is no contradiction of its parent
                agreeing = model.within(model.refines[category]) if len(own) >= SEVERAL else range(len(chances))
                against = float(np.delete(chances, agreeing).max(initial=0))
            alike = self._alike(row, same)
            support = len({one.sender for one in alike})
            if not (entry.promoted or support >= _needed(against)):
                return
            if not entry.promoted and len({one.sender for one in alike if one.offer == row.offer}) < _needed(
                wrong_offer
            ):
                row = Row(row.template, category, None, True, row.keys, row.values)
            weight = 1.0 if support or entry.promoted else UNSUPPORTED_WEIGHT
            if category in model.refines:
                self._step_apart(row, category, own[-OWN_REHEARSED:])
            if category not in model.refines or row.offer is not None:
                self._step(Target(row, [column], weight, GOAL))
        entry.status = "fresh"
        self.changed.add(row.template)

    def _alike(self, row: Row, rows: list[Row]) -> list[Row]:
        others = [one for one in rows if one.sender != row.sender]
        cosines = self.neighbours.similarities([row], others)
        return [one for one, cosine in zip(others, cosines, strict=True) if cosine >= ALIKE]

    def _learn_weak(self, row: Row, category: str) -> None:
        """Nothing supports a weak label, so it never overrules a confident model."""
        if columns := self.model.within(category):
            chances = softmax(self.model.odds(row)[:-1])
            if chances[columns].sum() < GOAL and np.delete(chances, columns).max() < CONFIDENT[-1]:
                self._step(Target(row, columns, WEAK_WEIGHT, GOAL))

    def _rehearsed(self, row: Row, weight: float, goal: float = GOAL) -> Target:
        name = row.category or ""
        if row.person:
            return Target(row, [self.model.categories.index(name)], weight, goal)
        return Target(row, self.model.within(name), weight * REHEARSAL_WEIGHT, goal)

    def _known(self, *, statements: bool) -> list[Row]:
        rows = (*starter_rows(statements=statements)[0], *self._labels("fresh", "learned"))
        return [row for row in rows if row.category in self.model.categories]

    def _step(self, target: Target) -> None:
        row, known = target.row, self._known(statements=False)
        nearest = np.argsort(-self.neighbours.similarities([row], known), kind="stable")[:REHEARSED]
        targets = [target, *(self._rehearsed(known[at], 1.0) for at in nearest)]
        columns = range(len(self.model.categories) + (row.offer is not None))
        self.model.learn(targets, row.keys, self.neighbours.scale(row.keys), columns, RATE, PASSES)

    def _step_apart(self, row: Row, category: str, earlier: list[Row]) -> None:
        """Teach a category that labels brought how it differs from its parent. No other category's model changes.

        Nobody has said which of the starter's mails belong to it, so this is learning from positive and unlabelled
        examples: only those that are unlike its labels count against it.
        """
        parent, column, ours = self.model.refines[category], self.model.categories.index(category), [row, *earlier]
        known = [one for one in self._known(statements=True) if one.category != category]
        cosines = self.neighbours.similarities(ours, known, STATEMENTS)
        ranked = [(known[at], cosines[at]) for at in np.argsort(-cosines, kind="stable")]
        siblings = [one for one, cosine in ranked if one.category == parent and (one.person or cosine < PERHAPS_OWN)]
        others = siblings[:: max(len(siblings) // REHEARSED, 1)]
        others += [one for one, _ in ranked if one.category != parent][: REHEARSED // 2]
        targets = []
        for at in range(max(len(others), len(ours))):  # in turns, so that both sides weigh the same
            targets.append(Target(ours[at % len(ours)], [column], 0.5, OWN_GOAL))
            for one in others[at : at + 1]:
                targets.append(
                    Target(one, [at for at in range(len(self.model.categories)) if at != column], 0.5, OWN_GOAL)
                )
        keys = np.unique(np.concatenate([one.keys for one in ours] + [one.keys[one.keys >= TRAITS] for one in others]))
        scale = np.where(keys == BIAS, OWN_BIAS, self.neighbours.scale(keys, STATEMENTS))
        self.model.learn(targets, keys, scale, [column], OWN_RATE, OWN_PASSES)


def load() -> None:
    """Do the slow part of the first step beforehand."""
    import river.linear_model
    import river.metrics  # noqa: F401

    starter_rows(statements=True), starter_rows(statements=False)


def _needed(confidence: float) -> int:
    """The number of other senders whose support a label needs against a model that is so sure of something else."""
    return sum(confidence >= level for level in CONFIDENT)


def progressive_accuracy(confusion: Mapping[str, Mapping[str, int]]) -> tuple[float | None, int]:
    """The share of labels that were predicted before they were learned, and their number."""
    from river.metrics import Accuracy

    metric: Any = Accuracy()  # type: ignore[no-untyped-call]
    for truth, counts in confusion.items():
        for predicted, count in counts.items():
            metric.update(truth, predicted, count)
    total = sum(sum(counts.values()) for counts in confusion.values())
    return round(metric.get(), 3) if total else None, total
