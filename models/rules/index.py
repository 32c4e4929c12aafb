"""Holds the rules in force, by name and by sender domain, and runs them on a mail.

Rules run in the read stage, where the mail's template is not yet known. So every rule of the sender's domain is run,
and the results are carried in the mail's `Shape` to `selector.py`, which chooses one.
"""

from collections.abc import Iterable, Iterator
from functools import lru_cache

from ...schemas.fields import Fields
from ...schemas.rules import Rule, RuleReading
from ...schemas.shape import Shape
from ..facet import domain_of
from ..fields.page import Page
from ..mail.addresses import registrable_domain
from ..mail.body_parts import BodyParts
from ..privacy.keys import Keys
from ..structure.parsing import parse_html
from .program import Fault, Program
from .tree import MOST_NODES, StepLimitError, Tree, line_element, text_root
from .values import Locale

# A step takes about half a microsecond, and a search through a usual mail a few thousand steps.
RULE_STEPS = 300_000
MAIL_STEPS = 2_000_000  # shared evenly by a domain's rules, so that a slow rule takes no steps from the others


def domain_key(rule: Rule, keys: Keys) -> str:
    """The keyed hash of the sender domain that a rule applies to."""
    return domain_of(rule.template) if rule.template else keys.domain(registrable_domain(rule.domain or ""))


def tree_of(shape: Shape, body_parts: BodyParts) -> Tree:
    """The tree that rules read: `/subject`, then `/html` or `/text`. Raises Fault if the mail is too large."""
    try:
        body = parse_html(body_parts.markup) if shape.layout.html else text_root(body_parts.text)
        return Tree(line_element("subject", shape.subject), body)
    except StepLimitError:
        raise Fault((), f"the mail has more than {MOST_NODES:,} nodes, too many for a rule") from None


def locale_of(shape: Shape) -> Locale:
    page = Page(shape)
    shown = page.shown_order()
    return Locale(page.sent(), page.usual_order() if shown is None else shown, page.country())


def run_all(programs: list[Program], shape: Shape, body_parts: BodyParts) -> Iterator[Fields | Fault]:
    """Run each rule on a mail, and give its fields or the reason why it failed."""
    try:
        tree, locale = tree_of(shape, body_parts), locale_of(shape)
    except Fault as fault:
        yield from [fault] * len(programs)
        return
    for program in programs:
        tree.steps = min(RULE_STEPS, MAIL_STEPS // len(programs))
        try:
            yield program.run(tree, locale)
        except Fault as fault:
            yield fault


class RuleIndex:
    """One process's copy of all rules."""

    def __init__(self, keys: Keys) -> None:
        self._keys = keys
        self._key = lru_cache(4096)(keys.domain)
        self._named: dict[str, Program] = {}
        self._domains: dict[str, dict[str, Program]] = {}

    def put(self, program: Program) -> None:
        name = program.rule.name
        self.remove(name)
        self._named[name] = program
        self._domains.setdefault(domain_key(program.rule, self._keys), {})[name] = program

    def remove(self, name: str) -> None:
        if program := self._named.pop(name, None):
            domain = domain_key(program.rule, self._keys)
            del self._domains[domain][name]
            if not self._domains[domain]:
                del self._domains[domain]

    def get(self, name: str) -> Program | None:
        return self._named.get(name)

    def of_domain(self, key: str) -> Iterable[Program]:
        return self._domains[key].values() if key in self._domains else ()

    def read(self, shape: Shape, body_parts: BodyParts) -> None:
        """Run the rules of the mail's sender domain, and put their results in `shape.readings`."""
        if not self._domains or not (programs := list(self.of_domain(self._key(shape.sender_domain)))):
            return
        shape.readings = [
            RuleReading(
                rule=program.version,
                template=program.rule.template,
                m_cluster=program.rule.m_cluster,
                kind=program.rule.kind,
                fields=result if isinstance(result, Fields) else None,
            )
            for program, result in zip(programs, run_all(programs, shape, body_parts), strict=True)
        ]
