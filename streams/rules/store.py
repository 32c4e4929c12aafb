"""The rules in force: in a state folder's database, or on `mail.rules`. Both hold each rule's JSON under its name."""

from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

from msgspec import json

from ...models.errors import CannotRun
from ...models.privacy.keys import Keys
from ...models.rules.decoding import from_json
from ...models.rules.index import domain_key
from ...models.rules.program import Fault, Program
from ...models.state import Store
from ...schemas.kafka import KafkaSettings
from ...schemas.rules import Rule
from ..embedded.state_folder import StateFolder

STORE = "rules"


def stored(store: Store) -> list[Program]:
    programs = []
    for name in store.scan("", "", 2**31):
        try:
            programs.append(from_json(store.get(name) or b""))
        except Fault as fault:
            raise CannotRun(f"the stored rule {name} cannot be used ({fault}): replace it with `rules add`") from None
    return programs


def from_record(key: bytes | None, value: bytes) -> Program:
    """Raises Fault."""
    program = from_json(value)
    if key != program.rule.name.encode():
        raise Fault(("name",), "the record's key must be the rule's name")
    return program


def in_force(source: Path | KafkaSettings) -> dict[str, Rule]:
    if isinstance(source, Path):
        with StateFolder(source, writable=False) as folder:
            return {program.rule.name: program.rule for program in stored(folder.database.store(STORE))}
    from ..kafka.client import read_all
    from ..kafka.topics import RULES

    rules: dict[str, Rule] = {}
    for record in read_all(source, RULES):
        if record.value is None:
            rules.pop((record.key or b"").decode(errors="replace"), None)
        else:
            with suppress(Fault):  # it became a dead letter
                rule = from_record(record.key, record.value).rule
                rules[rule.name] = rule
    return dict(sorted(rules.items()))


def named(source: Path | KafkaSettings, names: Collection[str]) -> dict[str, Rule]:
    """Raises CannotRun unless all of them are in force."""
    rules = in_force(source)
    if unknown := [name for name in names if name not in rules]:
        raise CannotRun(f"there is no rule named {', '.join(unknown)}: see `mailstencil rules list`")
    return {name: rules[name] for name in names}


def change(source: Path | KafkaSettings, added: Iterable[Rule] = (), removed: Iterable[str] = ()) -> None:
    """Returns once the change is safe."""
    changes: dict[str, bytes | None] = dict.fromkeys(removed) | {rule.name: json.encode(rule) for rule in added}
    if isinstance(source, Path):
        with StateFolder(source) as folder:
            folder.database.store(STORE).apply(changes)
            folder.database.commit()
    elif changes:
        from ..kafka.client import send
        from ..kafka.records import Send
        from ..kafka.topics import RULES

        send(source, [Send(RULES, value, name.encode()) for name, value in changes.items()])


def forget_on_kafka(kafka: KafkaSettings, keys: Keys, domains: Collection[str]) -> None:
    """Remove the rules of the domains with these keys."""
    if domains:
        change(kafka, removed=[name for name, rule in in_force(kafka).items() if domain_key(rule, keys) in domains])
