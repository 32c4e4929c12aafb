"""Scores candidates with one logistic model a field, and chooses each field's values.

The models are trained with river, in `starter/training.py`, and scored here from plain weights.

Invariants:
- A score is a function of the page, the category and `varies`. The caches change no answer.
- An identifier or a name goes to one field, the one that gives it the highest score.
"""

import re
from collections.abc import Collection, Iterator
from functools import cache, lru_cache
from importlib.resources import files
from itertools import repeat
from math import exp

from msgspec import Struct, msgpack

from ..values.dates import Span
from ..values.normalise import UNSPACED
from .declarations import RANKED, Field, ValueType, fields_of
from .features import Candidate, describe, mail_features, pattern
from .page import Page, by_forms
from .value_features import ValueFeatures, Varies

WEIGHTS_FILE = "weights.msgpack"
MOST = 20  # values of one field
HOPELESS = -5.0  # log-odds by the forms alone; from lower, the digits' features hardly ever lift a candidate enough
CACHED_WORDS = 20_000  # in one model
_UNSPACED = re.compile(f"[{UNSPACED}]")


@lru_cache(maxsize=4096)
def pieces(feature: str) -> list[str]:
    """The character n-grams that stand in for the word of a feature, so that its other forms count too."""
    slot, _, word = feature.partition(":")
    if slot not in ("label", "next"):
        return []
    size, word = (2, word) if _UNSPACED.search(word) else (4, f"<{word}>")
    return [f"{slot}~{word[start : start + size]}" for start in range(len(word) - size + 1)]


class Model(dict[str, float]):
    """Each feature's share of the log-odds. That of a word includes its n-grams'."""

    def __init__(self, weights: dict[str, float]) -> None:
        self._weights = weights

    def __missing__(self, feature: str) -> float:
        if len(self) >= CACHED_WORDS:
            self.clear()
        weights = self._weights
        share = self[feature] = weights.get(feature, 0.0) + sum(map(weights.get, pieces(feature), repeat(0.0)))
        return share

    def odds(self, features: Collection[str]) -> float:
        return sum(map(self.__getitem__, features))


@cache
def models() -> dict[str, Model]:
    """The shipped models, by field."""
    saved = files(__package__).joinpath("starter").joinpath(WEIGHTS_FILE).read_bytes()
    return {name: Model(weights) for name, weights in msgpack.decode(saved, type=dict[str, dict[str, float]]).items()}


class Scored(Struct, gc=False):
    """A candidate for one field."""

    value: str | None  # None for a date that can be read in two ways
    line: int
    span: Span
    score: float  # a probability
    role: str
    features: tuple[list[str], ...]


@by_forms
def _hopeful(
    page: Page, type: ValueType, category: str, forwarded: bool
) -> tuple[list[Candidate], list[str], dict[str, dict[int, float]]]:
    """The candidates, the mail's features, and for each field the log-odds of the candidates that have a chance."""
    found = describe(page, type, category)
    shared = mail_features(page, category) if found else []
    hopeful = {}
    for name in fields_of(type):
        model = models()[name]
        base = model.odds(shared)
        odds = (base + model.odds(candidate.features) for candidate in found)
        hopeful[name] = {
            place: score
            for place, score in enumerate(odds)
            if score > HOPELESS and RANKED[name].admits(found[place].text)
        }
    return found, shared, hopeful


def rank(page: Page, category: str, names: Collection[str], varies: Varies | None = None) -> dict[str, list[Scored]]:
    """For each of these fields that has any, its candidates from the best down, each value once."""
    ranked: dict[str, list[Scored]] = {}
    evidence: dict[ValueType, ValueFeatures] = {}
    shape = page.shape
    for name in names:
        scored = None
        if RANKED[name].type == "name" and varies is None:
            scored = _without_digits(page, category, name, shape.forwarded, shape.sender_name, shape.sender_domain)
        if scored := _scored(page, category, name, evidence, varies) if scored is None else scored:
            ranked[name] = scored
    return ranked


@by_forms
def _without_digits(page: Page, category: str, name: str, forwarded: bool, *sender: str) -> list[Scored] | None:
    """The scores of a field whose candidates have no digits, and so are the same for all pages of these forms."""
    found, _, hopeful = _hopeful(page, RANKED[name].type, category, forwarded)
    return None if any("0" in found[place].text for place in hopeful[name]) else _scored(page, category, name, {}, None)


def _scored(
    page: Page, category: str, name: str, evidence: dict[ValueType, ValueFeatures], varies: Varies | None
) -> list[Scored]:
    """`evidence` keeps what the fields of one type share."""
    type = RANKED[name].type
    found, shared, hopeful = _hopeful(page, type, category, page.shape.forwarded)
    if not hopeful[name]:
        return []
    facts = evidence.get(type) or evidence.setdefault(type, ValueFeatures(page, type, found, varies))
    model, scored = models()[name], []
    for place, odds in hopeful[name].items():
        candidate, more = found[place], facts.features(place)
        score = 1 / (1 + exp(-min(odds + model.odds(more), 30)))
        features = shared, candidate.features, more
        scored.append(Scored(facts.values[place], candidate.line, candidate.span, score, candidate.role, features))
    scored.sort(key=lambda one: -one.score)
    best: dict[str | None, Scored] = {}
    return [one for one in scored if best.setdefault(one.value, one) is one]


def choose(ranked: dict[str, list[Scored]]) -> Iterator[tuple[str, list[Scored]]]:
    """Each field that has values, with them in the order of the page."""
    passed = {
        name: [one for one in scored if RANKED[name].passes(one.score, one.role)] for name, scored in ranked.items()
    }
    claims: dict[str | None, float] = {}
    for name, scored in passed.items():
        if RANKED[name].type in ("id", "name"):
            claims |= {one.value: one.score for one in scored if one.score > claims.get(one.value, 0)}
    for name, scored in passed.items():
        if RANKED[name].type in ("id", "name"):
            scored = [one for one in scored if one.score == claims[one.value]]
        scored = scored[:1] + [one for one in scored[1:MOST] if _is_another(one, scored[0], RANKED[name])]
        if scored and not RANKED[name].many and _is_in_doubt(ranked[name]):
            continue
        scored = [one for one in scored if one.value]
        if scored:
            yield name, sorted(scored, key=lambda one: (one.line, one.span))


def _is_in_doubt(scored: list[Scored]) -> bool:
    """Whether the best candidate is less likely than not, has no label, and hardly leads."""
    best, *others = scored
    return best.score < 0.5 and not best.role and any(other.score > best.score / 2 for other in others[:1])


def _is_another(one: Scored, best: Scored, field: Field) -> bool:
    """Beside the best value, a list takes those that have the plainest label, or the look and label of the best."""
    alike = pattern(one.value or "") == pattern(best.value or "")
    return field.many and (
        one.role == field.roles[0]
        or (alike and one.role in (best.role, ""))
        or (alike and not one.line)
        or one.role == best.role != ""
    )
