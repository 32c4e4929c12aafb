"""Counts the words of a template's studied mails, and by those counts parts a line into fixed text and values.

A word is counted twice: with the first word of its line, and with the last. So "to" is fixed in "From Oslo to Rome",
and is not in a product's name. The counts are kept apart from the template's sample, which holds one mail of each
person and so shows nothing of what varies in one person's mail.

Invariants:
- The counts hold keyed hashes that differ from template to template, and prove nothing about who received a word.
- What is in doubt is taken for a value: a surplus slot does less harm than a missing one.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ...schemas.extraction import Wording
from ...schemas.shape import CELL
from ..privacy import bags
from ..privacy.hashes import hashes_of
from ..privacy.keys import Keys
from ..privacy.tokens import tokens_of
from ..templates.sample import ends
from .units import LONGEST

LINES, TOKENS, TERMS = 300, 1500, 4000  # counted of one mail, and kept of a template: 40 KB at most
MEMORY = 32  # mails at which the counts are halved, so that they follow a changing script
_BITS = (1 << 64) - 1
# Each kind of term is an odd multiple of one hash, plus another.
_FIRST, _LAST, _WHOLE, _OPEN, _NEXT = 3, 5, 7, 11, 13


class Keyed(NamedTuple):
    """The hashes under which the words of one line are counted."""

    first: int
    last: int


class Counts:
    """Answers questions about one template's wording."""

    def __init__(self, wording: Wording, keys: Keys, template: str) -> None:
        self.wording, self.mails = wording, wording.mails
        self._hash: Callable[[str], int] = hashes_of(keys).word.__getitem__
        self._salt = int.from_bytes(keys.digest(f"wording\0{template}")) | 1
        hashes, counts = bags.unpack(wording.terms)
        nearly_all = self.mails - self.mails // 8  # one odd mail in eight changes nothing
        self._fixed = set(hashes[counts >= nearly_all].tolist())

    def _count(self, term: int) -> int:
        return bags.count(self.wording.terms, term * self._salt & _BITS)

    def is_fixed_line(self, line: str) -> bool:
        return not self.mails or _WHOLE * self._hash(line[:LONGEST]) * self._salt & _BITS in self._fixed

    def keyed(self, line: str) -> Keyed:
        return self._keyed(_tokens(line))

    def _keyed(self, tokens: list[str]) -> Keyed:
        first = tokens[0] if tokens and tokens[0].isalpha() else "0"
        last = next(filter(str.isalpha, reversed(tokens)), "0")
        return Keyed(_FIRST * self._hash(first) & _BITS, _LAST * self._hash(last) & _BITS)

    def is_fixed(self, key: int, token: str) -> bool:
        """Whether nearly all mails have this word or number in a line with this key."""
        return (key + self._hash(token)) * self._salt & _BITS in self._fixed

    def count_fixed(self, key: int, words: Iterable[str]) -> int:
        salt, fixed = self._salt, self._fixed
        return sum([(key + value) * salt & _BITS in fixed for value in map(self._hash, words)])

    def is_constant(self, keyed: Keyed, text: str) -> bool:
        salt, fixed = self._salt, self._fixed
        for value in map(self._hash, _tokens(text)):
            if (keyed.first + value) * salt & _BITS not in fixed and (keyed.last + value) * salt & _BITS not in fixed:
                return False
        return True

    def recurs(self, keyed: Keyed, word: str) -> bool:
        """Whether two mails or more had this word in such a line, as the words of an optional block do."""
        return self._count(keyed.first + self._hash(word)) >= 2

    def is_open(self, key: int) -> bool:
        """Whether most mails have a line with this key that varies."""
        return 4 * self._count(_OPEN * key) >= 3 * (self.mails - 1)

    def were_adjacent(self, before: str, after: str) -> bool:
        """Whether in some mail a row that starts like `after` came straight after one that starts like `before`."""
        return self._count(_NEXT * self.keyed(before).first + self.keyed(after).first) > 0

    def are_adjacent(self, before: str, after: str) -> bool:
        """As `were_adjacent`, in nearly all mails."""
        return (_NEXT * self.keyed(before).first + self.keyed(after).first) * self._salt & _BITS in self._fixed

    def counted(self, lines: Sequence[str], breaks: bytes) -> Wording:
        """The wording with one more mail."""
        values: list[int] = []
        firsts, lasts, sizes, rows, terms = [], [], [], [], []
        for at, line, tokens in _within_limits(lines):
            keyed, whole = self._keyed(tokens), _WHOLE * self._hash(line)
            terms.append(whole)
            if self.mails and whole * self._salt & _BITS not in self._fixed:
                terms += (_OPEN * keyed.first, _OPEN * keyed.last)
            if breaks[at] != CELL:
                rows.append(keyed.first)
            if any(map(str.isalpha, tokens)):  # a line of digits is fixed only as a whole
                values += map(self._hash, tokens)
                firsts.append(keyed.first)
                lasts.append(keyed.last)
                sizes.append(len(tokens))
        terms += [_NEXT * before + after for before, after in pairwise(rows)]
        words = bags.array(values)
        keyed_words = [words + bags.array(keys).repeat(sizes) for keys in (firsts, lasts) if keys]
        new = np.concatenate([bags.array(term & _BITS for term in terms), *keyed_words]) * np.uint64(self._salt)
        mails, bag = self.mails, self.wording.terms
        if mails >= MEMORY:
            mails, bag = mails // 2, bags.halved(bag)
        return Wording(mails=mails + 1, terms=bags.added(bag, bags.distinct(new), TERMS))


def _tokens(line: str) -> list[str]:
    return list(filter(str.isalnum, tokens_of(line[:LONGEST])))


def _within_limits(lines: Sequence[str]) -> Iterator[tuple[int, str, list[str]]]:
    """Each line with its number and tokens. Of a long mail, only the top and the foot."""
    numbers = ends(list(range(len(lines))), LINES)
    tokenised = [(at, line := lines[at][:LONGEST], _tokens(line)) for at in numbers]
    before, surplus = 0, sum(len(tokens) for _, _, tokens in tokenised) - TOKENS
    for at, line, tokens in tokenised:
        skipped = 0 < before - 2 * TOKENS // 3 <= surplus
        before += len(tokens)
        yield at, line, tokens[:1] if skipped else tokens
