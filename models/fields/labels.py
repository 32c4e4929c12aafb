"""Decides whether a listed phrase labels a value in its own line, may label one in another line, or is prose."""

import re

from msgspec import Struct

from ..values.dates import Span
from ..values.identifiers import id_end
from .spans import IDS, Spans
from .vocabulary import CUES, TYPES, WORD, Hit

CAPTION = 60  # characters; a longer line is prose
LONGEST_NAME = 100
LOCATOR = 6  # letters of an airline's booking code
# Roles that mean one thing wherever they stand. The others are also everyday words.
STRONG = frozenset(("order", "receipt", "booking", "tracking", "coupon", "grand", "total", "amount", "due"))
_SUMS = frozenset(("grand", "total", "amount", "price"))
_BRACKETS = re.compile(r" ?\((?=[^)]*[a-z]{2})[^)]{0,60}\)")
_TO_COLON = re.compile(r"[^:!?|]{1,50}:(?!0)")
_LISTED = re.compile(r" ?[,;/&] ?#?| (?:and|und|et|y|e) #?| #?")
_NUMBERED = re.compile(r"#|\b(?:n[or]\b|n[º°.]|num\w*)")
_OF_SOMETHING = re.compile(r"(?: [^\W\d]+){1,4}")


class Caption(Struct, gc=False):
    """A label that has a value in its own line, or that may have one in a later line."""

    role: str
    type: str
    anchor: int  # the phrase's number, doubled, plus one if the value is not in this line
    spans: tuple[Span, ...] = ()
    # False in its own line for letters that pass for a code only where the template is known to put one.
    # False otherwise for a word amid prose, which labels nothing but an unmistakable code.
    sure: bool = True


def find_labels(line: Spans) -> list[Caption]:
    labels: list[Caption] = []
    done = 0
    for place, hit in enumerate(line.hits):
        role, kind = hit.role, TYPES[hit.role]
        if not kind or hit.start < done:
            continue
        before = line.hits[place - 1] if place else None
        if kind == "money" and before and before.role == "part" and _qualifies(line, before, hit):
            role = "part"
        if role == "coupon_verb":
            label = _entered(line, hit)
        elif kind in IDS:
            label = _identifier(line, hit, kind)
        elif kind in ("text", "column"):
            label = _caption(line, hit, kind)
        else:
            label = _quantity(line, hit, role, kind)
        if label:
            labels.append(label)
            if label.sure and role != "spent":
                done = label.spans[-1][1] if label.spans else len(line.text)
    return labels


def _qualifies(line: Spans, before: Hit, hit: Hit) -> bool:
    """As in "shipping total" and "you saved a total of"."""
    return hit.start - before.end <= 1 or line.plain[before.end : hit.start] in (" a ", " un ", " um ")


def _ends(line: Spans, end: int) -> bool:
    return line.is_filler(end, len(line.text)) and not line.text.endswith(("!", "?"))


def _is_caption(line: Spans, hit: Hit) -> bool:
    short = len(line.text) <= CAPTION and (hit.role in STRONG or hit.start <= CAPTION // 4)
    return short or line.text.endswith((":", "#"))


def _has_rival(line: Spans, start: int, end: int) -> bool:
    """Whether another label stands between a label and what would be its value."""
    roles = (hit.role for hit in line.hits if start <= hit.start < end)
    return any(not role.endswith("_word") and role not in ("item", "flight", "hotel") for role in roles)


def _past_colon(line: Spans, end: int) -> int | None:
    """Past the words of "… for your parcel from Rome:"."""
    match = _TO_COLON.match(line.text, end)
    if not match or ". " in match[0][3:] or _has_rival(line, end, match.end()):
        return None
    return None if any(end <= price.start < match.end() for price in line.prices) else match.end()


def _past_subject(line: Spans, end: int) -> int | None:
    """Past the words of "total for the weekend"."""
    words = _OF_SOMETHING.match(line.plain, end)
    if not words or not line.is_filler(end, line.plain.find(" ", end + 1)) or _has_rival(line, end, words.end()):
        return None
    return words.end()


def _has_tail(line: Spans, hit: Hit, role: str) -> bool:
    """Whether a caption goes on to say how or for what, as in "total paid by card 1234" or "total for 2 adults"."""
    if role not in ("grand", "total") or hit.start or line.prices or line.text.endswith((".", "!", "?")):
        return False
    word = WORD.match(line.plain, hit.end + 1)
    if len(line.text) > LONGEST_NAME or not word or not line.is_filler(hit.end, word.end()):
        return False
    return not any(other.role in ("part", "quantity") for other in line.hits[1:])


def _past_brackets(line: Spans, end: int) -> int:
    brackets = _BRACKETS.match(line.plain, end)
    return brackets.end() if brackets else end


def _quantity(line: Spans, hit: Hit, role: str, kind: str) -> Caption | None:
    """A label of an amount, a date, a time or a flight."""
    anchor = 2 * hit.number
    if role == "spent":
        price = next((price for price in line.prices if price.sign and not line.is_aside(price)), None)
        if not price or line.is_supposed(price.start) or line.is_supposed(hit.start):
            return None
        return Caption(role, kind, anchor, (price[:2],))
    end = _past_brackets(line, hit.end)
    if role in _SUMS and (following := next((other for other in line.hits if other.start >= hit.end), None)):
        if following.role == "part" and following.start < end:
            return None  # as in "total (before tax)"
        if following.role == "aside" and 0 <= following.start - end <= 2:
            after = next((price.start for price in line.prices if price.start >= following.end), len(line.text))
            end = after if after - following.end <= CAPTION else end
    span = line.value(kind, end)
    if span is None and role in STRONG:
        if colon := _past_colon(line, end):
            end, span = colon, line.value(kind, colon)
        elif role in ("grand", "total") and hit.start == 0 and (more := _past_subject(line, end)):
            end, span = more, line.value(kind, more)
    if span is None:
        awaits = (_is_caption(line, hit) and _ends(line, end)) or _has_tail(line, hit, role)
        return Caption(role, kind, anchor + 1) if awaits else None
    if role in _SUMS and line.plain.startswith((" cr", " in credit"), span[1]) and line.plain[span[1] :][3:4] != "e":
        return None
    if role in _SUMS and hit.start > 2 and ":" not in line.text[hit.end : span[0]] and line.is_supposed(span[0]):
        return None
    return Caption(role, kind, anchor, (span,))


def _identifier(line: Spans, hit: Hit, kind: str) -> Caption | None:
    role, anchor, text = hit.role, 2 * hit.number, line.text
    span = line.value(kind, end := hit.end)
    if span is None:
        span = line.value(kind, end := _past_brackets(line, end))
    if span is None or "0" not in text[span[0] : span[1]]:
        if (role in STRONG or kind == "coupon") and (colon := _past_colon(line, end)):
            if (later := line.value(kind, colon)) or (span is None and _ends(line, colon)):
                end, span = colon, later
        elif role.endswith("_word") and kind != "coupon":
            span = _marked(line, hit, kind) or span
    if span is None:
        if _ends(line, end) and (role in STRONG or kind == "coupon" or _is_caption(line, hit)):
            return Caption(role, kind, anchor + 1)
        return Caption(role, kind, anchor + 1, sure=False) if kind == "coupon" else None
    gap = line.plain[hit.end : span[0]]
    if "0" in text[span[0] : span[1]]:
        return Caption(role, kind, anchor, _listed(line, kind, span)) if _is_number(line, role, gap, span) else None
    if line.is_word(span) or (
        text[hit.start : span[1] + 3].isupper() and WORD.match(text, span[1] + 1) and kind != "coupon"
    ):
        return None
    if role == "coupon_word" and span[1] - span[0] <= len("PHP"):
        return None  # an abbreviation after the everyday word
    set_off = ":" in gap or "#" in gap
    stands_out = set_off or not text[hit.start : span[0]].isupper()
    fits = role in STRONG or (role in ("booking_word", "reference") and span[1] - span[0] == LOCATOR)
    return Caption(role, kind, anchor, (span,), kind == "coupon" or (stands_out and fits))


def _entered(line: Spans, hit: Hit) -> Caption | None:
    """The code in "enter SPRING20 at checkout": capitals among small letters, or letters that end in a number."""
    end = id_end("coupon", line.text, hit.end + 1)
    code = line.text[hit.end + 1 : end] if end else ""
    if not (end and line.cues & CUES["checkout"] and code.isupper()) or line.is_word(span := (hit.end + 1, end)):
        return None
    return Caption("coupon", "coupon", 2 * hit.number, (span,)) if "0" in code or not line.text.isupper() else None


def _marked(line: Spans, hit: Hit, kind: str) -> Span | None:
    """The number in "your parcel from Rome with the number …"."""
    mark = _NUMBERED.search(line.plain, hit.end, hit.end + CAPTION)
    if not mark or ". " in line.plain[hit.end : mark.start()]:
        return None
    for other in line.hits:
        harmless = other.role == "item" or (other.role == "ignore" and other.end < mark.start() - 1)
        if hit.end <= other.start < mark.end() and not harmless:
            return None
    span = line.value(kind, mark.end())
    return span if span and line.text.count("0", *span) >= 4 else None


def _is_number(line: Spans, role: str, gap: str, span: Span) -> bool:
    """After a bare noun, as in "order 1500 copies", only a long number or a marked one is an identifier."""
    length = span[1] - span[0]
    if length <= len("00-sep-0000") and any(start <= span[0] < end and end > span[1] for start, end in line.dates):
        return False
    if role in STRONG or role == "coupon_word" or _NUMBERED.search(gap):
        return True
    return length >= (8 if WORD.search(gap) else 5)


def _listed(line: Spans, kind: str, span: Span) -> tuple[Span, ...]:
    """An identifier, and those of the same length that follow it."""
    spans = [span]
    while kind != "coupon" and (joint := _LISTED.match(line.text, spans[-1][1])):
        end = id_end(kind, line.text, joint.end())
        if not end or end - joint.end() != span[1] - span[0] or "0" not in line.text[joint.end() : end]:
            break
        spans.append((joint.end(), end))
    return tuple(spans)


def _caption(line: Spans, hit: Hit, kind: str) -> Caption | None:
    """Names have no look of their own, so their label must open the line and be set off from them."""
    rest = line.text[hit.end :]
    if hit.start > 2:
        return None
    if not rest.strip(" :.*"):
        return Caption(hit.role, kind, 2 * hit.number + 1)
    name = rest.lstrip(" :")
    if kind == "text" and rest.lstrip().startswith(":") and len(name) <= LONGEST_NAME:
        return Caption(hit.role, kind, 2 * hit.number, ((len(line.text) - len(name), len(line.text)),))
    return None
