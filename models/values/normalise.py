"""Helpers for matching listed words: one spelling to compare them in, and a pattern that finds them."""

import re
import unicodedata
from collections.abc import Iterable
from itertools import groupby

# Chinese, Japanese and Korean characters, for use within `[]`. Words in them are not reliably parted by spaces.
UNSPACED = "\u3005\u3041-\u3096\u30a1-\u30fa\u30fc\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7a3"
LETTER = rf"[^\W\d_{UNSPACED}]"  # a letter of a script that has spaces

_BARE = {code: chr(code) for code in range(0xC0)}  # `translate` is several times slower on what its table lacks
_BARE |= {code: unicodedata.normalize("NFD", chr(code))[0] for code in range(0xC0, 0x250)}
_BARE |= {ord(fancy): bare for fancy, bare in zip("łøđ’‘–—‑−：", "lod''----:", strict=True)}


def plain(text: str) -> str:
    """In lower case and without accents. Every character keeps its place."""
    if text.isascii():
        return text.lower()
    return text.replace("İ", "i").lower().translate(_BARE)  # the only letter whose lower case is longer


def any_of(words: Iterable[str]) -> str:
    """A pattern for the longest of these words. They are grouped by first letter, which makes a miss quick."""
    groups = groupby(sorted(set(words), key=lambda word: (word[0], -len(word), word)), key=lambda word: word[0])
    return "|".join(f"{re.escape(first)}(?:{'|'.join(re.escape(w[1:]) for w in group)})" for first, group in groups)
