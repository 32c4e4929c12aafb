"""Coupon codes, the offer and its end. They belong to a campaign, so they are always read from the mail in hand."""

import re
from collections.abc import Sequence
from functools import cache, lru_cache

from ...schemas.fields import Fields
from ...schemas.shape import Shape
from .forms import Form
from .letters import plain
from .moments import read_date
from .page import Find, Page, by_forms
from .pairs import pair
from .vocabulary import CODED, CUES, vocabulary

ROLES = frozenset(("coupon", "coupon_word", "expires"))
CODES = 10
LONGEST_TEXT = 160
PICTURE_LINES = 200
SHORTEST_ALT = len("code ABC")
_SIZE = re.compile(r"0 ?%|free |gratis|gratuit|offert|kostenfrei|kostenlos")
_SENTENCE = re.compile(r"(?<=[.!?|]) (?=[^a-z0])")
_DANGLING = re.compile(r"(?:.* )?-?[$€£]?[0-9]+ ?[%$€£]?")
_RUN_TOGETHER = re.compile(r"(?<=%)(?=[^\W\d])|(?<=[0-9])(?=(?:off|rabatt)\b)", re.IGNORECASE)
_GLUED_DATE = re.compile(r"(?<=[0-9])(?=[^\W\d]{3})|(?<=[^\W\d]{3})(?=[0-9])")
_OFFER, _SECRET = CUES["offer"], CUES["secret"]


def read_offer(page: Page, offered: bool) -> Fields | None:
    """The fields of the mail's offer, if it has one. `offered` says that the mail was labelled as an offer."""
    coupons = _coupons(page, offered) if page.cues & CODED else []
    if not coupons and not offered:
        return None
    fields = Fields()
    if coupons:
        fields.coupon_codes = list(dict.fromkeys(map(page.text, coupons)))[:CODES]
    elif alts := [image.alt for image in page.shape.images if len(image.alt) > SHORTEST_ALT]:
        described = Page(page.shape, alts[:PICTURE_LINES])
        if described.cues & CODED:
            inline = (described.text(find) for find in _coupons(described, offered) if not find.offset)
            fields.coupon_codes = list(dict.fromkeys(inline))[:CODES]
    wording, expiries = _terms(page)
    fields.offer_text = page.text(wording) if wording else None
    if expiries and len(ends := {read_date(page, find.line, find.span) for find in expiries} - {None}) == 1:
        fields.offer_expires = ends.pop()
    return fields


@by_forms
def _terms(page: Page) -> tuple[Find | None, list[Find]]:
    """Where the offer is put in words, and where it is said to end."""
    spans = ((line, _offer_span(form)) for line, form in enumerate(page.forms) if form.cues & _OFFER)
    wording = next((Find("offer", line, span, 0) for line, span in spans if span), None)
    return wording, pair(page, [entry for entry in page.labels if entry[1].role == "expires"])


@by_forms
def _coupons(page: Page, offered: bool) -> list[Find]:
    coupons = []
    for find in pair(page, [entry for entry in page.labels if entry[1].type == "coupon"]):
        if find.role == "coupon":
            coupons.append(find)
        elif not page.text(find).isdigit():
            near = 0  # a bare "code" may open a door or confirm an address
            for form in page.forms[max(find.line - 3, 0) : find.line + 3]:
                near |= form.cues
            if near & _OFFER or (offered and not near & _SECRET):
                coupons.append(find)
    return coupons


@lru_cache(maxsize=4096)
def _offer_span(form: Form) -> tuple[int, int] | None:
    """The first short sentence that has both a word of offers and a size."""
    start = 0
    for sentence in _SENTENCE.split(form.text):
        if len(sentence) <= LONGEST_TEXT:
            part = form if sentence == form.text else Form(sentence)
            if part.cues & _OFFER and (_SIZE.search(part.plain) or any(price.sign for price in part.prices)):
                return start, start + len(sentence.rstrip(" |"))
        start += len(sentence) + 1
    return None


def read_pictures(shape: Shape, lines: Sequence[str], offered: bool) -> Fields | None:
    """The offer in lines that OCR has read."""
    page = Page(shape, _mend(tuple(lines[:PICTURE_LINES])))
    return read_offer(page, offered or bool(page.cues & _OFFER))


@lru_cache(maxsize=1024)
def _mend(lines: tuple[str, ...]) -> list[str]:
    """Put back the spaces that OCR loses around labels, and join a large "20%" to the words beneath it."""
    mended: list[str] = []
    for line in lines:
        line = _space_labels(_RUN_TOGETHER.sub(" ", line[: 4 * LONGEST_TEXT]))
        if mended and _DANGLING.fullmatch(mended[-1]) and Form(line).cues & _OFFER:
            mended[-1] += " " + line
        else:
            mended.append(line)
    return mended


def _space_labels(line: str) -> str:
    pattern, spellings = _squashed()
    for match in reversed(list(pattern.finditer(plain(line)))):
        role, spelling = spellings[match[0].replace(" ", "")]
        before, rest = line[: match.start()], line[match.end() :]
        if role == "expires":
            line = f"{before} {spelling} {_GLUED_DATE.sub(' ', rest)}"
        elif not rest[:1].isalpha() or re.match(r"[A-Z]+[0-9]|[A-Z]{5}", rest):
            line = f"{before} {spelling} {rest}" if _may_precede(before) else line
    return line


def _may_precede(before: str) -> bool:
    """ "USECODE" has lost a space, and "BARCODE" has not."""
    return not plain(before).endswith(("bar", "qr", "zip", "post", "de", "en", "uni", "pass")) or before.endswith(" ")


@cache
def _squashed() -> tuple[re.Pattern[str], dict[str, tuple[str, str]]]:
    labels = [(role, text) for role, text in vocabulary().labels.values() if role in ROLES and len(text) >= 4]
    spellings = {plain(text).replace(" ", ""): (role, text) for role, text in labels}
    patterns = sorted((plain(text).replace(" ", " ?") for _, text in labels), key=len, reverse=True)
    return re.compile("|".join(patterns)), spellings
