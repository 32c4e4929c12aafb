"""The time zones of airports."""

from functools import cache


@cache
def _zones() -> dict[str, str]:
    import airportsdata

    return {code: airport["tz"] for code, airport in airportsdata.load("IATA").items()}


def zone_of(code: str | None) -> str | None:
    return _zones().get(code) if code else None
