"""A sample of the starter's example mails, replayed during learning so that the models do not forget them."""

from functools import cache

from ....schemas.event import CATEGORIES
from ....schemas.learning import Example
from ..mail_features import read_mail
from ..phrases import shipped_phrases
from ..vectors import pack
from .material import read_drafts
from .variants import Variants

EACH = 40  # of every category


@cache
def rehearsal() -> list[Example]:
    drafts, book = list(read_drafts()), shipped_phrases()
    variants = Variants(drafts, ())
    examples = []
    for category in CATEGORIES:
        ours = [draft for draft in drafts if draft.category == category]
        for draft in variants.random.sample(ours, min(EACH, len(ours))):
            features = read_mail(variants.to_shape(variants.vary(draft)), book).features
            examples.append(Example(template="", category=category, offer=draft.offer, mails=[pack(features)]))
    return examples
