"""Finds by form alone what could be a field's value: amounts, dates, identifiers, a card's last digits and names.

All of it is read from a line whose digits are masked, so lines that differ only in digits share the work.
"""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache

from ..values.dates import Span
from ..values.identifiers import find_ids
from ..values.money import CODES
from ..values.normalise import UNSPACED
from ..values.relative import find_relative_days
from .declarations import ValueType
from .forms import Form
from .vocabulary import Hit, vocabulary

MOST = 12  # of one type in one line
LONGEST_NAME = 60  # characters
NAME_WORDS = 8
_WHOLE_NUMBER = re.compile(r"(?:^|(?<=: ))0{1,3}(?:[., ]?000){0,3}$")
_MASK = r"(?:[*•●·∙#xX] ?[*•●·∙#xX]|\.\.\.|[*•●…]|(?<![A-Za-z])[xX])[ -]?"
_DIGITS = re.compile(
    rf"{_MASK}(0{{2,6}})(?![0A-Za-z])(?![ -]?[*xX]{{2}})|(?<![0A-Za-z])(?<!0[ .,/-])(0000)(?![0A-Za-z]|[ .,/-]0)"
)
_MASKED = re.compile(_MASK + "$")
_NAME_WORD = re.compile(r"[^\s,;:!?|()\[\]<>\"“”„«»「」【】，。、：]+")
_JOINERS = frozenset(("&", "+", "of", "and", "de", "du", "da", "do", "del", "la", "le", "van", "von", "der", "y", "*"))
_ABBREVIATED = re.compile(r"(?:\w\.){2,}|(?:St|Dr|Mr|Mrs|Mt|Ste|Co|Pty|Pvt|Bros|[A-Z])\.")
_SET_OFF = re.compile(r"(?:^|(?<=[:：「【]))\s*+([^:：|「」【】]*[^:：|「」【】\s.。])")
_UNSPACED = re.compile(f"[{UNSPACED}]")
_LETTERS = re.compile(r"[^\W\d_]{2}")


@lru_cache(maxsize=16384)
def candidates(form: Form, type: ValueType) -> tuple[Span, ...]:
    """Where the candidates of a type stand in a line, in order. Only names may overlap."""
    return tuple(sorted(set(_FINDERS[type](form))))[:MOST]


def _amounts(form: Form) -> Iterator[Span]:
    yield from (price[:2] for price in form.prices)
    if not form.prices and (number := _WHOLE_NUMBER.search(form.text)):
        yield number.span()  # it counts only where a currency stands near it


def _dates(form: Form) -> Iterator[Span]:
    yield from form.dates
    if not form.dates and (label := next((hit for hit in form.hits if _announces_delivery(hit)), None)):
        days = (span for span in find_relative_days(form.text) if span[0] >= label.end)
        yield from (span for span in days if "0" not in form.text[span[0] : span[1]])


def _announces_delivery(hit: Hit) -> bool:
    return vocabulary().roles["date"].get(hit.number) == "expected_delivery"


def _quantities(form: Form) -> list[Span]:
    return [*(price[:2] for price in form.prices), *form.dates, *form.times]


def _ids(form: Form) -> Iterator[Span]:
    text, taken = form.text, _quantities(form)
    for start, end in find_ids(text):
        code = text[start:end]
        masked = code[0] == "0" and is_masked(form, start)  # before letters, stars are plain text's bold
        if masked or any(first <= start and end <= last for first, last in taken):
            continue
        if "0" in code or not (code in CODES or form.is_word((start, end)) or _amid_capitals(text, start, end)):
            yield start, end


def _amid_capitals(text: str, start: int, end: int) -> bool:
    """Whether a word in capitals is followed by another, as in a headline or a name."""
    following = text[end : end + 3]
    return len(following) == 3 and following[0] == " " and following[1:].isalpha() and following.isupper()


def is_masked(form: Form, start: int) -> bool:
    """Whether stars or the like stand before a place, as they do before a card's last digits."""
    return _MASKED.search(form.text, max(start - 4, 0), start) is not None


def _digits(form: Form) -> Iterator[Span]:
    if "00" in form.text:
        taken = [*(price[:2] for price in form.prices), *form.dates]
        for match in _DIGITS.finditer(form.text):
            start, end = match.span(match.lastindex or 0)
            if not any(first <= start < last for first, last in taken):
                yield start, end


def _names(form: Form) -> Iterator[Span]:
    text = form.text
    for value in _SET_OFF.finditer(text):  # a whole short line, or what follows a colon
        name = value[1]
        fits = len(name) <= LONGEST_NAME and name.count(" ") < NAME_WORDS and _LETTERS.search(name)
        labels = text.startswith((":", "："), value.end()) or text.endswith(("!", "?"))
        if fits and not labels and not form.prices and not form.dates and (value.start() or _is_title(name)):
            first = value.start(1), value.start(1) + len(name.split()[0])
            if not _is_listed(form, value.span(1)) and (
                value.start() or not _is_small(form, first) or first[1] == value.end(1)
            ):
                yield value.span(1)
    for run in _capitalised_runs(form):
        for start, end in _trimmed(form, run):
            if end - start <= LONGEST_NAME and _LETTERS.search(text, start, end) and not text.startswith(":", end):
                yield start, end


def _is_title(text: str) -> bool:
    words = [word for word in text.split() if word not in _JOINERS]
    return len(words) == 1 or not any(word.islower() for word in words)


def _is_listed(form: Form, span: Span) -> bool:
    """Whether this text is nothing but a label, a small word or a currency."""
    # A longer small word of one language may be a name in another.
    short = span[1] - span[0] <= 3 or form.plain[span[0] : span[1]] in vocabulary().everyday
    return (short and _is_small(form, span)) or any(hit.start <= span[0] and span[1] <= hit.end for hit in form.hits)


def _is_small(form: Form, span: Span) -> bool:
    word, book = form.plain[span[0] : span[1]], vocabulary()
    return word in book.fillers or word in book.everyday or form.text[span[0] : span[1]] in CODES


def _capitalised_runs(form: Form) -> Iterator[list[Span]]:
    """Each run of words that have a capital, with the small words and numbers inside a name."""
    text, taken = form.text, _quantities(form)
    run: list[Span] = []
    for match in _NAME_WORD.finditer(text):
        word, (start, end) = match[0], match.span()
        if word.endswith(".") and not _ABBREVIATED.fullmatch(word):
            end = start + len(word.rstrip("."))
        named = word != word.lower() and not _UNSPACED.search(word) and word.count("0") <= 4
        inner = word in _JOINERS or (len(word) <= len("#00000") and word.strip("#.").isdigit())
        fits = (named or inner) and not any(first < end and start < last for first, last in taken)
        if run and (not fits or text[run[-1][1] : start] != " " or len(run) == NAME_WORDS):
            yield run
            run = []
        if fits and (run or named):
            run.append((start, end))
    if run:
        yield run


def _trimmed(form: Form, run: list[Span]) -> Iterator[Span]:
    """A run without the labels and small words at its ends. A sentence's first word may or may not belong to it."""
    text = form.text
    while run and text[run[-1][0] : run[-1][1]] in _JOINERS:
        run = run[:-1]
    if all(_is_listed(form, word) for word in run):
        return
    opens = not run[0][0] or text[max(run[0][0] - 2, 0)] in ".!?"
    if not opens and form.plain[run[0][0] : run[0][1]] not in vocabulary().everyday:
        yield run[0][0], run[-1][1]
    while _is_listed(form, run[-1]):
        run = run[:-1]
    for place, word in enumerate(run):
        small = _is_small(form, word)
        if not _is_listed(form, word) and not (
            small and opens and not place and text[word[0] : word[1]].istitle() and run[-1][1] < len(text)
        ):
            yield word[0], run[-1][1]
        if not (_is_listed(form, word) or (opens and (small or not place))):
            break


_FINDERS: dict[ValueType, Callable[[Form], Iterator[Span]]] = {
    "amount": _amounts,
    "date": _dates,
    "id": _ids,
    "digits": _digits,
    "name": _names,
}
