"""A mail as the tree of nodes that rules' XPaths run on, with the count of steps that limits their work.

Invariants:
- A node is its index in document order, and 0 is the document. Its descendants follow it, up to `ends[node]`.
- Code that visits nodes or handles text calls `spend` first, so a rule's work is bounded on any mail.
- Steps are counted, not timed: a rule gives the same answer on every machine.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import accumulate, chain

from lxml import etree

from ..structure.emphasis import SILENT, TAG_BREAKS
from ..structure.folding import fold

TEXT = "#text"
MOST_NODES = 100_000
CHARACTERS_A_STEP = 16
_NOT_XML = re.compile("[\ud800-\udfff\ufffe\uffff]")


class StepLimitError(Exception):
    """A rule has used up its steps, or the mail has more nodes than a rule may read."""


class Tree:
    """The elements and text of a mail. Set `steps` before each rule runs.

    Text inside `head`, `style` and `script` is left out, as it is from a mail's structure.
    """

    def __init__(self, *roots: etree._Element) -> None:
        """Raises StepLimitError past MOST_NODES."""
        self.tags, self.parents, self.ends = [""], [-1], [0]
        self.elements: dict[int, etree._Element] = {}
        self.steps = 0  # that are left
        self.words_cache: dict[str, tuple[int, str]] = {}  # for `says`: a text's cost in steps, and its words
        pieces, parent, silent = [""], 0, 0
        for event, element in chain(*(etree.iterwalk(root, events=("start", "end")) for root in roots)):
            tag = str(element.tag)
            if event == "start":
                node = self._add(tag, parent)
                self.elements[node], parent, text = element, node, element.text
                silent += tag in SILENT
                pieces.append("")
            else:
                self.ends[parent] = len(self.tags)
                parent, text = self.parents[parent], element.tail
                silent -= tag in SILENT
            if text and parent and not silent:
                self._add(TEXT, parent)
                pieces.append(text)
        self.ends[0] = len(self.tags)
        self._text, self._starts = "".join(pieces), [0, *accumulate(map(len, pieces))]

    def _add(self, tag: str, parent: int) -> int:
        node = len(self.tags)
        if node > MOST_NODES:
            raise StepLimitError
        self.tags.append(tag)
        self.parents.append(parent)
        self.ends.append(node + 1)
        return node

    def spend(self, steps: int) -> None:
        """Count work against the limit. Raises StepLimitError once no steps are left."""
        self.steps -= steps
        if self.steps < 0:
            raise StepLimitError

    def spend_on(self, text: str) -> str:
        """Spend the steps for handling a text, and return the text."""
        self.spend(1 + len(text) // CHARACTERS_A_STEP)
        return text

    def string(self, node: int) -> str:
        """XPath's string value."""
        start, end = self._starts[node], self._starts[self.ends[node]]
        self.spend(1 + (end - start) // CHARACTERS_A_STEP)
        return self._text[start:end]

    def visible_text(self, node: int) -> str:
        """The text as a reader sees it: with a space between lines and cells, and white space folded."""
        self.spend(self.ends[node] - node)
        pieces: list[str] = []
        block_ends: set[int] = set()
        for inner in range(node, self.ends[node]):
            if self.tags[inner] in TAG_BREAKS:
                block_ends.update((inner, self.ends[inner]))
            if inner in block_ends:
                pieces.append(" ")
            if self.tags[inner] == TEXT:
                pieces.append(self.string(inner))
        return fold("".join(pieces))


def line_element(tag: str, text: str) -> etree._Element:
    element = etree.Element(tag)
    element.text, element.tail = fold(_NOT_XML.sub("", text)), "\n"
    return element


def text_root(text: str) -> etree._Element:
    """A text-only body as `/text/p/line`: a `p` for each run of lines that are not blank."""
    root, paragraph = etree.Element("text"), None
    lines = text.split("\n", MOST_NODES)
    if len(lines) > MOST_NODES:
        raise StepLimitError
    for line in lines:
        if fold(line):
            paragraph = etree.SubElement(root, "p") if paragraph is None else paragraph
            paragraph.append(line_element("line", line))
        else:
            paragraph = None
    return root


def _siblings(tree: Tree, first: int, end: int) -> Iterator[int]:
    while first < end:
        yield first
        first = tree.ends[first]


def _path_to_root(tree: Tree, node: int) -> Iterator[int]:
    while node >= 0:
        yield node
        node = tree.parents[node]


def _earlier_siblings(tree: Tree, node: int) -> Iterator[int]:
    parent = tree.parents[node]
    while (node := node - 1) > parent:
        while tree.parents[node] != parent:
            tree.spend(1)
            node = tree.parents[node]
        yield node


def _preceding(tree: Tree, node: int) -> Iterator[int]:
    for other in range(node - 1, 0, -1):
        if tree.ends[other] <= node:
            yield other
        else:
            tree.spend(1)


# Each gives the nearest node first.
AXES: dict[str, Callable[[Tree, int], Iterable[int]]] = {
    "self": lambda tree, node: (node,),
    "child": lambda tree, node: _siblings(tree, node + 1, tree.ends[node]),
    "parent": lambda tree, node: (tree.parents[node],) if node else (),
    "ancestor": lambda tree, node: _path_to_root(tree, tree.parents[node]),
    "ancestor-or-self": _path_to_root,
    "descendant": lambda tree, node: range(node + 1, tree.ends[node]),
    "descendant-or-self": lambda tree, node: range(node, tree.ends[node]),
    "following-sibling": lambda tree, node: _siblings(
        tree, tree.ends[node], tree.ends[tree.parents[node]] if node else 0
    ),
    "preceding-sibling": _earlier_siblings,
    "following": lambda tree, node: range(tree.ends[node], len(tree.tags)),
    "preceding": _preceding,
}
