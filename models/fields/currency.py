"""Gives a currency to a total that has none, as with a bare `$`.

Invariants:
- A guess always fits the sign beside the total, and has the source `assumed`.
- Nothing is learned from a guess. A sender's record holds currency codes and counts, never mail text.
"""

import re

from ...schemas.event import Event
from ...schemas.extraction import SenderCurrencies
from ...schemas.fields import Fields
from ..facet import Sighting, domain_of
from ..languages import meanings
from ..state import State
from ..templates.records import domain_key
from ..values.money import CODES, COUNTRIES, SHARED, currency_of
from ..values.normalise import any_of, plain
from .amounts import prices, shown_at
from .page import Page, by_forms
from .sources import add_fields

MOST_COUNTED = 64  # a sender's counts are halved when one passes this, so that a change of currency is followed
# A bank names the currency of foreign charges and leaves its own bare. One that stands in fewer than a fifth as many
# of its mails as the bare sign does is taken to be foreign.
FOREIGN_BELOW = 0.2
_CODE = re.compile(r"(?<![A-Za-z])(?:(?<=[a-z:] )|(?<=\()|^)([A-Z]{3})(?:$|(?=[.,;)]| [a-z]))")
_NAMES = {plain(name): code for name, code in meanings("currency_names").items()}
_NAME = re.compile(rf"\b(?:{any_of(_NAMES)})")
_TRADITIONAL = re.compile("[額帳單應總費訂號請繳價幣為]")  # common in such mail, and simplified on the mainland
_ENGLISH = re.compile(r"\b(?:the|your|you|for|and|with|this|thanks|order|amount|payment|receipt|invoice|has|was)\b")
# Each currency that a shared sign usually means in a language, and words that tell the language.
_BY_LANGUAGE = {
    "JPY": re.compile("[ぁ-ヺ]"),
    "CNY": re.compile("[一-鿿]"),
    "SEK": re.compile(r"\b(?:och|att|tack|ar|summa|belopp)\b"),
    "NOK": re.compile(r"\b(?:takk|ditt|belop|kjop|deg)\b"),
    "DKK": re.compile(r"\b(?:tak|dit|belob|kob|dig)\b"),
    "CAD": re.compile(r"\b(?:votre|vous|merci)\b"),
    "USD": _ENGLISH,
    "INR": _ENGLISH,
}
_SPANISH = re.compile(r"\b(?:tu|su|del|los|las|por|para|gracias|compra|pago|cuenta|fecha)\b")


def settle_currency(page: Page, event: Event, sighting: Sighting, state: State) -> None:
    """Go by the rest of the mail, else by the sender's other mail, else by the region, else by the language."""
    fields = event.fields
    if not fields.total:
        return
    if fields.currency == "CNY" and event.field_sources["currency"] in ("text", "learned") and _is_not_yuan(page):
        local = SHARED["元"].get(page.shape.region, "TWD")
        add_fields(event, Fields(currency="TWD" if local == "CNY" else local), "assumed", trusted=True)
        return
    places = [] if fields.currency else shown_at(page, fields.total)
    sign = next((price.sign for _, price in places if price.sign), "")
    if places and (named := _named(page, sign)):
        add_fields(event, Fields(currency=named), "text")
    key = domain_key(domain_of(sighting.template), "currencies")
    record, shown = state.load(key, SenderCurrencies), fields.currency
    if not shown and (assumed := _assumed(page, sign, record, event.category)):
        add_fields(event, Fields(currency=assumed), "assumed")
    if sighting.teaches and page.shape.sender_domain and (not shown or shown in CODES):
        _count(record, shown or "")
        state.put(key, record)


def _is_not_yuan(page: Page) -> bool:
    """A bare `元` among traditional characters is the dollar of Taiwan or Hong Kong."""
    bare = page.country() != "cn" and {price.sign for _, price in prices(page)} <= {"元", ""}
    return bare and any(_TRADITIONAL.search(form.text) for form in page.forms)


def _fits(sign: str, currency: str) -> bool:
    return currency in SHARED[sign].values() if sign in SHARED else not sign


def _named(page: Page, sign: str) -> str | None:
    """The one fitting currency that the mail shows elsewhere: beside another price, or as in "prices are in CLP"."""
    country = page.country()
    if currency := currency_of(sign, country):
        return currency
    shown = {currency_of(price.sign, country) for _, price in prices(page)}
    fitting = {currency for currency in shown | (_codes(page) if sign else set()) if currency and _fits(sign, currency)}
    return fitting.pop() if len(fitting) == 1 else None


@by_forms
def _codes(page: Page) -> set[str]:
    codes = {code for form in page.forms for code in _CODE.findall(form.text) if code in CODES}
    return codes | {_NAMES[name] for form in page.forms for name in _NAME.findall(form.plain)}


def _assumed(page: Page, sign: str, record: SenderCurrencies, category: str) -> str | None:
    sign = sign or next((price.sign for _, price in prices(page) if price.sign in SHARED), "")
    least = FOREIGN_BELOW * record.counts.get("", 0) if category == "finance" else 0
    usual = sorted((code for code, count in record.counts.items() if count > least), key=record.counts.__getitem__)
    candidates = [*reversed(usual), COUNTRIES.get(page.country() or ""), COUNTRIES.get(page.shape.region)]
    return next((code for code in candidates if code and _fits(sign, code)), None) or _by_language(page, sign)


@by_forms
def _by_language(page: Page, sign: str) -> str | None:
    text = " ".join(form.plain for form in page.forms[:100])
    counts = {code: len(words.findall(text)) for code, words in _BY_LANGUAGE.items() if sign and _fits(sign, code)}
    if counts.get("JPY"):
        return "JPY"  # Japanese is written with Chinese characters too
    best = max(counts, key=counts.__getitem__, default=None)
    return best if best and counts[best] > len(_SPANISH.findall(text)) else None  # a Spanish `$` is one of many pesos


def _count(record: SenderCurrencies, currency: str) -> None:
    counts = record.counts
    counts[currency] = counts.get(currency, 0) + 1
    if counts[currency] > MOST_COUNTED:
        record.counts = {code: count // 2 for code, count in counts.items() if count > 1}
