"""Reads what one line may give to a list of items: a name, a count, a price, or the end of the list."""

import re
from functools import lru_cache

from msgspec import Struct

from ..languages import word_lists
from ..values.dates import Span
from ..values.money import CODES, Price
from ..values.normalise import LETTER, any_of, plain
from .forms import Form
from .vocabulary import ANY_KIND, WORD, vocabulary

LONGEST_NAME = 200
_SUMS = ("part", "total", "grand", "amount")
_COLUMNS = ("item", "quantity", "price", *_SUMS)
_WORDS = {name: any_of(map(plain, words)) for name, words in word_lists("items").items()}
_PIECES = rf"(?:[x×]|{_WORDS['pieces']})\.?"
_COUNT = re.compile(rf"(?:[x×] ?)?(0{{1,3}})(?: ?{_PIECES})?")
_COUNT_FIRST = re.compile(rf"(?:[-*•] )?(0{{1,3}}) ?(?:{_PIECES}|of:?) (?=\S)")
_COUNT_LAST = re.compile(rf" ?(?:\(?(?<!{LETTER})[x×] ?(0{{1,3}})\)?|\((0{{1,3}})\)|(?<= )(0{{1,3}}) ?{_PIECES})$")
_COUNT_LABELLED = re.compile(r"[ :：.]+(0{1,3})")
_COUNT_AT = re.compile(r"(0{1,3}) ?[x×@] ?$")  # as in `2 x $4.00`
_AFTER_PRICE = re.compile(
    rf"[ .:|*•,)]*(?:(?:/|per |pro |par |por ) ?[^\W\d]+\.?|{_WORDS['each']}|\([^)]{{1,25}}\)|[ab])?"
)
_BUTTON = re.compile(
    rf"(?:(?:{_WORDS['buttons']})(?: [^\W\d]+){{0,4}}|[^0]{{0,30}}(?<!{LETTER})(?:{_WORDS['button_ends']}))[ >›»→]*"
)
_TITLE = re.compile(rf"(?:{_WORDS['titles']}) ?[:：]?")
_FEE = re.compile(rf"(?:[^\W\d]+[- ]?){{0,2}}?(?:{_WORDS['fees']})")
_BRACKETS = re.compile(r"\([^)]*\)")
_LETTERS = re.compile(r"[^\W\d_]{2}")
_TRIM = " .:：-–—|*•@,"


class Cell(Struct, frozen=True, gc=False):
    """What one line may give to an item."""

    name: Span | None = None
    count: Span | None = None
    price: Price | None = None
    role: str = ""  # that of its label, if it is a subtotal, a fee or a total
    negative: bool = False  # it is a discount
    title: bool = False  # it announces a list of items
    rule: bool = False  # it is a line of dashes

    @property
    def sums(self) -> bool:
        return bool(self.role) or self.negative


@lru_cache(maxsize=8192)
def cell_of(form: Form) -> Cell:
    text = form.text
    price = form.prices[-1] if form.prices and _AFTER_PRICE.fullmatch(form.plain, form.prices[-1].end) else None
    before = form.plain[max(price.start - 2, 0) : price.first] if price else ""
    negative = "-" in before.removeprefix("- ") or (
        price is not None and form.plain == "- " + form.plain[price.start :]
    )
    if role := _role(form):
        return Cell(price=form.prices[-1]) if role == "price" and form.prices else Cell(role=role, negative=negative)
    if negative:
        return Cell(negative=True)
    if _TITLE.fullmatch(form.plain) or not text.strip("-=_*~ "):
        return Cell(title=bool(text.strip("-=_*~ ")), rule=True)
    end = len(text[: form.prices[0].start].rstrip(_TRIM + "(")) if price else len(text)
    if count := _lone_count(form, end):
        return Cell(count=count, price=price)
    start = len(text) - len(text.lstrip("-*•·・ "))
    if counted := _COUNT_FIRST.match(form.plain):
        start = counted.end()
    elif counted := _COUNT_LAST.search(form.plain, 0, end):
        end = len(text[: counted.start()].rstrip(_TRIM))
    elif form.hits and (hit := form.hits[0]).role == "item" and text[hit.end : hit.end + 1] in (":", "："):
        start = len(text) - len(text[hit.end :].lstrip(_TRIM))
    named = start < end <= LONGEST_NAME and _LETTERS.search(text, start, end) and not text.endswith(":")
    if not price and not counted and _is_no_name(form):
        named = False
    return Cell((start, end) if named else None, counted.span(counted.lastindex or 1) if counted else None, price)


def _is_no_name(form: Form) -> bool:
    """Whether a line is a button, a sentence, or the order's own number."""
    numbers = form.hits and form.hits[0].start == 0 and form.hits[0].role in ("order", "receipt", "tracking")
    sentence = form.text.endswith((".", "!")) and form.cues & ANY_KIND
    return bool(numbers or sentence or _BUTTON.fullmatch(form.plain))


def _lone_count(form: Form, end: int) -> Span | None:
    """The count of a line that names no item, as in "2", "2 x $4.00" or "Size M, Qty 2"."""
    count = _COUNT.fullmatch(form.plain, 0, end) or (
        form.prices and _COUNT_AT.match(form.plain[: form.prices[0].start])
    )
    if not count and form.hits and (last := form.hits[-1]).role == "quantity":
        count = _COUNT_LABELLED.fullmatch(form.text, last.end, end)
    return count.span(1) if count else None


def _role(form: Form) -> str:
    """The role of a line that is a label of money and little else. "Gift card holder" is an item."""
    label = _BRACKETS.sub(
        lambda brackets: " " * len(brackets[0]), form.plain[: form.prices[0].start if form.prices else None]
    )
    hits = [hit for hit in form.hits if hit.end <= len(label) and label[hit.start] != " "]
    if hits and hits[0].start <= 2 and hits[0].role in (*_SUMS, "price"):
        others = _other_words(form, label)
        leads_on = hits[0].role in ("total", "grand") or _leads_on(label, hits[0].end)
        if not others or (leads_on and len(others) <= 4 and hits[0].role != "price"):
            return hits[0].role
    if hits and hits[0].role == "coupon" and hits[0].start <= 2:
        return "part"
    return "part" if len(label) <= 40 and _FEE.fullmatch(label.strip(_TRIM + "0%")) else ""


def _leads_on(label: str, end: int) -> bool:
    """Whether a label goes on to say how or where, as in "shipping to Wales" and "delivery: express"."""
    word = WORD.search(label, end)
    return word is not None and (word[0] in vocabulary().fillers or bool(label[end : word.start()].strip()))


def _other_words(form: Form, text: str) -> list[str]:
    """The words that are part of no label, and no small word or currency either."""
    words = (word for word in WORD.finditer(text) if not any(hit.start <= word.start() < hit.end for hit in form.hits))
    return [word[0] for word in words if word[0] not in vocabulary().fillers and word[0].upper() not in CODES]


@lru_cache(maxsize=8192)
def heads_column(form: Form) -> tuple[str, ...]:
    """The roles of a line that consists of the heads of columns, such as "Qty" or "Item Qty Price"."""
    roles = tuple(hit.role for hit in form.hits if hit.role in _COLUMNS)
    if not roles or "0" in form.text or len(form.text) > 80:
        return ()
    if roles == ("part",) and len(words := WORD.findall(form.plain)) == 2:  # "Item Price" is a label too
        heads = [vocabulary().first.get(word) for word in words]
        if [head and head.role for head in heads] == ["item", "price"]:
            return "item", "price"
    return roles if len(_other_words(form, _BRACKETS.sub("", form.plain))) < len(roles) else ()
