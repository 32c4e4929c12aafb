"""Reads a page's slots, and writes a value at a known place as events do."""

from collections.abc import Sequence
from decimal import Decimal
from functools import lru_cache

from ...schemas.extraction import StoredSlot
from ...schemas.fields import Fields, Slot, SlotType
from ..slots.reader import SlotReader
from ..slots.table import Place
from ..structure.leaf_cache import zeroed
from ..values.dates import Span, parse_time
from ..values.money import Price, amount_of, find_prices, parse_money
from .moments import read_date
from .page import Page

Placed = list[tuple[Place, Span]]
LISTS = ("order_ids", "confirmation_codes", "tracking_numbers", "coupon_codes", "coupons_used")
# The fields that one value of a mail can fill, with its type.
_BY_TYPE: dict[SlotType, tuple[str, ...]] = {
    "id": (*LISTS, "account"),
    "amount": ("total", "tax"),
    "date": ("due_date", "paid_on", "expected_delivery", "renews_on", "offer_expires"),
    "text": ("merchant", "carrier", "offer_text"),
}
TYPES = {name: kind for kind, names in _BY_TYPE.items() for name in names}


def place_slots(page: Page, reader: SlotReader, table: Sequence[StoredSlot]) -> Placed:
    """Every value of the page, whether it varies or not."""
    layout = page.shape.layout

    def xpaths() -> list[str]:
        return [layout.xpaths[leaf] if layout.html and leaf >= 0 else "" for leaf in page.frame.leaves]

    return reader.read(list(page.lines), page.frame.breaks, layout.x_cluster, xpaths, table)


def is_shown(place: Place, mails: int) -> bool:
    """Whether a value counts as a slot, once so many mails of its template have been studied.

    One mail cannot show what varies. There, a value counts if it has a caption.
    """
    if mails < 2 and not place.known:
        return place.set_off and place.slot.around.captioned and place.row is None and not place.slot.around.head
    return place.varies or place.known


def event_slots(page: Page, placed: Placed) -> list[Slot]:
    lines = page.lines
    return [
        Slot(
            id=place.slot.id,
            name=place.name,
            type=(kind := place.slot.type),
            value=(kind in _NORMALISED and normalised(page, place.line, span, kind)) or lines[place.line][slice(*span)],
            row=place.row,
        )
        for place, span in placed
    ]


_NORMALISED = ("amount", "date", "time")


def normalised(page: Page, line: int, span: Span, kind: str) -> str | None:
    """A value as `fields` would hold it. None for an amount, a date or a time that cannot be read as one."""
    if kind == "date":
        return read_date(page, line, span)
    text = page.lines[line][span[0] : span[1]]
    if kind == "amount":
        if price := _price(zeroed(text)):
            return amount_of(text[price.first : price.last], price.sign)
        money = parse_money(text)
        return money.amount if money else None
    if kind == "time":
        return parse_time(text.lstrip("T"))
    return text.replace(" ", "") if kind == "id" else text


@lru_cache(maxsize=1024)
def _price(masked: bytes) -> Price | None:
    prices = find_prices(masked.decode())
    return prices[0] if len(prices) == 1 else None


def comparable(value: str, kind: str) -> object:
    """A normalised value, in a form that is equal for all ways to write it."""
    if kind == "amount":
        return Decimal(value)
    return value[: len("2026-01-31")] if kind == "date" else "".join(value.casefold().split()).lstrip("#")


def values_of(fields: Fields, name: str) -> list[str]:
    value = getattr(fields, name)
    return value if isinstance(value, list) else [value] if value else []


def set_values(fields: Fields, name: str, values: list[str]) -> None:
    if values:
        setattr(fields, name, list(dict.fromkeys(values)) if name in LISTS else values[0])
