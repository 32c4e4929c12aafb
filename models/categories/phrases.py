"""The phrase lists: wording that points to a category, or to an offer, whoever sends it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from importlib.resources import files

from msgspec import Struct, msgpack

from .words import STOP_WORDS, stems

PHRASES_FILE = "phrases.msgpack"


class PhraseBook(Struct, frozen=True):
    """The lists, stemmed ahead of time so that start-up is quick."""

    lists: dict[str, tuple[str, ...]]  # stems joined by spaces -> lists such as `travel strong`; none for a mere prefix
    offer_cues: frozenset[str]  # one stem of every offer phrase

    def find(self, words: Sequence[str]) -> Iterator[tuple[int, str]]:
        """Each listed phrase in a run of stems, with where it starts."""
        lists, count = self.lists, len(words)
        for start in [at for at, word in enumerate(words) if word in lists]:
            phrase, end = words[start], start + 1
            while (names := lists.get(phrase)) is not None:
                if names:
                    yield start, phrase
                if end == count:
                    break
                phrase, end = f"{phrase} {words[end]}", end + 1


def compile_phrases(listed: Iterable[tuple[str, str]], frequency: dict[str, int]) -> PhraseBook:
    """Index (list, phrase) pairs. An offer phrase's cue is its stem of least `frequency` in ordinary mail."""
    lists: dict[str, set[str]] = defaultdict(set)
    cues = set()
    for name, phrase in listed:
        words = stems(phrase)
        telling = [word for word in words if word not in STOP_WORDS]
        if not telling:
            continue
        for end in range(1, len(words)):
            lists.setdefault(" ".join(words[:end]), set())
        lists[" ".join(words)].add(name)
        if name == "offer strong":
            cues.add(min(telling, key=lambda word: (frequency.get(word, 0), -len(word))))
    return PhraseBook({phrase: tuple(sorted(lists[phrase])) for phrase in sorted(lists)}, frozenset(cues | {"%"}))


@cache
def shipped_phrases() -> PhraseBook:
    return msgpack.decode((files(__package__) / "starter" / PHRASES_FILE).read_bytes(), type=PhraseBook)
