"""Reads the fields in the text of one page: the ranked ones, then trips and items."""

from msgspec import Struct

from ...schemas.fields import Fields
from ..tables import is_junk
from .features import TRANSACTIONS
from .items import Judge, PlacedItem, read_items
from .page import Found, Page
from .scalars import Bound, read_scalars
from .trips import read_trips
from .value_features import Varies


def judge_alone(build: str, page: Page, row: PlacedItem) -> bool:
    """Whether a row is an item, by the junk filter alone."""
    return not is_junk(row.cells(page))


class Reading(Struct, gc=False):
    """The fields of one page, and where they stand."""

    fields: Fields
    places: Found = {}  # by the name of the field; a value from a link or a header has none
    rows: list[PlacedItem] = []


def read_fields(
    page: Page,
    category: str,
    *,
    bound: Bound | None = None,
    varies: Varies | None = None,
    judge: Judge | None = judge_alone,
    trips: bool = True,
    links: bool = True,
) -> Reading:
    """The fields of a page, with the place and score of each value.

    `bound` gives, by field, the line and span of values that are known already. Those fields are not ranked, and one
    with no places takes nothing from the text. `varies` tells whether the text at a line and span differs between the
    mails of the page's template. `judge` tells items from junk, and is None where the template has no items.
    `trips` is False where it has no flights, journeys, stays or events, and `links` where its links add nothing.
    """
    fields, places = read_scalars(page, category, bound or {}, varies, links)
    is_deal = category in TRANSACTIONS or bool(places)
    reading = Reading(fields, places | read_trips(page, category, fields) if trips else places)
    if judge and is_deal and category != "finance" and not (fields.flights or fields.stays or fields.journeys):
        reading.rows = read_items(page, judge)
        fields.items = [row.item for row in reading.rows]
    return reading
