"""Reads the words around a candidate within one line: which listed phrase labels it, how closely, and which words."""

import re
from functools import lru_cache

from msgspec import Struct

from ..values.dates import Span
from ..values.normalise import UNSPACED
from .candidates import candidates
from .captions import CAPTION
from .declarations import RANKED, ValueType
from .forms import Form
from .phrases import find_phrases
from .vocabulary import CUES, Hit, vocabulary

LABEL_WORDS = 4  # nearest words that count as a candidate's label
SENTENCE_WORDS = 10  # on each side
REACH = 160  # characters of a sentence that are read on each side
TOUCHING, NEAR, FAR = "directly", "a few words away", "far away"
_WORDS = re.compile(r"[^\W\d_]+|#")
# A full stop after a short word, as in "No. 12" or "Rs. 40", ends no sentence. Nor does that of "Kundennr. 12".
_SENTENCE_END = re.compile(
    r"(?:(?<=[^\s.]{5})(?<![Nn]r)(?<![Rr]ef)\.|(?<=[0)])\.(?= [A-Z][a-z]* [a-z])|[!?]| [|•·]) |[。！]"
)
_BRACKETS = re.compile(r"[(（][^()（）]*[)）]")
_LISTING = re.compile(r" ?[-,;/&+、]? ?(?:[a-z]{1,3} )?#?")
_UNSPACED = re.compile(f"[{UNSPACED}]")
_SUMS = RANKED["total"].roles
_WEAK = ("reference", "when", "spent", "price")


class Label(Struct, frozen=True, gc=False):
    """A stretch of text, read as the label of a value that follows it."""

    role: str  # of the phrase that tells most, or ""
    gap: str  # between that phrase and the value
    opens: bool  # whether the text starts with that phrase
    others: tuple[str, ...]  # the roles of the other phrases
    words: tuple[str, ...]
    telling: bool  # whether it has any word but small ones
    cues: int = 0


class Wording(Struct, frozen=True, gc=False):
    """What a candidate's own line says of it."""

    label: Label
    after: Label
    features: tuple[str, ...]


def _roles(form: Form, start: int, end: int, type: ValueType) -> list[tuple[str, Hit]]:
    roles = vocabulary().roles[type]
    return [
        (roles[hit.number], hit) for hit in form.hits if start <= hit.start and hit.end <= end and hit.number in roles
    ]


def _distance(form: Form, start: int, end: int) -> int:
    """The number of words between two places, apart from small ones and those in brackets."""
    if end - start < 2:
        return 0
    fillers = vocabulary().fillers
    words = [word for word in _WORDS.findall(_BRACKETS.sub(" ", form.plain[start:end])) if word not in fillers]
    return sum((len(word) + 1) // 2 if _UNSPACED.match(word) else 1 for word in words)


def _gap(distance: int) -> str:
    return TOUCHING if not distance else NEAR if distance <= 3 else FAR


def read_label(form: Form, start: int, end: int, type: ValueType) -> Label:
    """The text from `start` to `end`, as the label of a value of a type."""
    words = tuple(_WORDS.findall(form.plain, start, end))
    cues = find_phrases(form.plain[start:end])[1] if form.cues & CUES["refund"] else 0
    if not (found := _roles(form, start, end, type)):
        return Label("", FAR, False, (), words, bool(words) and _distance(form, start, end) > 0, cues)
    brackets = [match.span() for match in _BRACKETS.finditer(form.text, start, end)]
    outside = [pair for pair in found if not any(first < pair[1].start < last for first, last in brackets)] or found
    role, hit = _of_amount(outside, len(words)) if type == "amount" else _nearest(form, outside)
    reached = outside[-1][1].end if len(words) <= 2 * LABEL_WORDS else hit.end
    others = tuple(dict.fromkeys(other for other, _ in found if other != role))
    return Label(
        role, _gap(_distance(form, reached, end)), not _distance(form, start, hit.start), others, words, True, cues
    )


def _of_amount(found: list[tuple[str, Hit]], words: int) -> tuple[str, Hit]:
    """In a caption, "shipping total" and "total tax" name a part, and "total including tax" names the whole."""
    roles = [role for role, _ in found]
    if "aside" in roles and any(role in _SUMS for role in roles[: roles.index("aside")]):
        found = found[: roles.index("aside")]
    if words > 2 * LABEL_WORDS:
        found = found[-2:] if len(found) > 1 and found[-1][1].start - found[-2][1].end <= 1 else found[-1:]
    parts = [pair for pair in found if pair[0] not in _SUMS and pair[0] not in ("ignore", "aside")]
    sums = sorted((pair for pair in found if pair[0] in _SUMS), key=lambda pair: _SUMS.index(pair[0]))
    if parts and not (sums and sums[0][1].start - parts[-1][1].end > len(" a ")):
        return next((pair for pair in parts if pair[0] != "tax"), parts[-1])
    return sums[0] if sums else found[-1]


def _nearest(form: Form, found: list[tuple[str, Hit]]) -> tuple[str, Hit]:
    """The last phrase, unless it is a bare word that only continues the one before, as in "order ref"."""
    role, hit = found[-1]
    if len(found) > 1 and (role in _WEAK or role == "coupon_word") and not _distance(form, found[-2][1].end, hit.start):
        return found[-2]
    return role, hit


@lru_cache(maxsize=16384)
def caption(form: Form, type: ValueType) -> Label:
    """The end of a line, as the label of a value in a later line."""
    end = len(form.text)
    start = _sentence(form, (end - 1, end))[0] if end > CAPTION else 0
    if type != "name":
        start = max(
            [start, *(last for _, last in candidates(form, type) if "0" in form.text[start:last] and last > end - 2)]
        )
    return read_label(form, start, end, type)


def aligned(heads: Form, form: Form, span: Span, type: ValueType) -> Label | None:
    """A value's label in a line of several labels, over a line of as many values. Plain text keeps no columns."""
    if len(heads.hits) < 2 or form.hits or "0" in heads.text or len(heads.text) > 2 * CAPTION:
        return None
    hits = [hit for role, hit in _roles(heads, 0, len(heads.text), type) if role != "ignore"]
    spans = candidates(form, type)
    if len(hits) != len(spans) or form.text[span[0] : span[1]] == form.text:
        return None
    hit = hits[spans.index(span)]
    return read_label(heads, hit.start, hit.end, type)


def _sentence(form: Form, span: Span) -> Span:
    start = max(span[0] - REACH, 0)
    for end in _SENTENCE_END.finditer(form.text, start, span[0]):
        start = end.end()
    following = _SENTENCE_END.search(form.text, span[1], span[1] + REACH)
    return start, following.start() if following else min(span[1] + REACH, len(form.text))


def _following(form: Form, start: int, end: int, type: ValueType) -> Label:
    """The text after a value, as its label: "… was debited"."""
    words = tuple(_WORDS.findall(form.plain, start, end))
    if not (found := _roles(form, start, end, type)):
        return Label("", FAR, False, (), words, bool(words))
    role, hit = found[0]
    return Label(role, _gap(_distance(form, start, hit.start)), False, (), words, True)


@lru_cache(maxsize=16384)
def wording(form: Form, span: Span, type: ValueType) -> Wording:
    """The label before a candidate, what follows it, and the features of its sentence."""
    first, last = start, end = _sentence(form, span)
    place, features = span[0], []
    if type != "name":
        rivals = [rival for rival in candidates(form, type) if first <= rival[0] < last and rival != span]
        for rival in reversed([rival for rival in rivals if rival[0] < span[0]]):
            if _LISTING.fullmatch(form.text, rival[1], place):
                place = rival[0]  # values in a list share the label of the first
                alike = rival[1] - rival[0] == span[1] - span[0]
                features.append(f"it follows {'a like' if alike else 'an unlike'} value in a list")
            elif type != "id" or _roles(form, rival[1], place, type) or rival[1] - rival[0] > 4:
                start = rival[1]
                break
        if later := [rival[0] for rival in rivals if rival[0] > span[0]]:
            end = later[0]
            features.append("another value follows at once" if end - span[1] < 4 else "its sentence has a later value")
    label, after = read_label(form, start, place, type), _following(form, span[1], end, type)
    if start > first:
        features.append(f"it has {'a' if label.role else 'no'} label of its own after an earlier value")
    if start > first and not label.role and (earlier := _roles(form, first, start, type)):
        features.append(f"an earlier value in its sentence has the label <{earlier[-1][0]}>")
    if form.cues:
        cues = form.cues if last - first == len(form.text) else find_phrases(form.plain[first:last])[1]
        features += [f"its sentence speaks of <{name}>" for name in cue_names(cues)]
    features += [f"its sentence has {other}" for other in _company(form, first, last, type)]
    features += [f"before:{word}" for word in label.words[-SENTENCE_WORDS:-LABEL_WORDS]]
    features += [f"next:{word[:12]}" for word in after.words[:2]]
    features += [f"after:{word}" for word in after.words[2:SENTENCE_WORDS]]
    features.append(f"it stands after «{form.text[max(span[0] - 2, 0) : span[0]].translate(_SIGNS)[-2:]}»")
    features.append(f"it stands before «{form.text[span[1] : span[1] + 2].translate(_SIGNS)}»")
    return Wording(label, after, tuple(features))


def _company(form: Form, first: int, last: int, type: ValueType) -> list[str]:
    priced = type != "amount" and any(first <= price.start < last for price in form.prices)
    dated = type != "date" and any(first <= start < last for start, _ in form.dates)
    return ["an amount"] * priced + ["a date"] * dated


class _Signs(dict[int, str]):
    """A table for `str.translate` that keeps punctuation and writes each letter as `a`."""

    def __missing__(self, code: int) -> str:
        return "a" if chr(code).isalpha() else chr(code) if code < 128 else "*"


_SIGNS = _Signs()


@lru_cache(maxsize=1024)
def cue_names(cues: int) -> tuple[str, ...]:
    """The names of these cues, but for those of countries."""
    return tuple(name for name, bit in CUES.items() if cues & bit and len(name) > 2 and name != "day_first")
