"""Validates and normalises the names of categories."""

import re
from unicodedata import category, normalize

from ...schemas.event import CATEGORIES
from ...schemas.learning import Weights
from ...schemas.settings import Settings
from ..errors import BadInput

_CATEGORY = re.compile(r"\w(?:[\w .&/-]{0,62}\w)?")
_JOINERS = "\u200c\u200d"  # part of the spelling in Persian, Sinhala and other scripts


def usual_case(name: str) -> str:
    """The one spelling of a name: composed, and in lower case if it is built in, such as `Travel`."""
    return name.lower() if name.lower() in CATEGORIES else normalize("NFC", name)


def check_category(name: str) -> str:
    """Return the name if it is valid for a category, or raise BadInput."""
    if name == "offer":
        raise BadInput("`offer` is not a category: it is a yes or no beside the category")
    composed = normalize("NFC", name[:1000])
    # Vowel signs and tone marks are no letters to `re`, but much of the world cannot write a word without them.
    rest = ("_" if category(sign)[0] == "M" or sign in _JOINERS else sign for sign in composed[1:])
    if not _CATEGORY.fullmatch(composed[:1] + "".join(rest)):
        raise BadInput("a category's name has 1 to 64 letters, digits, spaces or `_.&/-`, and no sign at either end")
    return name


def check_listed(name: str, settings: Settings, weights: Weights) -> None:
    """Raise BadInput if the list of categories is closed, and does not have this one."""
    trained = set(weights.categories) - dict(weights.refines).keys()
    if settings.closed_categories and usual_case(name) not in {
        *CATEGORIES,
        *trained,
        *map(usual_case, settings.own_categories),
    }:
        raise BadInput("the list of categories is closed, and the label's is not on it: see --own-categories")
