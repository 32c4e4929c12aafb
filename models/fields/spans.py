"""Finds the labels, amounts, dates and identifiers in one line whose digits are masked."""

import re
from collections.abc import Sequence

from ..values.dates import Span, find_dates, find_times
from ..values.identifiers import FLIGHT, id_end
from ..values.money import CODES, Price, find_prices
from ..values.normalise import plain
from .phrases import find_phrases
from .vocabulary import CUES, vocabulary

LONGEST = 1200  # characters read of one line
MOST = 24  # labels, amounts or dates in one line
FILLERS = 4  # words between a label and its value
NEAR = 50  # characters
_SUPPOSED = CUES["offer"] | CUES["unreal"]
IDS = frozenset(("order", "booking", "tracking", "coupon"))
_NO_PAYMENT = re.compile(r" (?:cr|in credit|off|or more|limit|threshold|fee|minimum)\b")
_UNIT = re.compile(r" ?(?:k?g|lbs?|oz|[kcm]?m|mi|miles|m?l|kwh|[gm]b|h|hrs|hours|uhr|[ap]m|points|pts|x)\b")
_TOKEN = re.compile(r"[^\W_]+|[#$€£¥₹]")


class Spans:
    """Phrases are found at once; values when a label asks for them."""

    __slots__ = ("_dates", "_prices", "_times", "cues", "hits", "plain", "text")

    def __init__(self, text: str) -> None:
        self.text = text = text[:LONGEST]
        self.plain = plain(text)
        self.hits, self.cues = find_phrases(self.plain)
        del self.hits[MOST:]
        unknown = None if "0" in text else ()
        self._prices: Sequence[Price] | None = unknown
        self._dates: Sequence[Span] | None = unknown
        self._times: Sequence[Span] | None = unknown

    @property
    def prices(self) -> Sequence[Price]:
        if self._prices is None:
            prices = find_prices(self.text)[:MOST]
            self._prices = [price for price in prices if price.sign or not _UNIT.match(self.plain, price.end)]
        return self._prices

    @property
    def dates(self) -> Sequence[Span]:
        if self._dates is None:
            self._dates = find_dates(self.plain)[:MOST]
        return self._dates

    @property
    def times(self) -> Sequence[Span]:
        if self._times is None:
            self._times = find_times(self.plain)
        return self._times

    def value(self, kind: str, start: int) -> Span | None:
        """The value of a type that follows `start` after nothing but punctuation and a few small words."""
        if kind in IDS:
            return self._id(kind, start)
        if "0" not in self.text[start : start + NEAR]:
            return None
        if kind == "flight":
            match = FLIGHT.search(self.text, start)
            span = match.span() if match else None
        else:
            values = self.prices if kind == "money" else self.dates if kind == "date" else self.times
            span = next(((value[0], value[1]) for value in values if value[0] >= start), None)
        return span if span and self.is_filler(start, span[0]) else None

    def _id(self, kind: str, start: int) -> Span | None:
        fillers = vocabulary().fillers
        for count, token in enumerate(_TOKEN.finditer(self.plain, start)):
            if kind != "tracking" and self.text[max(token.start() - 2, start) : token.start()] in ("! ", "? "):
                break
            end = id_end(kind, self.text, token.start())
            if end and (token[0] not in fillers or end > token.end()):
                return token.start(), end
            if token[0] not in fillers or count == FILLERS:
                break
        return None

    def is_filler(self, start: int, end: int) -> bool:
        fillers = vocabulary().fillers
        for count, token in enumerate(_TOKEN.finditer(self.plain, start, end)):
            if count == FILLERS or not (token[0] in fillers or token[0].upper() in CODES or token[0] in "$€£"):
                return False
        return True

    def is_word(self, span: Span) -> bool:
        """Whether these capitals are a word of the vocabulary, and so no code."""
        word = self.plain[span[0] : span[1]]
        book = vocabulary()
        phrase = book.first.get(word)
        return word in book.fillers or word in book.everyday or (phrase is not None and phrase.role is not None)

    def is_bound(self, price: Price) -> bool:
        """Whether the words after an amount make it a threshold, a credit or a fee."""
        return _NO_PAYMENT.match(self.plain, price.end) is not None

    def is_aside(self, price: Price) -> bool:
        """Whether words just before an amount make it a balance, a limit, a fee or the like."""
        if self.is_bound(price):
            return True
        hit = next((hit for hit in reversed(self.hits) if hit.end <= price.start), None)
        if hit is None or any(hit.end <= other.start < price.start for other in self.prices):
            return False
        return price.start - hit.end <= {"part": NEAR, "ignore": 2}.get(hit.role, -1)

    def is_supposed(self, place: int) -> bool:
        """Whether the sentence at a place is a condition or an offer, and so reports no payment."""
        if not self.cues & _SUPPOSED:
            return False
        end = self.plain.find(". ", place)
        sentence = self.plain[self.plain.rfind(". ", 0, place) + 1 : end if end >= 0 else None]
        return bool(find_phrases(sentence)[1] & _SUPPOSED)
