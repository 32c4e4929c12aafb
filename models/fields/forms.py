"""The *form* of a line: the line with its digits masked, and all that can be known from that alone.

Invariants:
- A form is a pure function of its masked text, so the cache in `page.py` saves time and changes no answer.
- Masking keeps every character in its place, so a span in the form is the same span in the line.
"""

import re
from functools import cached_property

from msgspec import Struct

from .dates import Span, find_dates, find_times
from .identifiers import PARCEL, id_end
from .letters import plain
from .money import CODES, Price, find_prices
from .phrases import Hit, find_phrases
from .vocabulary import ANY_KIND, CUES, TYPES, WORD, vocabulary

LONGEST = 1200  # characters read of one line
CAPTION = 60  # characters; a longer line is prose
FILLERS = 4  # words between a label and its value
LONGEST_NAME = 100
FLIGHT = re.compile(r"(?<![\w/#.-])(?:[A-Z]{2}|[A-Z]0|0[A-Z]|[A-Z]{3}(?=0))[ -]?0{1,4}(?![\w%]|[.,:/-]0)")
# Values that announce themselves, with the numbers that stand for them in stored rules.
_UNLABELLED = (("parcel", 1, PARCEL), ("flight_number", 2, FLIGHT))
_URL = re.compile(r"(?:https?://|www\.)\S+")
_TOKEN = re.compile(r"[^\W_]+|[#$€£¥₹]")
_BRACKETS = re.compile(r" ?\((?=[^)]*[a-z]{2})[^)]{0,60}\)")
_TO_COLON = re.compile(r"[^:.!?|]{1,40}:(?!0)")
_LISTED = re.compile(r" ?[,;/&] ?#?| (?:and|und|et|y|e) #?| #?")
_NUMBERED = re.compile(r"#|\b(?:n[or]?|nº|num\w*)\b")
_ZIP = re.compile(r", (?:A[KLRZ]|C[AOT]|D[CE]|FL|GA|HI|I[ADLN]|K[SY]|LA|M[ADEINOST]|N[CDEHJMVY]|O[HKR]|PA|RI|S[CD]|T[NX]"
                  r"|UT|V[AT]|W[AIVY]),? 00000(?!0)")  # fmt: skip
_STRONG = frozenset(("order", "receipt", "booking", "tracking", "coupon", "grand", "total", "amount", "due"))
_IDS = frozenset(("order", "booking", "tracking", "coupon"))


class Label(Struct, gc=False):
    """A label that has a value in its own line, or that ends the line and may have one in another."""

    role: str
    type: str
    anchor: int  # the phrase's number, doubled, plus one if the label ends the line
    spans: tuple[Span, ...] = ()
    sure: bool = True  # False for letters that pass for a code only where a template is known to put one


class Form:
    """One masked line, read."""

    def __init__(self, text: str) -> None:
        text = text[:LONGEST]
        if "://" in text or "www." in text:
            text = _URL.sub(lambda url: " " * len(url[0]), text)
        self.text, self.plain = text, plain(text)
        self.hits, self.cues = find_phrases(self.plain)
        if self.cues & CUES["unreal"]:
            self.cues &= ~(ANY_KIND | CUES["incoming"] | CUES["failed"]) | CUES["check-in"]
        self.labels: list[Label] = []
        self._openings: dict[str, Span | None] = {}
        if self.hits:
            self._label()
        self.ends_in = self.labels[-1].type if self.labels and not self.labels[-1].spans else None
        if "0" in text and not text.islower():
            self._find_unlabelled()

    @cached_property
    def prices(self) -> list[Price]:
        return find_prices(self.text) if "0" in self.text else []

    @cached_property
    def dates(self) -> list[Span]:
        return find_dates(self.text) if "0" in self.text else []

    @cached_property
    def times(self) -> list[Span]:
        return find_times(self.text) if "0" in self.text else []

    def opening(self, kind: str) -> Span | None:
        """The value of a type with which this line opens, as it does beside or beneath a label."""
        try:
            return self._openings[kind]
        except KeyError:
            span = self._openings[kind] = self._opening(kind)
            return span

    def _opening(self, kind: str) -> Span | None:
        if kind == "text":
            captioned = self.text.endswith(":") or (self.ends_in and self.hits[0][2:] == (0, len(self.text)))
            return (0, len(self.text)) if len(self.text) <= LONGEST_NAME and not captioned else None
        span = self._value(kind, 0)
        if span and kind in _IDS:
            rest = self.text[span[1] :]
            if "0" not in self.text[slice(*span)]:
                return None if WORD.search(rest) or self._is_word(span) else span
            return None if rest[:1] == " " and rest[1:2].islower() and kind != "coupon" else span
        return span

    def _find_unlabelled(self) -> None:
        for role, number, pattern in _UNLABELLED:
            if role == "flight_number" or "0000" in self.text:
                spans = tuple(match.span() for match in pattern.finditer(self.text))
                if spans:
                    self.labels.append(Label(role, role, 2 * number, spans))
        if "00000" in self.text and _ZIP.search(self.text):
            self.cues |= CUES["us"]

    def _label(self) -> None:
        done = 0
        for place, hit in enumerate(self.hits):
            role, kind = hit.role, TYPES[hit.role]
            if not kind or hit.start < done:
                continue
            before = self.hits[place - 1] if place else None
            if kind == "money" and before and before.role == "part" and hit.start - before.end <= 1:
                role = "part"  # as in "shipping total"
            if label := self._read(hit, role, kind):
                self.labels.append(label)
                done = label.spans[-1][1] if label.spans else len(self.text)
                done = hit.end if role == "spent" or not label.sure else done

    def _read(self, hit: Hit, role: str, kind: str) -> Label | None:
        anchor, text = 2 * hit.number, self.text
        if role == "spent":
            signed = [price for price in self.prices if price.sign]
            return Label(role, kind, anchor, (signed[0][:2],)) if signed else None
        if kind in ("text", "column"):
            return self._read_caption(hit, kind)
        end = self._after_asides(hit, role)
        if end is None:
            return None
        span = self._value(kind, end)
        if span is None and role in _STRONG and (colon := self._colon(end)):
            end, span = colon, self._value(kind, colon)
        if span is None:
            short = len(text) <= CAPTION and (role in _STRONG or hit.start <= CAPTION // 4)
            closing = short or text.endswith((":", "#")) or (role in _STRONG and kind in _IDS) or kind == "coupon"
            return Label(role, kind, anchor + 1) if closing and self._ends(end) else None
        if kind not in _IDS:
            return Label(role, kind, anchor, (span,))
        if "0" in text[slice(*span)]:
            return Label(role, kind, anchor, self._list(kind, span)) if self._is_numbered(hit, span) else None
        if self._is_word(span):
            return None
        shouted = text[hit.start : span[0]].isupper() and ":" not in text[hit.end : span[0]]
        sure = kind == "coupon" or (role in _STRONG and not shouted)
        return Label(role, kind, anchor, (span,), sure or (kind == "booking" and ":" in text[hit.end : span[0]]))

    def _read_caption(self, hit: Hit, kind: str) -> Label | None:
        """Names have no look of their own, so their label must open the line and be set off from them."""
        rest = self.text[hit.end :]
        if hit.start > 2:
            return None
        if not rest.strip(" :.*"):
            return Label(hit.role, kind, 2 * hit.number + 1)
        name = rest.lstrip(" :")
        if kind == "text" and rest.lstrip().startswith(":") and len(name) <= LONGEST_NAME:
            return Label(hit.role, kind, 2 * hit.number, ((len(self.text) - len(name), len(self.text)),))
        return None

    def _after_asides(self, hit: Hit, role: str) -> int | None:
        """Where the label ends, with "(2 items)" and "incl. 19% VAT". None where such words make it no total."""
        end = hit.end
        if brackets := _BRACKETS.match(self.plain, end):
            end = brackets.end()
        if role in ("grand", "total", "amount", "price"):
            following = next((other for other in self.hits if other.start >= hit.end), None)
            if following and following.start < end and following.role == "part":
                return None
            if following and following.role == "aside" and 0 <= following.start - end <= 2:
                price = next((price.start for price in self.prices if price.start >= following.end), len(self.text))
                return price if price - following.end <= CAPTION else end
        return end

    def _colon(self, end: int) -> int | None:
        """Past "for your parcel from Rome:", unless those words are a label of their own."""
        match = _TO_COLON.match(self.text, end)
        if not match or any(price.start >= end and price.end <= match.end() for price in self.prices):
            return None
        rivals = (hit for hit in self.hits if end <= hit.start < match.end() and not hit.role.endswith("_word"))
        return None if any(hit.role not in ("item", "flight", "hotel") for hit in rivals) else match.end()

    def _value(self, kind: str, start: int) -> Span | None:
        """The value that follows `start` after nothing but punctuation and a few small words."""
        if kind in _IDS:
            return self._id(kind, start)
        if kind == "flight":
            match = FLIGHT.search(self.text, start)
            span = match.span() if match else None
        else:
            values = self.prices if kind == "money" else self.dates if kind == "date" else self.times
            span = next(((value[0], value[1]) for value in values if value[0] >= start), None)
        return span if span and self._is_filler(start, span[0]) else None

    def _id(self, kind: str, start: int) -> Span | None:
        fillers = vocabulary().fillers
        for count, token in enumerate(_TOKEN.finditer(self.plain, start)):
            if count and self.text[token.start() - 2 : token.start()] in ("! ", "? "):
                break
            end = id_end(kind, self.text, token.start())
            if end and (token[0] not in fillers or end > token.end()):
                return token.start(), end
            if token[0] not in fillers or count == FILLERS:
                break
        return None

    def _is_filler(self, start: int, end: int) -> bool:
        words, fillers = _TOKEN.findall(self.plain, start, end), vocabulary().fillers
        return len(words) <= FILLERS and all(
            word in fillers or word.upper() in CODES or word in "$€£" for word in words
        )

    def _ends(self, end: int) -> bool:
        return self._is_filler(end, len(self.text)) and not self.text.endswith(("!", "?"))

    def _is_word(self, span: Span) -> bool:
        word = self.plain[slice(*span)]
        phrase = vocabulary().first.get(word)
        return word in vocabulary().fillers or (phrase is not None and phrase.role is not None)

    def _is_numbered(self, hit: Hit, span: Span) -> bool:
        """After a bare noun, as in "order 1500 copies", only a long number or a marked one is an identifier."""
        if any(start <= span[0] < end for start, end in self.dates) and span[1] - span[0] <= len("00-sep-0000"):
            return False
        gap = self.plain[hit.end : span[0]]
        if hit.role in _STRONG or hit.role == "coupon_word" or _NUMBERED.search(gap):
            return True
        return span[1] - span[0] >= (8 if WORD.search(gap) else 5)

    def _list(self, kind: str, span: Span) -> tuple[Span, ...]:
        """An identifier, and those of the same length that follow it."""
        spans = [span]
        while kind != "coupon" and (joint := _LISTED.match(self.text, spans[-1][1])):
            end = id_end(kind, self.text, joint.end())
            if not end or end - joint.end() != span[1] - span[0] or "0" not in self.text[joint.end() : end]:
                break
            spans.append((joint.end(), end))
        return tuple(spans)
