"""Builds the starter model from the material. The same material gives the same model."""

from collections import Counter
from collections.abc import Iterator, Sequence
from random import Random

import numpy as np

from ....schemas.event import CATEGORIES
from ....schemas.learning import Weights
from ..mail_features import read_mail
from ..phrases import PhraseBook, compile_phrases
from ..regression import Row, regress
from ..traits import address_traits
from ..vectors import Features, feature_ids, make_layer
from .habits import imagine_traits
from .material import Draft, Phrase, material_digest, read_drafts, read_phrases
from .variants import Variants

VARIANTS = 5  # of each example mail
PHRASES_PER_MAIL = 5  # a category gets one mail made of phrases for this many in its lists
RATES = (0.25, 0.12, 0.05)
LEAST_WEIGHT = 0.03  # drops the words that were seen once or twice
TEMPERATURE = 1.4


def _hashed(features: Features) -> dict[int, float]:
    return dict(zip(feature_ids(features).tolist(), features.values(), strict=True))


def _mail_rows(drafts: Sequence[Draft], phrases: Sequence[Phrase], book: PhraseBook, times: int) -> Iterator[Row]:
    variants = Variants(drafts, phrases)
    mails = [draft for draft in drafts for _ in range(times)]
    for (language, topic), count in Counter((phrase.language, phrase.topic) for phrase in phrases).items():
        if topic != "offer":
            mails += [variants.from_phrases(language, topic) for _ in range(count // PHRASES_PER_MAIL)]
    sizes = Counter(mail.category for mail in mails)
    for mail in mails:
        features = read_mail(variants.dress(variants.vary(mail)), book).features
        targets = [*(mail.category == category for category in CATEGORIES), mail.offer]
        balance = (len(mails) / len(sizes) / sizes[mail.category]) ** 0.5
        yield Row(_hashed(features), np.zeros(len(targets)), targets, balance)


def _template_rows(drafts: Sequence[Draft], book: PhraseBook) -> Iterator[Row]:
    """Level two learns beside a level one that is often unsure or wrong, as it is on real mail."""
    random, variants = Random(0), Variants((), ())
    for draft in [*drafts, *drafts]:
        traits = address_traits(variants.dress(draft), book) | imagine_traits(draft.category, random)
        targets = [draft.category == category for category in CATEGORIES]
        odds = np.array([random.gauss(0.5 if target else -3.5, 2) for target in targets])
        yield Row(_hashed({name: v for name, v in traits.items() if not name.startswith("domain:")}), odds, targets)


def build(times: int = VARIANTS) -> tuple[PhraseBook, Weights]:
    """The phrase book and the weights, learned from `times` variants of each example mail."""
    drafts, phrases = list(read_drafts()), list(read_phrases())
    book = compile_phrases((phrase.language, f"{phrase.topic} {phrase.strength}", phrase.text) for phrase in phrases)
    mail = regress(list(_mail_rows(drafts, phrases, book, times)), len(CATEGORIES) + 1, RATES)
    template = regress(list(_template_rows(drafts, book)), len(CATEGORIES), (0.2, 0.1))
    return book, Weights(
        version=f"starter-{material_digest()}",
        categories=CATEGORIES,
        mail=make_layer(mail, LEAST_WEIGHT),
        template=make_layer(template, LEAST_WEIGHT),
        temperature=TEMPERATURE,
    )
