"""Coupon codes, the offer and its end. They belong to a campaign, so they are always read from the mail in hand."""

import re
from functools import lru_cache

from ...schemas.fields import Fields
from ...schemas.shape import HIDDEN, QUOTED, STRUCK
from .coupons import Place, find_coupons
from .forms import Form
from .offer_ends import read_end
from .page import Page, by_forms
from .vocabulary import CUES

ROLES = frozenset(("coupon", "coupon_word", "expires"))
CODES = 10
LONGEST_TEXT = 160
PICTURE_LINES = 200
SHORTEST_ALT = len("code ABC")
_SIZE = re.compile(r"0 ?[%％折]|free |gratis|gratuit|offert|kostenfrei|kostenlos")
_SENTENCE = re.compile(r"(?<=[.!?|]) (?=[^a-z0])")
_OFFER = CUES["offer"]


def read_offer(page: Page, offered: bool) -> Fields | None:
    """The mail's offer and the coupons that it reports as used. `offered` says that it was labelled as an offer."""
    open_codes, redeemed = find_coupons(page, offered)
    if not (open_codes or redeemed or offered):
        return None
    fields = Fields(coupons_used=_codes(page, redeemed, STRUCK | QUOTED | HIDDEN))
    # A promotion's hidden preview may carry its code. That of other mail is left over from a campaign.
    codes = _codes(page, open_codes, STRUCK | QUOTED | (0 if offered else HIDDEN))
    if not open_codes and (alts := [image.alt for image in page.shape.images if len(image.alt) > SHORTEST_ALT]):
        described = Page(page.shape, alts[:PICTURE_LINES])
        inline = [place for place in find_coupons(described, offered)[0] if described.forms[place[0]].hits]
        codes = _codes(described, inline, 0) if offered else []
    fields.coupon_codes = [code for code in codes if code not in fields.coupons_used]
    if offered or fields.coupon_codes:
        if wording := _wording(page):
            fields.offer_text = page.lines[wording[0]][slice(*wording[1])]
        fields.offer_expires = read_end(page)
    return fields


def _codes(page: Page, places: list[Place], unseen: int) -> list[str]:
    codes = (page.lines[line][slice(*span)] for line, span in places if not page.marks(line, span) & unseen)
    return list(dict.fromkeys(codes))[:CODES]


@by_forms
def _wording(page: Page) -> Place | None:
    """Where the offer is put in words."""
    spans = ((line, _offer_span(form)) for line, form in enumerate(page.forms) if form.cues & _OFFER)
    return next(((line, span) for line, span in spans if span), None)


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
