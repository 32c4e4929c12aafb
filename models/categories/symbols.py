"""Finds the special symbols that the clustering paper uses as features: money, cards, airports, schema.org types."""

import re

from ...schemas.shape import Shape
from ..values.money import COMMON_CODES
from .words import MONEY, stem_set

CURRENCIES = {MONEY} | stem_set([*COMMON_CODES, "kč", "zł", "euro"])
CARDS = stem_set(["visa", "mastercard", "amex", "maestro", "diners", "jcb", "unionpay", "girocard"])

# Busy airports only: half of all three-letter words are the code of some airstrip.
_AIRPORTS = frozenset(
    re.findall(
        r"\w+",
        "ATL LAX ORD DFW DEN JFK SFO SEA LAS MCO EWR CLT PHX IAH MIA BOS MSP FLL DTW PHL LGA BWI SLC IAD DCA MDW TPA "
        "PDX HNL BNA AUS STL SJC OAK MSY RDU YYZ YVR YUL YYC YOW MEX CUN GDL MTY PTY BOG MDE LIM SCL EZE AEP MVD UIO "
        "GRU CGH GIG SDU BSB CNF VCP POA SSA CWB FLN LHR LGW STN LTN LCY EDI GLA BHX BRS DUB CDG ORY NCE LYS MRS TLS "
        "BOD NTE AMS EIN BRU CRL LUX FRA MUC BER DUS HAM CGN STR ZRH GVA BSL VIE PRG WAW KRK BUD OTP SOF BEG ZAG MAD "
        "BCN PMI AGP ALC VLC SVQ BIO LPA TFS IBZ LIS OPO FAO FCO MXP LIN BGY VCE NAP BLQ ATH SKG CPH ARN OSL BGO HEL "
        "KEF RIX TLL VNO SVO DXB AUH DOH JED RUH TLV CAI CMN JNB CPT NBO DEL BOM BLR MAA HYD CMB SIN KUL BKK HKT CGK "
        "DPS MNL SGN HAN HKG TPE PEK PKX PVG SZX ICN GMP NRT HND KIX SYD MEL BNE AKL CHC",
    )
)
_CODE = re.compile(r"\b[A-Z]{3}\b")

# Only these types become features: any other name is the sender's own text.
MARKUP = {
    "Order": "purchase",
    "ParcelDelivery": "purchase",
    "FlightReservation": "travel",
    "LodgingReservation": "travel",
    "TrainReservation": "travel",
    "BusReservation": "travel",
    "BoatReservation": "travel",
    "RentalCarReservation": "travel",
    "TaxiReservation": "travel",
    "EventReservation": "event",
    "FoodEstablishmentReservation": "event",
    "Invoice": "service",
    "MoneyTransfer": "finance",
    "DiscountOffer": "marketing",
    "PromotionCard": "marketing",
}
_TYPE = re.compile(r'"@type"\s*:\s*\[?\s*"(?:https?:\\?/\\?/schema\.org\\?/)?(\w+)"')


def airports(text: str) -> int:
    return len(_AIRPORTS.intersection(_CODE.findall(text)))


def markup_types(shape: Shape) -> list[str]:
    found = {name for text in (*shape.json_ld[:8], *shape.microdata[:8]) for name in _TYPE.findall(text, 0, 50_000)}
    return sorted(found & MARKUP.keys())
