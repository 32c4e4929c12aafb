"""Trains new weights on top of a base model. The `train` command uses it; `learner.py` learns online.

The result is always `base` plus a change learned afresh from all the examples given, so nothing accumulates.
Guards against drift:
- Every template weighs the same, a sender's templates share a weight, and a large category weighs less each.
- The starter's own example mails are rehearsed alongside, so that wording unlike the examples keeps its label.
- Features are scaled by idf: what most mail has (HTML, a footer) hardly moves, and what is particular does.
- Weak labels are learned first and lightly; people's labels are learned over them, and so have the last word.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from hashlib import sha256
from math import log

import numpy as np
from msgspec import structs

from ...schemas.learning import Example, Vector, Weights
from ..facet import domain_of
from ..regression import TrainingExample, regress
from .classifier import Judgement, Model, starter_weights
from .names import check_category
from .starter.rehearsal import rehearsal
from .vectors import Floats, Ids, Matrix, feature_ids, make_layer, unpack

MAILS = 3  # of each template
RATES = {"weak": (0.3, 0.1), "person": (1.0, 0.7, 0.5, 0.3)}
TEMPLATE_RATES = (0.3, 0.15)
ENOUGH = 40  # labelled templates; fewer are gone over more often, so that they are learned as well
UNSEEN_ODDS = -4.0  # where a category of the user's own starts
COMMON = 0.6  # a feature of more templates than this tells none apart
RARE = 1 / 50  # of templates; rarer is not better, as it would only favour names and typing errors
LEAST_WEIGHT = 0.01


def judge_example(model: Model, example: Example) -> tuple[Judgement, float]:
    """Return an example's predicted label, and the mean chance of an offer in its mails."""
    odds, offers = zip(*map(model.score_mail, example.mails), strict=True)
    return model.judge(np.mean(odds, axis=0), example.traits), float(np.mean(offers))


def fit(
    examples: Iterable[Example], base: Weights | None = None, categories: Sequence[str] | None = None, time: int = 0
) -> Weights:
    """Learn from examples on top of `base`, by default the starter model. Their order does not matter.

    The categories are those of `base` and any that people's labels bring, unless `categories` names them.
    With nothing to learn, the result is `base` itself.
    """
    base = base or starter_weights()
    usable = sorted((example for example in examples if example.mails), key=lambda example: example.template)
    people = [example for example in usable if example.category and example.source == "person"]
    own = sorted({check_category(example.category or "") for example in people} - set(base.categories))
    names = tuple(dict.fromkeys(map(check_category, categories or (*base.categories, *own))))
    people = [example for example in people if example.category in names]
    weak = [example for example in usable if example.category in names and example.source != "person"]
    if not (people or weak) and names == base.categories:
        return base
    anchors = [example for example in rehearsal() if example.category in names]
    idf = _idf([*usable, *anchors])
    model = Model(_with_categories(base, names))
    for group, rates in ((weak, RATES["weak"]), (people, RATES["person"])):
        if group:
            model = Model(_train(model, group, anchors, idf, rates))
    weights = model.weights
    content = sha256(repr(names).encode())
    for part in (weights.mail.ids, weights.mail.weights, weights.template.ids, weights.template.weights):
        content.update(part)
    return structs.replace(
        weights, version=content.hexdigest()[:12], parent=base.version, time=time, examples=len(people) + len(weak)
    )


def _with_categories(base: Weights, names: tuple[str, ...]) -> Weights:
    """Return the same weights with columns for exactly these categories."""
    if names == base.categories:
        return base
    model, count = Model(base), len(base.categories)
    known = np.array([name in base.categories for name in names])
    columns = [base.categories.index(name) if name in base.categories else 0 for name in names]
    mail = _by_id(model.mail.ids, model.mail.weights[:, [*columns, count]] * np.append(known, True))
    bias = int(feature_ids(["bias"])[0])
    mail[bias] = mail.get(bias, 0) + UNSEEN_ODDS * np.append(~known, False)
    template = _by_id(model.template.ids, model.template.weights[:, columns] * known)
    return structs.replace(
        base, categories=names, mail=make_layer(mail, LEAST_WEIGHT), template=make_layer(template, LEAST_WEIGHT)
    )


def _by_id(ids: Ids, rows: Floats) -> dict[int, Floats]:
    return dict(zip(ids.tolist(), rows, strict=True))


def _idf(examples: Sequence[Example]) -> dict[int, float]:
    """Compute each feature's inverse document frequency over templates, from 1 for rare to 0 for too common."""
    counts: Counter[int] = Counter()
    for example in examples:
        counts.update({key for vector in (*example.mails, example.traits) for key in unpack(vector)[0].tolist()})
    total = len(examples) + 1
    return {key: 0 if n > COMMON * total else min(log(n / total) / log(RARE), 1) for key, n in counts.items()}


def _scaled(vector: Vector, idf: dict[int, float]) -> dict[int, float]:
    ids, values = unpack(vector)
    return {key: value * idf[key] for key, value in zip(ids.tolist(), values.tolist(), strict=True) if idf[key]}


def _shares(examples: Sequence[Example]) -> list[float]:
    """The weight of each example, so that no sender and no category outweighs the rest."""
    groups = Counter((domain_of(example.template), example.category) for example in examples)
    shares = [groups[domain_of(example.template), example.category] ** -0.5 for example in examples]
    sizes: dict[str | None, float] = {}
    for example, share in zip(examples, shares, strict=True):
        sizes[example.category] = sizes.get(example.category, 0) + share
    return [share * min((ENOUGH / sizes[e.category]) ** 0.5, 1) for e, share in zip(examples, shares, strict=True)]


def _train(
    model: Model, examples: list[Example], anchors: list[Example], idf: dict[int, float], rates: Sequence[float]
) -> Weights:
    names = model.categories
    repeats = min(max(ENOUGH // len(examples), 1), 6) if examples[0].source == "person" else 1
    mail_rows, template_rows = [], []
    for example, share in zip(examples, _shares(examples), strict=True):
        targets = [example.category == name for name in names]
        odds = [model.mail.odds(mail) for mail in example.mails]
        for vector, mail_odds in zip(example.mails, odds, strict=True):
            mail_rows.append(
                TrainingExample(_scaled(vector, idf), mail_odds, [*targets, example.offer], share / len(odds))
            )
        # Level two sees level one as it was before these examples: as unsure as it will be of the next template.
        before = np.mean(odds, axis=0)[:-1] + model.template.odds(example.traits)
        template_rows.append(TrainingExample(_scaled(example.traits, idf), before, targets, share))
    mail_rows *= repeats
    # Only the examples' features can drift, so only those are rehearsed. That leaves out most of the n-grams.
    moving = dict.fromkeys(idf, 0.0) | {key: idf[key] for row in mail_rows for key in row.features}
    for anchor in anchors:
        targets = [*(anchor.category == name for name in names), bool(anchor.offer)]
        mail_rows.append(
            TrainingExample(_scaled(anchor.mails[0], moving), model.mail.odds(anchor.mails[0]), targets, 0.5)
        )
    mail = regress(mail_rows, len(names) + 1, rates)
    template = regress(template_rows, len(names), TEMPLATE_RATES)
    return structs.replace(
        model.weights,
        mail=make_layer(_added(model.mail, mail, idf), LEAST_WEIGHT),
        template=make_layer(_added(model.template, template, idf), LEAST_WEIGHT),
    )


def _added(matrix: Matrix, change: dict[int, Floats], idf: dict[int, float]) -> dict[int, Floats]:
    rows = _by_id(matrix.ids, matrix.weights)
    for key, row in change.items():
        rows[key] = rows.get(key, 0) + row * idf[key]
    return rows
