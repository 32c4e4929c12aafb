"""What a country says about the way its mail writes dates. Countries are ISO 3166 codes in lower case."""

import re

from ..errors import CannotRun
from .money import COUNTRIES

# Where `3/4` is in March: the United States, the countries that follow it, and those that put the year first.
MONTH_FIRST = frozenset("us as gu mp pr um vi ca ph fm mh pw bz cn hu jp kp kr mn tw".split())  # noqa: SIM905
_REGION = re.compile(r"(?:[a-z]{2,3}[-_])?([a-z]{2})(?:\.utf-?8)?")


def country_of(region: str) -> str:
    """The country of a code such as `CA`, or of a locale such as `fr-CA`. Raises CannotRun if there is none."""
    match = _REGION.fullmatch(region.strip().lower())
    country = match[1].replace("uk", "gb") if match else ""
    if country not in COUNTRIES:
        raise CannotRun(f"--region takes a country's two-letter code, such as US or DE, and {region!r} is none")
    return country
