"""Decides which kind of mail this is (order, shipment, refund...), and finds whom a payment went to."""

import re
from typing import cast

from ...schemas.fields import Fields, Kind
from .page import Find, Page, by_forms
from .vocabulary import ANY_KIND, CUES, KINDS

TOLD_WITHIN = 30  # lines; further down, a footer speaks of refunds and cancellations in general


def _kinds(*names: str) -> int:
    return sum(CUES[name] for name in names)


_MONEY = _kinds("bill", "payment", "refund")
_BOOKED = _kinds("booking", "check-in", "cancellation", "refund")
_SHIPPED = _kinds("shipment", "delivery")
_FAILED = CUES["failed"]
_POSSIBLE = {
    "purchase": ANY_KIND & ~_kinds("booking", "check-in"),
    "finance": _MONEY,
    "service": _MONEY | _kinds("cancellation", "order"),
    "travel": _BOOKED | _kinds("payment"),
    "event": _BOOKED & ~_kinds("check-in"),
}
_NAME = r"[A-Z0-9][\w&'’*#/+-]*(?:\.\w[\w*/-]*)*"
_PAYEE = re.compile(
    rf"\b(?:at|with|to|bei|an|chez|à|en|em|na|no|presso|bij) (?!Your\b)"
    rf"((?=[0-9]*-?[^\W\d]){_NAME}(?: (?:& )?{_NAME}){{0,5}})"
)


def kind_of(page: Page, fields: Fields, category: str) -> tuple[Kind | None, int]:
    """The kind, by the subject, else by the first line that tells, else by the fields. Also those lines' cues."""
    possible = _POSSIBLE.get(category, ANY_KIND)
    if fields.tracking_numbers:
        possible |= _SHIPPED
    if fields.flights or fields.confirmation_codes:
        possible |= _BOOKED
    cues = page.forms[0].cues
    if not cues & possible and page.cues & (possible | _FAILED) and (category in _POSSIBLE or fields.total):
        cues |= _first_telling(page, possible | _FAILED)
    if cues & _FAILED:
        return None, cues
    told = cues & possible
    kind = cast(Kind, KINDS[(told & -told).bit_length() - 1]) if told else None
    if fields.tracking_numbers and (kind in (None, "order") or (kind == "payment" and not fields.total)):
        kind = "shipment"
    elif kind in (None, "payment") and fields.due_date and not page.forms[0].cues & CUES["payment"]:
        kind = "bill"
    elif kind in (None, "payment") and (fields.flights or fields.stays or fields.confirmation_codes):
        kind = "booking"
    elif kind in (None, "payment", "bill") and category == "purchase" and fields.items:
        kind = "order"
    elif kind is None and fields.total:
        kind = "order" if category == "purchase" else "payment"
    return kind, cues


@by_forms
def _first_telling(page: Page, kinds: int) -> int:
    return next((form.cues for form in page.forms[:TOLD_WITHIN] if form.cues & kinds), 0)


def payee(page: Page, total: Find | None) -> str | None:
    """The name after the amount, as in "paid $4.20 at Corner Bakery"."""
    match = _PAYEE.search(page.lines[total.line], total.span[1], total.span[1] + 120) if total else None
    return match[1] if match else None
