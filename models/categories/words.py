"""Turns text into word stems.

One stemmer serves every language, since a short mail's language is easily misjudged: accents are folded, Porter's
rules take off English endings and most plurals, and a cut at a fixed length does the rest.
"""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator

import Stemmer

from ..languages import word_lists

Keep = Callable[[str], bool]  # whether a word may be used

STEM_LENGTH = 8
CACHED_STEMS = 100_000
NUMBER = "0"
MONEY = "$"
DISCOUNT = "-%"  # such as -30%
GAP = ""  # stands for a word that may not be used

_SIGNS = {NUMBER, MONEY, DISCOUNT, "%"}
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"  # kana and Han: each character is a word
_TOKEN = re.compile(rf"[^\W\d_{_UNSPACED}]+|\d+(?:[.,:/-]\d+)*|[%$€£¥₹₽₩{_UNSPACED}]|[-–−](?<!\d.)(?=\d\d ?%)")
_ADDRESS = re.compile(r"(?:https?://|www\.|mailto:)\S+")
_UMLAUT = re.compile(r"(?<=[^q][aou])e(?=[^aeiou].)")  # ä spelled as ae
_porter = Stemmer.Stemmer("english", 0)


class _Stems(dict[str, str]):
    def __missing__(self, word: str) -> str:
        if word[0].isdigit():
            return NUMBER
        if len(self) >= CACHED_STEMS:
            self.clear()
        if word in "$€£¥₹₽₩":
            return MONEY
        if word in "-–−":
            return DISCOUNT
        plain = word[:40]
        if not plain.isascii():
            plain = "".join(c for c in unicodedata.normalize("NFKD", plain.casefold()) if not unicodedata.combining(c))
        plain = _UMLAUT.sub("", plain)
        stem = self[word] = str(_porter.stemWord(plain))[:STEM_LENGTH]
        return stem


_stem = _Stems().__getitem__


def _tokens(text: str) -> list[str]:
    text = unicodedata.normalize("NFC", text).lower()  # an accent of its own would cut its word in two
    if ":" in text or "www." in text:
        text = _ADDRESS.sub(" ", text)
    return _TOKEN.findall(text)


def whole_words(text: str, keep: Keep | None = None) -> Iterator[str]:
    """The different words of a text, in lower case and not stemmed, without stop words, numbers and single letters."""
    for word in dict.fromkeys(_tokens(text)):
        if len(word) > 1 and _stem(word) not in STOP_WORDS and (keep is None or keep(word)):
            yield word


def stems(text: str, keep: Keep | None = None) -> list[str]:
    """The stems of a text, in order. Every number is NUMBER, every currency sign MONEY; URLs are left out."""
    words = _tokens(text)
    if keep is None:
        return list(map(_stem, words))
    return [stem if (stem := _stem(word)) in _SIGNS or keep(word) else GAP for word in words]


def stem_set(words: Iterable[str]) -> frozenset[str]:
    return frozenset(stems(" ".join(words)))


# Pronouns are not stop words: they tell a person's mail from a script's.
STOP_WORDS = {GAP, NUMBER} | stem_set(word_lists("text")["stop"])
