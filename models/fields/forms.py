"""Analyses a line with its digits replaced by zeros. The result, its *form*, serves all lines that differ in digits.

Invariants:
- A form is a pure function of its masked text, so the cache behind `form_of` saves time and changes no answer.
- Masking keeps every character in its place, so a span in the form is the same span in the line.
"""

import re

from ..values.dates import Span
from ..values.identifiers import FLIGHT, PARCEL
from .labels import LONGEST_NAME, Caption, find_labels
from .spans import IDS, Spans
from .vocabulary import ANY_KIND, CODED, CUES, WORD

CACHED_BYTES = 8_000_000  # of forms, in each of two generations
FORM_BYTES = 700  # what a form takes beside its text
_ADDRESS = re.compile(rb"(?<![\w.+-])(?:https?://[!-~]+|www\.[!-~]+|[\w.+-]++@[\w-]+\.[\w.-]*\w)")
_LONG_NUMBER = re.compile(r"(?<![^ :(#])(?:0{12,34}|(?=[A-Z0]*[A-Z])(?=[A-Z0]*0{6})[A-Z0]{10,34})(?![^ .,:!)])")
# Values that need no label: their role, the number that stands for them in stored rules, a run of digits that each
# of them has, and their pattern.
_UNLABELLED = (
    ("parcel", 1, "000", PARCEL),
    ("flight_number", 2, "0", FLIGHT),
    ("long_number", 3, "000000", _LONG_NUMBER),
    ("hash_number", 4, "0000", re.compile(r"(?<=#)[A-Z]{0,4}-?0{4,20}(?![\w-])")),
    ("counted", 5, "0", re.compile(r"^0{1,3} ?[x×] ")),  # tells a rule that a list of items has appeared
)
# What a line with any of them has. It opens with a plain character, which makes the search many times quicker.
_MAY_BE_UNLABELLED = re.compile(r"0(?:(?<=[A-Z#]0)|(?<=[A-Z#][ -]0)|[A-Z]|0{11}| ?[x×] )")
_STATES = """A[KLRZ] C[AOT] D[CE] FL GA HI I[ADLN] K[SY] LA M[ADEINOST] N[CDEHJMVY] O[HKR] PA RI S[CD] T[NX] UT V[AT]
W[AIVY] California Texas Florida York Washington Illinois Massachusetts Pennsylvania Georgia Ohio Oregon Colorado
Virginia Carolina Arizona Michigan Minnesota Jersey Delaware Nevada Utah Tennessee"""
_US_ADDRESS = re.compile(rf"[a-zA-Z],? (?:{'|'.join(_STATES.split())}),?(?: US,?)? 00000(?!0)|\bUSA\b")
_UNREAL_HIDES = (ANY_KIND | CUES["incoming"] | CUES["failed"]) & ~CUES["check-in"]


class Form(Spans):
    """One masked line, read."""

    __slots__ = ("_openings", "ends_in", "labels")

    def __init__(self, text: str) -> None:
        super().__init__(text)
        text = self.text
        if self.cues & CUES["unreal"]:
            self.cues &= ~_UNREAL_HIDES  # "once it has shipped" reports nothing
        self.labels = find_labels(self) if self.hits else []
        self.ends_in: str | None = None  # the type that a caption awaits
        self._openings: dict[str, Span | None] = {}
        for label in self.labels:
            self.ends_in = label.type if label.sure and not label.spans else None
            if label.type == "coupon":
                self.cues |= CODED
        if "0" in text and _MAY_BE_UNLABELLED.search(text):
            for role, number, digits, pattern in _UNLABELLED:
                if digits in text and (spans := tuple(map(re.Match.span, pattern.finditer(text)))):
                    self.labels.append(Caption(role, role, 2 * number, spans))
        if (" 00000" in text or "USA" in text) and _US_ADDRESS.search(text):
            self.cues |= CUES["us"]

    def opening(self, kind: str) -> Span | None:
        """The value of a type with which this line opens, as it does beside or beneath a label."""
        try:
            return self._openings[kind]
        except KeyError:
            span = self._openings[kind] = self._opening(kind)
            return span

    def is_only(self, span: Span) -> bool:
        """Whether the line has no word beside this span."""
        return not WORD.search(self.text, span[1]) and not self.text[: span[0]].strip(" #:*[(«“\"'")

    def _opening(self, kind: str) -> Span | None:
        text = self.text
        if kind == "text":
            captioned = text.endswith(":") or (self.ends_in and self.hits[0].end - self.hits[0].start == len(text))
            return (0, len(text)) if 0 < len(text) <= LONGEST_NAME and not captioned else None
        span = self.value(kind, 0)
        if span is None or kind not in IDS:
            return span
        if "0" not in text[span[0] : span[1]]:
            return span if self.is_only(span) and not self.is_word(span) else None
        if self.is_only(span) or kind == "coupon":
            return span
        # More words follow: a long number may open a sentence, a short one opens an address or a count.
        marked = "#" in text[: span[0]] or text.startswith((" (", " |", " -"), span[1])
        return span if marked or span[1] - span[0] >= 8 else None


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
