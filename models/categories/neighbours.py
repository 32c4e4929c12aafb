"""The examples with which a new one is compared: for support, for rehearsal, and for the idf of its features."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from ...schemas.learning import Example
from ..facet import domain_of
from .starter.rehearsal import starter_examples
from .statements import NAMES
from .training import COMMON, RARE
from .vectors import Floats, feature_ids, unpack

Keys = NDArray[np.int64]
TRAITS = 1 << 32  # added to the id of a level-two feature, so that both levels share one vector
SLOTS = 1 << 20  # features are counted and compared by the low bits of their ids
TRAIT_SCALE = 0.3  # unrelated mail shares most traits, and the starter's mails have none to rehearse
LATEST = {True: 500, False: 300}  # people's labels, and other examples; they bound the time that one label takes
STATEMENTS = feature_ids(NAMES.values()).astype(np.int64) + TRAITS
BIAS = int(feature_ids(["bias"])[0])


@dataclass(slots=True, eq=False)
class Row:
    """An example as one vector: the mean of its mails, and its traits."""

    template: str  # empty for a starter mail
    category: str | None
    offer: bool | None
    person: bool
    keys: Keys  # ascending
    values: Floats

    @classmethod
    def of(cls, example: Example) -> "Row":
        mails, (ids, traits) = [unpack(mail) for mail in example.mails], unpack(example.traits)
        keys, at = np.unique(
            np.concatenate([*(ids for ids, _ in mails), ids.astype(np.int64) + TRAITS]), return_inverse=True
        )
        values = np.bincount(at, np.concatenate([*(values / len(mails) for _, values in mails), traits]))
        person = example.source == "person" and example.category is not None
        return cls(example.template, example.category, example.offer, person, keys, values.astype(np.float64))

    @property
    def sender(self) -> str:
        return domain_of(self.template)


@cache
def starter_rows(*, statements: bool) -> tuple[list[Row], list[Row]]:
    """The starter's mails: two in three to rehearse, and the others to check versions on."""
    rows = [Row.of(example) for example in starter_examples(statements=statements)]
    return [row for at, row in enumerate(rows) if at % 3], rows[::3]


class Neighbours:
    """The starter's mails, and the latest examples."""

    def __init__(self, earlier: Iterable[Row]) -> None:
        self._counts = np.zeros(SLOTS, np.int32)
        self._latest: dict[bool, dict[str, Row]] = {True: {}, False: {}}
        self._size = 0
        for row in starter_rows(statements=False)[0]:
            self._count(row, 1)
        for row in earlier:
            self.add(row)

    def labels(self) -> list[Row]:
        """People's labels, the oldest first."""
        return list(self._latest[True].values())

    def add(self, row: Row) -> None:
        self.remove(row.template)
        rows = self._latest[row.person]
        rows[row.template] = row
        self._count(row, 1)
        if len(rows) > LATEST[row.person]:
            self.remove(next(iter(rows)))

    def remove(self, template: str) -> None:
        for rows in self._latest.values():
            if row := rows.pop(template, None):
                self._count(row, -1)

    def _count(self, row: Row, change: int) -> None:
        self._counts[row.keys & (SLOTS - 1)] += change
        self._size += change

    def scale(self, keys: Keys, statements: float = 0) -> Floats:
        """How far each feature may move: its idf, from 1 for rare to 0 for too common."""
        shares = np.arange(1, self._size + 2) / (self._size + 1)
        idf = np.where(shares > COMMON, 0, np.minimum(np.log(shares) / np.log(RARE), 1))
        scale: Floats = idf[self._counts[keys & (SLOTS - 1)]]
        traits = np.flatnonzero(keys >= TRAITS)
        scale[traits] = np.where(np.isin(keys[traits], STATEMENTS), statements, scale[traits] * TRAIT_SCALE)
        return scale

    def similarities(self, rows: Sequence[Row], others: Sequence[Row], statements: float = 0) -> Floats:
        """The mean cosine of each of `others` with `rows`, on scaled features."""
        if not others:
            return np.zeros(0)
        centre = np.zeros(SLOTS)
        for row in rows:
            values = row.values * self.scale(row.keys, statements)
            centre[row.keys & (SLOTS - 1)] += values / (np.linalg.norm(values) + 1e-9) / len(rows)
        keys = np.concatenate([row.keys for row in others])
        values = np.concatenate([row.values for row in others]) * self.scale(keys, statements)
        owners = np.repeat(np.arange(len(others)), [len(row.keys) for row in others])
        dots = np.bincount(owners, values * centre[keys & (SLOTS - 1)], len(others))
        cosines: Floats = dots / (np.sqrt(np.bincount(owners, values**2, len(others))) + 1e-9)
        return cosines
