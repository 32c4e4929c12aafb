"""Trains the starter's logistic regressions, all at once, by stochastic gradient descent in NumPy.

The steps are those of `regression.regress`. river takes them one model and one feature at a time, which suits the few
examples of a stream, but would take minutes over the ten million feature values of the starter's material.
"""

from collections.abc import Sequence
from random import Random
from typing import NamedTuple

import numpy as np

from ....schemas.learning import Vector
from ..vectors import Floats, sigmoid, unpack


class Sample(NamedTuple):
    """One row of training data, with a target for each of several binary models."""

    features: Vector
    odds: Floats  # the log-odds that each model starts from
    targets: Sequence[bool]
    weight: float = 1.0


def descend(samples: Sequence[Sample], rates: Sequence[float]) -> dict[int, Floats]:
    """Make one pass for each learning rate, and return the weights by feature id."""
    vectors = [np.frombuffer(sample.features.ids, "<u4") for sample in samples]
    known = np.unique(np.concatenate(vectors))
    places = [known.searchsorted(ids).astype(np.int32) for ids in vectors]
    weights = np.zeros((len(known), len(samples[0].targets)))
    shuffler = Random(0)
    for rate in rates:
        for at in shuffler.sample(range(len(samples)), len(samples)):
            features, odds, targets, weight = samples[at]
            values, rows = unpack(features)[1], weights.take(places[at], axis=0)
            errors = sigmoid(odds + values @ rows) - targets
            weights[places[at]] = rows - np.outer(values, rate * weight * errors)
    return dict(zip(known.tolist(), weights, strict=True))
