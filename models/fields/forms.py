"""Analyses a line with its digits replaced by zeros. The result, its *form*, serves all lines that differ in digits.

Invariants:
- A form is a pure function of its masked text, so the cache behind `form_of` saves time and changes no answer.
- Masking keeps every character in its place, so a span in the form is the same span in the line.
"""

import re
from collections.abc import Sequence

from ..values.dates import Span, find_dates, find_times
from ..values.money import Price, find_prices
from ..values.normalise import plain
from .phrases import find_phrases
from .vocabulary import ANY_KIND, CUES, vocabulary

LONGEST = 1200  # characters read of one line
MOST = 24  # labels, amounts or dates in one line
CACHED_BYTES = 8_000_000  # of forms, in each of two generations
FORM_BYTES = 700  # what a form takes beside its text
_ADDRESS = re.compile(rb"(?<![\w.+-])(?:https?://[!-~]+|www\.[!-~]+|[\w.+-]++@[\w-]+\.[\w.-]*\w)")
_UNIT = re.compile(r" ?(?:k?g|lbs?|oz|[kcm]?m|mi|miles|m?l|kwh|[gm]b|h|hrs|hours|uhr|[ap]m|points|pts|x)\b")
_STATES = """A[KLRZ] C[AOT] D[CE] FL GA HI I[ADLN] K[SY] LA M[ADEINOST] N[CDEHJMVY] O[HKR] PA RI S[CD] T[NX] UT V[AT]
W[AIVY] California Texas Florida York Washington Illinois Massachusetts Pennsylvania Georgia Ohio Oregon Colorado
Virginia Carolina Arizona Michigan Minnesota Jersey Delaware Nevada Utah Tennessee"""
_US_ADDRESS = re.compile(rf"[a-zA-Z],? (?:{'|'.join(_STATES.split())}),?(?: US,?)? 00000(?!0)|\bUSA\b")
_UNREAL_HIDES = (ANY_KIND | CUES["incoming"] | CUES["failed"]) & ~CUES["check-in"]


class Form:
    """One masked line. Its phrases are found at once, and its amounts, dates and times when they are asked for."""

    __slots__ = ("_dates", "_prices", "_times", "cues", "has_digits", "hits", "phrases", "plain", "text")

    def __init__(self, text: str) -> None:
        self.text = text = text[:LONGEST]
        self.plain = plain(text)
        self.hits, self.cues = find_phrases(self.plain)
        del self.hits[MOST:]
        self.phrases, self.has_digits = tuple([hit.number for hit in self.hits]), "0" in text
        if self.cues & CUES["unreal"]:
            self.cues &= ~_UNREAL_HIDES  # "once it has shipped" reports nothing
        if (" 00000" in text or "USA" in text) and _US_ADDRESS.search(text):
            self.cues |= CUES["us"]
        unknown = None if self.has_digits else ()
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

    def is_word(self, span: Span) -> bool:
        """Whether these capitals are a word of the vocabulary, and so no code."""
        word = self.plain[span[0] : span[1]]
        book = vocabulary()
        phrase = book.first.get(word)
        return word in book.fillers or word in book.everyday or (phrase is not None and phrase.role is not None)


class _Forms(dict[bytes, Form]):
    """By masked line, in UTF-8."""

    def __init__(self) -> None:
        self._older: dict[bytes, Form] = {}
        self._bytes = 0

    def __missing__(self, key: bytes) -> Form:
        text = key.decode()
        if "@" in text or "://" in text or "www." in text:
            # Addresses hold no label or value, and would make each person's line a form of its own.
            blanked = _ADDRESS.sub(lambda address: b" " * len(address[0]), key).rstrip()
            if blanked != key:
                return self[blanked]
        self._bytes += FORM_BYTES + 3 * len(key)
        if self._bytes > CACHED_BYTES:
            self._older, self._bytes = dict(self), 0
            self.clear()
        form = self[key] = self._older.get(key) or Form(text)
        return form


form_of = _Forms().__getitem__
