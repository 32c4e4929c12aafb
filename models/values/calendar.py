"""The names of months and weekdays. Each language chooses, in `[dates] use`, where its names count."""

from ..languages import folders, word_lists
from ..languages.cldr import calendar
from .normalise import plain


def _languages(use: str) -> list[str]:
    return [code for code in folders() if use in word_lists("dates", code).get("use", ())]


def month_numbers(*, all_abbreviations: bool = False) -> dict[str, int]:
    """Each month's number, by its names in `plain` spelling.

    Some abbreviations are everyday words elsewhere (Polish `sie`, Czech `pro`). Ask for all of them only where the
    text is known to be a date.
    """
    abbreviated = list(folders()) if all_abbreviations else _languages("abbreviations")
    lists = [calendar(code)["months_abbreviated"] for code in abbreviated]
    lists += [calendar(code)["months"] for code in folders()]
    numbers = {plain(name).rstrip("."): number for names in lists for number, name in enumerate(names, 1)}
    numbers |= {plain(name): int(number) for number, names in word_lists("months").items() for name in names}
    return {name: number for name, number in numbers.items() if name.isalpha()}


def month_names(use: str) -> set[str]:
    """The months' full names and `short_months`, in lower case, in the languages used for `masks` or `features`."""
    lists = (calendar(code)["months"] + word_lists("dates", code).get("short_months", []) for code in _languages(use))
    return {name.lower() for names in lists for name in names}


def weekday_names(width: str = "days") -> set[str]:
    """The weekdays that masks and features take as part of a date. `width` may also be `days_abbreviated`."""
    return {name.lower() for code in _languages("weekdays") for name in calendar(code)[width]}
