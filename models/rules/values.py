"""Turns the text that an XPath selected into a field's value: applies the regex, trims, and parses by type."""

import re
from collections.abc import Iterator
from datetime import UTC, date, datetime
from typing import Any, NamedTuple

from ...schemas.rules import RuleValue, ValueType
from ..errors import BadInput
from ..values.dates import parse_date, parse_moment
from ..values.identifiers import parse_id
from ..values.money import parse_money
from .tree import Tree

LONGEST_REGEX = 500
REGEX_BYTES = 1 << 20
LARGEST_PROGRAM = 5000  # RE2's instructions; a Unicode class such as \pL takes about 1,200
WORK_A_STEP = 200  # RE2's worst case is one instruction for each byte, at 5 to 10 ns
GROUPS_A_PASS = 50  # RE2 copies every group's place as it goes: this many double its time
LONGEST_VALUE = 2000
LONGEST_TRIM = 100  # each character that is taken off is sought among these
_INTEGER = re.compile(r"(?<![0-9])[0-9]{1,9}(?![0-9])")
_SOME_MOMENT = datetime(2026, 3, 14, 15, 9, tzinfo=UTC)


class Locale(NamedTuple):
    """What is needed to read a mail's dates and amounts: its day of sending, order of day and month, and country."""

    sent: date | None
    day_first: bool | None
    country: str | None


class Value(NamedTuple):
    text: str
    currency: str | None = None


def compile_regex(pattern: str) -> Any:
    """Compile a user's regex with RE2, whose time is linear in the text. Raises BadInput."""
    import re2

    if len(pattern) > LONGEST_REGEX:
        raise BadInput(f"the regex is longer than {LONGEST_REGEX} characters")
    options = re2.Options()
    options.log_errors, options.max_mem = False, REGEX_BYTES
    try:
        regex = re2.compile(pattern, options)
    except re2.error as error:
        said = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else str(error)
        raise BadInput(f"not RE2, which has no look-around or back-references: {said.partition(':')[0]}") from None
    if regex.programsize > LARGEST_PROGRAM:
        raise BadInput("a runaway: the regex is too large once its repeats are written out")
    return regex


def matches(tree: Tree, regex: Any, text: str) -> Iterator[str]:
    """The first group of each match, else the whole of it. Each search costs the steps to read all the text."""
    work = len(text.encode()) * regex.programsize * (1 + regex.groups // GROUPS_A_PASS)
    steps = 10 + 4 * regex.groups + work // WORK_A_STEP
    tree.spend(steps)
    for match in regex.finditer(text):
        yield next((group for group in match.groups() if group is not None), match.group(0))
        tree.spend(steps)


def check_format(layout: str) -> None:
    try:
        whole = datetime.strptime(_SOME_MOMENT.strftime(layout), layout).date() == _SOME_MOMENT.date()
    except (ValueError, re.error):
        whole = False
    if not whole or len(layout) > 64:
        raise BadInput("not a short strptime format with a year, a month and a day")


def convert(tree: Tree, text: str, spec: RuleValue, kind: ValueType, id_kind: str, locale: Locale) -> Value | None:
    """Parse a text as a value of the given type. None if it holds no such value."""
    text = tree.spend_on(text).strip(" " + spec.trim)
    if not text or len(text) > LONGEST_VALUE:
        return None
    tree.spend(10 + len(text))
    found: str | None = text
    if kind == "money":
        money = parse_money(text, locale.country)
        return Value(*money) if money else None
    if kind == "integer":
        found = str(int(digits[0])) if (digits := _INTEGER.search(text)) else None
    elif kind == "id":
        found = parse_id(text, id_kind)
    elif spec.format:
        found = _by_format(text, spec.format, kind)
    elif kind != "text":
        found = (parse_date if kind == "date" else parse_moment)(text, locale.sent, locale.day_first)
    return Value(found) if found else None


def _by_format(text: str, layout: str, kind: ValueType) -> str | None:
    try:
        moment = datetime.strptime(text, layout)
    except ValueError:
        return None
    timed = kind == "datetime" and re.search("%[HIXc]", layout)
    return (moment if timed else moment.date()).isoformat()
