"""Describes a table cell by its kind (money, date, prose...), size and traits: the row filter's features."""

import re
from collections.abc import Sequence
from functools import cache, lru_cache
from html import unescape
from importlib.resources import files
from operator import itemgetter
from typing import NamedTuple

from msgspec import Struct

from ..languages import word_lists
from ..structure.folding import visible
from ..values.calendar import month_names
from ..values.money import COMMON_CODES

MOST_CELLS = 12  # read of a row
LONGEST = 400  # characters read of a cell; more tells nothing new, and this bounds the time of every pattern
VALUES = frozenset({"number", "money", "date", "code", "mark"})
NULLS = frozenset({"", "null", "nbsp", "undefined", "nan"})

_WORD = re.compile(r"[^\W\d_]+")
_DIGIT = re.compile(r"\d")
# The same two for ASCII, several times quicker.
_LETTERS_ONLY = bytes(code if chr(code).isalpha() else 32 for code in range(256))
_ASCII_DIGIT = re.compile("[0-9]")
_MARK = re.compile("[✓✔✗✘☑☒✅❌★☆●○×+?]")
_CURRENCY = rf"(?:[a-z]{{0,2}}[$€£¥₹₩₽]|{'|'.join(COMMON_CODES).lower()}|kr|zł|kč)"
_VALUE = re.compile(
    rf"(?P<money>[-−(]? ?(?:{_CURRENCY} ?-?\d[\d.,' ]*(?: ?[a-z]{{1,3}})?|\d[\d.,' ]*{_CURRENCY})\W?)$"
    r"|(?P<date>\d{1,4}[-/.]\w{1,3}[-/.]\d{2,4}\b|\d\d?:\d\d).{0,30}$"
    r"|(?P<number>[^\w©]{0,2}\d[\d\W]*(?:[^\W\d]{1,7}\W{0,2}\d?)?)$"
)
# The patterns that are searched for start with a rare character and look back from it, which is several times quicker.
_PRICE = re.compile(rf"\d(?:(?<=[$€£¥₹]\d)|(?<=[$€£¥₹] \d)| ?{_CURRENCY}(?![a-z]))")
_TIME_OR_ID = re.compile(r"\d(?::\d\d|[-/.]\d\d?[-/.]\d\d|\d{5})")
_YEAR = re.compile(r"[12](?<!\w.)[06-9]\d\d\b")
_RUN_OF_YEARS = re.compile(r"(?:(?:1[89]|20)\d\d(?:[-–/]\d\d)?(?: [·•|])?(?: |$)){6}")  # links, as a list has commas
_SENTENCE_END = re.compile(r"[.!?。！？](?:(?<=[^\W\d]{3}.)(?: |$)|(?<=[。！？]))")
_SEPARATOR = re.compile(r"[|•·»›>/](?:(?<=[|•])|(?<= .) )")
_PAIR = re.compile(r"([^:.!?]{2,40}): ?(?!//)\S")
_SCRIPT = re.compile(
    r"function ?\w*\(|\w\(.{0,80}\) ?[;{]|\bvar \w+ ?=|\b(?:document|window)\.\w+[(.=]|[{;] ?[a-z-]+ ?: ?[^ ;]+ ?[;}]"
    r"|<!--|<\?php|\w_\w+ ?= ?[\"'\d]|<!\[|\bon(?:click|load)=|\$\("
)
_MARKUP_SIGNS = re.compile(r"[;{<=&]")
_TAG = re.compile(r"</?[a-zA-Z][^<>]{0,200}>")
_FIRST = itemgetter(0)
_SIZES = "0123445566667777777788888888888888889"  # by the number of words


class Form(NamedTuple):
    """A cell without its words. Many cells share one."""

    kind: str
    size: str = ""
    traits: tuple[str, ...] = ()


Cell = tuple[Form, tuple[str, ...]]  # with its first words


class Wording(NamedTuple):
    """The `[cells]` lists of all languages, and the months' names."""

    menu: frozenset[str]
    actions: frozenset[str]
    boilerplate: frozenset[str]
    personal: frozenset[str]
    labels: frozenset[str]
    months: frozenset[str]


def material(name: str) -> str:
    return (files(__package__) / "material" / name).read_text(encoding="utf-8")


@cache
def wording() -> Wording:
    lists = {name: frozenset(words) for name, words in word_lists("cells").items()}
    return Wording(**lists, months=frozenset(month_names("features")))


_form = lru_cache(maxsize=4096)(Form)
_WORDLESS: dict[str | None, Cell] = {kind: (Form(kind), ()) for kind in (*VALUES, "script", "address")}


def _wording_traits(words: list[str], known: Wording) -> list[str]:
    traits = []
    if len(words) <= 5:
        # "Your orders" is as much a menu entry as "Orders".
        if " ".join(words) in known.menu or (len(words) == 2 and words[0] in known.personal and words[1] in known.menu):
            traits.append("menu")
        if words[-1] in known.labels:
            traits.append("label")
        elif len(words[-1]) > 3 and words[-1][-1] == "s" and words[-1][-2] not in "su":
            traits.append("plural")
        elif not known.labels.isdisjoint(words):
            traits.append("label")
    if words[0] in known.actions:
        traits.append("action")
    if not known.boilerplate.isdisjoint(words):
        traits += ("boilerplate", "much boilerplate")[: len(known.boilerplate.intersection(words))]
    if len(words) > 1 and not known.personal.isdisjoint(words):
        traits.append("personal")
    return traits


def _size(tokens: list[str]) -> str:
    return _SIZES[len(tokens)] if len(tokens) < len(_SIZES) else _SIZES[-1]


def _text_kind(text: str, tokens: list[str]) -> str:
    if len(tokens) <= 3:
        return "prose" if len(text) > 25 and _SENTENCE_END.search(text) else "name"
    initials = list(map(_FIRST, tokens[:30]))
    if sum(map(str.isupper, initials)) > 1.5 * sum(map(str.islower, initials)):
        # Links that stood side by side leave a run of capitals with nothing between them.
        return "list" if text.count(", ") * 8 >= len(tokens) else "run"
    return "prose" if len(tokens) > 12 or _SENTENCE_END.search(text) else "phrase"


def _phrase_traits(lower: str, words: list[str], digit: re.Match[str] | None, known: Wording) -> list[str]:
    """The traits that only a cell of several words can have."""
    traits = []
    if digit:
        traits.append("years" if len(_YEAR.findall(lower, digit.start())) > 2 else "digits")
        if _TIME_OR_ID.search(lower, digit.start()):
            traits.append("time or id")
        elif _PRICE.search(lower, digit.start()):
            traits.append("price")
        elif not known.months.isdisjoint(words):
            traits.append("month")
        if digit.start() == 0:
            traits.append("digit first")
    if len(words) > 2 and len(_SEPARATOR.findall(lower)) > 1:
        traits.append("separators")
    if ":" in lower and (pair := _PAIR.match(lower)):
        traits.append("pair" if known.labels.isdisjoint(_WORD.findall(pair[1])) else "labelled pair")
        if digit and -1 <= digit.start() - pair.end() < 6:
            traits.append("pair with value")
    elif words[0] in known.labels:
        traits.append("label first")
    if "©" in lower:
        traits.append("copyright")
    return traits


@lru_cache(maxsize=4096)
def _describe(text: str) -> Cell | None:
    if text.isdecimal():
        return _WORDLESS["number"]
    if _MARKUP_SIGNS.search(text):
        text = unescape(text)
        if _SCRIPT.search(text.lower()):
            return _WORDLESS["script"]
        text = _TAG.sub(" ", text)
    tokens = text.split() if text.isprintable() and "\u2800" not in text else visible(text).split()
    text = " ".join(tokens)
    lower = text.lower()
    if lower in NULLS:
        return None
    if lower.isalpha():
        words, digit = [lower], None
    else:
        plain = lower.isascii()
        digit = (_ASCII_DIGIT if plain else _DIGIT).search(lower)
        if digit and digit.start() < 8 and (value := _VALUE.match(lower)):
            if len(tokens) > 5 and _RUN_OF_YEARS.match(lower):
                return _form("run", _size(tokens), ("years",)), ()
            return _WORDLESS[value.lastgroup]
        words = lower.encode().translate(_LETTERS_ONLY).decode().split() if plain else _WORD.findall(lower)
        if not words:
            return _WORDLESS["number"] if digit else _WORDLESS["mark"] if _MARK.match(text) else None
        if len(tokens) == 1 and ("@" in text or "://" in text or lower.startswith("www.")):
            return _WORDLESS["address"]
        if digit and len(tokens) == 1:
            return _WORDLESS["code"]
        if digit and len(words) <= 4 and len(tokens) <= 8 and not wording().months.isdisjoint(words):
            return _WORDLESS["date"]
    known = wording()
    traits = _wording_traits(words, known)
    if len(tokens) > 1:
        traits += _phrase_traits(lower, words, digit, known)
    elif len(text) == 1:
        traits.append("letter")
    if text[-1] in ":：#":
        traits.append("colon")
    elif text[-1] in "!?»›>→" or text[0] in "«‹<←":
        traits.append("calls")
    return _form(_text_kind(text, tokens), _size(tokens), tuple(traits)), tuple(words[:6])


class Row(Struct, gc=False):
    """The cells of a row that hold more than blanks, nulls and punctuation."""

    forms: tuple[Form, ...]
    words: tuple[str, ...]
    width: int = 0  # of the whole row, up to 4; it tells something only of a row with one cell filled


def read_row(cells: Sequence[str]) -> Row:
    filled = [cell for text in cells if text and (cell := _describe(text[:LONGEST]))]
    if not filled:
        return Row((), ())
    # Some extractors write a spanning cell once for each column.
    if len(filled) > 2 and filled[0][1] and len(set(cells)) == 1:
        del filled[1:]
    if len(filled) == 1:
        form, words = filled[0]
        return Row((form,), words, min(len(cells), 4))
    forms, texts = zip(*filled[:MOST_CELLS], strict=True)
    return Row(forms, sum(texts[:4], ()))
