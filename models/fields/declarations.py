"""The fields that are found by ranking. Each is declared here once, and its words stand in each `fields.toml`."""

import re
from dataclasses import dataclass
from typing import Literal

PLAINLY_LABELLED = 0.6  # of the threshold. All thresholds were set on held-out texts and public mail
ValueType = Literal["amount", "date", "id", "digits", "name"]


@dataclass(frozen=True, slots=True)
class Field:
    """How one of `Fields` is found."""

    type: ValueType  # which candidates it is chosen from
    roles: tuple[str, ...]  # the lists in `fields.toml` that label it, the most telling first
    many: bool = False  # whether it holds a list
    form: str = ""  # a pattern that its candidates must match, with each digit written as 0
    needs: tuple[str, ...] = ()  # it is given only beside one of these fields
    threshold: float = 0.4  # a candidate with a lower probability is left out

    def passes(self, score: float, role: str) -> bool:
        """With the field's plainest label, a candidate needs less."""
        return score >= self.threshold * (PLAINLY_LABELLED if role == self.roles[0] else 1)

    def admits(self, masked: str) -> bool:
        return not self.form or re.match(self.form, masked) is not None


_DATED = ".*0"  # no "tomorrow" or "Friday"
RANKED = {
    "total": Field("amount", ("grand", "total", "amount", "spent", "price"), threshold=0.3),
    "tax": Field("amount", ("tax",), needs=("total",)),
    "order_ids": Field("id", ("order", "receipt", "order_word", "receipt_word"), many=True),
    "confirmation_codes": Field("id", ("booking", "booking_word", "reference"), many=True, form=".{5}"),
    "tracking_numbers": Field("id", ("tracking", "tracking_word"), many=True, form="(?=.{7})(?:.*?0){4}"),
    "coupons_used": Field(
        "id", ("coupon_used", "coupon", "coupon_word"), many=True, form=".*[A-Za-z]", needs=("total", "order_ids")
    ),
    "due_date": Field("date", ("due", "debit_on"), form=_DATED),
    "paid_on": Field("date", ("paid_on",), form=_DATED, needs=("total",)),
    "expected_delivery": Field("date", ("expected_delivery",)),
    "renews_on": Field("date", ("renews_on",), form=_DATED),
    "account": Field("digits", ("account", "account_word")),
    "merchant": Field("name", ("merchant", "shipper", "merchant_word"), threshold=0.35),
    "carrier": Field("name", ("carrier",), threshold=0.55),
}

# For each type, the roles that label a value which is none of these fields.
OTHER_ROLES: dict[ValueType, tuple[str, ...]] = {
    "amount": ("former", "held", "bound", "part", "aside", "ignore"),
    "date": ("former", "dated", "expires", "check_in", "check_out", "when", "ignore"),
    "id": ("account", "flight", "ignore"),
    "digits": ("order", "receipt", "booking", "tracking", "order_word", "receipt_word", "flight", "ignore"),
    "name": ("seller", "host", "person", "hotel", "venue", "tracking_word", "order_word", "account_word", "ignore"),
}


def fields_of(type: ValueType) -> list[str]:
    """The names of the fields that are chosen from candidates of a type."""
    return [name for name, field in RANKED.items() if field.type == type]


def roles_of(type: ValueType) -> tuple[str, ...]:
    """The roles that can label a value of a type. Where a phrase is listed under several, the first holds."""
    return (*(role for name in fields_of(type) for role in RANKED[name].roles), *OTHER_ROLES[type])
