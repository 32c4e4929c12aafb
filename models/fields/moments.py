"""Parses a date in a line, taking a missing year and the order of day and month from the whole mail."""

from collections.abc import Iterable
from datetime import date

from ..values.dates import Span, parse_date
from .page import Page


def read_date(page: Page, line: int, span: Span) -> str | None:
    """The order of day and month comes from this mail, else its template, else its country or the region."""
    text, sent = page.lines[line][span[0] : span[1]], page.sent()
    if day := parse_date(text, sent):
        return day
    order = page.shown_order()
    if order is None:
        order = page.usual_order() if page.day_first is None else page.day_first
    return None if order is None else parse_date(text, sent, order)


def days_ahead(page: Page, lines: Iterable[int]) -> set[str]:
    """The days after the mail's own that these lines name, without the ends of periods and offers."""
    sent, days = str(page.sent() or date.max), set()
    for line in lines:
        form = page.forms[line]
        if len(form.dates) == 1 and page.is_current(line, span := form.dates[0]):
            is_end = any(hit.role == "expires" and 0 <= span[0] - hit.end <= len(" on ") for hit in form.hits)
            if not is_end and (day := read_date(page, line, span) or _reading_ahead(page, line, span)) and day > sent:
                days.add(day)
    return days


def _reading_ahead(page: Page, line: int, span: Span) -> str | None:
    """Of the two readings of 04/05/2026, the only one within six weeks, which few terms of payment exceed."""
    text, sent = page.lines[line][span[0] : span[1]], page.sent()
    readings = (parse_date(text, sent, order) for order in (True, False))
    soon = [day for day in readings if day and sent and 0 < (date.fromisoformat(day) - sent).days <= 42]
    return soon[0] if len(soon) == 1 else None
