"""Trains row filters with river, and returns their weights as plain data."""

import math
from collections.abc import Hashable, Iterable, Sequence
from random import Random
from typing import NamedTuple

from msgspec import structs

from ...schemas.tables import Method, RowModel
from ..regression import TrainingExample, regress
from .cells import read_row
from .examples import example_rows, example_tables
from .features import Features, fit_features, paper_tokens, row_features
from .row_filter import RowFilter, feature_id, starter

RATES = (0.3, 0.1, 0.02)  # one pass at each; the last is low, or the final few rows would sway the model
LEAST_WEIGHT = 0.02  # a smaller one moves a score by under half a percent
# To lose data is worse than to keep a spacer, so a useful row counts for more in the starter's training.
USEFUL_WEIGHT = 2.0
# Log-odds taken off the starter's verdicts. It is surer of its own material than real rows warrant, and of the real
# rows that it only leans against, about as many are useful as junk.
CAUTION = 1.0
# Noise on the log-odds of a row alone. Without it the model is nearly always right about its own material, and so
# learns to ask nothing of the table.
DOUBT = 3.0


class LabelledRow(NamedTuple):
    cells: list[str]
    junk: bool


class Reservoir:
    """A reservoir sample of each class, which is uniform over a stream of any length in bounded memory."""

    def __init__(self, size: int) -> None:
        self._size, self._rng = size // 2, Random(0)
        self._kept: dict[bool, list[LabelledRow]] = {False: [], True: []}
        self.seen = {False: 0, True: 0}

    def add(self, example: LabelledRow) -> None:
        kept = self._kept[example.junk]
        self.seen[example.junk] += 1
        if len(kept) < self._size:
            kept.append(example)
        elif (place := self._rng.randrange(self.seen[example.junk])) < self._size:
            kept[place] = example

    def all(self) -> list[LabelledRow]:
        return self._kept[False] + self._kept[True]

    def balanced(self) -> list[LabelledRow]:
        """Return equally many junk and useful rows, as the paper does."""
        each = min(map(len, self._kept.values()))
        return [example for kept in self._kept.values() for example in Random(0).sample(kept, each)]


def hashed(features: Features) -> dict[Hashable, float]:
    return {feature_id(name): value for name, value in features.items()}


def naive_bayes(examples: Iterable[LabelledRow]) -> RowModel:
    """The paper's model. With two classes its log-odds are linear in the counts, so it too is a table of weights."""
    from river.naive_bayes import MultinomialNB  # slow to import, and only training needs it

    bayes = MultinomialNB(alpha=1.0)  # type: ignore[no-untyped-call]
    for cells, junk in examples:
        bayes.learn_one(hashed(paper_tokens(cells)), junk)  # type: ignore[no-untyped-call]

    def weight(token: int | None) -> float:
        given = bayes.p_feature_given_class
        return math.log(given(token, True) / given(token, False))  # type: ignore[no-untyped-call]

    weights = {token: round(weight(token), 5) for token in sorted(bayes.feature_counts)}
    bias = math.log(bayes.p_class(True) / bayes.p_class(False))
    return RowModel(method="paper", bias=bias, weights=weights, unseen=weight(None) if weights else 0.0)


def _regress(steps: list[TrainingExample], weights: dict[int, float]) -> dict[int, float]:
    """Return `weights` plus the correction that logistic regression learns from the rows."""
    change = {key: float(column[0]) for key, column in regress(steps, 1, RATES, settled=0).items()}
    summed = {key: weights.get(key, 0.0) + change.get(key, 0.0) for key in sorted({*weights, *change})}
    return {key: round(value, 2) for key, value in summed.items() if abs(value) >= LEAST_WEIGHT}


def _adapt(base: RowFilter, examples: Iterable[LabelledRow], useful_weight: float = 1.0) -> RowModel:
    steps = []
    for cells, junk in examples:
        row = read_row(cells)
        steps.append(TrainingExample(hashed(row_features(row)), [base.odds(row)], [junk], 1 if junk else useful_weight))
    return structs.replace(base.model, weights=_regress(steps, base.model.weights))


def train(examples: Sequence[LabelledRow], method: Method) -> RowModel:
    """The paper's model from the examples alone, or the starter model adapted to them."""
    return naive_bayes(examples) if method == "paper" else _adapt(starter(), examples)


def build_starter() -> RowModel:
    """Learn rows alone, then what a row's table adds, from the material of this package and nothing else."""
    rng, nothing = Random(0), RowFilter(RowModel(method="traits", weights={}))
    model = _adapt(nothing, map(LabelledRow._make, example_rows(rng, 40_000)), USEFUL_WEIGHT)
    model.bias = -CAUTION
    alone, steps = RowFilter(model), []
    for table in example_tables(rng, 2000):
        rows = [read_row(cells) for cells, _ in table]
        odds = [alone.odds(row) + rng.gauss(0, DOUBT) for row in rows]
        for names, value, (_, junk) in zip(fit_features(rows, odds), odds, table, strict=True):
            if names:
                features = hashed(dict.fromkeys(names, 1.0))
                steps.append(TrainingExample(features, [value], [junk], 1 if junk else USEFUL_WEIGHT))
    model.fit = _regress(steps, {})
    return model
