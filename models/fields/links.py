"""Numbers that stand only in a link. Links are read, never followed."""

import re
from urllib.parse import unquote

from .identifiers import PARCEL, id_end, is_parcel

LINKS = 60
_NAMES = {
    "tracking": r"""track(?:ing)?[-_]?(?:numbers?|nums?|no|nr|code)|trknbr|tlabels[0-9]?|piececode|idc|barcode|awb
        |(?:parcel|shipment|consignment|waybill)[-_]?(?:numbers?|no|nr|code)|sendungsnummer|paketnummer""",
    "order": r"order[-_]?(?:id|number|num|no|nr|ref)|bestellnummer",
    "booking": r"pnr|record[-_]?locator|(?:booking|reservation|confirmation)[-_]?(?:ref|reference|number|code)",
}
_PARAMETER = re.compile(
    "[?&#;](?:" + "|".join(f"(?P<{kind}>{names})" for kind, names in _NAMES.items()) + r")=([\w-]+)(?=[&#,;/]|$)",
    re.IGNORECASE | re.VERBOSE | re.ASCII,
)
_TRACKING_PAGE = re.compile(r"track|trace|verfolg|suivi|seguimiento|rastre", re.IGNORECASE)
_PIECE = re.compile(r"[=/]([0-9A-Z]{13,26})(?![\w-])")
_OPAQUE = re.compile(r"[0-9a-f-]{24,}|.*[a-z].*[A-Z].*")  # a database key, which no person is shown


def read_links(links: list[str]) -> dict[str, list[str]]:
    """Identifiers by their type: order, booking or tracking."""
    found: dict[str, list[str]] = {}
    for link in links[:LINKS]:
        if "%" in link:
            link = unquote(unquote(link))  # a click counter wraps the real address
        for match in _PARAMETER.finditer(link):
            kind, value = next(kind for kind in _NAMES if match[kind]), match[len(_NAMES) + 1]
            if id_end(kind, value, 0) == len(value) and (value.isdigit() or not _OPAQUE.fullmatch(value)):
                found.setdefault(kind, []).append(value)
        for value in _PIECE.findall(link):
            if PARCEL.fullmatch(value) and is_parcel(value) and _TRACKING_PAGE.search(link):
                found.setdefault("tracking", []).append(value)
    return found
