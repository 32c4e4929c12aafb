"""Fills in the ranked fields of a page, and what follows from them: the currency, the merchant and the carrier."""

from collections.abc import Mapping, Sequence
from decimal import Decimal

from msgspec.structs import replace

from ...schemas.event import Event
from ...schemas.fields import Fields
from ..values.dates import Span
from ..values.identifiers import PARCEL
from .amounts import value_of
from .currency_signs import shown_currency
from .declarations import RANKED
from .features import TRANSACTIONS
from .links import add_linked
from .merchants import carrier_name, is_sender, sender_name, sounds_like_carrier, speaks_for_another
from .page import Find, Found, Page, by_forms
from .ranking import Scored, choose, rank
from .sources import add_fields
from .value_features import SUM, Varies, value_at
from .vocabulary import ANY_KIND, CUES

SELLERS = TRANSACTIONS - {"finance"}
OPENING_LINES = 30  # further down, a footer speaks of orders and parcels in general
SURE = 0.85  # the score from which a payee in the text outweighs a sender that is no bank
_PLAIN_WORDS = frozenset(("order", "receipt", "booking", "tracking"))
_NAMES = [name for name, field in RANKED.items() if field.type == "name"]
_VALUES = [name for name in RANKED if name not in _NAMES]

Bound = Mapping[str, Sequence[tuple[int, Span]]]


@by_forms
def may_have_fields(page: Page, category: str) -> bool:
    """Prices, dates and numbers fill newsletters and letters too. There, only a plain word of a deal counts."""
    if category in TRANSACTIONS:
        return True
    roles, letter = _roles(page, len(page.forms)), category != "marketing"
    if (letter and page.forms[0].cues & ANY_KIND) or (roles & _PLAIN_WORDS and (_reports(page) or "grand" in roles)):
        return True
    if letter and ("tracking" in roles or (_reports(page) and roles & {"grand", "amount"})):
        return True
    numbered = (form for form in page.forms if "000" in form.text)
    return bool(page.cues & CUES["parcel"]) and any(PARCEL.search(form.text) for form in numbered)


@by_forms
def _roles(page: Page, lines: int) -> set[str]:
    return {hit.role for form in page.forms[:lines] for hit in form.hits}


def ranked_fields(page: Page, category: str, bound: Bound, varies: Varies | None) -> dict[str, list[Scored]]:
    """The candidates of each field that this mail can have and that is not bound."""
    if bound.keys() >= RANKED.keys() or not may_have_fields(page, category):
        return {}
    named = _may_name_others(page, category)
    return rank(page, category, [name for name in (RANKED if named else _VALUES) if name not in bound], varies)


def _may_name_others(page: Page, category: str) -> bool:
    """Whether the text may name a payee, a venue, a shipper or a carrier. Names are many, and slow to rank."""
    if category in ("finance", "event"):
        return True
    return bool(page.forms[0].cues & CUES["payment"] or (category != "travel" and page.cues & CUES["parcel"]))


def read_scalars(
    page: Page, category: str, bound: Bound, varies: Varies | None, links: bool = True
) -> tuple[Fields, Found]:
    """The fields, and where their values stand."""
    fields = Fields()
    places: Found = {}
    ranked = ranked_fields(page, category, bound, varies)
    if "total" in ranked:
        ranked["total"] = _not_settled(page, ranked["total"])
    for name, chosen in choose(ranked) if ranked else ():
        if name == "order_ids" and any(one.role == "order" for one in chosen):
            chosen = [one for one in chosen if not one.role.startswith("receipt")]
        if name == "confirmation_codes":  # "XY/AB12CD" is the code AB12CD, as the airline XY knows it
            chosen = [one for one in chosen if all(str(one.value)[2:] != f"/{other.value}" for other in chosen)]
        _set(fields, name, [one.value for one in chosen])
        places[name] = [Find(one.role, one.line, one.span, 0, score=one.score) for one in chosen]
    for name, spots in bound.items():
        if (
            spots
            and name in RANKED
            and _set(fields, name, [value_at(page, *spot, RANKED[name].type) for spot in spots])
        ):
            places[name] = [Find("", line, span, 0) for line, span in spots]
    if "total" in ranked and len(fields.order_ids) > 1 and _one_of_several(ranked["total"]):
        _clear(fields, places, "total")
    for name in [name for name in places if RANKED[name].needs and name not in bound]:
        if not any(other in places for other in RANKED[name].needs):
            _clear(fields, places, name)
    if fields.total:
        fields.currency = shown_currency(page, places["total"][0])
    if category == "travel" and fields.order_ids and not fields.confirmation_codes and _is_order(places):
        # Railways and coach lines call a booking an order.
        fields.confirmation_codes, places["confirmation_codes"] = list(fields.order_ids), places["order_ids"]
    if links and category in SELLERS:
        add_linked(page.shape.links, fields)
    _name_parties(page, category, fields, places, bool(bound.get("merchant")))
    return fields, places


def _set(fields: Fields, name: str, values: list[str | None]) -> bool:
    if found := list(dict.fromkeys(filter(None, values))):
        setattr(fields, name, found if RANKED[name].many else found[0])
    return bool(found)


def _clear(fields: Fields, places: Found, name: str) -> None:
    setattr(fields, name, [] if RANKED[name].many else None)
    places.pop(name, None)


def _is_order(places: Found) -> bool:
    return not places["order_ids"][0].role.startswith("receipt")


def _not_settled(page: Page, totals: list[Scored]) -> list[Scored]:
    """What is left to pay, if it is zero or follows a gift card, gives its rank to the total above it."""
    best = totals[0]
    left = Decimal(best.value or 0)
    for whole in totals:
        if whole.role in ("grand", "total") and whole.line < best.line and (paid := Decimal(whole.value or 0) - left):
            between = range(whole.line + 1, best.line)
            amounts = (value_of(page, line, price) for line in between for price in page.forms[line].prices)
            if not left or (any(page.forms[line].cues & CUES["prepaid"] for line in between) and [*amounts] == [paid]):
                return [replace(whole, score=best.score)]
    return totals


def _one_of_several(totals: list[Scored]) -> bool:
    """Whether the best total is that of one order among several, and not their sum."""
    best = totals[0]
    return SUM not in best.features[-1] and any(other.role == best.role != "" for other in totals[1:])


def _name_parties(page: Page, category: str, fields: Fields, places: Found, is_bound: bool) -> None:
    """The sender is the carrier of a parcel that is someone else's, and else the merchant of what it reports.

    A name from the text is the merchant only where the sender is a go-between: a bank, a wallet, a carrier or a
    booking service.
    """
    if fields.merchant and not is_bound and _is_no_merchant(page, category, fields.merchant, places["merchant"][0]):
        _clear(fields, places, "merchant")
    place = places["merchant"][0] if fields.merchant else None
    dealt = bool(places.keys() - _NAMES) or (category in SELLERS and _reports(page))
    if dealt and _is_carrier(page, category, fields, bool(place and place.score >= 0.5)):
        fields.carrier = carrier_name(page, fields.merchant)
        places.pop("carrier", None)
        return
    if is_bound:
        return
    if category == "finance":
        keeps = bool(fields.total and place and place.role != "shipper")  # whoever sent money is no merchant
    elif category == "event":
        keeps = bool(place and place.role)
    else:  # a wallet's receipt is easily taken for a shop's
        keeps = bool(place and fields.total and place.score >= SURE and not page.cues & CUES["parcel"])
    if not (keeps and place):
        places.pop("merchant", None)
        fields.merchant = sender_name(page) if dealt and category != "finance" else None


def settle_merchant(page: Page, event: Event) -> None:
    """Go by the mail's kind: a deal that only markup or an attachment shows has a merchant, and income has none."""
    fields, sources = event.fields, event.field_sources
    if event.category == "finance" and (event.kind, fields.direction) == ("payment", "in"):
        if sources.get("merchant") in ("text", "learned"):
            fields.merchant = None
            del sources["merchant"]
    elif (
        event.kind and event.category in SELLERS and not (fields.merchant or fields.carrier or fields.tracking_numbers)
    ):
        add_fields(event, Fields(merchant=sender_name(page)), "text")


def _is_no_merchant(page: Page, category: str, name: str, place: Find) -> bool:
    """Whether a ranked name is the sender's, which the header spells better, or a carrier's."""
    if category == "purchase" and place.role != "shipper" and sounds_like_carrier(name):
        return True
    return is_sender(name, page.shape) and not speaks_for_another(page.shape)


@by_forms
def _reports(page: Page) -> bool:
    """Whether the mail opens with news of an order, a bill, a booking or the like."""
    return any(form.cues & ANY_KIND for form in page.forms[: OPENING_LINES // 3])


def _is_carrier(page: Page, category: str, fields: Fields, shipper: bool) -> bool:
    shape = page.shape
    if not (fields.tracking_numbers or (category == "purchase" and page.cues & CUES["parcel"])):
        return False
    if fields.carrier and not is_sender(fields.carrier, shape):
        return False
    names = shape.sender_name, shape.sender_domain.partition(".")[0]
    if (fields.carrier or any(map(sounds_like_carrier, names))) and not (fields.total and fields.order_ids):
        return True
    if fields.merchant and not fields.total and (fields.tracking_numbers or (shipper and not fields.order_ids)):
        return True
    sells = fields.total or fields.order_ids or "order_word" in _roles(page, OPENING_LINES)
    return bool(fields.tracking_numbers) and not sells
