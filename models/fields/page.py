"""`Page`: a mail as lines of text, with its likely country and its order of day and month."""

from collections.abc import Callable, Sequence
from datetime import date
from functools import wraps
from typing import Any, TypeVar, cast

from msgspec import Struct

from ...schemas.shape import HIDDEN, QUOTED, STRUCK, Shape
from ..values.dates import Span, day_order
from ..values.regions import MONTH_FIRST
from .forms import LONGEST
from .lines import body_lines, loose_lines
from .quotes import quoted_lines
from .vocabulary import COUNTRIES, CUES

REMEMBERED = 256  # results for one run of forms
TELLING_DATES = 20
_COUNTRY_CUES = {CUES[country]: country for country in COUNTRIES}
_ANY_COUNTRY = sum(_COUNTRY_CUES)
_NO_COUNTRY = frozenset(("co", "io", "ai", "me", "tv", "fm", "ly", "to", "cc", "gg", "so", "sh"))  # sold to everyone

Function = TypeVar("Function", bound=Callable[..., Any])


class Find(Struct, frozen=True, gc=False):
    """A value's place, and the label that led to it."""

    role: str
    line: int
    span: Span
    anchor: int  # 0 where no label did
    offset: int = 0  # lines from the label to the value
    score: float = 1.0  # the probability that the ranker gave it


Found = dict[str, list[Find]]  # by role, or by field


def by_forms(function: Function) -> Function:
    """Remember a result for all pages with the same forms.

    The function may read its arguments and the page's forms and frame, but not its digits or its shape.
    Callers must not change the result.
    """

    @wraps(function)
    def remembering(page: "Page", *arguments: object) -> object:
        key, memo = (function, arguments), page.memo
        result = memo.get(key, memo)
        if result is memo:
            if len(memo) >= REMEMBERED:
                memo.clear()
            result = memo[key] = function(page, *arguments)
        return result

    return cast(Function, remembering)


class Page:
    """The lines of a mail's body, or the given lines of a document or of pictures that it carries."""

    __slots__ = ("_quoted", "cues", "day_first", "forms", "frame", "in_body", "lines", "memo", "shape")

    def __init__(self, shape: Shape, lines: Sequence[str] | None = None) -> None:
        self.shape, self.in_body = shape, lines is None
        self.frame, self.lines, outline = body_lines(shape) if lines is None else loose_lines(lines)
        self.forms, self.cues, self.memo = outline.forms, outline.cues, outline.memo
        self.day_first: bool | None = None  # what the template's earlier mails showed
        self._quoted: frozenset[int] | None = None

    def text(self, find: Find) -> str:
        start, end = find.span
        return self.lines[find.line][start:end]

    def leaves(self, line: int) -> list[tuple[int, Span]]:
        """The number of each of the shape's leaves in a line, and where it stands there."""
        starts = self.frame.leaves
        if not line or not self.in_body:
            return []
        text, found, at = self.lines[line], [], 0
        for leaf in range(starts[line], starts[line + 1] if line + 1 < len(starts) else len(self.frame.marks)):
            words = self.shape.leaves[leaf][:LONGEST]
            start = max(text.find(words, at), at)
            at = start + len(words)
            found.append((leaf, (start, at)))
        return found

    def marks(self, line: int, span: Span | None = None) -> int:
        """The bits of `Shape.marks` at the start of a span, or those that a whole line has."""
        shared, mixed = self.frame.line_marks[line]
        if mixed and span:
            shared = next((self.frame.marks[leaf] for leaf, (_, end) in self.leaves(line) if end > span[0]), shared)
        if self._quoted is None:  # a forward quotes the very mail that is to be read
            self._quoted = frozenset() if self.shape.forwarded else self._quoted_lines()
        return shared | QUOTED if line in self._quoted else shared & ~QUOTED

    @by_forms
    def _quoted_lines(self) -> frozenset[int]:
        return quoted_lines(self.forms, self.frame.line_marks)

    def is_current(self, line: int, span: Span | None = None) -> bool:
        """Whether the reader sees this text as the mail's own: not struck out, hidden or quoted."""
        return not self.marks(line, span) & (STRUCK | HIDDEN | QUOTED)

    def sent(self) -> date | None:
        return date.fromisoformat(self.shape.date[:10]) if self.shape.date else None

    def country(self) -> str | None:
        """By the sender's domain, else the one country that the text names."""
        ending = self.shape.sender_domain.rpartition(".")[2]
        if len(ending) == 2 and ending not in _NO_COUNTRY:
            return ending
        return _COUNTRY_CUES.get(self.cues & _ANY_COUNTRY)

    def shown_order(self) -> bool | None:
        """Whether the day comes first, by the first date of this page that can be read in one way only."""
        for line, (start, end) in self._numeric_dates():
            if (order := day_order(self.lines[line][start:end])) is not None:
                return order
        return None

    @by_forms
    def _numeric_dates(self) -> list[tuple[int, Span]]:
        numeric = (line for line, form in enumerate(self.forms) if "0/0" in form.text or "0-0" in form.text)
        return [(line, span) for line in numeric for span in self.forms[line].dates][:TELLING_DATES]

    def usual_order(self) -> bool | None:
        """Whether the day comes first, by the mail's country and language, else by the readers' region."""
        country, region, worded = self.country(), self.shape.region, self.cues & CUES["day_first"]
        if country in ("ca", "ph") or (country == "us" and worded):
            pass  # either order is in use
        elif country or worded:
            return country not in MONTH_FIRST
        return region not in MONTH_FIRST if region else None
