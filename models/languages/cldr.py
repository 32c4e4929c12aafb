"""Month names, weekdays and currencies from Babel, which carries the Unicode CLDR.

Loading all our locales from Babel would slow every start, and a new Babel could change stored masks. So
`python -m mailstencil.streams.starter` saves its answers in `cldr.json`. Babel itself is imported only for a language
that the file lacks.
"""

import json
from functools import cache
from pathlib import Path
from typing import Any

from . import folders

SAVED = Path(__file__).with_name("cldr.json")


@cache
def saved() -> dict[str, Any]:
    return dict(json.loads(SAVED.read_bytes()))


def calendar(code: str) -> dict[str, list[str]]:
    """A language's `months` and `days` as they stand in a date, and the same with `_abbreviated`."""
    return saved()["calendars"].get(code) or _babel_calendar(code)


def _babel_calendar(code: str) -> dict[str, list[str]]:
    from babel import Locale

    locale = Locale.parse(code)
    return {
        unit + suffix: [name for _, name in sorted(getattr(locale, unit)["format"][width].items())]
        for unit in ("months", "days")
        for suffix, width in (("", "wide"), ("_abbreviated", "abbreviated"))
    }


def _present_currencies() -> dict[str, str]:
    """The first legal tender of each country."""
    from babel.core import get_global

    return {
        country: code
        for country, uses in get_global("territory_currencies").items()
        for code, _, end, tender in reversed(uses)
        if tender and end is None
    }


def from_babel() -> dict[str, Any]:
    """The content of `cldr.json`: calendars, and the sign, countries and decimals of each recent currency."""
    from babel.core import get_global
    from babel.numbers import get_currency_precision, get_currency_symbol

    uses = [use for territory in get_global("territory_currencies").values() for use in territory]
    codes = {code for code, _, end, tender in uses if tender and (end is None or end[0] >= 2020)}
    return {
        "calendars": {code: _babel_calendar(code) for code in folders()},
        "signs": {code: get_currency_symbol(code, "en") for code in sorted(codes)},
        "countries": {country.lower(): code for country, code in sorted(_present_currencies().items())},
        "three_decimals": sorted(code for code in codes if get_currency_precision(code) == 3),
    }
