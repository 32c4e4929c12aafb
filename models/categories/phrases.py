"""The phrase lists: wording that points to a category, or to an offer, whoever sends it.

A short word of one language is often another word in the next, so a mail is held to the lists of its own languages:
those whose phrases it has the most of.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from importlib.resources import files

from msgspec import Struct, msgpack

from .words import DISCOUNT, STOP_WORDS, stems

PHRASES_FILE = "phrases.msgpack"
ANY_LANGUAGE = ""
SECOND_LANGUAGE = 0.6  # of the first one's phrases

Found = dict[str, frozenset[str]]  # the stems of a phrase, joined by spaces -> its lists, such as `travel strong`


class PhraseBook(Struct, frozen=True):
    """The lists, stemmed ahead of time so that start-up is quick."""

    phrases: dict[str, int]  # an index into `listings`, or 0 for the mere start of a phrase
    listings: list[dict[str, frozenset[str]]]  # lists by language

    def find(self, words: Sequence[str]) -> Iterator[tuple[int, str]]:
        """Each listed phrase in a run of stems, with where it starts."""
        phrases, count = self.phrases, len(words)
        for start in [at for at, word in enumerate(words) if word in phrases]:
            phrase, end = words[start], start + 1
            while (listing := phrases.get(phrase)) is not None:
                if listing:
                    yield start, phrase
                if end == count:
                    break
                phrase, end = f"{phrase} {words[end]}", end + 1

    def languages(self, phrases: Iterable[str]) -> set[str]:
        votes: dict[str, int] = defaultdict(int)
        for phrase in phrases:
            for language in self.listings[self.phrases[phrase]]:
                votes[language] += 1 + phrase.count(" ")
        votes.pop(ANY_LANGUAGE, None)
        least = SECOND_LANGUAGE * max(votes.values(), default=0)
        return {ANY_LANGUAGE, *(language for language, count in votes.items() if count >= least)}

    def lists(self, phrases: Iterable[str], languages: set[str]) -> Found:
        """The lists that hold each phrase, in these languages."""
        found: Found = {}
        for phrase in phrases:
            for language, names in self.listings[self.phrases[phrase]].items():
                if language in languages:
                    found[phrase] = found[phrase] | names if phrase in found else names
        return found

    def topics(self, words: Sequence[str]) -> list[str]:
        """The categories that a name points to, in any language."""
        listings = [self.listings[self.phrases[phrase]] for _, phrase in self.find(words)]
        return sorted({name.partition(" ")[0] for listing in listings for names in listing.values() for name in names})


def compile_phrases(listed: Iterable[tuple[str, str, str]]) -> PhraseBook:
    """Index (language, list, phrase)."""
    lists: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    lists[DISCOUNT][ANY_LANGUAGE] = {"offer strong"}
    for language, name, phrase in listed:
        words = stems(phrase)
        if STOP_WORDS.issuperset(words):
            continue
        lists[" ".join(words)][language].add(name)
        if len(words) > 1 and name.endswith("strong"):
            lists[" ".join(words)][ANY_LANGUAGE].add(name)
    phrases = {phrase[:at]: 0 for phrase in lists for at, character in enumerate(phrase) if character == " "}
    numbers: dict[tuple[tuple[str, frozenset[str]], ...], int] = {(): 0}
    for phrase in sorted(lists):
        listing = tuple((language, frozenset(lists[phrase][language])) for language in sorted(lists[phrase]))
        phrases[phrase] = numbers.setdefault(listing, len(numbers))
    return PhraseBook(phrases, [dict(listing) for listing in numbers])


@cache
def shipped_phrases() -> PhraseBook:
    return msgpack.decode((files(__package__) / "starter" / PHRASES_FILE).read_bytes(), type=PhraseBook)
