"""Scores mail and templates with stored weights, and explains the result. Only training needs river."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.resources import files
from typing import Literal
from zlib import crc32

import numpy as np
from msgspec import msgpack

from ...schemas.learning import Explanation, Reason, Vector, Weights
from ...schemas.shape import Shape
from ..errors import BadInput
from .mail_features import MailFeatures, features_key, read_mail
from .phrases import PhraseBook, shipped_phrases
from .statements import statement_features
from .template_features import address_features
from .vectors import Features, Floats, Matrix, pack, sigmoid, unpack

WEIGHTS_FILE = "weights.msgpack"
SCHEMA = 1
SUREST = 0.999  # only a person's label has confidence 1
REMEMBERED = 10_000  # scores of single mails, at about 400 bytes each


@cache
def starter_weights() -> Weights:
    """The model that ships in the package."""
    return msgpack.decode((files(__package__) / "starter" / WEIGHTS_FILE).read_bytes(), type=Weights)


@dataclass(slots=True, frozen=True)
class Judgement:
    """A predicted label. `scores` are independent, so two may be high; `confidence` is the chance of being right."""

    category: str
    confidence: float
    scores: dict[str, float]
    odds: tuple[float, ...]  # the scores as log-odds, not rounded


class Model:
    """One version of the weights, ready to score."""

    def __init__(self, weights: Weights) -> None:
        if weights.schema != SCHEMA:
            raise BadInput(f"the model has schema {weights.schema}, and this release reads {SCHEMA}")
        self.weights = weights
        self.version = weights.version
        self.categories = weights.categories
        try:
            self.mail = Matrix(weights.mail, len(self.categories) + 1)
            self.template = Matrix(weights.template, len(self.categories))
        except ValueError:
            raise BadInput("the model is damaged: its weights do not match its features and categories") from None
        finite = np.isfinite(self.mail.weights).all() and np.isfinite(self.template.weights).all()
        if not (finite and self.categories and weights.temperature > 0):
            raise BadInput("the model is damaged: it has no category, or a weight that is not a number")
        self.scored: dict[bytes, tuple[Floats, float]] = {}  # by `features_key`

    @cached_property
    def offer_version(self) -> int:
        """A checksum of the offer model alone, which few labels change."""
        used = self.mail.weights[:, -1] != 0
        return crc32(self.mail.ids[used].tobytes() + self.mail.weights[used, -1].astype("<f2").tobytes())

    def score_mail(self, features: Vector) -> tuple[Floats, float]:
        """Level one: the log-odds of each category, and the chance of an offer."""
        odds = self.mail.odds(features)
        return odds[:-1], float(sigmoid(odds[-1:])[0])

    def judge(self, mean_odds: Floats, traits: Vector) -> Judgement:
        """Level two: the label of a template, from the mean of its mails' log-odds and its own features."""
        odds = (mean_odds + self.template.odds(traits)) / self.weights.temperature
        best = int(odds.argmax())
        scores = dict(zip(self.categories, sigmoid(odds).round(3).tolist(), strict=True))
        confidence = min(float(1 / np.exp(odds - odds[best]).sum()), SUREST)
        return Judgement(self.categories[best], round(confidence, 3), scores, tuple(odds.tolist()))

    def reasons(self, level: Literal["mail", "template"], features: Features, column: int, most: int) -> list[Reason]:
        """The features that move one model's score the furthest."""
        ids, values = unpack(pack(features))
        parts = values * (self.mail if level == "mail" else self.template).rows(ids)[:, column]
        names = list(features)
        return [
            Reason(feature=names[at], level=level, weight=round(float(parts[at]), 3))
            for at in np.argsort(-np.abs(parts), kind="stable")[: most + 1]
            if abs(parts[at]) >= 0.005 and names[at] != "bias"
        ][:most]


class Classifier:
    """Holds the current model of a process: the starter model, until told to `use` another."""

    def __init__(self, weights: Weights | None = None) -> None:
        if weights is not None:
            self.use(weights)

    @cached_property
    def model(self) -> Model:
        return Model(starter_weights())

    @cached_property
    def phrases(self) -> PhraseBook:
        return shipped_phrases()

    @property
    def weights(self) -> Weights:
        return self.model.weights

    def use(self, weights: Weights) -> None:
        """Swap the model. Damaged weights raise BadInput and change nothing."""
        self.model = Model(weights)

    def read(self, shape: Shape, picture_text: Sequence[str] = ()) -> MailFeatures:
        return read_mail(shape, self.phrases, picture_text)

    def traits(self, shape: Shape) -> Features:
        """The level-two features that one mail gives."""
        traits = address_features(shape, self.phrases)
        return traits | statement_features(shape) if self.weights.refines else traits

    def score(self, shape: Shape, picture_text: Sequence[str] = ()) -> Judgement:
        """The label of one mail, taken alone."""
        return self.model.judge(self.score_mail(shape, picture_text)[0], pack(self.traits(shape)))

    def score_mail(self, shape: Shape, picture_text: Sequence[str] = ()) -> tuple[Floats, float]:
        """Level one. It is remembered for mail that teaches nothing, as a forward, whose template keeps no label."""
        scored, key = self.model.scored, features_key(shape, picture_text)
        if key not in scored:
            if len(scored) >= REMEMBERED:
                scored.clear()
            scored[key] = self.model.score_mail(pack(self.read(shape, picture_text).features))
        return scored[key]

    def explain(
        self, shape: Shape, picture_text: Sequence[str] = (), category: str | None = None, most: int = 12
    ) -> Explanation:
        """Why one mail, taken alone, gets its label; or what speaks for and against another `category`."""
        model, extracted = self.model, self.read(shape, picture_text)
        traits = self.traits(shape)
        odds, offer = model.score_mail(pack(extracted.features))
        judgement = model.judge(odds, pack(traits))
        column = model.categories.index(category if category in model.categories else judgement.category)
        reasons = model.reasons("mail", extracted.features, column, most)
        reasons += model.reasons("template", traits, column, most)
        phrases: dict[str, list[str]] = {}
        found = {phrase: names for zone in extracted.phrases.values() for phrase, names in zone.items()}
        for phrase in sorted(found):
            for topic in sorted({name.partition(" ")[0] for name in found[phrase]}):
                phrases.setdefault(topic, []).append(phrase)
        return Explanation(
            model=model.version,
            category=judgement.category,
            confidence=judgement.confidence,
            scores=judgement.scores,
            about=model.categories[column],
            reasons=sorted(reasons, key=lambda reason: -abs(reason.weight))[:most],
            phrases=phrases,
            offer=round(offer, 3),
            offer_reasons=model.reasons("mail", extracted.features, len(model.categories), most),
        )
