"""Labels table rows for training by rules from a TOML file, as the paper does with SQL queries (section II)."""

import re

import msgspec

from ...schemas.tables import RowRule, RowRules
from ..errors import CannotRun
from .cells import material


def paper_rules() -> str:
    return material("paper-rules.toml")


class RuleLabeller:
    def __init__(self, toml: str | None = None) -> None:
        """Read a file of rules; without one, the paper's."""
        try:
            self._rules = msgspec.toml.decode(paper_rules() if toml is None else toml, type=RowRules)
        except msgspec.DecodeError as error:
            raise CannotRun(f"not a valid file of rules: {error}") from None
        self._patterns = [self._compile(rule) for rule in self._rules.rule]

    @staticmethod
    def _compile(rule: RowRule) -> re.Pattern[str]:
        if rule == RowRule(name=rule.name, junk=rule.junk):
            raise CannotRun(f"the rule {rule.name!r} has no condition, so it would label every row")
        try:
            return re.compile(rule.matches or "", re.IGNORECASE)
        except re.error as error:
            raise CannotRun(f"the rule {rule.name!r} has a bad pattern: {error}") from None

    def label(self, cells: list[str]) -> bool | None:
        """True for junk, False for a useful row, None for one to leave out of training."""
        filled = [cell for cell in map(str.strip, cells) if cell and cell.lower() != "null"]
        text = " ".join(filled)
        for rule, pattern in zip(self._rules.rule, self._patterns, strict=True):
            if (
                (rule.longer_than is None or len(text) > rule.longer_than)
                and (rule.shorter_than is None or len(text) < rule.shorter_than)
                and (rule.filled_at_most is None or len(filled) <= rule.filled_at_most)
                and (not rule.only_first_filled or (len(filled) == 1 and filled[0] == cells[0].strip()))
                and pattern.search(text)
            ):
                return rule.junk
        return {"useful": False, "junk": True}.get(self._rules.otherwise)
