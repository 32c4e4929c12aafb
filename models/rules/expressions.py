"""Evaluates XPath: each function here builds one kind of expression, as a closure that runs on a `Tree`.

Every closure counts its work against the tree's limit of steps. That is why lxml does not evaluate rules: it cannot
be stopped (docs/rules.md has the measurement). The tests check that both select the same nodes. Axes are walked
lazily, so `following::td[1]` costs a few steps.
"""

import operator
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from math import nan
from typing import Any, Literal, NamedTuple

from ..fields.vocabulary import WORD
from ..structure.folding import fold
from ..values.normalise import plain
from .tree import AXES, TEXT, Tree

ResultType = Literal["nodes", "attributes", "string", "number", "boolean"]
Run = Callable[[Tree, int, int, int], Any]  # of the tree, a node, its position, and the last position

_NUMBER = re.compile(r"\s*+-?(?:[0-9]++(?:\.[0-9]*+)?|\.[0-9]++)\s*+")
OPERATORS = {"=": operator.eq, "!=": operator.ne, "<": operator.lt, "<=": operator.le, ">": operator.gt}
OPERATORS[">="] = operator.ge


class Expression(NamedTuple):
    """A compiled XPath or a part of one. `run` gives a list of nodes or of attribute values, or a single value."""

    type: ResultType
    run: Run
    uses: frozenset[str] = frozenset()  # of "position" and "last"
    constant: float | None = None
    text: str | None = None  # of a literal
    until: int | None = None  # as a predicate, it is false after this position, so the walk can stop


class Step(NamedTuple):
    axis: str
    test: str  # a tag, TEXT, `*` or `node()`
    predicates: Sequence[Expression] = ()


POSITION = Expression("number", lambda tree, node, at, last: at, frozenset({"position"}))
LAST = Expression("number", lambda tree, node, at, last: last, frozenset({"last"}))
HERE = Expression("nodes", lambda tree, node, at, last: [node])
ROOT = Expression("nodes", lambda tree, node, at, last: [0])


def number(value: float) -> Expression:
    return Expression("number", lambda *_: value, constant=value, until=int(value))


def literal(text: str) -> Expression:
    return Expression("string", lambda tree, *_: tree.spend_on(text), text=text)


def apply(result: ResultType, function: Callable[..., Any], *arguments: Expression) -> Expression:
    runs = [argument.run for argument in arguments]

    def run(tree: Tree, node: int, at: int, last: int) -> Any:
        tree.spend(len(runs))
        return function(*[one(tree, node, at, last) for one in runs])

    return Expression(result, run, frozenset().union(*(argument.uses for argument in arguments)))


def strings(of: Expression) -> Expression:
    """The text of each node, for a comparison. Anything else is a list of one."""
    if of.type == "nodes":
        return Expression("attributes", lambda tree, *place: list(map(tree.string, of.run(tree, *place))))
    return of if of.type == "attributes" else apply("attributes", lambda value: [value], of)


def string(of: Expression) -> Expression:
    if of is HERE:
        return Expression("string", lambda tree, node, at, last: tree.string(node))
    if of.type == "nodes":
        return Expression("string", lambda tree, *place: "".join(map(tree.string, of.run(tree, *place)[:1])))
    return apply("string", lambda values: "".join(values[:1]), of) if of.type == "attributes" else of


def _number(value: str | float) -> float:
    return float(value) if not isinstance(value, str) or _NUMBER.fullmatch(value) else nan


def compare(sign: str, left: Expression, right: Expression) -> Expression:
    holds, ones, others = OPERATORS[sign], strings(left).run, strings(right).run
    as_text = sign in ("=", "!=") and "number" not in (left.type, right.type)

    def run(tree: Tree, *place: int) -> bool:
        these, those = ones(tree, *place), others(tree, *place)
        tree.spend(len(these) * len(those))
        if not as_text:
            these, those = list(map(_number, these)), list(map(_number, those))
        return any(holds(this, that) for this in these for that in those)

    until = right.until if left is POSITION and sign in ("=", "<", "<=") and right.constant is not None else None
    return Expression("boolean", run, left.uses | right.uses, until=until)


def connect(every: bool, parts: Sequence[Expression]) -> Expression:
    """Join conditions with `and` if `every` is true, else with `or`."""
    decide = all if every else any

    def run(tree: Tree, *place: int) -> bool:
        tree.spend(len(parts))
        return decide(part.run(tree, *place) for part in parts)

    return Expression("boolean", run, frozenset().union(*(part.uses for part in parts)))


def words(text: str) -> str:
    """The words of a text, without case, accents, digits and punctuation."""
    return " ".join(WORD.findall(plain(fold(text))))


def as_words(of: Expression) -> Expression:
    """An argument of `says`, reduced to its words. That is slow, so it costs extra steps and is cached for the mail."""

    def run(tree: Tree, *place: int) -> str:
        text = of.run(tree, *place)
        if (known := tree.words_cache.get(text)) is not None:
            tree.spend(known[0])  # the same steps again, so that no rule's answer depends on which ran before it
            return known[1]
        folded = fold(text)
        tree.spend(steps := len(folded) // 2)
        tree.words_cache[text] = steps, (found := f" {words(folded)} ")
        return found

    return Expression("string", run) if of.text is None else literal(f" {words(of.text)} ")


# The functions of text: what each gives, and how many arguments it takes.
FUNCTIONS: dict[str, tuple[ResultType, int, Callable[..., Any]]] = {
    "string": ("string", 1, str),
    "normalize-space": ("string", 1, fold),
    "lower-case": ("string", 1, str.lower),
    "string-length": ("number", 1, len),
    "contains": ("boolean", 2, operator.contains),
    "starts-with": ("boolean", 2, str.startswith),
    "ends-with": ("boolean", 2, str.endswith),
    "says": ("boolean", 2, operator.contains),
}


def is_positional(predicate: Expression) -> bool:
    return predicate.type == "number" or bool(predicate.uses)


def _filter(tree: Tree, nodes: Iterable[int], predicate: Expression) -> Iterator[int]:
    last, run, numeric = 0, predicate.run, predicate.type == "number"
    if "last" in predicate.uses:
        last = len(nodes := list(nodes))
    for at, node in enumerate(islice(nodes, predicate.until), 1):
        tree.spend(1)
        value = run(tree, node, at, last)
        if value == at if numeric else value:
            yield node


def _matching(tree: Tree, nodes: Iterable[int], predicates: Sequence[Expression]) -> Iterable[int]:
    for predicate in predicates:
        nodes = _filter(tree, nodes, predicate)
    return nodes


def _walk(tree: Tree, node: int, axis: str, test: str) -> Iterator[int]:
    tags = tree.tags
    for other in AXES[axis](tree, node):
        tree.spend(1)
        if tags[other] == test or test == "node()" or (test == "*" and other and tags[other] != TEXT):
            yield other


def path(start: Expression, predicates: Sequence[Expression], steps: Sequence[Step]) -> Expression:
    def run(tree: Tree, *place: int) -> list[int]:
        nodes = list(_matching(tree, start.run(tree, *place), predicates))
        for axis, test, conditions in steps:
            tree.spend(1 + len(nodes) * (1 + len(conditions)))
            nodes = sorted({new for old in nodes for new in _matching(tree, _walk(tree, old, axis, test), conditions)})
        return nodes

    return Expression("nodes", run)


def attribute(of: Expression, name: str) -> Expression:
    def run(tree: Tree, *place: int) -> list[str]:
        values = (tree.elements[node].get(name) for node in of.run(tree, *place) if node in tree.elements)
        return [tree.spend_on(value) for value in values if value is not None]

    return Expression("attributes", run)
