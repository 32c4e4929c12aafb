"""How each country writes amounts and dates."""

from datetime import date

from msgspec import Struct


class Locale(Struct, frozen=True):
    """The patterns are for `str.format`."""

    currency: str
    money_pattern: str
    date_pattern: str
    decimal_comma: bool = False
    thousands: str = ","
    months: tuple[str, ...] = ()

    def money(self, cents: int) -> str:
        whole = f"{cents // 100:,}".replace(",", self.thousands) if cents >= 100_000 else cents // 100
        return self.money_pattern.format(f"{whole}{',' if self.decimal_comma else '.'}{cents % 100:02}")

    def day(self, day: date) -> str:
        month = self.months[day.month - 1] if self.months else ""
        return self.date_pattern.format(d=day.day, m=day.month, y=day.year, month=month)


def decimal(cents: int) -> str:
    """An amount as events have it."""
    return f"{cents // 100}.{cents % 100:02}"
