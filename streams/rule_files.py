"""Rules in files: TOML for people, or the JSON of a `mail.rules` record."""

import re
import tomllib
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from msgspec import json, to_builtins

from ..models.errors import BadInput
from ..models.rules.decoding import from_json, from_table
from ..models.rules.program import LARGEST_RULE, Fault, Keys, Program
from ..schemas.rules import Rule

_SUFFIXES = (".toml", ".json")
_MOST_LINES = 100  # of one value that spans lines, when a key's line is sought


class RuleFile(NamedTuple):
    path: Path
    text: str

    def program(self) -> Program:
        try:
            if self.path.suffix == ".json":
                return from_json(self.text.encode())
            return from_table(tomllib.loads(self.text))
        except tomllib.TOMLDecodeError as error:
            line = re.search(r"at line (\d+)", str(error))
            number = line[1] if line else len(self.text.splitlines())
            raise BadInput(f"{self.path}:{number}: not valid TOML: {error}") from None
        except RecursionError:
            raise BadInput(f"{self.path}:1: not valid TOML: nested too deeply") from None
        except Fault as fault:
            raise BadInput(self.explain(fault)) from None

    def explain(self, fault: Fault) -> str:
        return f"{self.path}:{self._line(fault.keys)}: {fault}"

    def _line(self, keys: Keys) -> int:
        """Neither parser tells where a key stands. In TOML, it is in the shortest opening of the file that has it."""
        if self.path.suffix == ".json":
            at = 0
            for key in keys:
                found = re.compile(rf'"{re.escape(key)}"\s*:').search(self.text, at)
                at = found.start() if found else at
            return self.text.count("\n", 0, at) + 1
        lines = self.text.split("\n")

        def has_keys(count: int) -> bool:
            for end in range(count, count + _MOST_LINES):
                try:
                    table: Any = tomllib.loads("\n".join(lines[:end]) + "\n")
                except tomllib.TOMLDecodeError:
                    continue
                for key in keys:
                    table = table.get(key) if isinstance(table, dict) else None
                return table is not None
            return False

        return bisect_left(range(len(lines)), True, lo=1, key=has_keys)


def rule_files(paths: Iterable[Path]) -> Iterator[RuleFile]:
    """Each file, and the .toml and .json files of each folder. Raises BadInput."""
    for given in paths:
        inside = sorted(filter(_is_rule_file, given.rglob("*"))) if given.is_dir() else [given]
        if not inside:
            raise BadInput(f"{given} holds no .toml or .json file")
        for path in inside:
            with path.open("rb") as file:
                data = file.read(2 * LARGEST_RULE + 1)
            if len(data) > 2 * LARGEST_RULE:
                raise BadInput(f"{path}:1: a rule's file holds {2 * LARGEST_RULE:,} bytes at most")
            try:
                yield RuleFile(path, data.decode("utf-8-sig"))
            except UnicodeDecodeError as error:
                line = data.count(b"\n", 0, error.start) + 1
                raise BadInput(f"{path}:{line}: not UTF-8") from None


def _is_rule_file(path: Path) -> bool:
    """macOS leaves `._shop.toml` beside a file that it copies, and Emacs `.#shop.toml` beside one that it edits."""
    return path.suffix in _SUFFIXES and not path.name.startswith(("._", ".#")) and not path.is_dir()


def read_rules(paths: Iterable[Path]) -> list[Program]:
    """All or none. Raises BadInput, with the file, line and cause of a fault."""
    found: dict[str, tuple[Path, Program]] = {}
    for file in rule_files(paths):
        program = file.program()
        first, _ = found.setdefault(program.rule.name, (file.path, program))
        if not first.samefile(file.path):
            raise BadInput(file.explain(Fault(("name",), f"{first} has a rule of the same name")))
    return [program for _, program in found.values()]


def to_toml(rule: Rule) -> str:
    return "\n\n".join(_tables((), to_builtins(rule))) + "\n"


def _tables(keys: Keys, table: dict[str, Any]) -> Iterator[str]:
    lines = [f"{key} = {_value(value)}" for key, value in table.items() if not isinstance(value, dict)]
    if lines or not table:
        heading = ".".join(f'"{key}"' if "." in key else key for key in keys)
        yield "\n".join([f"[{heading}]", *lines] if keys else lines)
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _tables((*keys, key), value)


def _value(value: object) -> str:
    if isinstance(value, str) and "\\" in value and "'" not in value and value.isprintable():
        return f"'{value}'"
    return json.encode(value).decode().replace("\x7f", "\\u007f")
