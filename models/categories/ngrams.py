"""Character n-grams of words, which carry what is learned to other inflections, compounds and related languages.

An n-gram lies within one word, so a word that may not be used gives none. For the same reason Chinese and Japanese,
where each character counts as a word, give none: k people may have had two characters, and only one of them the pair.
"""

from collections.abc import Iterable
from functools import lru_cache

PREFIX = "letters:"
SIZES = (3, 4, 5)
HANGUL_SIZES = (2, 3)  # a syllable is two or three letters
LONGEST_WORD = 24  # letters; the rest of a longer word is left out
MOST_NGRAMS = 600  # about those of a mail's first 50 different words


@lru_cache(maxsize=20_000)  # about 20 MB when full
def _of_word(word: str) -> tuple[str, ...]:
    marked = f"<{word[:LONGEST_WORD]}>"
    sizes = HANGUL_SIZES if "가" <= word[0] <= "힣" else SIZES
    return tuple(PREFIX + marked[at : at + size] for size in sizes for at in range(len(marked) - size + 1))


def ngram_features(words: Iterable[str], length: float, usual: int) -> dict[str, float]:
    """The n-grams of the first words, as a vector of this length, or a shorter one if there are fewer than `usual`.

    >>> list(ngram_features(["pay"], 1, 1))
    ['letters:<pa', 'letters:pay', 'letters:ay>', 'letters:<pay', 'letters:pay>', 'letters:<pay>']
    """
    names: dict[str, None] = {}
    for word in words:
        names.update(dict.fromkeys(_of_word(word)))
        if len(names) >= MOST_NGRAMS:
            break
    return dict.fromkeys(names, length / max(len(names), usual) ** 0.5)
