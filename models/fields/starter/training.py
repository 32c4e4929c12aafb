"""Trains the rankers' starter weights with river. The same material gives the same weights.

Real mail has labels that no list has, words that the material lacks, and sometimes a wrong category. So each mail
is also shown without its phrases, without its words, or under another category, and no one kind of feature is
relied on.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from copy import copy
from dataclasses import dataclass
from decimal import Decimal
from functools import cache
from random import Random
from typing import Any

from ....schemas.event import CATEGORIES
from ....schemas.fields import Fields
from ....schemas.mail import Mail
from ....schemas.settings import Settings
from ....schemas.shape import Shape
from ...mail.reader import Reader
from ...privacy.keys import Keys
from ..declarations import RANKED, ValueType, fields_of
from ..features import ANY, SLOTS, Candidate, describe, mail_features
from ..forms import Form
from ..merchants import letters
from ..page import Page
from ..ranking import pieces
from ..value_features import FIXED, ValueFeatures
from .mails import AnnotatedMail, annotated_mails

SEEDS = 5  # renderings of each text
# The settings below were chosen on a held-out quarter of the texts and on public mail.
PASSES, RATE = 4, 0.25
DAMPING = 0.3  # AdaGrad's epsilon, which keeps a rare feature's first steps in proportion to the error
PRIOR = -4.0  # the log-odds of a candidate of which nothing is known
SETTLED = 0.005  # a smaller error is not worth a step
LEAST_WEIGHT = 0.04  # drops words that hardly count, which keeps the file small
# The value of a feature, by its first words, where it is not 1. A smaller one learns more slowly and is trusted less.
# Where a value stands and what surrounds it follow the habits of whoever wrote the material.
SCALES = {
    **dict.fromkeys(("label~", "next~"), 0.2),
    **dict.fromkeys(("before:", "after:", "name:", "its line ", "its place ", "its label's length"), 0.3),
    **dict.fromkeys(("it stands after", "it stands before"), 0.3),
    **dict.fromkeys(("it runs like", "it is among", "it is bold", "it is large", "it has cents", "it is a whole"), 0.4),
    **dict.fromkeys(("label:", "end:", "next:", "the mail ", "its sentence "), 0.5),
}
# Features that real mail often lacks, by their first words. Each is dropped from this share of the rows.
DROPPED = 0.4
UNSTEADY = (
    *("it is bold", "it is large", "it is a sum", "it is the sum", "it comes after", "it has a parcel"),
    *("its place ", "its sentence has a", "its value", "the mail opens", "the mail speaks"),
)
# Shares of the mails that are shown without phrases, without words, under another category, and with a template.
NO_PHRASES, NO_WORDS, MISFILED, TEMPLATED = 0.04, 0.3, 0.12, 0.25
# Shares of true values, such as a subscription's price, and of other candidates that all mails of a template repeat.
CONSTANT, CONSTANT_OTHERS = 0.12, 0.45
_WORDS = tuple(f"{slot}:" for slot in SLOTS)
_TYPES: tuple[ValueType, ...] = tuple(dict.fromkeys(field.type for field in RANKED.values()))


@dataclass(slots=True)
class Example:
    """The candidates of one type in one mail."""

    rows: list[dict[Any, float]]
    found: list[Candidate]
    right: dict[str, list[bool]]  # by field, for each row


def _scaled(features: Iterable[str], with_words: bool, random: Random) -> dict[str, float]:
    row: dict[str, float] = {}
    for feature in features:
        scale, parts = _scale(feature)
        if with_words if feature.startswith(_WORDS) else not feature.startswith(UNSTEADY) or random.random() > DROPPED:
            row[feature] = row.get(feature, 0) + scale
            for piece in parts:
                row[piece] = row.get(piece, 0) + _scale(piece)[0]
    return row


@cache
def _scale(feature: str) -> tuple[float, list[str]]:
    return next((scale for start, scale in SCALES.items() if feature.startswith(start)), 1.0), pieces(feature)


def comparable(value: str, type: ValueType) -> object:
    """A value in the form in which it is compared with the truth."""
    return Decimal(value) if type == "amount" else letters(value) if type == "name" else value


def true_values(truth: Fields, name: str) -> set[object]:
    """A field's true values, in the form of `comparable`."""
    found = getattr(truth, name)
    values: list[str] = [found] if isinstance(found, str) else found or []
    return {comparable(value, RANKED[name].type) for value in values}


def _without_phrases(page: Page) -> Page:
    blind = copy(page)
    blind.forms, blind.cues, blind.memo = [_bare(form) for form in page.forms], 0, {}
    return blind


@cache
def _bare(form: Form) -> Form:
    bare = copy(form)
    bare.hits, bare.cues = [], 0
    return bare


def examples(mails: Collection[tuple[AnnotatedMail, Shape]], types: Iterable[ValueType] = _TYPES) -> Iterator[Example]:
    """The training rows of some mails."""
    for mail, shape in mails:
        random = Random(mail.raw)  # so that a new text changes nothing for the others
        page = _without_phrases(Page(shape)) if random.random() < NO_PHRASES else Page(shape)
        with_words, templated = random.random() > NO_WORDS, random.random() < TEMPLATED
        category = random.choice(CATEGORIES) if random.random() < MISFILED else mail.category
        shared = mail_features(page, category)
        for type in types:
            # The material annotates no day that is given by a word, such as "tomorrow".
            found = [one for one in describe(page, type, category) if type != "date" or "0" in one.text]
            evidence = ValueFeatures(page, type, found)
            right = {}
            for name in fields_of(type):
                true, shown = true_values(mail.truth, name), mail.shown.get(name, [])
                right[name] = [
                    comparable(value, type) in true
                    if value
                    else any(page.lines[one.line][slice(*one.span)] in s for s in shown)
                    for one, value in zip(found, evidence.values, strict=True)
                ]
            rows = []
            for place, one in enumerate(found):
                features = one.features + evidence.features(place)
                wanted = any(flags[place] for flags in right.values())
                if templated and random.random() < (CONSTANT if wanted else CONSTANT_OTHERS):
                    features.append(FIXED)
                rows.append(_scaled([*shared, *features], with_words, random))
            if rows:
                yield Example(rows, found, right)


def fit(name: str, taught: Iterable[Example]) -> dict[str, float]:
    """One field's weights.

    The truth names values, not places, and a subtotal or an item's price may equal the total. So of several places
    with the true value, only the best and those that have one of the field's labels are taught.
    """
    from river.linear_model import LogisticRegression  # slow to import, and only training needs it
    from river.optim import AdaGrad

    model, shuffler = LogisticRegression(AdaGrad(RATE, eps=DAMPING), intercept_init=PRIOR, intercept_lr=0.0), Random(0)
    field, taught = RANKED[name], [example for example in taught if name in example.right]
    learned: defaultdict[Any, float] = defaultdict(float)
    for done in range(PASSES):
        for example in shuffler.sample(taught, len(taught)):
            rows = zip(example.rows, example.found, example.right[name], strict=True)
            scored = [
                (row, one.role, right, model.predict_proba_one(row)[True])
                for row, one, right in rows
                if field.admits(one.text)
            ]
            best = max((score for _, _, right, score in scored if right), default=0)
            for row, role, right, score in scored:
                by_chance = right and not field.many and score < best and role not in field.roles
                if abs(right - score) > SETTLED and not by_chance:
                    model.learn_one(row, right)
        if done:  # the mean of all passes but the first depends less on the order of the rows
            for feature, weight in model.weights.items():
                learned[feature] += weight / (PASSES - 1)
    weights = {feature: round(weight * _scale(feature)[0], 2) for feature, weight in sorted(learned.items())}
    weights[ANY] = round(weights[ANY] + PRIOR, 2)
    return {feature: weight for feature, weight in weights.items() if abs(weight) >= LEAST_WEIGHT}


def read_mails(seeds: Iterable[int], language: str | None = None) -> list[tuple[AnnotatedMail, Shape]]:
    """The renderings of the material for some seeds, in one language or all, each with its shape."""
    reader = Reader(Settings(), Keys("starter"))
    mails = (mail for seed in seeds for mail in annotated_mails(seed, language))
    return [(mail, reader.read(Mail(raw=mail.raw, origin=mail.name, time=0))) for mail in mails]


def build(seeds: int = SEEDS) -> dict[str, dict[str, float]]:
    """The weights of each field."""
    taught = list(examples(read_mails(range(seeds))))
    return {name: fit(name, taught) for name in RANKED}
