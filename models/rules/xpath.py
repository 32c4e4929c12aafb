"""Parses the subset of XPath 1.0 that rules may use, and refuses what is sure to be too slow on a long mail."""

import operator
import re
from collections.abc import Callable

from ..errors import BadInput
from . import expressions as build
from .expressions import FUNCTIONS, HERE, LAST, OPERATORS, POSITION, ROOT, Expression, Step
from .tree import AXES, TEXT

LONGEST = 2000  # characters; the path to a cell of a deeply nested mail takes about 400
MOST_PARTS = 60  # operators and predicates, each of which deepens the stack
DEEPEST = 8
_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_.-]*(?::[A-Za-z_][A-Za-z0-9_.-]*)?")
_TOKEN = re.compile(rf"""'[^']*'|"[^"]*"|[0-9]{{1,9}}(?:\.[0-9]+)?|{_NAME.pattern}|//|::|\.\.|[!<>]=|\S""")
_ANY_DEPTH = Step("descendant-or-self", "node()")
_SELF = Step("self", "node()")
_LONG_AXES = ("following", "preceding")


def compile_xpath(text: str) -> Expression:
    """Parse an XPath. Raises BadInput, whose message gives the column but never quotes the XPath."""
    if len(text) > LONGEST:
        raise BadInput(f"the XPath is longer than {LONGEST:,} characters")
    parser = _Parser(text)
    expression = parser.expression()
    parser.expect("")
    if expression.type not in ("nodes", "attributes"):
        raise BadInput("the XPath must select elements, text or an attribute")
    return expression


class _Parser:
    """A recursive-descent parser, with a method for each level of precedence from `or` down to a step."""

    def __init__(self, text: str) -> None:
        found = list(_TOKEN.finditer(text))
        self._tokens = [token[0] for token in found] + ["", ""]
        self._columns = [token.start() + 1 for token in found] + [len(text) + 1] * 2
        self._at = self._depth = self._parts = self._in_predicates = 0

    def _peek(self, ahead: int = 0) -> str:
        return self._tokens[self._at + ahead]

    def _take(self, *wanted: str) -> str:
        token = self._peek()
        if not token or (wanted and token not in wanted):
            return ""
        self._at += 1
        return token

    def _refuse(self, cause: str, back: int = 0) -> BadInput:
        return BadInput(f"{cause}, at column {self._columns[self._at - back]} of the XPath")

    def expect(self, token: str) -> None:
        if self._peek() != token:
            raise self._refuse(f"expected `{token}`" if token else "expected the end")
        self._take()

    def _count(self) -> None:
        self._parts += 1
        if self._parts > MOST_PARTS:
            raise self._refuse(f"more than {MOST_PARTS} operators and predicates")

    def _listed(self, joint: str, part: Callable[[], Expression]) -> list[Expression]:
        parts = [part()]
        while self._take(joint):
            parts.append(part())
        return parts

    def expression(self) -> Expression:
        self._depth += 1
        if self._depth > DEEPEST:
            raise self._refuse(f"nested more than {DEEPEST} deep")
        parts = self._listed("or", self._conjunction)
        self._depth -= 1
        return build.connect(False, parts) if parts[1:] else parts[0]

    def _conjunction(self) -> Expression:
        parts = self._listed("and", self._comparison)
        return build.connect(True, parts) if parts[1:] else parts[0]

    def _comparison(self) -> Expression:
        left = self._sum()
        if not (sign := self._take(*OPERATORS)):
            return left
        right = self._sum()
        if "boolean" in (left.type, right.type):
            raise self._refuse("a condition cannot be compared", 1)
        return build.compare(sign, left, right)

    def _sum(self) -> Expression:
        left = self._union()
        while sign := self._take("+", "-"):
            self._count()
            right = self._union()
            if left.type != "number" or right.type != "number":
                raise self._refuse("only numbers can be added or subtracted", 1)
            left = build.apply("number", operator.add if sign == "+" else operator.sub, left, right)
        return left

    def _union(self) -> Expression:
        parts = self._listed("|", self._operand)
        if not parts[1:]:
            return parts[0]
        if any(part.type != "nodes" for part in parts):
            raise self._refuse("`|` joins elements and text only", 1)
        return build.apply("nodes", lambda *found: sorted(set().union(*found)), *parts)

    def _operand(self) -> Expression:
        token = self._peek()
        if token[:1] in ("'", '"'):
            if len(token) == 1:
                raise self._refuse("this quote is not closed")
            return build.literal(self._take()[1:-1])
        if "0" <= token[:1] <= "9":
            return build.number(float(self._take()))
        if self._take("("):
            inner = self.expression()
            self.expect(")")
            if inner.type != "nodes":
                return inner
            return self._path(inner, self._predicates(), self._take("/", "//"))
        if self._peek(1) == "(" and token not in ("text", "node"):
            return self._call()
        if token in ("/", "//"):
            if self._in_predicates:
                raise self._refuse("a runaway: a predicate may not search the whole mail for each node; use `.//`")
            return self._path(ROOT, [], self._take())
        return self._path(HERE, [], "/")

    def _call(self) -> Expression:
        name = self._peek()
        if name not in (known := ("position", "last", "not", "count", *FUNCTIONS)):
            raise self._refuse(f"no such function (there are {', '.join(known)})")
        self._at += 2
        given = [] if self._peek() == ")" else self._listed(",", self.expression)
        self.expect(")")
        types = {argument.type for argument in given}
        if name in ("position", "last") and not given:
            return POSITION if name == "position" else LAST
        if name == "not" and len(given) == 1:
            return build.apply("boolean", operator.not_, *given)
        if name == "count" and len(given) == 1 and types <= {"nodes", "attributes"}:
            return build.apply("number", len, *given)
        if name in FUNCTIONS and not types & {"number", "boolean"}:
            result, count, function = FUNCTIONS[name]
            if len(given := given or [HERE]) == count:
                texts = map(build.string, given)
                return build.apply(result, function, *(map(build.as_words, texts) if name == "says" else texts))
        raise self._refuse(f"wrong arguments for {name}()", 1)

    def _path(self, start: Expression, predicates: list[Expression], joint: str) -> Expression:
        steps: list[Step] = []
        while joint:
            if self._take("@"):
                owners = build.path(start, predicates, [*steps, _ANY_DEPTH] if joint == "//" else steps)
                return build.attribute(owners, self._name())
            step = self._step()
            if joint == "/":
                steps.append(step)
            elif step.axis == "child" and not any(map(build.is_positional, step.predicates)):
                steps.append(step._replace(axis="descendant"))  # the same nodes, in one sweep
            else:
                steps += [_ANY_DEPTH, step]
            joint = self._take("/", "//")
        if start is HERE and not predicates and steps == [_SELF]:
            return HERE  # `.`, which most predicates ask about
        return build.path(start, predicates, steps)

    def _step(self) -> Step:
        if dots := self._take(".", ".."):
            return Step("self" if dots == "." else "parent", "node()")
        axis = "child"
        if self._peek(1) == "::":
            if (axis := self._peek()) not in AXES:
                raise self._refuse(f"no such axis (there are {', '.join(AXES)})")
            self._at += 2
        if self._peek() in ("text", "node") and self._peek(1) == "(":
            test = TEXT if self._take() == "text" else "node()"
            self.expect("(")
            self.expect(")")
        else:
            test = self._take("*") or self._name()
        predicates = self._predicates()
        if self._in_predicates and axis in _LONG_AXES and all(predicate.until is None for predicate in predicates):
            raise self._refuse(f"a runaway: inside a predicate, {axis}:: needs a limit such as [1]", 1)
        return Step(axis, test, predicates)

    def _name(self) -> str:
        if not _NAME.fullmatch(self._peek()):
            raise self._refuse("expected a name")
        return self._take().lower()  # as the HTML parser writes names

    def _predicates(self) -> list[Expression]:
        predicates = []
        while self._take("["):
            self._count()
            self._in_predicates += 1
            predicates.append(self.expression())
            self._in_predicates -= 1
            self.expect("]")
        return predicates
