"""What each part of an XPath means. lxml cannot stop an XPath once it runs, so these run on the tree's meter.

lxml is the oracle in the tests. Axes are walked lazily, so `following::td[1]` costs a few steps.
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

Sort = Literal["nodes", "attributes", "string", "number", "boolean"]
Run = Callable[[Tree, int, int, int], Any]  # of the tree, a node, its position, and the last position

_NUMBER = re.compile(r"\s*+-?(?:[0-9]++(?:\.[0-9]*+)?|\.[0-9]++)\s*+")
OPERATORS = {"=": operator.eq, "!=": operator.ne, "<": operator.lt, "<=": operator.le, ">": operator.gt}
OPERATORS[">="] = operator.ge


class Expression(NamedTuple):
    sort: Sort
    run: Run
    uses: frozenset[str] = frozenset()  # of "position" and "last"
    constant: float | None = None
    text: str | None = None  # of a literal
    until: int | None = None  # as a predicate, it holds at no later position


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
    return Expression("string", lambda tree, *_: tree.paid(text), text=text)


def apply(sort: Sort, function: Callable[..., Any], *arguments: Expression) -> Expression:
    runs = [argument.run for argument in arguments]

    def run(tree: Tree, node: int, at: int, last: int) -> Any:
        tree.pay(len(runs))
        return function(*[one(tree, node, at, last) for one in runs])

    return Expression(sort, run, frozenset().union(*(argument.uses for argument in arguments)))


def strings(of: Expression) -> Expression:
    """The text of each node, for a comparison. Anything else is a list of one."""
    if of.sort == "nodes":
        return Expression("attributes", lambda tree, *place: list(map(tree.string, of.run(tree, *place))))
    return of if of.sort == "attributes" else apply("attributes", lambda value: [value], of)


def string(of: Expression) -> Expression:
    if of is HERE:
        return Expression("string", lambda tree, node, at, last: tree.string(node))
    if of.sort == "nodes":
        return Expression("string", lambda tree, *place: "".join(map(tree.string, of.run(tree, *place)[:1])))
    return apply("string", lambda values: "".join(values[:1]), of) if of.sort == "attributes" else of


def _number(value: str | float) -> float:
    return float(value) if not isinstance(value, str) or _NUMBER.fullmatch(value) else nan


def compare(sign: str, left: Expression, right: Expression) -> Expression:
    holds, ones, others = OPERATORS[sign], strings(left).run, strings(right).run
    as_text = sign in ("=", "!=") and "number" not in (left.sort, right.sort)

    def run(tree: Tree, *place: int) -> bool:
        these, those = ones(tree, *place), others(tree, *place)
        tree.pay(len(these) * len(those))
        if not as_text:
            these, those = list(map(_number, these)), list(map(_number, those))
        return any(holds(this, that) for this in these for that in those)

    until = right.until if left is POSITION and sign in ("=", "<", "<=") and right.constant is not None else None
    return Expression("boolean", run, left.uses | right.uses, until=until)


def connect(every: bool, parts: Sequence[Expression]) -> Expression:
    """`and` or `or`."""
    decide = all if every else any

    def run(tree: Tree, *place: int) -> bool:
        tree.pay(len(parts))
        return decide(part.run(tree, *place) for part in parts)

    return Expression("boolean", run, frozenset().union(*(part.uses for part in parts)))


def words(text: str) -> str:
    """Without case, accents, digits and punctuation."""
    return " ".join(WORD.findall(plain(fold(text))))


def worded(of: Expression) -> Expression:
    """An argument of `says`. Finding words is many times dearer than other work on text."""

    def run(tree: Tree, *place: int) -> str:
        text = of.run(tree, *place)
        if (known := tree.worded.get(text)) is not None:
            tree.pay(known[0])  # the same steps again, so that no rule's answer depends on which ran before it
            return known[1]
        folded = fold(text)
        tree.pay(steps := len(folded) // 2)
        tree.worded[text] = steps, (found := f" {words(folded)} ")
        return found

    return Expression("string", run) if of.text is None else literal(f" {words(of.text)} ")


# The functions of text: what each gives, and how many arguments it takes.
FUNCTIONS: dict[str, tuple[Sort, int, Callable[..., Any]]] = {
    "string": ("string", 1, str),
    "normalize-space": ("string", 1, fold),
    "lower-case": ("string", 1, str.lower),
    "string-length": ("number", 1, len),
    "contains": ("boolean", 2, operator.contains),
    "starts-with": ("boolean", 2, str.startswith),
    "ends-with": ("boolean", 2, str.endswith),
    "says": ("boolean", 2, operator.contains),
}


def counts_places(predicate: Expression) -> bool:
    return predicate.sort == "number" or bool(predicate.uses)


def _kept(tree: Tree, nodes: Iterable[int], predicate: Expression) -> Iterator[int]:
    last, run, numeric = 0, predicate.run, predicate.sort == "number"
    if "last" in predicate.uses:
        last = len(nodes := list(nodes))
    for at, node in enumerate(islice(nodes, predicate.until), 1):
        tree.pay(1)
        value = run(tree, node, at, last)
        if value == at if numeric else value:
            yield node


def _sifted(tree: Tree, nodes: Iterable[int], predicates: Sequence[Expression]) -> Iterable[int]:
    for predicate in predicates:
        nodes = _kept(tree, nodes, predicate)
    return nodes


def _along(tree: Tree, node: int, axis: str, test: str) -> Iterator[int]:
    tags = tree.tags
    for other in AXES[axis](tree, node):
        tree.pay(1)
        if tags[other] == test or test == "node()" or (test == "*" and other and tags[other] != TEXT):
            yield other


def path(start: Expression, predicates: Sequence[Expression], steps: Sequence[Step]) -> Expression:
    def run(tree: Tree, *place: int) -> list[int]:
        nodes = list(_sifted(tree, start.run(tree, *place), predicates))
        for axis, test, conditions in steps:
            tree.pay(1 + len(nodes) * (1 + len(conditions)))
            nodes = sorted({new for old in nodes for new in _sifted(tree, _along(tree, old, axis, test), conditions)})
        return nodes

    return Expression("nodes", run)


def attribute(of: Expression, name: str) -> Expression:
    def run(tree: Tree, *place: int) -> list[str]:
        values = (tree.elements[node].get(name) for node in of.run(tree, *place) if node in tree.elements)
        return [tree.paid(value) for value in values if value is not None]

    return Expression("attributes", run)
