"""Users' extraction rules (the values of `mail.rules`), their results for a mail, and their success counts."""

from typing import Literal

from msgspec import Struct

from .fields import Fields, Kind

RULE_SCHEMA = 1
ValueType = Literal["text", "money", "integer", "date", "datetime", "id"]


class RuleValue(Struct, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """Where a value stands, and how its text is read: by `regex`, then `trim`, then `type`."""

    anchor: str | None = None  # an XPath to a fixed place near the value, such as its label
    xpath: str = "."  # from the anchor
    regex: str | None = None  # RE2; its first group, else the whole match
    trim: str = ""  # characters to take off both ends, besides white space
    type: ValueType | None = None  # by default, that of the field
    format: str | None = None  # of a date, as for strptime
    value: str | None = None  # a constant, in place of the text
    optional: bool = False  # the rule succeeds without it


class RuleField(RuleValue, kw_only=True):
    """One field. With `parts` it is a repeatable group: each node that it selects is a row."""

    many: bool = False  # of a custom field: a list of all its values
    parts: dict[str, RuleValue] = {}


class Rule(Struct, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """How to read the mail of a template, of an m-cluster in a domain, or of a whole domain."""

    schema: int
    name: str  # also the key of its record; a rule replaces the one of the same name
    template: str | None = None
    domain: str | None = None
    m_cluster: str | None = None
    anchor: str | None = None  # an XPath that the mail must have; relative XPaths start at its first node
    kind: Kind | None = None
    day_first: bool | None = None
    fields: dict[str, RuleField] = {}
    custom: dict[str, RuleField] = {}  # fields under names of the user's own


class RuleReading(Struct, kw_only=True, omit_defaults=True):
    """The result of one rule on one mail. It is as private as the mail itself."""

    rule: str  # its name, `@`, and a hash of its content
    template: str | None = None
    m_cluster: str | None = None
    kind: Kind | None = None
    fields: Fields | None = None  # None where it failed


class Tally(Struct, kw_only=True, omit_defaults=True):
    """The attempts and successes of one version of a rule."""

    attempts: int = 0
    successes: int = 0
    latest: int = 0  # a bit for each of the latest attempts, set for a success; the lowest is the last


class RuleHistory(Struct, kw_only=True, omit_defaults=True):
    """The success counts of users' rules on one template or m-cluster."""

    tallies: dict[str, Tally] = {}  # by RuleReading.rule
    forebears: list[str] = []  # the templates that were merged into this one, or that it split from
