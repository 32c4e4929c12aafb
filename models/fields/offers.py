"""Coupon codes, the offer and its end. They belong to a campaign, so they are always read from the mail in hand."""

import re
from functools import lru_cache

from ...schemas.fields import Fields
from .forms import Form
from .moments import read_date
from .page import Find, Page, by_forms
from .pairs import pair
from .vocabulary import CODED, CUES

ROLES = frozenset(("coupon", "coupon_word", "expires"))
CODES = 10
LONGEST_TEXT = 160
PICTURE_LINES = 200
SHORTEST_ALT = len("code ABC")
_SIZE = re.compile(r"0 ?%|free |gratis|gratuit|offert|kostenfrei|kostenlos")
_SENTENCE = re.compile(r"(?<=[.!?|]) (?=[^a-z0])")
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
