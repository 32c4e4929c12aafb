"""The starter's example mails, replayed during learning so that the models do not forget them."""

from functools import cache

from msgspec import structs

from ....schemas.event import CATEGORIES
from ....schemas.learning import Example
from ....schemas.shape import Shape
from ..mail_features import read_mail
from ..phrases import shipped_phrases
from ..statements import statement_features
from ..vectors import pack
from .material import Draft, read_drafts
from .variants import Variants

EACH = 40  # of every category


@cache
def rehearsal() -> list[Example]:
    """A sample, for a fit."""
    drafts = list(read_drafts())
    variants = Variants(drafts, ())
    examples = []
    for category in CATEGORIES:
        ours = [draft for draft in drafts if draft.category == category]
        for draft in variants.random.sample(ours, min(EACH, len(ours))):
            examples.append(_example(draft, variants.to_shape(variants.vary(draft))))
    return examples


@cache
def starter_examples(*, statements: bool) -> list[Example]:
    """One variant of every mail. Only categories of people's own need `statements`, which double the cost."""
    if not statements:
        return [_example(draft, shape) for draft, shape in _shapes()]
    pairs = zip(starter_examples(statements=False), _shapes(), strict=True)
    return [structs.replace(example, traits=pack(statement_features(shape))) for example, (_, shape) in pairs]


def _shapes() -> list[tuple[Draft, Shape]]:
    drafts = list(read_drafts())
    variants = Variants(drafts, ())
    return [(draft, variants.to_shape(variants.vary(draft))) for draft in drafts]


def _example(draft: Draft, shape: Shape) -> Example:
    mails = [pack(read_mail(shape, shipped_phrases()).features)]
    return Example(template="", category=draft.category, offer=draft.offer, mails=mails)
