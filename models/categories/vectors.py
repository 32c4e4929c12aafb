"""Feature hashing: packs named features into sparse vectors, and multiplies them with weight matrices."""

from collections.abc import Iterable, Mapping
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from ...schemas.learning import Layer, Vector

Features = dict[str, float]
Floats = NDArray[np.float64]
Ids = NDArray[np.uint32]

MOST_FEATURES = 4000  # a mail has some hundreds
LARGEST_VALUE = 10  # a feature is seldom above 2


def feature_ids(names: Iterable[str]) -> Ids:
    return np.fromiter(map(crc32, map(str.encode, names)), "<u4")


def pack(features: Features) -> Vector:
    return Vector(feature_ids(features).tobytes(), np.array(list(features.values()), "<f2").tobytes())


def unpack(vector: Vector) -> tuple[Ids, Floats]:
    return np.frombuffer(vector.ids, "<u4"), np.frombuffer(vector.values, "<f2").astype(np.float64)


def is_sound(vector: Vector) -> bool:
    """Whether a vector from outside is safe to learn from. One NaN would spoil every weight that it meets."""
    count, rest = divmod(len(vector.ids), 4)
    if rest or len(vector.values) != 2 * count or count > MOST_FEATURES:
        return False
    return bool((np.abs(unpack(vector)[1]) <= LARGEST_VALUE).all())


def join(*vectors: Vector) -> Vector:
    return Vector(b"".join(vector.ids for vector in vectors), b"".join(vector.values for vector in vectors))


class Matrix:
    """A stored Layer, unpacked for scoring."""

    def __init__(self, layer: Layer, columns: int) -> None:
        ids = np.frombuffer(layer.ids, "<u4")
        self.ids = ids
        self.weights = np.frombuffer(layer.weights, "<f2").reshape(len(ids), columns).astype(np.float64)
        # One row more, of zeros, for every feature that the layer does not know.
        self._ids = np.append(ids, np.uint32(0))
        self._weights = np.vstack([self.weights, np.zeros(columns)])

    def rows(self, ids: Ids) -> Floats:
        at = self.ids.searchsorted(ids)
        at[self._ids[at] != ids] = len(self.ids)
        return self._weights[at]

    def odds(self, vector: Vector) -> Floats:
        """The log-odds of each model."""
        ids, values = unpack(vector)
        return values @ self.rows(ids)


def make_layer(rows: Mapping[int, Floats], least: float) -> Layer:
    """Pack weights into a Layer, and drop each row whose weights are all smaller than `least` in size."""
    ids = sorted(rows)
    weights = np.array([rows[key] for key in ids])
    kept = (np.abs(weights) >= least).any(axis=1) if ids else []
    return Layer(ids=np.array(ids, "<u4")[kept].tobytes(), weights=weights[kept].astype("<f2").tobytes())


def sigmoid(odds: Floats) -> Floats:
    chances: Floats = 1 / (1 + np.exp(-odds.clip(-30, 30)))
    return chances
