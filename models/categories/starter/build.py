"""Builds the starter model from the material. The same material gives the same model."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from random import Random

import numpy as np

from ....schemas.event import CATEGORIES
from ....schemas.learning import Weights
from ..mail_features import read_mail
from ..phrases import PhraseBook, compile_phrases
from ..symbols import MARKUP
from ..template_features import address_features
from ..vectors import Features, Floats, feature_ids, make_layer, pack
from .descent import Sample, descend
from .habits import imagine_traits
from .material import Draft, Phrase, material_digest, read_drafts, read_phrases
from .variants import Variants

VARIANTS = 8  # of each example mail
PHRASES_PER_MAIL = 40  # so many listed phrases count as one example mail
RATES, OFFER_RATES = (0.25, 0.1, 0.03), (0.2, 0.08, 0.02)
# Our own mails match our phrase lists and forms better than real mail does. Chosen on public mail, among a few tried.
SUBJECT_EMPHASIS, FORM_EMPHASIS = 1.4, 0.7
PAINTED = 0.15  # of promotions have their message in pictures
# Log-odds added to what the material teaches. Real mail that says little is far more often a promotion or a person's
# than a notice, and real offers are put less plainly than ours.
LIFTS = {"marketing": 0.9, "personal": 0.3, "other": -0.8, "offer": 1.7}
OFFER_FEATURES = ("offer ", "bias", "length")  # how their names begin
LEAST_WEIGHT = 0.1  # drops words that hardly count, which keeps the file small
TEMPERATURE = 1.5  # our own mails are easier than real ones; chosen so that mean confidence meets real accuracy


class _Emphasis(dict[str, float]):
    """How much each feature is magnified while it is learned, by name."""

    def __missing__(self, name: str) -> float:
        bag, colon, _ = name.partition(":")
        self[name] = SUBJECT_EMPHASIS if bag == "subject" else 1 if colon else FORM_EMPHASIS
        return self[name]


def _variants(
    drafts: Sequence[Draft], phrases: Sequence[Phrase], book: PhraseBook, times: int
) -> Iterator[tuple[Draft, Features]]:
    variants = Variants(drafts, phrases)
    mails = [draft for draft in drafts for _ in range(times)]
    for (language, topic), count in Counter((phrase.language, phrase.topic) for phrase in phrases).items():
        if topic != "offer":
            mails += [variants.from_phrases(language, topic) for _ in range(count * times // PHRASES_PER_MAIL)]
    for mail in mails:
        painted = mail.category == "marketing" and variants.random.random() < PAINTED
        variant, banner = variants.move_to_pictures(mail) if painted else (mail, [])
        yield mail, read_mail(variants.to_shape(variants.vary(variant)), book, banner).features


def _level_one(mails: Iterable[tuple[Draft, Features]]) -> dict[int, Floats]:
    emphasis = _Emphasis()
    packed = []
    for mail, features in mails:
        # Given words too, the offer model did no better on real mail.
        of_offers = {name: value for name, value in features.items() if name.startswith(OFFER_FEATURES)}
        packed.append((mail, pack({name: value * emphasis[name] for name, value in features.items()}), pack(of_offers)))
    sizes = Counter(mail.category for mail, _, _ in packed)
    lifts = np.array([LIFTS.get(name, 0) for name in (*CATEGORIES, "offer")])
    rows, offer_rows = [], []
    for mail, vector, offer_vector in packed:
        balance = (len(packed) / len(sizes) / sizes[mail.category]) ** 0.5
        rows.append(Sample(vector, -lifts[:-1], [mail.category == category for category in CATEGORIES], balance))
        offer_rows.append(Sample(offer_vector, -lifts[-1:], [mail.offer], balance))
    # Markup is the sender's own word on what a mail is, and outweighs wording that points elsewhere.
    for kind, category in [*MARKUP.items()] * 20:
        targets = [category == other for other in CATEGORIES]
        rows.append(Sample(pack({f"{kind} markup": 1.5}), np.where(targets, -3.0, 1.0), targets))
    offer, weights = descend(offer_rows, OFFER_RATES), descend(rows, RATES)
    scales = dict(zip(feature_ids(emphasis).tolist(), emphasis.values(), strict=True))
    return {key: np.append(row * scales.get(key, 1), offer.get(key, 0)) for key, row in weights.items()}


def _template_rows(drafts: Sequence[Draft], book: PhraseBook) -> Iterator[Sample]:
    """Level two learns beside a level one that is often unsure or wrong, as it is on real mail."""
    random, variants = Random(0), Variants((), ())
    for draft in [*drafts, *drafts]:
        traits = address_features(variants.to_shape(draft), book) | imagine_traits(draft.category, random)
        targets = [draft.category == category for category in CATEGORIES]
        odds = np.array([random.gauss(0.5 if target else -3.5, 2) for target in targets])
        yield Sample(pack({name: v for name, v in traits.items() if not name.startswith("domain:")}), odds, targets)


def build(times: int = VARIANTS) -> tuple[PhraseBook, Weights]:
    """The phrase book and the weights, learned from `times` variants of each example mail."""
    drafts, phrases = list(read_drafts()), list(read_phrases())
    book = compile_phrases((phrase.language, f"{phrase.topic} {phrase.strength}", phrase.text) for phrase in phrases)
    mail = _level_one(_variants(drafts, phrases, book, times))
    template = descend(list(_template_rows(drafts, book)), (0.2, 0.1))
    return book, Weights(
        version=f"starter-{material_digest()}",
        categories=CATEGORIES,
        mail=make_layer(mail, LEAST_WEIGHT),
        template=make_layer(template, LEAST_WEIGHT),
        temperature=TEMPERATURE,
    )
