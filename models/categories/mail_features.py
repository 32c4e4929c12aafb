"""Extracts level one's features from a single mail (image paper, 2.2.3). None of them names the sender.

A name is `bag:stem` for a word, and plain words for anything else. Names are hashed into stored weights, so changing
a name or its scale needs a new `Weights.schema`. A new name needs none: older weights ignore it.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import log1p, log2, sqrt

from blake3 import blake3
from msgspec import msgpack

from ...schemas.shape import Shape
from ..languages import word_lists
from ..mail.subjects import FORWARD, REPLY
from ..structure.leaf_cache import zeroed
from .ngrams import ngram_features
from .phrases import Found, PhraseBook
from .symbols import CARDS, CURRENCIES, airports, markup_types
from .vectors import Features
from .words import NUMBER, STOP_WORDS, Keep, stem_set, whole_words
from .zones import Zones, read_zones

LEAD_WORDS = 80  # about what shows before any scrolling
OPENING_CHARACTERS = 1000  # enough to fill the n-grams
TAGS = ("a", "img", "table", "script", "li", "blockquote", "form")
ATTACHMENTS = ("application/pdf", "text/calendar", "application/vnd.apple.pkpass")
_MAIL_CLIENT = re.compile(
    r"outlook|thunderbird|mozilla|apple mail|iphone|ipad|android|mutt|pine|gnus|emacs|mu4e|evolution|kmail|sylpheed"
    r"|claws|eudora|the bat|roundcube|squirrelmail|webmail|zimbra|lotus|em client|k-9|airmail|mailmate",
    re.IGNORECASE,
)
_SELF = stem_set(word_lists("text")["writer"])
_READER = stem_set(word_lists("text")["reader"])


@dataclass(slots=True)
class MailFeatures:
    """The features of one mail, with the intermediate results that level two and explanations reuse."""

    zones: Zones
    features: Features
    form: Features  # those of the features whose names are our own words, and quote nothing
    phrases: dict[str, Found]  # by zone
    counts: dict[str, float]  # measures that level two sums up
    markup: list[str]


def read_mail(
    shape: Shape, book: PhraseBook, picture_text: Sequence[str] = (), keep: Keep | None = None
) -> MailFeatures:
    """Extract a mail's features. Every word that `keep` refuses is treated as a blank."""
    zones = read_zones(shape, picture_text, keep)
    extracted = MailFeatures(
        zones, {}, {"bias": 1.0}, _find_phrases(zones, book), _count(shape, zones), markup_types(shape)
    )
    features = extracted.features
    features |= bag_of_words("subject:", zones.subject, 0.6, 4)
    features |= bag_of_words("body:", zones.subject + zones.body + zones.pictures, 1.6, 25)
    features |= bag_of_words("bold:", zones.bold, 0.4, 6)
    features |= bag_of_words("footer:", zones.footer, 0.4, 20)
    features |= bag_of_words("date:", zones.near_date, 0.4, 8)
    opening = f"{shape.subject[:300]}\n{zones.text[:OPENING_CHARACTERS]}"
    features |= ngram_features(whole_words(opening, keep), 2.0, 250)
    _add_phrases(extracted)
    _add_form(extracted, shape)
    features |= extracted.form
    return extracted


def features_key(shape: Shape, picture_text: Sequence[str]) -> bytes:
    """A hash of all that `read_mail` depends on. Mails that differ only in digits and URLs have the same."""
    texts = (shape.subject, *shape.leaves, "", *[image.alt for image in shape.images])
    layout, types = shape.layout, [part.type for part in shape.attachments]
    rest = layout.x_cluster, layout.breaks, layout.tags, shape.marks, len(shape.links), bool(shape.calendars), types
    signs = markup_types(shape), _header_signs(shape), picture_text
    return blake3(msgpack.encode((zeroed("\0".join(texts)), rest, signs))).digest()


def bag_of_words(bag: str, words: Iterable[str], length: float, usual: int) -> Features:
    """Make words into a vector of this length, or a shorter one if there are fewer than the `usual` number of words."""
    names = [bag + word for word in dict.fromkeys(words) if word not in STOP_WORDS]
    return dict.fromkeys(names, length / sqrt(max(len(names), usual)))


def _find_phrases(zones: Zones, book: PhraseBook) -> dict[str, Found]:
    body = list(book.find(zones.body))
    pictures = list(book.find(zones.pictures))
    found = {
        "subject": {phrase for _, phrase in book.find(zones.subject)},
        "lead": {phrase for at, phrase in body + pictures if at < LEAD_WORDS},
        "headings": {phrase for _, phrase in book.find(zones.bold[:LEAD_WORDS])},
        "pictures": {phrase for at, phrase in pictures if at < len(zones.banners)},
        "body": {phrase for _, phrase in body + pictures},
        "footer": {phrase for _, phrase in book.find(zones.footer)},
    }
    languages = book.languages(found["subject"] | found["body"] | found["footer"])
    return {zone: book.lists(phrases, languages) for zone, phrases in found.items()}


def _add_phrases(extracted: MailFeatures) -> None:
    features = extracted.form
    # A long text meets phrases of every list by chance.
    length = max(len(extracted.zones.body) / 120, extracted.zones.characters / 1500, 1)
    dilution = {"body": length**0.5, "lead": length**0.3, "headings": length**0.3}
    mass: dict[str, float] = {}
    for zone, worth in (
        ("subject", 2.0),
        ("lead", 0.6),
        ("headings", 0.3),
        ("pictures", 0.3),
        ("body", 1.0),
        ("footer", 0.3),
    ):
        found = Counter(name for names in extracted.phrases[zone].values() for name in names)
        for name, count in sorted(found.items()):
            features[f"{name} phrases in the {zone}"] = 0.5 * log1p(count / dilution.get(zone, 1))
            topic, _, strength = name.partition(" ")
            mass[topic] = mass.get(topic, 0) + worth * count * (1 if strength == "strong" else 0.3)
    total = sum(mass.values()) + 2
    features.update({f"{topic} share of the phrases": 1.5 * part / total for topic, part in mass.items()})


def _count(shape: Shape, zones: Zones) -> dict[str, float]:
    words = Counter(zones.body)
    return {
        "money": sum(words[word] for word in CURRENCIES),
        "cards": sum(words[word] for word in CARDS),
        "airports": airports(f"{shape.subject[:300]}\n{zones.text}"),
        "numbers": words[NUMBER],
        "self": sum(words[word] for word in _SELF),
        "reader": sum(words[word] for word in _READER),
        "exclamation": "!" in shape.subject,
        "question": "?" in shape.subject,
        "reply": REPLY.match(shape.subject) is not None,
        "forward": FORWARD.match(shape.subject) is not None,
    }


def _add_form(extracted: MailFeatures, shape: Shape) -> None:
    features, counts, zones = extracted.form, extracted.counts, extracted.zones
    words = len(zones.body) + 20
    amounts = {
        "html": 0.5 * shape.layout.html,
        "plain text": 0.5 * (not shape.layout.html),
        "length": 0.25 * min(log2(1 + zones.characters / 600), 5),
        "links": 0.15 * min(log2(1 + len(shape.links)), 6),
        "money": 0.3 * min(log1p(counts["money"]), 2),
        "card names": 0.4 * min(counts["cards"], 1),
        "airport codes": 0.4 * min(counts["airports"], 2),
        "numbers": min(3 * counts["numbers"] / words, 0.7),
        "first person": min(25 * counts["self"] / words, 1),
        "second person": min(12 * counts["reader"] / words, 0.7),
        "quoted lines": 0.7 * (zones.text.count("\n>") > 1),
        "! in the subject": 0.3 * counts["exclamation"],
        "? in the subject": 0.3 * counts["question"],
        "Re in the subject": 0.7 * counts["reply"],
        "Fwd in the subject": 0.3 * counts["forward"],
        "calendar": 1.0 * bool(shape.calendars),
    }
    amounts |= {f"<{tag}> tags": 0.06 * min(log2(1 + shape.layout.tags.get(tag, 0)), 6) for tag in TAGS}
    features.update({name: amount for name, amount in amounts.items() if amount})
    features.update(dict.fromkeys(_header_signs(shape), 0.5))
    features.update({f"{part.type} attached": 0.4 for part in shape.attachments if part.type in ATTACHMENTS})
    features.update({f"{name} markup": 1.5 for name in extracted.markup})


def _header_signs(shape: Shape) -> list[str]:
    headers = shape.headers
    # People write to a discussion list; its List-Unsubscribe says nothing of them.
    discussion = "list-post" in headers or "mailing-list" in headers
    signs = {
        "discussion list": discussion,
        "List-Unsubscribe header": "list-unsubscribe" in headers and not discussion,
        "List-Id header": "list-id" in headers and not discussion,
        "Precedence header": "precedence" in headers and not discussion,
        "Feedback-ID header": "feedback-id" in headers,
        "In-Reply-To header": "in-reply-to" in headers or "references" in headers,
        "Auto-Submitted header": headers.get("auto-submitted", "no").lower() != "no",
        "sent from a mail client": _MAIL_CLIENT.search(headers.get("user-agent") or headers.get("x-mailer", "")),
    }
    return [name for name, present in signs.items() if present]
