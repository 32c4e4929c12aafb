"""Parses a date or time in a line, taking a missing year and the order of day and month from the whole mail."""

from ..values.dates import Span, parse_date, parse_time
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


def read_time(page: Page, line: int, span: Span) -> str | None:
    return parse_time(page.lines[line][span[0] : span[1]])
