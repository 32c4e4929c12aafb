"""What sort of thing a cell holds, in terms that carry over from one table, and one language, to the next."""

import re
import tomllib
from functools import cache, lru_cache
from html import unescape
from importlib.resources import files
from typing import NamedTuple

from ..structure.folding import fold

LONGEST = 600  # characters read of a cell; more tells nothing new, and this bounds the time of every pattern
VALUES = frozenset({"number", "money", "date", "code", "mark"})
NULLS = frozenset({"", "null", "nbsp", "undefined", "nan"})

_WORD = re.compile(r"[^\W\d_]+")
_DIGIT = re.compile(r"\d")
_MARK = re.compile("[✓✔✗✘☑☒✅❌★☆●○×+?]")
_CURRENCY = r"(?:[a-z]{0,2}[$€£¥₹₩₽]|usd|eur|gbp|chf|sek|nok|dkk|cad|aud|mxn|brl|inr|jpy|pln|czk|kr|zł|kč)"
_VALUE = re.compile(
    rf"(?P<money>[-−(]? ?(?:{_CURRENCY} ?-?\d[\d.,' ]*(?: ?[a-z]{{1,3}})?|\d[\d.,' ]*{_CURRENCY})\W?)$"
    r"|(?P<date>\d{1,4}[-/.]\w{1,3}[-/.]\d{2,4}\b|\d\d?:\d\d).{0,30}$"
    r"|(?P<number>\W{0,2}\d[\d\W]*(?:[^\W\d]{1,7}\W{0,2}\d?)?)$"
)
_INNER_VALUE = re.compile(rf"[$€£¥₹] ?\d|\d ?{_CURRENCY}(?![a-z])|\d:\d\d|\d[-/.]\d\d?[-/.]\d|\d{{6}}")
_YEAR = re.compile(r"\b(?:1[6-9]|20)\d\d\b")
_PAIR = re.compile(r"([^:.!?]{2,40})[:：] ?(?!//)\S")
_SCRIPT = re.compile(
    r"function ?\w*\(|\w\(.{0,80}\) ?[;{]|\bvar \w+ ?=|\b(?:document|window)\.\w+[(.=]|[{;] ?[a-z-]+ ?: ?[^ ;]+ ?[;}]"
    r"|<!--|-->|<\?php|\w_\w+ ?= ?[\"'\d]|\[if |<!\[|\bon(?:click|load)=|\$\("
)
_SCRIPT_SIGNS = re.compile(r"[;{<=\[]|\$\(|\w\(|-->")
_TAG = re.compile(r"</?[a-zA-Z][^<>]{0,200}>")
_SENTENCE_END = re.compile(r"[^\W\d]{3}[.!?](?: |$)|[。！？]")
_SEPARATOR = re.compile(r" [|•·»›>/] |\||•")


class Cell(NamedTuple):
    kind: str
    size: str = ""  # a coarse count of words
    traits: tuple[str, ...] = ()
    words: tuple[str, ...] = ()


class Wording(NamedTuple):
    """The lists of `material/wording.toml`."""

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
    lists = tomllib.loads(material("wording.toml"))
    return Wording(**{name: frozenset(re.split(r",\s*", text.strip())) for name, text in lists.items()})


BLANK = Cell("blank")
_SIZES = "0123445566667777777788888888888888889"


def _wording_traits(words: list[str], known: Wording) -> list[str]:
    traits = []
    if len(words) <= 5:
        if " ".join(words) in known.menu:
            traits.append("menu")
        if not known.labels.isdisjoint(words):
            traits.append("label")
    if words[0] in known.actions:
        traits.append("action")
    if hits := known.boilerplate.intersection(words):
        traits += ("boilerplate", "much boilerplate")[: len(hits)]
    if len(words) > 1 and not known.personal.isdisjoint(words):
        traits.append("personal")
    return traits


def _text_kind(text: str, tokens: list[str]) -> str:
    if len(tokens) <= 3:
        return "prose" if len(text) > 25 and _SENTENCE_END.search(text) else "name"
    capitals = sum(token[0].isupper() for token in tokens)
    if capitals > 1.5 * sum(token[0].islower() for token in tokens):
        # Links that stood side by side leave a run of capitals with nothing between them.
        return "list" if text.count(",") * 8 >= len(tokens) else "run"
    return "prose" if len(tokens) > 12 or _SENTENCE_END.search(text) else "phrase"


def _form_traits(text: str, lower: str, words: list[str], digits: bool, known: Wording) -> list[str]:
    """The traits of a cell of several words."""
    traits = []
    if digits:
        traits.append("years" if len(_YEAR.findall(text)) > 2 else "digits")
        if _INNER_VALUE.search(lower) or not known.months.isdisjoint(words):
            traits.append("holds value")
        if text[0].isdigit():
            traits.append("digit first")
    if len(_SEPARATOR.findall(text)) > 1:
        traits.append("separators")
    if pair := _PAIR.match(lower):
        traits.append("pair" if known.labels.isdisjoint(_WORD.findall(pair[1])) else "labelled pair")
    elif words[0] in known.labels:
        traits.append("label first")
    if "©" in text or "(c)" in lower:
        traits.append("copyright")
    return traits


@lru_cache(maxsize=8192)
def _describe(text: str) -> Cell:
    if "&" in text:
        text = unescape(text)
    lower = text.lower()
    script = bool(_SCRIPT_SIGNS.search(text) and _SCRIPT.search(lower))
    text = fold(_TAG.sub(" ", text) if "<" in text else text)
    lower = text.lower()
    if script:
        return Cell("script")
    if lower in NULLS:
        return BLANK
    digits = bool(_DIGIT.search(text))
    if digits and (value := _VALUE.match(lower)):
        return Cell(value.lastgroup or "number")
    words, tokens, known = _WORD.findall(lower), text.split(" "), wording()
    if not words:
        return Cell("number") if digits else Cell("mark") if _MARK.match(text) else BLANK
    if len(tokens) == 1 and ("@" in text or "://" in text or lower.startswith("www.")):
        return Cell("address")
    if digits and len(tokens) == 1:
        return Cell("code")
    if digits and len(words) <= 4 and len(tokens) <= 8 and not known.months.isdisjoint(words):
        return Cell("date")
    traits = _wording_traits(words, known)
    if len(tokens) > 1:
        traits += _form_traits(text, lower, words, digits, known)
    elif len(text) == 1:
        traits.append("letter")
    if text[-1] in ":：#":
        traits.append("colon")
    elif text[-1] in "!?»›>→" or text[0] in "«‹<←":
        traits.append("calls")
    return Cell(_text_kind(text, tokens), _SIZES[min(len(tokens), len(_SIZES) - 1)], tuple(traits), tuple(words[:12]))


def filled_cells(cells: list[str]) -> list[Cell]:
    """The cells of a row that hold more than blanks, nulls and punctuation."""
    filled = [cell for text in cells if text and (cell := _describe(text[:LONGEST])) is not BLANK]
    # Some extractors write a spanning cell once for each column.
    if len(filled) > 2 and filled[0].kind not in VALUES and filled.count(filled[0]) == len(filled):
        return filled[:1] if len(set(cells)) <= 2 else filled
    return filled
