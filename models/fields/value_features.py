"""The value of a candidate, and the features that only its digits can give: sums, repeats, check digits, dates."""

from collections.abc import Callable, Sequence
from datetime import date

from ..values.dates import Span, parse_date
from ..values.identifiers import PARCEL, is_parcel
from ..values.money import amount_of, parse_money
from ..values.relative import parse_relative_day
from .declarations import RANKED, ValueType
from .features import Candidate, is_negative
from .merchants import is_sender
from .moments import read_date
from .page import Page

ADDENDS = 25  # amounts above a sum that may make it up
NEAR = 8  # lines
FIXED = "it is the same in all mails of the template"
SUM = "it is the sum of the other totals"
_SUMS = RANKED["total"].roles[:2]
_APART = ("held", "bound", "former")
_DAYS = ((-20, "weeks before"), (-1, "days before"), (0, "on the day of"), (10, "days after"), (45, "weeks after"))

Varies = Callable[[int, Span], bool]


def value_at(page: Page, line: int, span: Span, type: ValueType) -> str | None:
    """The text at a place, as a field of this type holds it. None if it is no such value."""
    text = page.lines[line]
    if type == "amount":
        for price in page.forms[line].prices:
            if price.first < span[1] and span[0] < price.last:
                return amount_of(text[price.first : price.last], price.sign)
        money = parse_money(text[span[0] : span[1]] + (_cents_below(page, line) if span[1] == len(text) else ""))
        return money.amount if money else None
    if type == "date":
        written = text[span[0] : span[1]]
        return (
            read_date(page, line, span) if any(map(str.isdigit, written)) else parse_relative_day(written, page.sent())
        )
    value = text[span[0] : span[1]]
    return (value.replace(" ", "").lstrip("#") if type == "id" else value.strip()) or None


def _cents_below(page: Page, line: int) -> str:
    """A large price may be laid out in blocks: its sign, its whole number, perhaps a point, and its cents."""
    below = [form.text for form in page.forms[line + 1 : line + 3]]
    if below == [".", "00"]:
        return f".{page.lines[line + 2]}"
    return f".{page.lines[line + 1][-2:]}" if below[:1] in (["00"], [".00"], [",00"]) else ""


class ValueFeatures:
    """The values of all candidates of one type on a page, and what they say of each other."""

    def __init__(self, page: Page, type: ValueType, found: Sequence[Candidate], varies: Varies | None = None) -> None:
        self._page, self._type, self._found, self._varies = page, type, found, varies
        self.values = [value_at(page, candidate.line, candidate.span, type) for candidate in found]
        self._numbers = [round(1000 * float(value or 0)) for value in self.values] if type == "amount" else []
        self._keys: Sequence[object] = self._numbers or [value and value.casefold() for value in self.values]

    def features(self, place: int) -> list[str]:
        """Those of the candidate with this number."""
        candidate, key = self._found[place], self._keys[place]
        twins = [
            other for other, same in zip(self._found, self._keys, strict=True) if same == key and other is not candidate
        ]
        features = [f"its value also has the label <{role}>" for role in sorted({twin.role for twin in twins}) if role]
        if twins:
            features.append("its value is also in the subject" if not twins[0].line else "its value is repeated")
        if self._varies and not self._varies(candidate.line, candidate.span):
            features.append(FIXED)
        if self._type == "amount":
            features += self._of_amount(place)
        elif self._type == "date":
            features += self._of_date(place)
        elif self._type == "id":
            features += self._of_id(self.values[place] or "")
        elif self._type == "name" and is_sender(self.values[place] or "", self._page.shape):
            features.append("it is the sender")
        return features

    def _of_amount(self, place: int) -> list[str]:
        numbers, role, line = self._numbers, self._found[place].role, self._found[place].line
        number = numbers[place]
        if not number:
            totalled = any(n and other.role in _SUMS for other, n in zip(self._found, numbers, strict=True))
            return ["it is zero", *["it is zero, and another total is not"] * totalled]
        mine = f"<{role}>" if role else "no close label"
        features = []
        # Balances, limits and old prices take no part in a comparison of sizes.
        rivals = [
            (other.role, n)
            for other, n in zip(self._found, numbers, strict=True)
            if n and n != number and other.role not in _APART
        ]
        if role not in _APART:
            near = [
                n
                for other, n in zip(self._found, numbers, strict=True)
                if abs(other.line - line) <= NEAR and other.role not in _APART
            ]
            features += ["it is the largest of the amounts near it"] * (len(set(near)) > 1 and number == max(near))
            features += ["it is the only amount"] * (not rivals)
        if any(n > number and theirs in _SUMS for theirs, n in rivals):
            features.append(f"it has {mine}, and a larger amount is called a total")
        if role and any(theirs == role for theirs, _ in rivals):
            features.append(f"another amount has the label {mine} too")
        if self.is_sum(place):
            features += ["it is the sum of the amounts above it", f"it is a sum, with {mine}"]
        called = {n for theirs, n in rivals if theirs in _SUMS}
        if len(called) > 1 and sum(called) == number:
            features.append(SUM)
        if any(self._adds_up(place, end) for end in range(place + 2, min(place + 7, len(numbers)))):
            features.append(f"it has {mine}, and adds up with what follows to a larger sum")
        return features

    def _signed(self, place: int) -> int:
        candidate = self._found[place]
        return (
            -self._numbers[place]
            if is_negative(self._page.forms[candidate.line], candidate.span)
            else self._numbers[place]
        )

    def _adds_up(self, first: int, end: int) -> bool:
        numbers = self._numbers
        return numbers[end] > numbers[first] and sum(map(self._signed, range(first, end))) == numbers[end]

    def is_sum(self, place: int) -> bool:
        """Whether two or more amounts just above make this one. One of them may be left out, as an included tax is."""
        total, addends, target = 0, [], self._numbers[place]
        for above in range(place - 1, max(place - ADDENDS, 0) - 1, -1):
            if number := self._signed(above):
                total += number
                addends.append(number)
                if (total == target and len(addends) > 1) or (len(addends) > 2 and total - target in addends[:3]):
                    return True
        return False

    def _of_date(self, place: int) -> list[str]:
        value, sent = self.values[place], self._page.sent()
        if not value:
            candidate = self._found[place]
            text = self._page.lines[candidate.line][slice(*candidate.span)]
            value = parse_date(text, sent, True)
        if not value or not sent:
            return []
        days = (date.fromisoformat(value) - sent).days
        features = [f"it is {next((name for most, name in _DAYS if days <= most), 'months after')} the mail's date"]
        return features + [f"it has <{self._found[place].role}>, and is past"] * (
            days < 0 and self._found[place].role != ""
        )

    def _of_id(self, value: str) -> list[str]:
        features = []
        if PARCEL.fullmatch(value) and is_parcel(value):
            features.append("it has a parcel number's prefix or check digit")
        if len(value) == 4 and value.startswith(("19", "20")):
            features.append("it may be a year")
        return features
