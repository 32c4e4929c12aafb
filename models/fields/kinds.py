"""Decides an event's kind, the direction of its money and the status of its parcel.

The votes of the mail's sentences (`evidence.py`) are joined by those of its fields and weighed against its category.
Money that has not moved and is not owed, as in a cart, a declined charge or a bill in credit, has no direction.
"""

import re
from collections import defaultdict
from decimal import Decimal
from typing import Literal, cast

from ...schemas.event import Event
from ...schemas.fields import Fields, Kind, ParcelStatus
from ...schemas.shape import QUOTED
from ..mail.subjects import REPLY
from ..values.money import Price
from .amounts import prices, shown_at
from .evidence import Votes, weigh
from .page import Page
from .sources import add_fields

_PARCEL_KINDS: dict[str, Kind] = {
    "in_transit": "shipment",
    "problem": "shipment",
    "ready_for_pickup": "delivery",
    "delivered": "delivery",
}
# In the order in which they win a tie.
_OUTCOMES = ("cancellation", "refund", "check-in", *_PARCEL_KINDS, "booking", "order", "bill", "payment")
# The share of an outcome's weight that counts in each category, if not all. None is 0: a category may be wrong.
_SHARES: dict[str, Votes] = {
    "purchase": {"booking": 0.5, "check-in": 0.3, "bill": 0.8},
    "finance": {"order": 0.4, "booking": 0.3, "check-in": 0.3, "cancellation": 0.7} | dict.fromkeys(_PARCEL_KINDS, 0.4),
    "service": {"order": 0.8, "booking": 0.6, "check-in": 0.3} | dict.fromkeys(_PARCEL_KINDS, 0.5),
    "travel": {"order": 0.6, "bill": 0.6} | dict.fromkeys(_PARCEL_KINDS, 0.15),
    "event": {"order": 0.8, "bill": 0.7, "check-in": 0.4} | dict.fromkeys(_PARCEL_KINDS, 0.3),
}
# The weight that a kind needs. A plain statement weighs about 5 near the top of the body, and 10 in the subject.
_NEEDED = {"purchase": 2.5, "finance": 3.0, "travel": 3.0, "service": 4.5, "event": 4.5}
_NEEDED_ELSEWHERE = 7.0  # in other categories, and then the mail must show a number or a total as well
_HEADLINE = 10.0  # the weight of a plain statement in the subject
_IN_CREDIT = re.compile(r" ?\(?(?:cr|credit)\b(?! card)")


def conclude(page: Page, event: Event, implied: Kind | None = None) -> None:
    """Fill in the kind, `direction` and `parcel_status`, once the other fields are known.

    A kind that the event has already, as from markup, stands. `implied` is one that markup only suggests.
    """
    fields, shape = event.fields, page.shape
    totals = shown_at(page, fields.total)
    numbered = fields.order_ids or fields.tracking_numbers or fields.confirmation_codes
    if not (event.kind or implied or event.category in _NEEDED or numbered or fields.total):
        return
    replies = REPLY.match(shape.subject) is not None and not shape.forwarded  # its subject is another mail's
    weights = defaultdict(float, weigh(page, tuple(line for line, _ in totals), not replies, shape.forwarded))
    if shape.documents and not totals:
        for name, weight in weigh(Page(shape, shape.documents), (), False, False).items():
            weights[name] += weight / 2
    if fields.tracking_numbers or weights["in_transit"]:
        weights["problem"] += weights["missed"]
    if fields.total:
        weights["bill"] += weights["trial"]
    quotes = replies and any(page.marks(line) & QUOTED for line in range(len(page.forms)))
    outcome = _outcome(weights, event, implied, quotes or (replies and not (numbered or fields.total)))
    event.kind = event.kind or cast(Kind | None, _PARCEL_KINDS.get(outcome or "", outcome))
    if not event.kind and weights["nothing"] > 3 and event.field_sources.get("items") in ("text", "learned"):
        fields.items = []  # a cart's, which nobody has bought
        del event.field_sources["items"]
    if statuses := [status for status, kind in _PARCEL_KINDS.items() if kind == event.kind]:
        status = max(statuses, key=lambda status: (weights[status], status in ("in_transit", "delivered")))
        add_fields(event, Fields(parcel_status=cast(ParcelStatus, status)), "text")
    if direction := _direction(page, weights, event, totals):
        add_fields(event, Fields(direction=direction), event.field_sources.get("total", "text"))


def _outcome(weights: Votes, event: Event, implied: Kind | None, chat: bool) -> str | None:
    fields, category = event.fields, event.category
    scores = {outcome: weights[outcome] for outcome in _OUTCOMES}
    shares = _SHARES.get(category, {})
    if fields.tracking_numbers:
        shares = shares | dict.fromkeys(_PARCEL_KINDS, 1.0)
    for outcome, weight in _field_votes(fields, category, implied).items():
        scores[outcome] += weight
    booked = category == "event" or (category == "travel" and fields.confirmation_codes)
    if fields.flights or fields.stays or fields.journeys or fields.events or (booked and weights["booking"] > 2):
        _absorb(scores, "booking", "order", "payment")  # a ticket's receipt is its booking
    elif category == "purchase" and (fields.items or weights["payment"] < _HEADLINE):
        _absorb(scores, "order", "payment")  # and a shop's receipt is its order
    if category == "finance" and weights["refund"] > 3:
        _absorb(scores, "refund", "cancellation")  # to a bank, a cancelled purchase is money that comes back
    if not fields.total:
        scores["payment"] *= 0.6 if category == "finance" else 0.8  # banks also confirm changes of settings
    if any(scores[status] > scores["in_transit"] / 2 for status in _PARCEL_KINDS if status != "in_transit"):
        scores["in_transit"] = weights["in_transit"] * 0.8  # later news repeats the words of a parcel under way
    if not (fields.tracking_numbers or fields.order_ids):
        scores["in_transit"] -= 1.5  # the bare word "parcel" is not enough
    scores = {outcome: score * shares.get(outcome, 1) for outcome, score in scores.items()}
    best = max(scores, key=scores.__getitem__)
    against = 0 if best == "refund" and weights["in"] > 3 else weights["nothing"]  # a failed payment may come back
    needed = max(_NEEDED.get(category, _NEEDED_ELSEWHERE), against, 2 * _NEEDED_ELSEWHERE * chat)
    return best if scores[best] >= needed else implied if weights["nothing"] < _NEEDED_ELSEWHERE else None


def _field_votes(fields: Fields, category: str, implied: Kind | None) -> Votes:
    votes = defaultdict[str, float](float)
    if fields.tracking_numbers:
        votes["in_transit"] += 3.5
    if fields.total:
        votes["order" if category == "purchase" else "payment"] += 2.5
    if fields.due_date:
        votes["bill"] += 4.5
    if fields.items or fields.order_ids:
        votes["order"] += 1
    if fields.flights or fields.stays or fields.journeys:
        votes["booking"] += 2
    if fields.confirmation_codes and category in ("travel", "event"):
        votes["booking"] += 2
    if implied:
        votes[{"shipment": "in_transit", "delivery": "delivered"}.get(implied, implied)] += 4
    return votes


def _absorb(scores: Votes, outcome: str, *others: str) -> None:
    """Count the votes for other outcomes as votes for this one."""
    scores[outcome] = max(scores[name] for name in (outcome, *others))


def _direction(
    page: Page, weights: Votes, event: Event, totals: list[tuple[int, Price]]
) -> Literal["in", "out"] | None:
    kind, total = event.kind, event.fields.total
    if kind in (None, "check-in") or not (total or _shows_money(page, event, weights)):
        return None
    if kind in ("refund", "cancellation"):
        return "in" if kind == "refund" or weights["refund"] > 3 else None
    signs = {_sign(page, line, price) for line, price in totals}
    if kind == "bill":
        # Last month's payment may be listed with a minus and equal this month's total.
        settled = weights["unpaid"] > 3 or (signs and signs <= {"-", "cr"}) or (total and not Decimal(total))
        return None if settled else "out"
    if kind == "booking":
        return None if weights["unpaid"] > 1.5 and weights["unpaid"] > weights["out"] else "out"
    incoming = weights["in"] + 6 * bool(signs & {"+", "cr"})
    outgoing = weights["out"] + 6 * ("-" in signs)
    needed = 1.5 if event.category == "finance" else 5
    return "in" if incoming > max(outgoing, needed) and kind in ("payment", "order") else "out"


def _shows_money(page: Page, event: Event, weights: Votes) -> bool:
    """Whether money moves although no total was found."""
    if event.kind == "payment" and event.category == "finance":
        return True
    priced = event.kind in ("order", "payment", "refund", "bill", "cancellation")
    priced |= event.category == "travel" and weights["booking"] > _NEEDED_ELSEWHERE  # not a mere change of times
    return priced and any(price.sign for _, price in prices(page))


def _sign(page: Page, line: int, price: Price) -> str:
    """`+`, `-`, `cr` for an amount that is marked as a credit, or nothing."""
    text = page.forms[line].plain
    before = text[max(price.start - 1, 0) : price.first]
    if _IN_CREDIT.match(text, price.end):
        return "cr"
    set_off = not text[max(price.start - 2, 0) : max(price.start - 1, 0)].strip(" :(")  # not a dash that joins or leads
    return next((sign for sign in "+-" if sign in (before if set_off else before[1:])), "")
