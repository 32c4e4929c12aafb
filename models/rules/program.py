"""Checks a rule and compiles it into a `Program`, which reads the rule's fields from a mail.

A rule succeeds on a mail when it finds its anchor and every field that is not optional. Otherwise it gives nothing.
An error names the key of the rule where it arose, and quotes neither the rule's values nor the mail.
"""

import re
from collections.abc import Callable, Iterator
from hashlib import blake2b
from typing import Any, TypeVar

import msgspec

from ...schemas.fields import Fields
from ...schemas.rules import RULE_SCHEMA, Rule, RuleField, RuleValue, ValueType
from ..errors import BadInput
from ..structure.folding import fold
from ..values.money import currency_of
from . import values
from .expressions import Expression
from .tree import StepLimitError, Tree
from .values import Locale, Value
from .xpath import compile_xpath

Keys = tuple[str, ...]  # the path to a key of a rule, such as ("fields", "total", "xpath")
Compiled = TypeVar("Compiled")

LARGEST_RULE = 32_000  # bytes
NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,79}")
_IDS = {"template": r"[0-9a-f]{16}-[0-9a-f]{16}", "m_cluster": r"[0-9a-f]{16}", "domain": r"[^\s@/*.]+(\.[^\s@/*.]+)*"}
LISTS = {"order_ids": "order", "confirmation_codes": "booking", "tracking_numbers": "tracking"}
LISTS["coupon_codes"] = "coupon"
# The types that each field may have. The first is its default.
_TEXT: tuple[ValueType, ...] = ("text", "id")
_MOMENT: tuple[ValueType, ...] = ("datetime", "date")
_DAY = _MOMENT[::-1]
_ANY: tuple[ValueType, ...] = (*_TEXT, *_DAY, "money", "integer")
TYPES: dict[str, tuple[ValueType, ...]] = {
    **dict.fromkeys(("merchant", *LISTS, "currency", "direction", "offer_text"), _TEXT),
    **dict.fromkeys(("due_date", "offer_expires"), _DAY),
    "total": ("money",),
}
# A row needs its first part.
GROUPS: dict[str, dict[str, tuple[ValueType, ...]]] = {
    "items": {"name": _TEXT, "quantity": ("integer",), "amount": ("money",)},
    "flights": {"number": _TEXT, "from": _TEXT, "to": _TEXT, "departs": _MOMENT, "arrives": _MOMENT},
    "stays": {"name": _TEXT, "check_in": _DAY, "check_out": _DAY},
    "events": {"name": _TEXT, "starts": _MOMENT, "ends": _MOMENT, "location": _TEXT},
}
_NEEDED = {"items": "name", "flights": "number"}


class Fault(BadInput):
    """What is wrong with a rule, or why it failed on a mail."""

    def __init__(self, keys: Keys, cause: str) -> None:
        said = ".".join(key if NAME.fullmatch(key) else "?" for key in keys)
        super().__init__(f"{said}: {cause}" if said else cause)
        self.keys = keys


def _compiled(keys: Keys, make: Callable[[str], Compiled], text: str | None) -> Compiled | None:
    try:
        return None if text is None else make(text)
    except BadInput as error:
        raise Fault(keys, str(error)) from None


def _anchor(text: str) -> Expression:
    if (expression := compile_xpath(text)).type != "nodes":
        raise BadInput("this XPath must select elements or text, not an attribute")
    return expression


class _FieldReader:
    """Reads one field of a rule: its values, or its rows if it is a group such as `items`."""

    def __init__(self, keys: Keys, spec: RuleValue, types: tuple[ValueType, ...], group: bool = False) -> None:
        if not NAME.fullmatch(keys[-1]):
            raise Fault(keys, "a name is up to 80 letters, digits and `_.-`")
        self.keys, self.spec, self.type = keys, spec, spec.type or types[0]
        self.parts: dict[str, _FieldReader] = {}
        self._anchor = _compiled((*keys, "anchor"), _anchor, spec.anchor)
        self._xpath = _compiled((*keys, "xpath"), _anchor if group else compile_xpath, spec.xpath)
        self._regex = _compiled((*keys, "regex"), values.compile_regex, spec.regex)
        _compiled((*keys, "format"), values.check_format, spec.format)
        if self.type not in types:
            raise Fault((*keys, "type"), f"must be {' or '.join(types)}")
        for key, text, most in (("trim", spec.trim, values.LONGEST_TRIM), ("value", spec.value, values.LONGEST_VALUE)):
            if len(text or "") > most:
                raise Fault((*keys, key), f"holds {most:,} characters at most")
        if spec.format and self.type not in _DAY:
            raise Fault((*keys, "format"), "only a date or a datetime has a format")
        if group and (spec.regex or spec.trim or spec.type or spec.value):
            raise Fault(keys, "a group has no regex, trim, type or value: its parts do")

    def selected(self, tree: Tree, start: int) -> Iterator[Any]:
        assert self._xpath is not None
        for anchor in self._anchor.run(tree, start, 1, 1) if self._anchor else (start,):
            yield from self._xpath.run(tree, anchor, 1, 1)

    def values(self, tree: Tree, start: int, locale: Locale) -> Iterator[Value]:
        spec, name = self.spec, self.keys[-1]
        for node in self.selected(tree, start):
            if spec.value is not None and not self._regex:
                text = spec.value
            else:
                text = fold(node) if isinstance(node, str) else tree.visible_text(node)
            for piece in values.matches(tree, self._regex, text) if self._regex else (text,):
                value = values.convert(tree, spec.value or piece, spec, self.type, LISTS.get(name, "order"), locale)
                if value and self.keys[0] == "fields":
                    value = _checked(name, value, locale)
                if value:
                    yield value

    def rows(self, tree: Tree, start: int, locale: Locale) -> Iterator[dict[str, str]]:
        """A row that lacks a part, as a table's heading does, is passed over."""
        for node in dict.fromkeys(self.selected(tree, start)):
            row = {}
            for name, part in self.parts.items():
                if value := next(part.values(tree, node, locale), None):
                    row[name] = value.text
                elif not part.spec.optional:
                    break
            else:
                if row:
                    yield row


def _checked(name: str, value: Value, locale: Locale) -> Value | None:
    if name == "currency":
        code = currency_of(value.text, locale.country) or value.text
        return Value(code) if re.fullmatch("[A-Z]{3}", code) else None
    if name == "direction" and value.text not in ("in", "out"):
        return None
    return Value(value.text.replace(" ", "")) if name == "number" else value


def _field(table: str, name: str, spec: RuleField) -> _FieldReader:
    keys, custom = (table, name), table == "custom"
    if not custom and name not in TYPES and name not in GROUPS:
        raise Fault(keys, f"no such field (there are {', '.join([*TYPES, *GROUPS])}); your own go under `custom`")
    if not custom and (name in GROUPS) != bool(spec.parts):
        raise Fault(keys, "has no parts" if spec.parts else f"needs `parts`, of {', '.join(GROUPS[name])}")
    if not custom and spec.many:
        raise Fault((*keys, "many"), "is for custom fields: the others are lists or not by their names")
    if not custom and spec.value is not None and not _checked(name, Value(spec.value), Locale(None, None, None)):
        raise Fault((*keys, "value"), "must be `in` or `out`" if name == "direction" else "must be an ISO code")
    reader = _FieldReader(keys, spec, _ANY if custom else TYPES.get(name, _TEXT), bool(spec.parts))
    for part, inner in spec.parts.items():
        if not custom and part not in GROUPS[name]:
            raise Fault((*keys, "parts", part), f"no such part (there are {', '.join(GROUPS[name])})")
        reader.parts[part] = _FieldReader((*keys, "parts", part), inner, _ANY if custom else GROUPS[name][part])
    needed = None if custom else _NEEDED.get(name)
    if needed and (needed not in spec.parts or spec.parts[needed].optional):
        raise Fault(keys, f"needs the part `{needed}`, which cannot be optional")
    return reader


class Program:
    """A compiled rule. `version` is its name with a hash of its content, so it changes with every edit."""

    def __init__(self, rule: Rule) -> None:
        """Raises Fault."""
        self.rule, encoded = rule, msgspec.json.encode(rule)
        self.version = f"{rule.name}@{blake2b(encoded, digest_size=4).hexdigest()}"
        if len(encoded) > LARGEST_RULE:
            raise Fault((), f"a rule holds {LARGEST_RULE:,} bytes at most")
        if rule.schema != RULE_SCHEMA:
            raise Fault(("schema",), f"this mailstencil reads rules of schema {RULE_SCHEMA}")
        if not NAME.fullmatch(rule.name):
            raise Fault(("name",), "a name is up to 80 letters, digits and `_.-`")
        if (rule.template is None) == (rule.domain is None) or (rule.template and rule.m_cluster):
            raise Fault((), "attach the rule to a `template`, to a `domain`, or to a `domain` and an `m_cluster`")
        for key, pattern in _IDS.items():
            if (given := getattr(rule, key)) is not None and not re.fullmatch(pattern, given):
                raise Fault((key,), f"not a whole {key}, as events give it")
        if not rule.fields and not rule.custom:
            raise Fault((), "the rule has no fields")
        self._anchor = _compiled(("anchor",), _anchor, rule.anchor)
        tables = {"fields": rule.fields, "custom": rule.custom}
        self._readers = [_field(table, name, spec) for table in tables for name, spec in tables[table].items()]

    def run(self, tree: Tree, locale: Locale) -> Fields:
        """Read the fields from a mail, within `tree.steps`. Raises Fault if the rule fails on it."""
        if self.rule.day_first is not None:
            locale = locale._replace(day_first=self.rule.day_first)
        found: dict[str, dict[str, Any]] = {"fields": {}, "custom": {}}
        keys: Keys = ("anchor",)
        try:
            starts = self._anchor.run(tree, 0, 1, 1) if self._anchor else [0]
            if not starts:
                raise Fault(keys, "not found")
            for reader in self._readers:
                keys = reader.keys
                if not _fill(found[keys[0]], reader, tree, starts[0], locale) and not reader.spec.optional:
                    selected = any(True for _ in reader.selected(tree, starts[0]))
                    wanted = "whole row" if reader.parts else f"{reader.type} value"
                    raise Fault(keys, f"no {wanted} in what was selected" if selected else "not found")
        except StepLimitError:
            raise Fault(keys, "a runaway: stopped at the limit of steps for one mail") from None
        if not any(found.values()):
            raise Fault((), "no field was found")
        return msgspec.convert(found["fields"] | {"custom": found["custom"]}, Fields, strict=False)


def _fill(found: dict[str, Any], reader: _FieldReader, tree: Tree, start: int, locale: Locale) -> bool:
    """Put a field's value into `found`, and say whether there was one."""
    table, name = reader.keys
    value: object = None
    if reader.parts:
        value = list(reader.rows(tree, start, locale))
    elif getattr(reader.spec, "many", False) or (table == "fields" and name in LISTS):
        value = list(dict.fromkeys(one.text for one in reader.values(tree, start, locale)))
    elif first := next(reader.values(tree, start, locale), None):
        value = first.text
        if reader.keys == ("fields", "total") and first.currency:
            found.setdefault("currency", first.currency)
    if value:
        found[name] = value
    return bool(value)
