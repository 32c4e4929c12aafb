"""Reads what a sentence states, as a set of concepts, from each language's `kinds.toml`.

A file lists phrases by concept, in the notation of `vocabulary.py`. Beside that, `cancelad*` stands for every word
with that beginning, and `*rechnung` for every word with that ending. `=livré` is matched only with its accents,
and `billed to :` only as a label, before a colon or at the end.
All languages are read together, so a word that means something else in another language is listed only within a
longer phrase.

Four lists qualify the others. After a word of `not` or `will`, a clause's concepts come out as `not delivered` or
`will delivered`. Those after `when` (in the clause) or `if` (in the sentence) are left out: they report nothing.
The phrases of `other` only hide shorter ones, as "refund policy" hides "refund".
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache, lru_cache
from typing import NamedTuple

from ..languages import phrase_files, read_toml
from ..values.normalise import LETTER, UNSPACED, plain
from .vocabulary import expand

# What a mail may be about, where and to what end. These stay as they are after `not` and `will`.
THINGS = frozenset(("order", "purchase", "parcel", "booking", "bill", "payment", "transaction", "receipt", "card"))
THINGS |= {"code", "secret", "extra", "on_site", "to_you", "from_you", "approve", "warning", "habit"}
# What may be said of them. `en/kinds.toml` shows each by example.
_STATES = """done received ready sent arrived ordered shipped in_transit expected delivered collected pickup problem
delayed refund refunded cancelled due charged charge paid credited you_received repaid sold booked check_in failed
missed trial"""
_UNQUALIFIED = frozenset(("no_deal", "cart", "unpaid", "appeal"))  # these hold in questions and conditions too
_QUALIFIERS = ("not", "will", "when", "if")
CONCEPTS = frozenset((*THINGS, *_STATES.split(), *_UNQUALIFIED, *_QUALIFIERS, "other"))
REACH = 10  # words that `not` and `will` qualify: German puts its participle about this far behind
_TOKEN = re.compile(rf"[*=]?{LETTER}+\*?|[:&{UNSPACED}]")
_WORD = re.compile(rf"{LETTER}+|[&{UNSPACED}]|[,;:](?= )|[、，；(|]| - | (?=and |but |so |und |et )")
_CLAUSE_ENDS = frozenset((*",;:、，；(| ", " - "))
_SENTENCE = re.compile(r"(?<=[!?。！？])|(?<=[^\W\d]{4}\.) |(?<=[0)]\.) (?!0)|(?<= (?:it|up|us)\.) |(?<= you\.) ")
_UNSPACED = re.compile(f"[{UNSPACED}]")
_UMLAUTS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "ß": "ss"})
_SHORTEST_STEM = 3


@dataclass(slots=True)
class _Node:
    """A node of the tree of phrases, reached by its words."""

    longer: dict[str, "_Node"] = field(default_factory=dict)
    concepts: tuple[str, ...] = ()


class _Mention(NamedTuple):
    concept: str
    start: int  # in words
    end: int


@cache
def _tree() -> tuple[_Node, frozenset[str]]:
    """The phrases of all languages, and all their words."""
    root, words = _Node(), set()
    for file in phrase_files("kinds.toml").values():
        lists = read_toml(file)
        if unknown := lists.keys() - CONCEPTS:
            raise ValueError(f"{file}: no such concept: {', '.join(sorted(unknown))}")
        for concept, listing in lists.items():
            for phrase in {*expand(listing), *expand(listing.translate(_UMLAUTS))}:
                node = root
                for token in _TOKEN.findall(phrase):
                    word = token if token.startswith("=") else plain(token)
                    words.add(word)
                    node = node.longer.get(word) or node.longer.setdefault(word, _Node())
                if concept not in node.concepts:
                    node.concepts += (concept,)
    return root, frozenset(words)


@lru_cache(maxsize=32768)
def _listed_as(written: str) -> tuple[str, ...]:
    """The listed words that stand for a word, the most exact first."""
    word = plain(written).replace("ё", "е")
    lengths = range(min(len(word), 20), _SHORTEST_STEM - 1, -1)
    stems = (word[:length] + "*" for length in lengths)
    forms = ("=" + written, word, *stems, *("*" + word[-length:] for length in lengths))
    return tuple(filter(_tree()[1].__contains__, forms))


def _mentions(words: list[str]) -> list[_Mention]:
    """The longest phrase at each word, unless it lies within an earlier one."""
    listed, root = [*map(_listed_as, words)], _tree()[0]
    found: list[_Mention] = []
    covered = 0
    for start in (place for place, forms in enumerate(listed) if forms):
        nodes, end = [root], start
        concepts: tuple[str, ...] = ()
        for place in range(start, len(words)):
            nodes = [node.longer[form] for node in nodes for form in listed[place] if form in node.longer]
            if not nodes:
                break
            if ending := next((node.concepts for node in nodes if node.concepts), None):
                concepts, end = ending, place + 1
        if concepts and end > covered:
            if "other" in concepts:
                found = [mention for mention in found if mention.end <= start]
            else:
                found += [_Mention(concept, start, end) for concept in concepts]
            covered = end
    return found


def _qualifiers(mention: _Mention, qualifiers: list[_Mention], words: list[str]) -> Iterator[str]:
    for qualifier in qualifiers:
        first, last = sorted((qualifier.start, mention.start))
        in_clause = _CLAUSE_ENDS.isdisjoint(words[first:last])
        if _UNSPACED.match(words[qualifier.start]):  # these languages qualify from behind as well
            reaches = in_clause or qualifier.concept == "if"
        else:
            near = in_clause and (qualifier.concept == "when" or last - first <= REACH)
            reaches = qualifier.start < mention.start and (near or qualifier.concept == "if")
        if reaches:
            yield qualifier.concept


def _stated(sentence: str) -> tuple[str, ...]:
    words = [*_WORD.findall(sentence), ":"]
    if not any(map(_listed_as, words[:-1])):
        return ()  # a name or a product
    mentions = _mentions(words)
    qualifiers = [mention for mention in mentions if mention.concept in _QUALIFIERS]
    stated = []
    for mention in mentions:
        concept = mention.concept
        if concept in _UNQUALIFIED:
            stated.append(concept)
        elif concept not in _QUALIFIERS and not sentence.endswith(("?", "？")):
            moods = set(_qualifiers(mention, qualifiers, words))
            if moods.isdisjoint(("if", "when")):
                mood = "" if concept in THINGS or not moods else "not " if "not" in moods else "will "
                stated.append(mood + concept)
    return tuple(dict.fromkeys(stated))


def statements(line: str) -> list[tuple[str, ...]]:
    """The concepts of each sentence of a line, in their order.

    >>> statements("Your parcel was not delivered. We will refund you if it is lost.")
    [('parcel', 'not delivered'), ('will refund',)]
    """
    return [
        stated for sentence in _SENTENCE.split(line.replace("İ", "i").lower()) if (stated := _stated(sentence.strip()))
    ]
