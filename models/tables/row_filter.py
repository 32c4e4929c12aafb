"""Scores table rows as junk or useful with a model's stored weights. Only training needs river."""

import hashlib
import math
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, cached_property, lru_cache
from itertools import repeat
from operator import add, mul
from zlib import crc32

import msgspec

from ...schemas.tables import Block, RowModel, Verdict
from ..errors import CannotRun
from .cells import Row, material, read_row
from .features import Features, fit_features, form_features, paper_tokens, word_value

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
        self._form_odds = lru_cache(maxsize=8192)(lambda forms, width: self._sum(form_features(forms, width)))
        self._fit_odds = cache(lambda names: sum(model.fit.get(feature_id(name), 0.0) for name in names))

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
        """A hash of the model's content, which identifies it."""
        return hashlib.sha256(msgspec.json.encode(self.model)).hexdigest()[:12]

    def _weights(self, names: Iterable[str]) -> Iterator[float]:
        return map(self.model.weights.get, map(crc32, map(str.encode, names)), repeat(self.model.unseen))

    def _sum(self, features: Features) -> float:
        return self.model.bias + sum(map(mul, self._weights(features), features.values()), 0.0)

    def odds(self, row: Row) -> float:
        """Return the log-odds of a row alone. This equals the weighted sum of its `row_features`, but is quicker."""
        odds: float = self._form_odds(row.forms, row.width)
        return odds + word_value(row) * sum(self._weights(row.words)) if row.words else odds

    def scores(self, rows: Sequence[Sequence[str]], *, alone: bool = False) -> list[float]:
        """The scores of rows of one table, each judged in the light of the others unless `alone`."""
        if self.model.method == "paper":
            return [_sigmoid(self._sum(paper_tokens(cells))) for cells in rows]
        read = list(map(read_row, rows))
        odds = list(map(self.odds, read))
        if not alone:
            odds = list(map(add, odds, map(self._fit_odds, fit_features(read, odds))))
        return list(map(_sigmoid, odds))

    def judge(self, block: Block, threshold: float = THRESHOLD) -> list[Verdict]:
        scored = enumerate(zip(block.rows, self.scores(block.rows, alone=block.alone), strict=True), block.first_row)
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
    return starter().scores([cells], alone=True)[0] > THRESHOLD
