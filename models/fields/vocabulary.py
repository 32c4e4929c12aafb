"""The words by which fields are found, from each language's `fields.toml`.

A file lists phrases by role, parted by commas; `(a|b|)` stands for each of its choices. Case, accents and punctuation
do not count. A *label* says what the value beside it is, and the longest label at a place wins, so that the phrases of
`ignore` and `part` shield "customer number" and "item total". A role in `_word` is a bare noun, and weaker than its
number. A phrase may have a role for each type of value, as "paid" labels both an amount and a date; `declarations.py`
says which roles label which field. A *cue* says something of the whole mail.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from itertools import product
from typing import get_args
from zlib import crc32

from msgspec import Struct

from ..languages import phrase_files, read_toml
from ..languages.cldr import calendar
from ..values.normalise import LETTER, UNSPACED, plain
from .declarations import ValueType, roles_of

# The type of value that a role announces to readers other than the ranker: items, offers and drafted rules.
_ANNOUNCED = {
    **dict.fromkeys(("order", "order_word", "receipt", "receipt_word"), "order"),
    **dict.fromkeys(("booking", "booking_word", "reference"), "booking"),
    **dict.fromkeys(("tracking", "tracking_word"), "tracking"),
    **dict.fromkeys(("coupon", "coupon_word", "coupon_verb"), "coupon"),
    **dict.fromkeys(("grand", "total", "amount", "spent", "price", "part"), "money"),
    **dict.fromkeys(("due", "expires", "check_in", "check_out", "when"), "date"),
    **dict.fromkeys(("merchant", "hotel", "event", "venue"), "text"),
    "time": "time",
    "flight": "flight",
    **dict.fromkeys(("item", "quantity"), "column"),
    **dict.fromkeys(("aside", "ignore"), ""),
}
TYPES = {role: "" for type in get_args(ValueType) for role in roles_of(type)} | _ANNOUNCED  # by each role there is
_BROADER = {"tax": "part", "held": "part"}  # the role that a `Hit` shows
_WORD_LISTS = ("filler", "everyday", "mailbox", "carrier_word")
# In the order in which they outrank each other within one line.
KINDS = ("cancellation", "refund", "check-in", "delivery", "shipment", "payment", "bill", "booking", "order")
COUNTRIES = ("us", "ca", "au", "nz", "sg", "hk", "in", "mx", "ar", "cl", "co", "se", "no", "dk")
_TOPICS = (
    "incoming",
    "unreal",
    "failed",
    "air",
    "parcel",
    "lodging",
    "offer",
    "checkout",
    "secret",
    "side_time",
    "day_first",
    "prepaid",
)
CUES = {name: 1 << bit for bit, name in enumerate((*KINDS, *_TOPICS, *COUNTRIES))}
ANY_KIND = (1 << len(KINDS)) - 1

WORD = re.compile(rf"({LETTER}+|[#&{UNSPACED}])")  # each Chinese, Japanese or Korean character is a word
_SPACED_WORD = re.compile(r"[^\W\d_]+|[#&]")  # stored rules number their phrases by these
_COMPOUNDS = ("order", "booking", "tracking", "coupon")
_TWO_WORDS = re.compile(r"\w{5,} \w{2,}")
_UMLAUTS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "ß": "ss"})
_CHOICE = re.compile(r"\(([^)]*)\)")


@dataclass(slots=True)
class Phrase:
    """A node of the tree of phrases, reached by its words."""

    longer: dict[str, "Phrase"] = field(default_factory=dict)
    role: str | None = None
    cues: int = 0
    number: int = 0  # names the phrase in stored rules


class Hit(Struct, frozen=True, gc=False):
    """A phrase that has a role, where it stands in a line."""

    role: str
    number: int
    start: int
    end: int


@dataclass(slots=True)
class Vocabulary:
    first: dict[str, Phrase] = field(default_factory=dict)  # by first word
    fillers: set[str] = field(default_factory=set)  # words that may stand between a label and its value
    everyday: set[str] = field(default_factory=set)  # words that are no code, even in capitals
    mailboxes: set[str] = field(default_factory=set)  # what a sender adds to its name, as "receipts"
    carriers: set[str] = field(default_factory=set)  # words in the names of carriers, as "express"
    roles: dict[str, dict[int, str]] = field(default_factory=dict)  # for each type of value, by the phrase's number
    labels: dict[int, tuple[str, str]] = field(default_factory=dict)  # role and spelling, by number

    def add(self, spelling: str) -> Phrase:
        words = WORD.findall(spelling := plain(spelling))
        longer = self.first
        for word in words:
            phrase = longer.get(word) or longer.setdefault(word, Phrase())
            longer = phrase.longer
        phrase.number = crc32(" ".join(words if spelling.isascii() else _SPACED_WORD.findall(spelling)).encode())
        return phrase


def expand(listing: str) -> Iterator[str]:
    """Each phrase of a list."""
    for pattern in listing.split(","):
        pieces = [piece.split("|") for piece in _CHOICE.split(pattern)]
        yield from filter(None, (" ".join(" ".join(choice).split()) for choice in product(*pieces)))


def _spellings(listing: str, compounds: bool = False) -> Iterator[str]:
    """Each phrase, also as written without umlauts, and, with `compounds`, as one word."""
    for spelling in expand(listing):
        yield spelling
        if not spelling.isascii():
            yield spelling.translate(_UMLAUTS)
        if compounds and _TWO_WORDS.fullmatch(spelling):
            yield spelling.replace(" ", "")


@cache
def vocabulary() -> Vocabulary:
    """All languages as one."""
    book = Vocabulary()
    listed: dict[str, list[Phrase]] = {role: [] for role in TYPES}
    for code, file in phrase_files("fields.toml").items():
        lists = read_toml(file)
        if unknown := (lists.keys() - {*TYPES, *_WORD_LISTS, "cues"}) | (lists.get("cues", {}).keys() - CUES):
            raise ValueError(f"{file}: no such role or cue: {', '.join(sorted(unknown))}")
        book.fillers.update(expand(plain(lists.pop("filler", ""))), map(plain, calendar(code)["days"]), "#")
        book.everyday.update(expand(plain(lists.pop("everyday", ""))))
        book.mailboxes.update(expand(plain(lists.pop("mailbox", ""))))
        book.carriers.update(expand(plain(lists.pop("carrier_word", ""))))
        for name, listing in lists.pop("cues", {}).items():
            for spelling in _spellings(listing):
                book.add(spelling).cues |= CUES[name]
        for role, listing in lists.items():
            for spelling in _spellings(listing, role in _COMPOUNDS):
                listed[role].append(phrase := book.add(spelling))
                if phrase.role is None or (phrase.role not in _ANNOUNCED and role in _ANNOUNCED):
                    phrase.role = _BROADER.get(role, role)
                    book.labels[phrase.number] = phrase.role, spelling
    for type in get_args(ValueType):
        roles = book.roles[type] = {phrase.number: role for role in reversed(roles_of(type)) for phrase in listed[role]}
        _pass_on(book.first, "", roles)
    return book


def _pass_on(phrases: dict[str, Phrase], role: str, roles: dict[int, str]) -> None:
    """The longest phrase hides those that it starts with. So "parcel from" takes the role of "parcel" for numbers."""
    for phrase in phrases.values():
        if role and phrase.role is not None:
            roles.setdefault(phrase.number, role)
        if phrase.longer:
            _pass_on(phrase.longer, roles.get(phrase.number, role), roles)
