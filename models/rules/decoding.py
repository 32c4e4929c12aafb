"""Decodes a rule from JSON or parsed TOML, with errors that name the key at fault."""

import re
from codecs import BOM_UTF8
from typing import Any

import msgspec

from ...schemas.rules import RULE_SCHEMA, Rule, RuleField, RuleValue
from .program import LARGEST_RULE, Fault, Keys, Program

_PROBLEM = re.compile(r"(?s)(.*?)(?: - at `\$\.?(\w*).*)?")


def from_json(data: bytes) -> Program:
    """Compile a rule from JSON. Raises Fault."""
    if len(data) > 4 * LARGEST_RULE:
        raise Fault((), f"a rule holds {LARGEST_RULE:,} bytes at most")
    try:
        table = msgspec.json.decode(data.removeprefix(BOM_UTF8))
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        raise Fault((), "not valid JSON in UTF-8") from None
    return from_table(table)


def from_table(table: Any) -> Program:
    """Compile a rule from a parsed TOML or JSON document. Raises Fault."""
    if isinstance(table, dict) and table.get("schema", RULE_SCHEMA) != RULE_SCHEMA:
        raise Fault(("schema",), f"this mailstencil reads rules of schema {RULE_SCHEMA}")
    # msgspec does not say under which key of a table a fault lies, so the innermost tables go first.
    for section in ("fields", "custom"):
        for name, field in _inner(table, section).items():
            for part, value in _inner(field, "parts").items():
                _convert(value, RuleValue, (section, name, "parts", part))
            _convert(field, RuleField, (section, name))
    return Program(_convert(table, Rule, ()))


def _inner(table: Any, key: str) -> dict[str, Any]:
    inner = table.get(key) if isinstance(table, dict) else None
    return inner if isinstance(inner, dict) else {}


def _convert(table: Any, kind: type[msgspec.Struct], keys: Keys) -> Any:
    for key in table if isinstance(table, dict) else ():
        if key not in kind.__struct_fields__:
            raise Fault((*keys, key), f"no such key (there are {', '.join(kind.__struct_fields__)})")
    try:
        return msgspec.convert(table, kind)
    except msgspec.ValidationError as error:
        problem = _PROBLEM.fullmatch(str(error))
        assert problem is not None
        cause = problem[1].replace("Object missing required field", "needs")
        if cause.startswith("Invalid enum"):
            cause = f"no such {problem[2]}"
        raise Fault((*keys, problem[2]) if problem[2] else keys, cause[0].lower() + cause[1:]) from None
