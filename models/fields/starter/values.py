"""Fills a text's placeholders in the forms of a locale, and notes which of the values are true fields."""

import re
from datetime import date, time, timedelta
from decimal import Decimal
from random import Random
from typing import Any

from babel.dates import format_date, format_skeleton, format_time
from babel.numbers import format_currency, format_decimal, get_currency_precision

from .material import Text
from .shapes import SHAPES, brand, restyled, shaped, tracking_number

PLACEHOLDER = re.compile(r"\{([a-z]+)([0-9]?)(?:\.(bare|whole))?\}")
OPEN, CLOSE = "\x02", "\x03"  # stand around an amount, date or identifier, so that a layout can stress it
_FIELDS = {  # the field of each placeholder that stands for a true value
    placeholder: field
    for field, placeholders in {
        "total": "total",
        "tax": "tax vat",
        "order_ids": "order invoice",
        "confirmation_codes": "code",
        "tracking_numbers": "tracking",
        "coupons_used": "used",
        "due_date": "due",
        "paid_on": "paid",
        "expected_delivery": "eta",
        "renews_on": "renews",
        "account": "account",
        "carrier": "carrier",
        "merchant": "payee shipper venue",
    }.items()
    for placeholder in placeholders.split()
}
_LISTS = ("order_ids", "confirmation_codes", "tracking_numbers", "coupons_used")
_DAYS = {  # from the day of the mail
    "today": (0, 0),
    "paid": (-2, 0),
    "past": (-45, -3),
    "soon": (1, 25),
    "later": (26, 90),
    "due": (3, 28),
    "eta": (1, 9),
    "renews": (3, 31),
}
_SHARES = {"amount": (0.2, 2.5), "small": (0.02, 0.2), "big": (3, 60), "original": (1.2, 4)}  # of the total
# A layout treats these like true values, so that emphasis alone does not give the answer away.
_STRESSED = ("id", "pin", "coupon", "digits", "phone", "other", "payer", "brand", "name", "shop")
_NOT_IN_DOMAIN = "[^a-z]"
_DATE_STYLES = ("short", "medium", "medium", "long", "long", "full", "yMd", "yMMMd", "MMMEd", "MMMMd", "iso")


class Values:
    """The values of one rendering. A placeholder keeps its value throughout, but for those that `_fresh` makes."""

    def __init__(self, text: Text, lines: list[str], random: Random) -> None:
        self._random, self._parts = random, text.parts
        locales = [line.split() for line in text.parts["locales"]]
        chosen = random.choice([line for line in locales if line[0].endswith(text.region or "")])
        self._locale, self.currency, self.domain, scale, *self._money_forms = chosen
        self.today = date(2023, 1, 1) + timedelta(random.randrange(1400))
        self._date_style = random.choice(_DATE_STYLES)
        self._money_form = random.choice(["", "", "", "", "¤_#", "#_¤", *self._money_forms * 2])
        self._unit = Decimal(10) ** -get_currency_precision(self.currency)
        self._known: dict[str, Any] = {"shop": self._company("shop"), "carrier": self._company("carriers")}
        self._known |= {"cur": self.currency, "year": str(self.today.year)}
        self.sender: str = self._known["carrier" if "courier" in text.flags else "shop"]
        self._known |= {
            "sender": self.sender,
            "site": f"{re.sub(_NOT_IN_DOMAIN, '', self.sender.lower())}.{self.domain}",
        }
        self._add_up({match[1] for line in lines for match in PLACEHOLDER.finditer(line)}, float(scale))
        self.truth: dict[str, Any] = {}
        self.shown: dict[str, list[str]] = {}
        self._has_order = any("{order}" in line for line in lines)

    def _round(self, amount: float | Decimal, share: float = 1) -> Decimal:
        return max(Decimal(float(amount) * share).quantize(self._unit), self._unit)

    def _add_up(self, used: set[str], scale: float) -> None:
        """Choose prices, charges and a total, so that those which the mail shows add up."""
        random, known = self._random, self._known
        prices = [self._round(scale * random.lognormvariate(3.1, 1)) for _ in range(random.choice([1, 1, 2, 2, 3, 5]))]
        if random.random() < 0.4:
            prices = [Decimal(int(price) + 1).quantize(self._unit) for price in prices]
        self._items = [(random.choice([1, 1, 1, 2, 3]), price) for price in prices]
        total = known["subtotal"] = sum((count * price for count, price in self._items), Decimal(0))
        for name, sign in (("shipping", 1), ("fee", 1), ("tip", 1), ("tax", 1), ("discount", -1)):
            known[name] = self._round(known["subtotal"], random.uniform(0.04, 0.22))
            total += sign * known[name] * (name in used)
        vat = self._round(total, 1 - 1 / random.choice([1.07, 1.1, 1.19, 1.2, 1.21, 1.25]))
        part = self._round(total, random.uniform(0.1, 0.8))
        known |= {"total": total, "vat": vat, "net": total - vat, "part": part, "rest": total - part}
        known |= {"same": total, "zero": 0 * self._unit}

    def _company(self, part: str) -> str:
        return self._random.choice(self._parts.get(part, ["*"])).replace("*", brand(self._random))

    def _money(self, amount: Decimal, style: str | None = None) -> str:
        if style == "whole":
            whole = max(5, int(float(f"{amount:.1g}")))
            return re.sub(r"[.,]00(?![0-9])", "", self._money(Decimal(whole).quantize(self._unit)))
        if not style and not self._money_form:
            return format_currency(amount, self.currency, locale=self._locale)
        number = format_decimal(amount, "#,##0.00" if self._unit < 1 else "#,##0", locale=self._locale)
        return number if style else self._money_form.replace("_", " ").replace("¤", self.currency).replace("#", number)

    def _date(self, day: date) -> str:
        if self._date_style == "iso":
            return day.isoformat()
        if "M" in self._date_style:
            return format_skeleton(self._date_style, day, locale=self._locale)
        return format_date(day, self._date_style, locale=self._locale)

    def _fresh(self, name: str) -> Any:
        """A value that differs wherever its placeholder stands."""
        random = self._random
        if name in _SHARES:
            return self._round(self._known["total"], random.uniform(*_SHARES[name]))
        if name in ("past", "soon", "later"):
            return self.today + timedelta(random.randint(*_DAYS[name]))
        if name == "time":
            return format_time(time(random.randrange(6, 23), random.randrange(0, 60, 5)), "short", locale=self._locale)
        if name == "foreign":
            code = random.choice([code for code in ("USD", "EUR", "GBP", "CHF", "THB") if code != self.currency])
            return f"{code} {format_decimal(random.uniform(5, 400), '0.00', locale=self._locale)}"
        if name == "brand":
            return brand(random)
        if name in ("id", "digits", "phone", "flight", "seat", "n", "percent", "points", "zip", "iban", "mask"):
            return shaped(random, name)
        return self.fill(random.choice(self._parts[name])) if name in ("item", "city", "address") else None

    def _lasting(self, name: str) -> Any:
        random = self._random
        if name in _DAYS:
            return self.today + timedelta(random.randint(*_DAYS[name]))
        if name == "tracking":
            return tracking_number(random)
        if name in ("account", "other"):
            return f"{random.randrange(10_000):04}"
        if name in ("venue", "shipper"):
            return restyled(random, self._company("shop"), "company")
        if name in ("payee", "payer"):
            return restyled(random, self._company(random.choice(["shop", "shop", "shop", "name"])), "descriptor")
        if name == "used" or name in SHAPES:
            return shaped(random, "coupon" if name == "used" else name)
        return random.choice(self._parts[name])

    def _note(self, name: str, value: Any, shown: str) -> None:
        field = _FIELDS[name]
        if field not in _LISTS:
            self.truth[field] = str(value)
        elif (number := value.replace(" ", "")) not in self.truth.setdefault(field, []):
            self.truth[field].append(number)
        self.shown.setdefault(field, []).append(shown)

    def _replace(self, match: re.Match[str]) -> str:
        name, key = match[1], match[1] + match[2]
        if (value := self._known.get(key)) is None and (value := self._fresh(name)) is None:
            value = self._known[key] = self._lasting(name)
        if isinstance(value, Decimal):
            shown = self._money(value, match[3])
        else:
            shown = self._date(value) if isinstance(value, date) else value
        if name in _FIELDS and not (name == "invoice" and self._has_order):
            self._note(name, value, shown)
        stressed = name in _FIELDS or name in _STRESSED or not isinstance(value, str)
        return f"{OPEN}{shown}{CLOSE}" if stressed else shown

    def _item_rows(self) -> str:
        form = self._random.choice(["{0}|{1}|{3}", "{0}|{1}|{2}|{3}", "{1} x {0}|{3}", "{0} × {1}|{3}", "{0}|{3}"])
        rows = [
            form.format(self._fresh("item"), count, self._money(price), self._money(count * price))
            for count, price in self._items
        ]
        name, count_head, price_head, sum_head = self._random.choice(self._parts["heads"]).split("|")
        heads = [f"^ {form.format(name, count_head, price_head, sum_head)}"] if "|{1}" in form else []
        return "\n".join(heads + rows)

    def fill(self, line: str) -> str:
        """The line with its values. `{items}` becomes several lines."""
        return self._item_rows() if line == "{items}" else PLACEHOLDER.sub(self._replace, line)
