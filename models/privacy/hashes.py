"""Caches the keyed hashes of words, leaves and paths, since a template's fixed text recurs in every mail."""

from collections.abc import Callable
from functools import lru_cache

from .keys import Keys

MEMO_BYTES = 8_000_000  # for each kind of hash
_ENTRY_BYTES = 150  # what Python spends on a key, an integer and their place in a dict


class Memo(dict[str, int]):
    """`memo[text]` is the keyed hash of `prefix + fold(text)`. Subscripting runs in C when the text is known."""

    def __init__(self, keys: Keys, prefix: str, fold: Callable[[str], str]) -> None:
        self._begin = keys.begun(prefix).copy
        self._fold = fold
        self._room = MEMO_BYTES

    def __missing__(self, text: str) -> int:
        self._room -= len(text) + _ENTRY_BYTES
        if self._room < 0:
            self.clear()
            self._room = MEMO_BYTES
        keyed = self._begin()
        keyed.update(self._fold(text).encode("utf-8", "surrogatepass"))
        value = self[text] = int.from_bytes(keyed.digest(), "little")
        return value


def _without_digits(text: str) -> str:
    # By way of bytes, which is several times quicker than str.translate or a pattern.
    return text.encode(errors="replace").translate(None, b"0123456789").decode()


class Hashes:
    """The hashes by which mails are compared. They do not prove who received a text; only the sample does."""

    def __init__(self, keys: Keys) -> None:
        self.word = Memo(keys, "\3", str.casefold)  # stored only mixed into pairs
        self.loose = Memo(keys, "\1", _without_digits)
        self.path = Memo(keys, "\2", str)


@lru_cache(maxsize=2)
def hashes_of(keys: Keys) -> Hashes:
    """Return the caches for a secret. All the partitions of a process share them."""
    return Hashes(keys)
