"""The visible lines of a page, with their rows, listed words, dates and times.

Hidden text is left out, and so is quoted text unless the mail has no dates of its own.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import chain, islice
from typing import Any, NamedTuple, TypeVar, cast

from ....schemas.shape import CELL, HIDDEN, QUOTED, ROW
from ...values.dates import Span, find_dates, find_times, parse_date, parse_time
from ...values.relative import find_relative_days, parse_relative_day
from ..page import Page, by_forms
from .words import Word, find_words

Found = TypeVar("Found")

NUMBER, PLACE, DATE, TIME = range(4)
LINES = 600  # read of one mail; the small print follows the itinerary
CLUES = 600
WHOLE_DATES = 30
CAPTION = 50  # characters
NO_LABELS: frozenset[str] = frozenset()
# Times in other forms than 08:15, which are durations, prices or codes as often. They count where a mail has no others.
_WITH_H = re.compile(r"0 ?h ?00", re.IGNORECASE)
_LOOSE_TIME = re.compile(
    r"(?<![\w.,:/€$£+-])(?<!\b[A-Z][A-Z0] )(?<!\b0[A-Z] )"  # not within a number, nor after an airline's designator
    r"(?:00\.00|0000|0?000[AP]M?)(?![\w%€]|[.,:/]0| ?(?:€|kr|[A-Z]{3}$))"
)
_PRINTED_DATE = re.compile(r"00[A-Z]{3}")
_DURATION = re.compile(r" ?(?:m|mn|mins?|minut\w+)\b", re.IGNORECASE)
_SHORT_HALF = re.compile(r"[apAP]\b")
_TRAIN = re.compile(
    r"\b(?:ICE?|TGV|TER|AVE|RJX?|RE|RB|EIC|EIP|TLK|KTX|INOUI|OUIGO|ALVIA) ?0|(?i:coach) [A-Z0].{1,6}(?i:seat)"
)
_RANGE = re.compile(r" ?[-–—~〜] ?")


class Line(NamedTuple):
    """What a line has, whatever its digits are."""

    text: str
    words: list[Word]
    lists: frozenset[str]
    dates: list[Span]
    times: list[Span]
    loose_times: list[Span]


@dataclass(slots=True, eq=False)
class Clue:
    """A flight's number, a place, a date or a time, where it stands."""

    kind: int
    line: int
    start: int
    end: int
    value: str = ""
    weight: float = 1.0
    codes: tuple[str, ...] = ()  # the airports that a place may be
    labels: frozenset[str] = NO_LABELS
    old: bool = False  # struck out, or given as what held before a change

    @property
    def place(self) -> tuple[int, int]:
        return self.line, self.start


@lru_cache(maxsize=4096)
def read_line(text: str) -> Line:
    words = find_words(text)
    lists = NO_LABELS.union(*(word.lists for word in words))
    if "0" not in text:
        return Line(text, words, lists, [], [], [])
    lists |= {"train"} if _TRAIN.search(text) else NO_LABELS
    dates = find_dates(text)
    times = [
        (start, end + bool(_SHORT_HALF.match(text, end)))
        for start, end in find_times(text)
        if not _DURATION.match(text, end) and not overlaps((start, start + 1), dates)
    ]
    loose = [match.span() for match in _LOOSE_TIME.finditer(text) if not overlaps(match.span(), dates + times)]
    if not (lists & {"depart", "arrive"} or _PRINTED_DATE.search(text)):
        loose = [span for span in loose if "." in text[span[0] : span[1]]]
    return Line(text, words, lists, dates, times, loose)


def overlaps(span: Span, others: Iterable[Span]) -> bool:
    return any(start < span[1] and span[0] < end for start, end in others)


class _Layout(NamedTuple):
    lines: list[Line]
    lists: Counter[str]  # how many lines have a word of each list
    rows: list[list[range]]  # the lines of each cell
    row_of: list[int]
    memo: dict[object, Any]  # for whatever else follows from these alone


@by_forms
def _layout(page: Page, forwarded: bool) -> _Layout:
    """`forwarded` only parts the remembered results: it decides what the page marks as quoted."""
    lines = [read_line(form.text) for form in page.forms[:LINES]]
    shown = {page.marks(number) & (HIDDEN | QUOTED) for number, line in enumerate(lines) if number and line.dates}
    if unseen := (HIDDEN | QUOTED if 0 in shown else HIDDEN if QUOTED in shown else 0):
        for number, line in enumerate(lines):
            lines[number] = read_line("") if page.marks(number) & unseen else line
    rows: list[list[range]] = []
    row_of: list[int] = []
    for number, before in enumerate(page.frame.breaks[: len(lines)]):
        if before == ROW or number < 2:
            rows.append([range(number, number + 1)])
        elif before == CELL:
            rows[-1].append(range(number, number + 1))
        else:
            rows[-1][-1] = range(rows[-1][-1].start, number + 1)
        row_of.append(len(rows) - 1)
    return _Layout(lines, Counter(chain.from_iterable(line.lists for line in lines)), rows, row_of, {})


class Sheet:
    """The visible lines of a page, with their rows and cells. Line 0 is the subject."""

    def __init__(self, page: Page) -> None:
        self.page = page
        self.lines, self.lists, self.rows, self.row_of, self.memo = _layout(page, page.shape.forwarded)

    def once(self, find: Callable[["Sheet"], Found]) -> Found:
        """The result of a function that reads no digit. All sheets with these lines share it, so never change it."""
        if find not in self.memo:
            self.memo[find] = find(self)
        return cast(Found, self.memo[find])

    def text(self, line: int, start: int = 0, end: int | None = None) -> str:
        return self.page.lines[line][: len(self.lines[line].text)][start:end]

    @cached_property
    def whole_dates(self) -> list[str]:
        """The first dates that have a year and only one reading."""
        texts = (self.text(number, *span) for number, line in self.once(Sheet._timed_lines) for span in line.dates)
        return list(dict.fromkeys(filter(None, map(parse_date, islice(texts, WHOLE_DATES)))))

    def side_by_side(self, one: int, other: int) -> bool:
        """Whether two lines are the same, or stand in one row of several cells."""
        return one == other or (self.row_of[one] == self.row_of[other] and len(self.rows[self.row_of[one]]) > 1)

    def dates_and_times(self) -> list[Clue]:
        """New clues, without labels. A time has its value; a date gets its own when it is used."""
        dates: list[Clue] = []
        times: tuple[list[Clue], ...] = ([], [], [])  # by how surely they are times of day
        for number, line in self.once(Sheet._timed_lines):
            for start, end in line.dates:
                if self._ends_in_time(number, start, end):
                    times[2].extend(self._time(number, end - 4, end))
                    end -= 5
                dates.append(Clue(DATE, number, start, end))
            for start, end in line.times:
                times[bool(_WITH_H.search(line.text, start, end))].extend(self._time(number, start, end))
            for start, end in line.loose_times:
                times[2].extend(self._time(number, start, end))
        if len(times[0]) < max(len(times[1]), 2):
            times[0].extend(times[1])
        return (dates or self._relative_days())[:CLUES] + (times[0] or times[2])[:CLUES]

    def _timed_lines(self) -> list[tuple[int, Line]]:
        return [
            (number, line) for number, line in enumerate(self.lines) if line.dates or line.times or line.loose_times
        ]

    def _relative_days(self) -> list[Clue]:
        """Words such as "tomorrow" beside a time, or in the subject, for a mail that has no date."""
        lines = ((number, line) for number, line in enumerate(self.lines) if line.times or not number)
        spans = ((number, span) for number, line in lines for span in find_relative_days(line.text))
        return [
            Clue(DATE, number, *span, day)
            for number, span in spans
            if (word := self.text(number, *span)).isalpha() and (day := parse_relative_day(word, self.page.sent()))
        ]

    def _ends_in_time(self, line: int, start: int, end: int) -> bool:
        """Whether the last digits of `12MAR 1050` are a time and no year."""
        if end - start != len("12MAR 1050") or not _PRINTED_DATE.match(self.lines[line].text, start):
            return False
        sent, digits = self.page.sent(), self.text(line, end - 4, end)
        return bool(sent and digits.isdecimal() and abs(int(digits) - sent.year) > 1)

    def _time(self, line: int, start: int, end: int) -> list[Clue]:
        text = self.text(line, start, end)
        if end == len(self.lines[line].text) and line + 1 < len(self.lines):
            half = self.lines[line + 1].text  # it may stand in a cell of its own
            text += half if half.upper() in ("AM", "PM") and text[-1].isdecimal() else ""
        if loose := re.fullmatch(r"(\d\d?)[.:]?(\d\d)(?:([AP])M?)?", text, re.IGNORECASE):
            text = f"{loose[1]}:{loose[2]}{loose[3] + 'm' if loose[3] else ''}"
        return [Clue(TIME, line, start, end, value)] if (value := parse_time(text)) else []

    def is_range(self, first: Clue, second: Clue) -> bool:
        """Whether only a dash parts two clues."""
        return first.line == second.line and bool(
            _RANGE.fullmatch(self.lines[first.line].text, first.end, second.start)
        )
