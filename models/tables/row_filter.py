"""Scores rows with a model's plain weights. Nothing here needs river."""

import hashlib
import math
from collections.abc import Sequence
from functools import cache, cached_property
from zlib import crc32

import msgspec

from ...schemas.tables import Block, RowModel, Verdict
from ..errors import CannotRun
from .cells import filled_cells, material
from .features import Features, fit_features, paper_tokens, row_features

FORMAT = 1
THRESHOLD = 0.5


def feature_id(name: str) -> int:
    return crc32(name.encode())


def _sigmoid(odds: float) -> float:
    return 1 / (1 + math.exp(-odds)) if odds > -500 else 0.0


class RowFilter:
    """Gives each row a score from 0 to 1. A row that scores over `THRESHOLD` is junk."""

    def __init__(self, model: RowModel) -> None:
        self.model = model

    @classmethod
    def from_json(cls, data: bytes | str) -> "RowFilter":
        try:
            model = msgspec.json.decode(data, type=RowModel)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise CannotRun(f"not a model that `mailstencil train-tables` wrote: {error}") from None
        if model.format > FORMAT:
            raise CannotRun(f"the model has format {model.format}, which needs a later mailstencil")
        return cls(model)

    @cached_property
    def name(self) -> str:
        """Names the model by its content."""
        return hashlib.sha256(msgspec.json.encode(self.model)).hexdigest()[:12]

    def odds(self, features: Features) -> float:
        weight, unseen = self.model.weights.get, self.model.unseen
        return self.model.bias + sum([weight(crc32(name.encode()), unseen) * value for name, value in features.items()])

    def scores(self, rows: Sequence[list[str]]) -> list[float]:
        """The scores of rows of one table, each judged in the light of the others."""
        if self.model.method == "paper":
            return [_sigmoid(self.odds(paper_tokens(cells))) for cells in rows]
        filled = [filled_cells(cells) for cells in rows]
        odds = [self.odds(row_features(row, len(cells))) for row, cells in zip(filled, rows, strict=True)]
        if len(rows) > 2:
            for index, names in enumerate(fit_features(filled, odds)):
                for name in names:
                    odds[index] += self.model.fit.get(feature_id(name), 0.0)
        return [_sigmoid(value) for value in odds]

    def judge(self, block: Block, threshold: float = THRESHOLD) -> list[Verdict]:
        scored = enumerate(zip(block.rows, self.scores(block.rows), strict=True), block.first_row)
        return [
            Verdict(block.origin, block.table, row, cells, score > threshold, round(score, 4))
            for row, (cells, score) in scored
        ]


@cache
def starter() -> RowFilter:
    """The filter that ships in the package."""
    return RowFilter.from_json(material("starter.json"))


def is_junk(cells: Sequence[str]) -> bool:
    """Whether the starter model takes this row, seen alone, for junk."""
    return starter().scores([list(cells)])[0] > THRESHOLD
