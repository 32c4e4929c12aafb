"""Finds the day on which an offer ends: after "until", as the end of a range, as a weekday, or in so many days."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from ..languages import word_lists
from ..values.dates import Span
from ..values.normalise import LETTER, any_of, plain
from ..values.relative import find_relative_days, parse_relative_day
from .coupons import LABELS
from .forms import Form
from .moments import read_date
from .page import Page, by_forms
from .vocabulary import CUES

REACH = 45  # characters from a label to its day: enough for "at 11:59 p.m. Pacific Time on Sunday,"
NEAR = 2  # lines from a bare "until" to a word of offers
_WORDS = {name: any_of(map(plain, words)) for name, words in word_lists("offers").items()}
_VALID, _UNTIL, _UNRELATED = (
    re.compile(rf"(?<!{LETTER})(?:{_WORDS[name]})(?!{LETTER})") for name in ("valid", "until", "unrelated")
)
# What may stand between a label and its day: a time, its zone, and a few short words or a weekday.
_GAP = re.compile(r"(?:[\W0]*+(?:[^\W\d]++|$)){0,7}")
_SENTENCE_END = re.compile(r"[!?。！]|(?<=[^\W\d]{4})\. |(?<=0)\. (?!0)")
_RANGE = re.compile(
    rf"\.?(?: ?[(（].[)）])?[ ,0:h]*(?:[ap]m)? ?(?:[-~〜～]|{_WORDS['range']})(?: [^\W\d]+[.,]?){{0,2}} ?"
)
_FIRST_DAY = re.compile(rf"(?<![0.,])00?(?:st|nd|rd|th|er|\.)? ?(?:-|{_WORDS['range']})(?: [^\W\d]+)? ?$")
_LAST_DAY = re.compile(r" ?[-~] ?(00?)(?:st|nd|rd|th)?(?![0:/%]| ?[ap]m|\.0)(?:, (0000))?")  # as in `May 14-18, 2026`
_SINCE = re.compile(rf",? (?:{_WORDS['since']})(?!{LETTER})")
_OPENING = re.compile(rf"(?<!{LETTER})(?:{_WORDS['opening']}) ?$")  # as in "from today"
_FOOTNOTES = str.maketrans("¹²³⁴", "****")
_CLOSING = re.compile(rf"(?: ?[(（].[)）])?[ 0:時分]*(?:{_WORDS['closing']})(?!{LETTER})")


class _End(NamedTuple):
    line: int
    span: Span
    weight: int
    relative: bool


def read_end(page: Page) -> str | None:
    """The day that most speaks for, in ISO 8601. A date outweighs a weekday, and a day to come one that is past."""
    votes, sent = Counter[tuple[bool, bool, str]](), page.sent()
    for end in _ends(page):
        if day := _day(page, end):
            votes[not sent or day >= sent.isoformat(), not end.relative, day] += end.weight
    return max(votes, key=lambda key: (key[:2], votes[key]))[2] if votes else None


def _day(page: Page, end: _End) -> str | None:
    text = page.lines[end.line]
    if end.relative:
        return parse_relative_day(text[end.span[0] : end.span[1]], page.sent())
    day, form = read_date(page, end.line, end.span), page.forms[end.line]
    if day and (last := _last_day(form, end.span)) and int(day[8:]) < int(number := text[slice(*last.span(1))]) <= 31:
        return f"{text[slice(*last.span(2))] or day[:4]}{day[4:8]}{int(number):02}"
    return day


def _last_day(form: Form, span: Span) -> re.Match[str] | None:
    last = _LAST_DAY.match(form.plain, span[1]) if form.plain[span[0]].isalpha() else None
    return None if last and any(start == last.start(1) for start, _ in form.dates) else last


@by_forms
def _ends(page: Page) -> list[_End]:
    ends = []
    for line, form in enumerate(page.forms):
        above = page.forms[line - 1].plain[-REACH:] + " " if line > 1 and not page.forms[line - 1].dates else ""
        for span, weight, relative in _in_line(form, above):
            near = any(map(_speaks_of_offer, page.forms[max(line - NEAR, 0) : line + NEAR + 1]))
            if weight + near > 1:
                ends.append(_End(line, span, weight + near, relative))
    return ends


def _speaks_of_offer(form: Form) -> bool:
    return bool(form.cues & CUES["offer"]) or "%" in form.text or any(hit.role in LABELS for hit in form.hits)


@lru_cache(maxsize=4096)
def _in_line(form: Form, above: str) -> list[tuple[Span, int, bool]]:
    """Each day of a line that is worded as an end, how surely (1 to 3), and whether it is relative."""
    found = []
    for span, relative in _days(form):
        before = _SENTENCE_END.split((above + form.plain[: span[0]])[-160:].translate(_FOOTNOTES))[-1]
        own = form.plain[max(span[0] - len(before), 0) : span[0]]
        sentence = own + _SENTENCE_END.split(form.plain[span[0] : span[1] + REACH])[0]
        valid = _VALID.search(before) or _VALID.search(sentence)
        if not _UNRELATED.search(own[-REACH:]) and (weight := _wording(form, span, before, relative)):
            found.append((span, weight + bool(valid), relative))
    return found


def _days(form: Form) -> Iterator[tuple[Span, bool]]:
    """The dates that open no range, and the relative days that no date makes exact."""
    dates = form.dates
    for place, span in enumerate(dates):
        if not any(_RANGE.fullmatch(form.plain, span[1], start) for start, _ in dates[place + 1 : place + 2]):
            yield span, False
    for span in find_relative_days(form.plain):
        dated = any(-3 <= start - span[1] <= 8 or start <= span[0] < end for start, end in dates)
        opens = _OPENING.search(form.plain, max(span[0] - REACH, 0), span[0])
        if not (dated or opens or _SINCE.match(form.plain, span[1])):
            yield span, True


def _wording(form: Form, span: Span, before: str, relative: bool) -> int:
    """2 after a label such as "expires", 1 after "until" or at the end of a range, else 0."""
    text, start = form.plain, span[0]
    first = next((date for date in form.dates if date[1] <= start and _RANGE.fullmatch(text, date[1], start)), None)
    opens = first[0] if first else start
    for hit in form.hits:
        if hit.role == "expires" and _is_gap(text[hit.end : opens]) and hit.end <= opens:
            return 1 if _UNTIL.fullmatch(text, hit.start, hit.end) else 2
    if _CLOSING.match(text, span[1]):
        return 1
    if not relative and (first or _FIRST_DAY.search(before[-20:]) or _last_day(form, span)):
        return 1
    labels = [*_UNTIL.finditer(before), *(_VALID.finditer(before) if relative or not start else ())]
    return int(any(_is_gap(gap := before[label.end() :]) and len(gap) <= REACH // 3 for label in labels))


def _is_gap(text: str) -> bool:
    return len(text) <= REACH and not _SENTENCE_END.search(text) and _GAP.fullmatch(text) is not None
