"""The weights that are being learned, and the step of river's logistic regression that changes them.

There is one river model for each category and one for `offer`. A model's intercept is never trained: it carries the
log-odds that the stored weights give the row against the other categories. So river holds only the change, which is
added to plain arrays, and its plain SGD leaves no other state to store.
"""

from collections.abc import Sequence
from math import log
from typing import Any, NamedTuple

import numpy as np
from msgspec import structs

from ...schemas.learning import Layer, Unpublished, Weights
from .neighbours import BIAS, TRAITS, Keys, Row
from .vectors import Floats

SETTLED = 0.02  # a smaller error in one model is not worth a step
LEAST_WEIGHT = 0.002  # an n-gram's value is about 0.1, so a smaller weight changes no label
MOST_FEATURES = 120_000  # the weakest go beyond this, or where the weights would take more than:
MOST_BYTES = 7_000_000  # a Kafka record holds 8 MB
HEAD_START = 1.0  # log-odds by which a new category starts below the one that it is a part of


class Target(NamedTuple):
    """A row to learn or rehearse."""

    row: Row
    columns: list[int]  # the categories that are right
    weight: float
    goal: float  # it is left alone once they have this chance


class OnlineModel:
    """A version's weights, with what has been learned since. Both levels share one matrix."""

    def __init__(self, start: Weights, unpublished: Unpublished | None = None) -> None:
        self.start = start
        self.categories, self.refines = list(start.categories), dict(start.refines)
        self._keys, self._weights = self._unpack(start)
        self._changed = np.zeros(len(self._keys), bool)
        if unpublished:
            for name, parent in unpublished.refines[len(start.refines) :]:
                self.add_category(name, parent)
            self._set(*self._unpack(unpublished))

    def odds(self, row: Row) -> Floats:
        """The log-odds of each category, and then of an offer."""
        odds: Floats = row.values @ self._get(row.keys)
        odds[:-1] /= self.start.temperature
        return odds

    def predict(self, row: Row) -> str:
        return self.categories[int(self.odds(row)[:-1].argmax())]

    def within(self, category: str) -> list[int]:
        """The columns of a category and of its parts, which neither the starter nor a weak label knows."""
        return [at for at, name in enumerate(self.categories) if category in (name, self.refines.get(name))]

    def add_category(self, name: str, parent: str) -> None:
        """Start a category with the weights of `parent`, so that only the difference has to be learned."""
        column = len(self.categories)
        self._weights = np.insert(self._weights, column, self._weights[:, self.categories.index(parent)], axis=1)
        self.categories.append(name)
        self.refines[name] = parent
        bias = self._get(np.array([BIAS]))
        bias[0, column] -= HEAD_START
        self._set(np.array([BIAS]), bias)

    def learn(
        self, targets: Sequence[Target], keys: Keys, scale: Floats, columns: Sequence[int], rate: float, passes: int
    ) -> None:
        """Go over the targets with `learn_one`, changing only these features and columns."""
        from river.linear_model import LogisticRegression  # slow to import, and only learning needs it
        from river.optim import SGD

        offer, rows = len(self.categories), [_features(target.row, keys, scale) for target in targets]
        optimizer = SGD(rate / max(sum(value**2 for value in rows[0].values()), 1))
        stored, models = [self.odds(target.row) for target in targets], dict[int, Any]()
        for _ in range(passes):
            for target, features, before in zip(targets, rows, stored, strict=True):
                change = np.zeros(offer + 1)
                for column, model in models.items():
                    model.intercept = 0.0
                    chances = model.predict_proba_one(features)
                    change[column] = log((chances[True] + 1e-12) / (chances[False] + 1e-12))
                for column, truth, margin in _errors(target, before + change, columns):
                    if column not in models:
                        models[column] = LogisticRegression(optimizer, intercept_lr=0.0)
                    models[column].intercept = margin - float(change[column])
                    models[column].learn_one(features, truth, target.weight)
        changes = np.zeros((len(keys), offer + 1))
        for column, model in models.items():
            learned = model.weights
            changes[list(learned), column] = list(learned.values())
        changes *= scale[:, None] * np.append(np.full(offer, self.start.temperature), 1)
        changes[keys >= TRAITS, offer] = 0  # only level one has a model for offers
        moved = np.abs(changes).max(axis=1) >= LEAST_WEIGHT
        self._set(keys[moved], self._get(keys[moved]) + changes[moved])

    def unpublished(self) -> Unpublished | None:
        if not self._changed.any():
            return None
        mail, template = self._pack(self._changed)
        return Unpublished(refines=tuple(self.refines.items()), mail=mail, template=template)

    def weights(self) -> Weights:
        """All the weights, still under the name of the version that they started from."""
        mail, template = self._pack(np.ones(len(self._keys), bool))
        names, refines = tuple(self.categories), tuple(self.refines.items())
        return structs.replace(self.start, categories=names, refines=refines, mail=mail, template=template)

    def _find(self, keys: Keys) -> tuple[Any, Any]:
        at = np.minimum(self._keys.searchsorted(keys), len(self._keys) - 1)
        return at, self._keys[at] == keys

    def _get(self, keys: Keys) -> Floats:
        at, found = self._find(keys)
        rows: Floats = self._weights[at].astype(np.float64) * found[:, None]
        return rows

    def _set(self, keys: Keys, rows: Floats) -> None:
        """Weights are rounded here as they are stored, so that a restart changes nothing."""
        new = keys[~self._find(keys)[1]]
        places = self._keys.searchsorted(new)
        self._keys, self._changed = np.insert(self._keys, places, new), np.insert(self._changed, places, True)
        self._weights = np.insert(self._weights, places, 0, axis=0)
        at = self._keys.searchsorted(keys)
        self._weights[at], self._changed[at] = rows, True
        most = min(MOST_FEATURES, MOST_BYTES // (4 + 2 * self._weights.shape[1]))
        if len(self._keys) > most:
            kept = np.sort(np.argsort(-np.abs(self._weights).max(axis=1), kind="stable")[: most * 9 // 10])
            self._keys, self._weights, self._changed = self._keys[kept], self._weights[kept], self._changed[kept]

    def _unpack(self, layers: Weights | Unpublished) -> tuple[Keys, Any]:
        count, mail, template = len(self.categories), layers.mail, layers.template
        keys = [np.frombuffer(layer.ids, "<u4").astype(np.int64) for layer in (mail, template)]
        first = np.frombuffer(mail.weights, "<f2").reshape(-1, count + 1)
        second = np.pad(np.frombuffer(template.weights, "<f2").reshape(-1, count), ((0, 0), (0, 1)))
        return np.concatenate([keys[0], keys[1] + TRAITS]), np.vstack([first, second])

    def _pack(self, chosen: Any) -> tuple[Layer, Layer]:
        first, second = chosen & (self._keys < TRAITS), chosen & (self._keys >= TRAITS)
        return (
            Layer(ids=self._keys[first].astype("<u4").tobytes(), weights=self._weights[first].tobytes()),
            Layer(ids=self._keys[second].astype("<u4").tobytes(), weights=self._weights[second, :-1].tobytes()),
        )


def softmax(odds: Floats) -> Floats:
    powers = np.exp(odds - odds.max())
    chances: Floats = powers / powers.sum()
    return chances


def _features(row: Row, keys: Keys, scale: Floats) -> dict[int, float]:
    """A row's scaled values, by the place of each feature in `keys`."""
    _, ours, places = np.intersect1d(row.keys, keys, assume_unique=True, return_indices=True)
    return dict(zip(places.tolist(), (row.values[ours] * scale[places]).tolist(), strict=True))


def _errors(target: Target, odds: Floats, columns: Sequence[int]) -> list[tuple[int, bool, float]]:
    """The models that have something to learn from a row, each with the truth and the log-odds that it gives."""
    chances, offer, errors = softmax(odds[:-1]) + 1e-12, len(odds) - 1, []
    right = float(chances[target.columns].sum())
    for column in columns:
        if column == offer:
            truth = target.row.offer
            if truth is not None and odds[offer] * (1 if truth else -1) < log(target.goal / (1 - target.goal)):
                errors.append((offer, truth, float(odds[offer])))
        elif right < target.goal:
            truth = column in target.columns
            chance = right if truth else float(chances[column])
            if abs(truth - chance) > SETTLED:
                errors.append((column, truth, log(chance / max(1 - chance, 1e-12))))
    return errors
