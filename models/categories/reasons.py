"""Puts the names of features into plain words, for the catalogue.

The phrases that were found are not quoted: they come from a scored mail, which fewer than k people may have had.
"""

import re
from collections.abc import Iterable

_TOPICS = {
    "purchase": "orders and deliveries",
    "finance": "banking and payments",
    "travel": "travel",
    "service": "bills and subscriptions",
    "event": "tickets and appointments",
    "marketing": "promotions and newsletters",
    "personal": "personal mail",
    "other": "accounts and alerts",
    "offer": "offers",
}
_PLACES = {"lead": "opening", "body": "text"}
_PHRASES = re.compile(r"(\w+) (?:(?:strong|weak) phrases in the (\w+)|share of the phrases)")
_FORMS = {
    "html": "is HTML",
    "length": "is long",
    "plain text": "is plain text",
    "links": "has links",
    "money": "names amounts of money",
    "card names": "names a payment card",
    "airport codes": "names airports",
    "numbers": "has many numbers",
    "first person": "is written in the first person",
    "second person": "addresses the reader",
    "quoted lines": "quotes another mail",
    "calendar": "has a calendar entry",
    "<a> tags": "has links",
    "<img> tags": "has pictures",
    "<table> tags": "has tables",
    "<li> tags": "has lists",
    "<blockquote> tags": "quotes another mail",
    "application/pdf attached": "has a PDF attached",
}


def in_plain_words(features: Iterable[str]) -> list[str]:
    """Describe each feature once. Names that are plain already stay as they are.

    >>> in_plain_words(["travel weak phrases in the lead", "travel strong phrases in the lead", "links"])
    ['wording of travel in the opening', 'has links']
    """
    return list(dict.fromkeys(map(_plain, features)))


def _plain(feature: str) -> str:
    if found := _PHRASES.fullmatch(feature):
        topic, place = _TOPICS[found[1]], found[2] or "text"
        return f"wording of {topic} in the {_PLACES.get(place, place)}"
    return _FORMS.get(feature, feature)
