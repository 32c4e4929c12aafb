"""Turns labelled values into fields. Learned rules and the full search of a mail share this last step."""

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache

from msgspec import Struct

from ...schemas.fields import Fields, Kind
from ..tables import is_junk
from ..values.dates import Span
from ..values.money import Money
from .items import Judge, PlacedItem, read_items
from .kinds import kind_of, payee
from .labels import Caption
from .moments import read_date
from .numbers import identify, identify_linked, is_credible
from .offers import ROLES as OFFER_ROLES
from .page import Find, Found, Page
from .pairs import pair
from .totals import choose_total, only_amount
from .trips import read_trips
from .vocabulary import ANY_KIND, CUES

LABELS = 300  # read of one mail
_TRANSACTIONS = frozenset(("purchase", "finance", "travel", "service", "event"))
_SELLERS = _TRANSACTIONS - {"finance"}
_PLAIN_WORDS = frozenset(("order", "booking", "tracking", "parcel"))
_TRIP = CUES["lodging"] | CUES["air"]


def judge_alone(build: str, page: Page, row: PlacedItem) -> bool:
    """Whether a row is an item, by the junk filter alone."""
    return not is_junk(row.cells(page))


class Reading(Struct, gc=False):
    """The fields of one page, and where they stand."""

    fields: Fields
    kind: Kind | None = None
    places: Found = {}  # by the name of the field
    rows: list[PlacedItem] = []
    linked: bool = False  # a number came from a link


def read_fields(
    page: Page,
    category: str,
    *,
    bound: Mapping[str, Sequence[tuple[int, Span]]] | None = None,
    varies: Callable[[int, Span], bool] | None = None,
    judge: Judge | None = judge_alone,
) -> Reading:
    """The fields and kind of a page, with the place and score of each value.

    `bound` gives, by field, the line and span of values that are known already. Those fields are not ranked, and one
    with no places stays empty. `varies` tells whether the text at a line and span differs between the mails of the
    page's template. `judge` tells items from junk, and is None where the template is known to have no items.
    """
    labels = wanted(page, category)
    if labels is None:
        return Reading(Fields())
    found: Found = {}
    for find in pair(page, labels):
        if is_credible(page, find, category):
            found.setdefault(find.role, []).append(find)
    return read_page(page, found, category, judge, links=True)


def wanted(page: Page, category: str) -> list[tuple[int, Caption]] | None:
    """The labels that can matter to a mail of this category. None if it can have no fields but an offer's."""
    if not _is_dealing(page, category) and not (
        page.cues & ANY_KIND and any(label.role in _PLAIN_WORDS for _, label in page.labels)
    ):
        return None
    idle = _idle_roles(category, page.cues & _TRIP)
    return [entry for entry in page.labels if entry[1].role not in idle][:LABELS]


@lru_cache(maxsize=256)
def _idle_roles(category: str, cues: int) -> frozenset[str]:
    idle = {*OFFER_ROLES, "part"}  # the parts of a total only serve to add up items, and `items.py` pairs them itself
    if category != "event":
        idle |= {"when", "time", "event", "venue"}
    if category != "finance":
        idle.add("merchant")
    if not cues & CUES["lodging"]:
        idle |= {"check_in", "check_out", "hotel"}
    if category != "travel" and not cues & CUES["air"]:
        idle |= {"flight", "flight_number"}
    return frozenset(idle)


def _is_dealing(page: Page, category: str) -> bool:
    """Prices, dates and bare nouns fill newsletters and letters too. There, only a plain word of a deal counts."""
    return category in _TRANSACTIONS or (category != "marketing" and page.forms[0].cues & ANY_KIND != 0)


def read_page(page: Page, found: Found, category: str, judge: Judge | None, links: bool) -> Reading:
    """`judge` is None, and `links` False, where the template is known to have no items, or no numbers in links."""
    fields = Fields()
    reading = Reading(fields, places=identify(page, found, category, fields))
    if not reading.places and not _is_dealing(page, category):
        return reading
    links = links or (page.forms[0].cues & CUES["shipment"] != 0 and not fields.tracking_numbers)
    reading.linked = links and category in _SELLERS and identify_linked(page.shape.links, fields)
    if total := _total(page, found, category, fields):
        reading.places["total"] = [total[0]]
        fields.total, fields.currency = total[1]
    if "due" in found and (total or category in ("service", "finance")):
        fields.due_date = _date(page, found["due"], "due_date", reading)
    reading.places |= read_trips(page, category, fields)
    if judge and category != "finance" and not (fields.flights or fields.stays or fields.journeys):
        reading.rows = read_items(page, judge)
        fields.items = [row.item for row in reading.rows]
    _conclude(page, found, category, reading)
    return reading


def _total(page: Page, found: Found, category: str, fields: Fields) -> tuple[Find, Money] | None:
    """Without the word "total", an amount may be a fee or one item's price: what the mail reports must fit."""
    total = choose_total(page, found, len(fields.order_ids))
    if "grand" in found or "total" in found or (total and category == "finance"):
        return total
    if category not in _TRANSACTIONS and not total:
        return None
    kind = kind_of(page, fields, category)[0]
    if not total:
        return only_amount(page) if kind in ("payment", "refund", "bill") else None
    if total[0].role == "amount" and kind != "check-in":
        return total
    only = only_amount(page) if kind not in ("shipment", "delivery", "check-in") else None
    return total if only and only[1].amount == total[1].amount else None


def _date(page: Page, finds: list[Find], name: str, reading: Reading) -> str | None:
    for find in finds:
        if day := read_date(page, find.line, find.span):
            reading.places[name] = [find]
            return day
    return None


def _name(page: Page, found: Found, role: str, name: str, reading: Reading) -> str | None:
    if role not in found:
        return None
    reading.places[name] = found[role][:1]
    return page.text(found[role][0])


def _conclude(page: Page, found: Found, category: str, reading: Reading) -> None:
    """The kind, the direction of the money and the merchant."""
    fields = reading.fields
    kind, cues = kind_of(page, fields, category)
    reading.kind = kind
    total = reading.places["total"][0] if fields.total else None
    if total and kind and kind != "cancellation":
        cues |= page.forms[total.line - total.offset].cues
        incoming = cues & CUES["incoming"] and kind == "payment" and category not in ("travel", "event")
        fields.direction = "in" if kind == "refund" or incoming else "out"
    if not (total or fields.order_ids or fields.confirmation_codes):
        return
    if category == "finance":
        if fields.direction != "in" or kind == "refund":
            fields.merchant = _name(page, found, "merchant", "merchant", reading) or payee(page, total)
    elif category in _SELLERS and (total or fields.items or not fields.tracking_numbers):  # else a carrier may write
        fields.merchant = page.shape.sender_name or None
