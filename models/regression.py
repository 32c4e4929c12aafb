"""Learns a correction to existing weights with river's logistic regression.

Each row brings the log-odds that the existing weights give it. They go in as river's intercept, which is never
trained, so the models hold only the change and a run of one class has no prior to drag.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from random import Random
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import numpy
    from numpy.typing import NDArray

    Floats = NDArray[numpy.float64]

SETTLED = 0.01  # a smaller error is not worth a step, and most errors soon are that small


@dataclass(slots=True)
class TrainingExample:
    """One row of training data, with a target for each of several binary models."""

    features: dict[Any, float]  # by id
    odds: "Floats | Sequence[float]"  # what the existing weights say, for each model
    targets: Sequence[bool | None]  # for each model; None teaches it nothing
    weight: float = 1.0


def regress(
    rows: Sequence[TrainingExample], columns: int, rates: Sequence[float], settled: float = SETTLED
) -> dict[int, "Floats"]:
    """Train a model for each column, one pass for each learning rate. Return the weights by feature.

    A row whose error is no more than `settled` is skipped. With 0, none is.
    """
    import numpy as np  # these are slow to import, and only training needs them
    from river.linear_model import LogisticRegression
    from river.optim import SGD

    shuffler = Random(0)
    orders = [shuffler.sample(rows, len(rows)) for _ in rates]
    change: dict[Any, Floats] = {}
    for column in range(columns):
        model = LogisticRegression(intercept_lr=0.0)
        for rate, order in zip(rates, orders, strict=True):
            model.optimizer = SGD(rate)
            for row in order:
                target = row.targets[column]
                if target is not None:
                    model.intercept = float(row.odds[column])
                    if not settled or model.predict_proba_one(row.features)[not target] > settled:
                        model.learn_one(row.features, target, row.weight)
        for feature, weight in model.weights.items():
            change.setdefault(feature, np.zeros(columns))[column] = weight
    return change
