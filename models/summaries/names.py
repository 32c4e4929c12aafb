"""Tells whether two names are one shop's: as it signs its mail, and as a card statement shortens it."""

import re
from functools import lru_cache

from ..languages import word_lists
from ..values.normalise import plain

_WORD = re.compile(r"[^\W_]+")
_GENERIC = frozenset(map(plain, word_lists("summaries")["generic"]))  # legal forms, articles, "shop", "online"
SHORTEST_PREFIX = 4  # letters; three would make "ART" match half of all shops

Name = tuple[str, ...]


@lru_cache(maxsize=1 << 16)
def name_of(text: str | None) -> Name:
    """The words that tell this shop from others, in lower case and without accents."""
    words = _WORD.findall(plain(text or "").replace("'", ""))
    return tuple([word for word in words if word not in _GENERIC] or words)


@lru_cache(maxsize=1 << 16)
def same_name(one: Name, other: Name) -> bool:
    """Whether one name is the other, or its first words: "Larkspur" and "Larkspur Outfitters Ltd"."""
    shorter = min(len(one), len(other))
    return shorter > 0 and (one[:shorter] == other[:shorter] or "".join(one) == "".join(other))


@lru_cache(maxsize=1 << 16)
def describes(descriptor: Name, shop: Name) -> bool:
    """Whether a payee, as a bank writes it, can be this shop: "SQ *LRKSPR OUTF 0042 BEND OR" is "Larkspur Outfitters".

    Banks cut names short, drop their vowels and spaces, and add processors, branches and towns. This is lenient, so
    use it only together with an amount or a date.
    """
    if not descriptor or not shop:
        return False
    first, whole, run = shop[0], "".join(shop), "".join(descriptor)
    if first in descriptor and (len(first) >= SHORTEST_PREFIX - 1 or len(shop) == 1):
        return True
    if (len(whole) >= SHORTEST_PREFIX or not whole.isascii()) and whole in run:
        return True
    initials = "".join(word[0] for word in shop)
    if run == whole or (len(initials) > 1 and descriptor[0] == initials):
        return True
    return any(_shortens(word, first, whole) for word in (*descriptor, "".join(descriptor[:2])))


def _shortens(word: str, first: str, whole: str) -> bool:
    if len(word) < SHORTEST_PREFIX or word[0] != first[0]:
        return False
    if whole.startswith(word) or (len(first) >= SHORTEST_PREFIX and word.startswith(first)):
        return True
    consonants = _consonants(word)
    return len(consonants) >= SHORTEST_PREFIX and _consonants(whole).startswith(consonants)


def _consonants(word: str) -> str:
    """The first letter and the later consonants, with doubled ones once."""
    return re.sub(r"(.)\1", r"\1", word[0] + re.sub("[aeiou]", "", word[1:]))
