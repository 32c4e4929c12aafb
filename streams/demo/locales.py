"""How each country writes amounts and dates."""

from datetime import date

from msgspec import Struct

from ...models.languages.cldr import calendar


class Locale(Struct, frozen=True):
    """One country's formats, as patterns for `str.format`."""

    currency: str
    money_pattern: str
    date_pattern: str
    decimal_comma: bool = False
    thousands: str = ","
    language: str = "en"
    months: str = "months"  # or `months_abbreviated`

    def money(self, cents: int) -> str:
        whole = f"{cents // 100:,}".replace(",", self.thousands) if cents >= 100_000 else cents // 100
        return self.money_pattern.format(f"{whole}{',' if self.decimal_comma else '.'}{cents % 100:02}")

    def day(self, day: date) -> str:
        month = calendar(self.language)[self.months][day.month - 1]
        return self.date_pattern.format(d=day.day, m=day.month, y=day.year, month=month)


def decimal(cents: int) -> str:
    """An amount as events have it."""
    return f"{cents // 100}.{cents % 100:02}"
