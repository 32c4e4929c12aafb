"""Extracts the features by which a mail is matched to a template, as keyed hashes, each only when needed.

A profile stores these sets by name, so the names must not change:
- `voice`: the sender's display name and List-Id, or else the address.
- `flags`: whether the mail has a sender's name (NAMED), list headers (LISTED), an HTML body, an amount or an
  order's number (TRANSACTION), and a way to unsubscribe (MAILING).
- `name`: the words of the sender's display name. `brand` is the name in the masthead.
- `payment`: the state of the payment that it reports, such as pending.
- `subject`: the subject's words. `ends` are its first and last, and `frame` its first and those in lower case.
- `stage`: the statuses that the subject names, such as "shipped".
- `leaves`: the body's pieces of text, without their digits.
- `paths`: the stripped XPaths. `tails` are their last few tags.
- `wording`: the body's pairs of adjacent words. `opening` has the first few, and `prose` those in lower case.
"""

import re
from functools import cached_property, lru_cache
from operator import eq

import numpy as np

from ...schemas.shape import Shape
from ..languages import meanings
from ..mail.recipients import fold_address
from ..privacy import bags
from ..privacy.hashes import Hashes
from ..privacy.tokens import words_of
from ..structure.leaf_cache import LeafCache, zeroed
from .sample import ends
from .telling_words import brand, is_mailing, is_transaction, payment_state

Sets = dict[str, bags.Array]
NAMED, LISTED, HTML, TRANSACTION, MAILING = 1, 2, 3, 4, 5  # in the set `flags`
MAX_SUBJECT_WORDS = 40
MAX_LEAVES = 240
MAX_WORDS = 900
MAX_PATHS = 200
OPENING_WORDS = 40
TAIL_TAGS = 3
# The stage of an order that a subject word names. Mails for two stages can differ in this word alone.
STATUS_WORDS = meanings("status")
_NO_SUBJECT = ["no", "subject"]  # as some mail programs fill in an empty one
_ADDRESS = re.compile(r"://\S*|@\S*|www\.\S*")
_DIGIT = re.compile(r"[0-9]")
_MIX = np.uint64(0x9E3779B97F4A7C15)


class _Memos:
    """Caches of hashed subjects and leaves. One instance serves all the partitions of a process."""

    def __init__(self, hashes: Hashes) -> None:
        self._loose = hashes.loose.__getitem__
        # None stands for a leaf that was not hashed, whatever its digits. So a summary may lack a hash that the mail
        # has, but holds none that it lacks.
        self.leaves = LeafCache(hashes.loose.get, frozenset)
        self.subject = lru_cache(maxsize=4096)(self._words_and_statuses)

    def _words_and_statuses(self, subject: bytes) -> tuple[list[int], list[int]]:
        """Hash a subject's words and statuses. Subjects that differ only in digits share the lists: don't edit."""
        words = words_of(subject.decode().casefold())[:MAX_SUBJECT_WORDS]
        statuses = [self._loose(STATUS_WORDS[word]) for word in STATUS_WORDS.keys() & words]
        return [] if words == _NO_SUBJECT else list(map(self._loose, words)), statuses


_memos_of = lru_cache(maxsize=2)(_Memos)


class IdentityFeatures:
    """The features of one mail. `sender`, `subject`, `statuses` and `leaves` are cheap, and suffice for a pattern."""

    def __init__(self, shape: Shape, hashes: Hashes) -> None:
        self.shape = shape
        self._hashes, self._memos = hashes, _memos_of(hashes)
        loose = self._loose = hashes.loose.__getitem__
        # A publisher's newsletters, and a platform's shops, often differ in nothing but the sender's name.
        self._name = f"{shape.sender_name}\n{shape.headers.get('list-id', '')}".strip()
        self.sender = loose(f"\n{self._name or fold_address(shape.sender_address)}")
        self.subject, self.statuses = self._memos.subject(zeroed(shape.subject))

    @property
    def mail(self) -> int:
        return self._hashes.path[self.shape.id]

    @cached_property
    def leaves(self) -> list[int]:
        return list(map(self._loose, ends(self.shape.leaves, MAX_LEAVES)))

    @cached_property
    def payment(self) -> list[int]:
        state = payment_state(self.shape)
        return [self._loose(state)] if state else []

    def has_leaves(self, wanted: list[int]) -> bool:
        """Whether the mail has all these leaves. Fixed leaves are nearly always cached, so few need hashing."""
        known, x_cluster = self._memos.leaves, self.shape.layout.x_cluster
        leaves = ends(self.shape.leaves, MAX_LEAVES)
        found = known.summary(x_cluster, leaves)
        if found.issuperset(wanted):
            return True
        return None in found and known.remember(x_cluster, leaves, [*self.leaves]).issuperset(wanted)

    @property
    def constant_leaves(self) -> list[int]:
        """The hashes of the leaves without digits, which repeat exactly from mail to mail."""
        leaves = ends(self.shape.leaves, MAX_LEAVES)
        return [value for leaf, value in zip(leaves, self.leaves, strict=True) if not _DIGIT.search(leaf)]

    @cached_property
    def sets(self) -> Sets:
        """The sets that a Profile counts, by name."""
        shape = self.shape
        paths = ends(list(shape.layout.paths), MAX_PATHS)
        path = self._hashes.path.__getitem__
        listed = "list-unsubscribe" in shape.headers or "list-id" in shape.headers
        flags = {
            NAMED: self._name,
            LISTED: listed,
            HTML: shape.layout.html,
            TRANSACTION: is_transaction(shape),
            MAILING: listed or is_mailing(shape),
        }
        plain = {
            "voice": [self.sender],
            "flags": [flag for flag, present in flags.items() if present],
            "name": list(map(self._loose, words_of(shape.sender_name.casefold())[:MAX_SUBJECT_WORDS])),
            "brand": list(map(self._loose, brand(shape).split())),
            "payment": self.payment,
            "subject": self.subject,
            "frame": [self._loose(word.casefold()) for word in _frame(shape.subject)] if self.subject else [],
            "ends": self.subject[:1] + self.subject[-1:],
            "stage": self.statuses,
            "leaves": self.leaves,
            "paths": list(map(path, paths)),
            "tails": [path("/".join(one.split("/")[-TAIL_TAGS:])) for one in paths],
        }
        return {name: bags.array(sorted(set(values))) for name, values in plain.items()} | self._wording()

    def _wording(self) -> Sets:
        """Hash the word pairs outside links. `prose` takes lower-case words, so few names, products or places."""
        words: list[str] = []
        for leaf in ends(self.shape.leaves, MAX_WORDS):
            linked = "://" in leaf or "@" in leaf or "www." in leaf  # much quicker than the pattern's search
            words += words_of(_ADDRESS.sub(" ", leaf) if linked else leaf)
            words.append("")
        words = ends(words, MAX_WORDS)
        hashes = bags.array(map(self._hashes.word.__getitem__, words))
        real = np.fromiter(map(bool, words), bool, len(words))
        lower = np.fromiter(map(eq, words, map(str.lower, words)), bool, len(words)) & real
        pairs = _pairs(hashes, hashes)[real]
        prose = _pairs(hashes * lower, hashes)[lower]
        return {
            "wording": bags.distinct(pairs),
            "opening": bags.distinct(pairs[:OPENING_WORDS]),
            "prose": bags.distinct(prose),
        }


def _pairs(firsts: bags.Array, seconds: bags.Array) -> bags.Array:
    """Hash each word with the one before it. A plain sum would reveal the hashes of the single words."""
    before = np.concatenate((firsts[-1:], firsts[:-1]))
    return (before * _MIX + seconds) ^ ((before ^ (seconds >> np.uint64(32))) * seconds)


def _frame(subject: str) -> list[str]:
    """The words of a subject that are likely the script's own: the first, and those in lower case."""
    words = words_of(subject)[:MAX_SUBJECT_WORDS]
    return words[:1] + [word for word in words[1:] if word.islower()]
