"""Finds coupon codes, and tells those on offer from those that an order has redeemed."""

import re
from collections.abc import Iterator
from functools import lru_cache

from ..languages import word_lists
from ..values.dates import Span
from ..values.identifiers import id_end
from ..values.normalise import LETTER, UNSPACED, any_of, plain
from .forms import Form
from .page import Page, by_forms
from .vocabulary import CUES, Hit, vocabulary

LABELS = ("coupon", "coupon_word", "coupon_verb")
NEAR = 3  # lines between a code and its label, or the words that show it to be an offer's
FILLERS = 4  # words between a label and its code
_TOKEN = re.compile(rf"[^\W_{UNSPACED}]+")
_TO_COLON = re.compile(r"[^:：!?|]{1,50}[:：](?!0)")
_DISTINCT = re.compile(r"(?=.*0)(?=.*[A-Z]{3})[A-Z0-]{5,24}")  # it could be nothing but a code
_BRACKETED = re.compile(r" ?[(:\"“-] ?([A-Z][A-Z0-]{3,23})(?:[)\"”]|$| -)")
_AROUND = " #:*[]()«»“”\"'「」【】.!"
_REDEEMED = re.compile(rf"(?<!{LETTER})(?:{any_of(map(plain, word_lists('offers')['redeemed']))})(?!{LETTER})")
_OFFER, _SECRET = CUES["offer"], CUES["secret"]

Place = tuple[int, Span]


@by_forms
def find_coupons(page: Page, offered: bool) -> tuple[list[Place], list[Place]]:
    """The codes on offer, and those that were redeemed. `offered` says that the mail was labelled as an offer."""
    open_codes: list[Place] = []
    redeemed: list[Place] = []
    for line, form in enumerate(page.forms):
        for hit in form.hits:
            if hit.role == "part" and (code := _BRACKETED.match(form.text, hit.end)):
                if form.cues & _OFFER and _is_deducted(page, line) and not form.is_word(code.span(1)):
                    redeemed.append((line, code.span(1)))  # as in "Discount (SPRING25) -5.00"
            elif hit.role in LABELS and (place := _code_of(page, line, hit)):
                if _is_deducted(page, place[0]) or _is_redeemed(form):
                    redeemed.append(place)
                elif hit.role != "coupon_word" or _is_offered(page, place, offered):
                    open_codes.append(place)
    return open_codes, redeemed


def _code_of(page: Page, line: int, label: Hit) -> Place | None:
    """The code after a label, or alone in a line soon after it."""
    form = page.forms[line]
    if span := _entered(form, label) if label.role == "coupon_verb" else _following(form, label):
        return line, span
    if label.role == "coupon_verb":
        return None
    announced = form.text.endswith((":", "：")) or all(word in vocabulary().fillers for word in _words(form, label.end))
    for place in range(line + 1, min(line + NEAR, len(page.forms))):
        below = page.forms[place]
        code = below.text.strip(_AROUND)
        start = below.text.find(code)
        sure = announced and place == line + 1 and not form.text.endswith(("!", "?"))
        if code and _is_code(below, start) == start + len(code) and (sure or _DISTINCT.fullmatch(code)):
            return place, (start, start + len(code))
        if sure and (first := _TOKEN.match(below.text, start)) and _DISTINCT.fullmatch(first[0]):
            return place, (start, _is_code(below, start) or first.end())  # a sentence that was wrapped
    return None


def _words(form: Form, start: int) -> Iterator[str]:
    return (token[0] for token in _TOKEN.finditer(form.plain, start))


def _is_code(form: Form, start: int) -> int | None:
    """Where the code that starts here ends."""
    end = id_end("coupon", _spaced(form.text), start)
    values = [*form.dates, *(price[:2] for price in form.prices)]
    if not end or any(first <= start < last for first, last in values):
        return None
    return None if "0" not in form.text[start:end] and form.is_word((start, end)) else end


@lru_cache(maxsize=256)
def _spaced(text: str) -> str:
    return text if text.isascii() else re.sub(f"[{UNSPACED}¹²³⁴]", " ", text)


def _following(form: Form, label: Hit) -> Span | None:
    """The code after a label and a few small words, or after the colon of "code for new customers:"."""
    colon = _TO_COLON.match(form.text, label.end)
    rival = colon and any(label.end <= hit.start < colon.end() and hit.role != "part" for hit in form.hits)
    found = [_next_code(form, label.end)]
    if colon and not rival and ". " not in colon[0]:
        found.append(_next_code(form, colon.end()))
    spans = [span for span in found if span and not (label.role == "coupon_word" and _is_initials(form, span))]
    if len(spans) == 2 and "0" in form.text[slice(*spans[0])]:
        return spans[0]
    return spans[-1] if spans else None


def _next_code(form: Form, start: int) -> Span | None:
    fillers = vocabulary().fillers
    for count, token in enumerate(_TOKEN.finditer(form.plain, start)):
        gap = form.text[start : token.start()]
        if count > FILLERS or "! " in gap or "? " in gap or "。" in gap or len(gap) > 40:
            break
        end = _is_code(form, token.start())
        if end and (token[0] not in fillers or end > token.end()):
            return token.start(), end
        if token[0] not in fillers:
            break
    return None


def _is_initials(form: Form, span: Span) -> bool:
    """After the everyday word "code", three letters are an abbreviation."""
    return span[1] - span[0] <= 3


def _entered(form: Form, verb: Hit) -> Span | None:
    """The code in "enter SPRING20 at checkout": capitals among small letters, or letters with a number."""
    start = verb.end + 1
    code = form.text[start : _is_code(form, start) or start]
    if not code.isupper() or not form.cues & (CUES["checkout"] | (_OFFER if "0" in code else 0)):
        return None
    return (start, start + len(code)) if "0" in code or not form.text.isupper() else None


def _is_offered(page: Page, place: Place, offered: bool) -> bool:
    """A bare "code" may also open a locker or confirm an address."""
    line, (start, end) = place
    near = 0
    for form in page.forms[max(line - NEAR, 0) : line + NEAR]:
        near |= form.cues
    if page.forms[line].text[start:end].isdigit() or page.forms[line].cues & _SECRET:
        return False
    if near & CUES["parcel"] and not offered:
        return bool(page.forms[line].cues & _OFFER)
    return bool(near & _OFFER) or (offered and not near & _SECRET)


def _is_redeemed(form: Form) -> bool:
    to_come = form.cues & (CUES["unreal"] | CUES["checkout"]) or "automat" in form.plain or " be " in form.plain
    return not to_come and _REDEEMED.search(form.plain) is not None


def _is_deducted(page: Page, line: int) -> bool:
    """Whether a short line stands among the sums of an order: after a price, and soon before the total."""
    if len(page.forms[line].text) > 60 or not any(form.prices for form in page.forms[max(line - 4, 1) : line]):
        return False
    following = page.forms[line + 1 : line + 10]
    return any(form.hits and form.hits[0].role in ("grand", "total") and form.hits[0].start <= 2 for form in following)
