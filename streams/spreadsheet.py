"""Makes text safe to open in a spreadsheet, which would otherwise run a cell that looks like a formula."""

import re

# The triggers are OWASP's, with their full-width forms. Spreadsheets may skip blanks and controls before one.
_FORMULA = re.compile(r"[\t\r\n]|[\s\x00-\x1f\ufeff\u200b]*[=+\-@＝＋－＠]")
# A signed number, or a dash for "none", can call nothing, and quoting it would spoil a column of figures.
_HARMLESS = re.compile(r"[+-]?[$€£¥]?[0-9][0-9.,]*(?:[eE][+-]?[0-9]+)?%?|[+-]\.[0-9]+%?|-+|\+")
# Where the list separator is `;`, a spreadsheet starts a new cell after each one, and after a tab or line break.
_AFTER_SEPARATOR = re.compile(r'(?<=[;\t\r\n])(?=[ "]*(?:[=@＝＠]|[+\-＋－][^;\t\r\n]*[(|!]))')


def safe_cell(text: str) -> str:
    """`text`, with an apostrophe before anything that a spreadsheet would take for a formula."""
    if _FORMULA.match(text) and not _HARMLESS.fullmatch(text):
        text = "'" + text
    return _AFTER_SEPARATOR.sub("'", text)
