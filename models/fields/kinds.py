"""Decides an event's kind, the direction of its money and the status of its parcel.

The votes of the mail's sentences (`evidence.py`) are joined by those of its fields and weighed against its category.
Money that has not moved and is not owed, as in a cart, a declined charge or a bill in credit, has no direction.
"""

import re
from collections import defaultdict
from functools import lru_cache
from typing import Literal, NamedTuple, cast

from ...schemas.event import Event
from ...schemas.fields import Fields, Kind, ParcelStatus
from ...schemas.shape import QUOTED
from ..mail.subjects import REPLY
from ..values.money import Price
from .amounts import prices, shown_at
from .evidence import Votes, weigh
from .moments import days_ahead
from .page import Page, by_forms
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
_DOCUMENT_LINES = 200  # more than `evidence.READ` characters fill
_OPENING_LINES = 30  # further down, dates are those of offers and small print
_HEADLINE = 10.0  # the weight of a plain statement in the subject
_IN_CREDIT = re.compile(r" ?\(?(?:cr|credit)\b(?! card)")


class _Facts(NamedTuple):
    """All that a decision depends on beside the page's forms, so that it can be remembered."""

    category: str
    stated: Kind | None
    implied: Kind | None
    forwarded: bool
    documents: tuple[str, ...]  # the lines of attached PDFs, where the body does not show the total
    totals: tuple[tuple[int, Price], ...]  # where the body shows it
    total: bool
    zero: bool  # the total is nothing
    order_ids: bool
    tracking_numbers: bool
    confirmation_codes: bool
    due_date: bool
    coming: bool  # the money is dated after the mail
    charged: bool  # a bank or a ride service names both the card and whom it paid
    items: bool
    trip: bool
    events: bool


class _Decision(NamedTuple):
    kind: Kind | None
    direction: Literal["in", "out"] | None
    parcel_status: ParcelStatus | None
    nothing_bought: bool


def conclude(page: Page, event: Event, implied: Kind | None = None) -> None:
    """Fill in the kind, `direction` and `parcel_status`, once the other fields are known.

    A kind that the event has already, as from markup, stands. `implied` is one that markup only suggests.
    """
    fields, sources, shape = event.fields, event.field_sources, page.shape
    numbers = bool(fields.order_ids), bool(fields.tracking_numbers), bool(fields.confirmation_codes)
    if not (event.kind or implied or event.category in _NEEDED or any(numbers) or fields.total):
        return
    totals = tuple(shown_at(page, fields.total))
    facts = _Facts(
        event.category,
        event.kind,
        implied,
        shape.forwarded,
        () if totals else tuple(shape.documents[:_DOCUMENT_LINES]),
        totals,
        bool(fields.total),
        bool(fields.total and not fields.total.strip("0.")),
        *numbers,
        bool(fields.due_date),
        _is_coming(page, event, totals),
        bool(event.category in ("finance", "travel") and fields.account and fields.merchant),
        bool(fields.items),
        bool(fields.flights or fields.stays or fields.journeys),
        bool(fields.events),
    )
    # A document differs from mail to mail, so a decision that rests on one is not worth remembering.
    decision = _decide(page, facts) if facts.documents else _remembered(page, facts)
    event.kind = decision.kind
    if decision.parcel_status and not fields.parcel_status:
        fields.parcel_status, sources["parcel_status"] = decision.parcel_status, "text"
    if decision.direction and not fields.direction:
        fields.direction, sources["direction"] = decision.direction, sources.get("total", "text")
    if event.kind == "bill" and not fields.due_date:
        _take_due_date(page, event)
    if decision.nothing_bought and sources.get("items") in ("text", "learned"):
        fields.items = []
        del sources["items"]


def _decide(page: Page, facts: _Facts) -> _Decision:
    replies = REPLY.match(page.forms[0].text) is not None and not facts.forwarded  # its subject is another mail's
    weights = defaultdict(float, weigh(page, [line for line, _ in facts.totals], with_subject=not replies))
    if facts.documents:
        for name, weight in weigh(Page(page.shape, facts.documents), [], with_subject=False).items():
            weights[name] += weight / 2
    if facts.tracking_numbers or weights["in_transit"]:
        weights["problem"] += weights["missed"]
    if facts.total:
        weights["bill"] += weights["trial"]
    quotes = replies and any(page.marks(line) & QUOTED for line in range(len(page.forms)))
    bare = not (facts.total or facts.order_ids or facts.tracking_numbers or facts.confirmation_codes)
    rounded = tuple([(name, round(weight, 1)) for name, weight in weights.items()])  # a longer name changes little
    outcome = _outcome(rounded, facts._replace(totals=(), documents=()), chat=quotes or (replies and bare))
    kind = facts.stated or cast("Kind | None", _PARCEL_KINDS.get(outcome or "", outcome))
    statuses = [status for status, its_kind in _PARCEL_KINDS.items() if its_kind == kind]
    status = max(statuses, key=lambda status: (weights[status], status in ("in_transit", "delivered")), default=None)
    direction = _direction(page, weights, facts, kind)
    return _Decision(kind, direction, cast("ParcelStatus | None", status), not kind and weights["nothing"] > 3)


_remembered = by_forms(_decide)


def _is_coming(page: Page, event: Event, totals: tuple[tuple[int, Price], ...]) -> bool:
    if not event.fields.total or event.category in ("purchase", "travel", "event"):
        return False
    paid_on = event.fields.paid_on
    return paid_on > (event.date or "9")[:10] if paid_on else bool(days_ahead(page, [line for line, _ in totals]))


def _take_due_date(page: Page, event: Event) -> None:
    """The day of a coming charge is its bill's due date, whatever the mail calls it. So is its only day to come."""
    for name in ("paid_on", "renews_on"):
        if (day := getattr(event.fields, name)) and day > (event.date or "")[:10]:
            add_fields(event, Fields(due_date=day), event.field_sources[name])
            if name == "paid_on":
                event.fields.paid_on = None
                del event.field_sources[name]
    if not event.fields.due_date and len(days := days_ahead(page, range(min(len(page.forms), _OPENING_LINES)))) == 1:
        add_fields(event, Fields(due_date=min(days)), "text")


@lru_cache(maxsize=4096)
def _outcome(votes: tuple[tuple[str, float], ...], facts: _Facts, chat: bool) -> str | None:
    category, weights = facts.category, defaultdict(float, votes)
    scores = {outcome: weights[outcome] for outcome in _OUTCOMES}
    shares = _SHARES.get(category, {})
    if facts.tracking_numbers:
        shares = shares | dict.fromkeys(_PARCEL_KINDS, 1.0)
    for outcome, weight in _field_votes(facts).items():
        scores[outcome] += weight
    booked = category == "event" or (category == "travel" and facts.confirmation_codes)
    if facts.trip or facts.events or (booked and weights["booking"] > 2):
        _absorb(scores, "booking", "order", "payment")  # a ticket's receipt is its booking
    elif category == "purchase" and (facts.items or weights["payment"] < _HEADLINE):
        _absorb(scores, "order", "payment")  # and a shop's receipt is its order
    if category == "finance" and weights["refund"] > 3:
        _absorb(scores, "refund", "cancellation")  # to a bank, a cancelled purchase is money that comes back
    if category != "purchase" and weights["unpaid"] > 3 and scores["bill"] > 3 and weights["payment"] < _HEADLINE:
        _absorb(scores, "bill", "payment")  # a bill in credit speaks of what has been paid
        scores["payment"] = 0
    if not facts.total:
        scores["payment"] *= 0.6 if category == "finance" else 0.8  # banks also confirm changes of settings
    if any(scores[status] > scores["in_transit"] / 2 for status in _PARCEL_KINDS if status != "in_transit"):
        scores["in_transit"] = weights["in_transit"] * 0.8  # later news repeats the words of a parcel under way
    if not (facts.tracking_numbers or facts.order_ids):
        scores["in_transit"] -= 1.5  # the bare word "parcel" is not enough
        if weights["appeal"] > 3:
            scores |= dict.fromkeys(_PARCEL_KINDS, 0)
    scores = {outcome: score * shares.get(outcome, 1) for outcome, score in scores.items()}
    best = max(scores, key=scores.__getitem__)
    against = 0 if best == "refund" and weights["in"] > 3 else weights["nothing"]  # a failed payment may come back
    needed = max(_NEEDED.get(category, _NEEDED_ELSEWHERE), against, 2 * _NEEDED_ELSEWHERE * chat)
    return best if scores[best] >= needed else facts.implied if weights["nothing"] < _NEEDED_ELSEWHERE else None


def _field_votes(facts: _Facts) -> Votes:
    category, implied = facts.category, facts.implied
    votes = defaultdict[str, float](float)
    if facts.tracking_numbers:
        votes["in_transit"] += 3.5
    if facts.total:
        votes["order" if category == "purchase" else "payment"] += 2.5 + facts.charged
    if facts.due_date:
        votes["bill"] += 4.5
    elif facts.coming:
        votes["bill"] += 3.5
    if facts.items or facts.order_ids:
        votes["order"] += 1
    if facts.trip:
        votes["booking"] += 2
    if facts.confirmation_codes and category in ("travel", "event"):
        votes["booking"] += 2
    if implied:
        votes[{"shipment": "in_transit", "delivery": "delivered"}.get(implied, implied)] += 4
    return votes


def _absorb(scores: Votes, outcome: str, *others: str) -> None:
    """Count the votes for other outcomes as votes for this one."""
    scores[outcome] = max(scores[name] for name in (outcome, *others))


def _direction(page: Page, weights: Votes, facts: _Facts, kind: Kind | None) -> Literal["in", "out"] | None:
    if kind in (None, "check-in") or not (facts.total or _shows_money(page, weights, facts.category, kind)):
        return None
    if kind in ("refund", "cancellation"):
        return "in" if kind == "refund" or weights["refund"] > 3 else None
    signs = {_sign(page, line, price) for line, price in facts.totals}
    if kind == "bill":
        # Last month's payment may be listed with a minus and equal this month's total.
        settled = weights["unpaid"] > 3 or (signs and signs <= {"-", "cr"}) or facts.zero
        return None if settled else "out"
    if kind == "booking":
        return None if weights["unpaid"] > 1.5 and weights["unpaid"] > weights["out"] else "out"
    incoming = weights["in"] + 6 * bool(signs & {"+", "cr"})
    outgoing = weights["out"] + 6 * ("-" in signs)
    needed = 1.5 if facts.category == "finance" else 5
    return "in" if incoming > max(outgoing, needed) and kind in ("payment", "order") else "out"


def _shows_money(page: Page, weights: Votes, category: str, kind: Kind | None) -> bool:
    """Whether money moves although no total was found."""
    if kind == "payment" and category == "finance":
        return True
    priced = kind in ("order", "payment", "refund", "bill", "cancellation")
    priced |= category == "travel" and weights["booking"] > _NEEDED_ELSEWHERE  # not a mere change of times
    return priced and any(price.sign for _, price in prices(page))


def _sign(page: Page, line: int, price: Price) -> str:
    """`+`, `-`, `cr` for an amount that is marked as a credit, or nothing."""
    text = page.forms[line].plain
    before = text[max(price.start - 1, 0) : price.first]
    if _IN_CREDIT.match(text, price.end):
        return "cr"
    set_off = not text[max(price.start - 2, 0) : max(price.start - 1, 0)].strip(" :(")  # not a dash that joins or leads
    return next((sign for sign in "+-" if sign in (before if set_off else before[1:])), "")
