"""The reference HTML reader, which walks an lxml tree. The fast reader must agree with it, and falls back on it.

A leaf is a text node that is not blank, outside `head`, `style` and `script`, after comments are removed.
Its XPath is that of the element around it, as lxml's `getpath` writes it.
"""

from collections import Counter

from lxml import etree

from ...schemas.shape import GLUED, HIDDEN, INLINE, Image
from . import limits, references
from .body import Body
from .emphasis import SILENT, TAG_BREAKS, TAG_EFFECTS, inherit, over, size_effect, style_effect
from .folding import squeeze, visible
from .mail_hash import make_layout, strip
from .microdata import VALUE_ATTRIBUTES, Marked, Place, microdata
from .parsing import parse_html


def read_tree(html: bytes, domain: str) -> Body:
    """Read UTF-8 HTML with lxml alone."""
    root = parse_html(html)
    walk = _Walk()
    walk.run(root)
    layout = make_layout(domain, walk.xpaths, strip(walk.xpaths), bytes(walk.breaks), dict(walk.tags), html=True)
    kept = len(layout.xpaths)
    items = microdata(walk.marked, walk.places, walk.leaves, bytes(walk.marks))
    return Body(layout, walk.leaves[:kept], bytes(walk.marks[:kept]), [*walk.links], walk.images, walk.json_ld, items)


class _Walk:
    """One pass over a tree, in document order and without recursion."""

    def __init__(self) -> None:
        self.xpaths: list[str] = []
        self.leaves: list[str] = []
        self.breaks = bytearray()
        self.marks = bytearray()
        self.tags: Counter[str] = Counter()
        self.links: dict[str, None] = {}
        self.images: list[Image] = []
        self.json_ld: list[str] = []
        self.marked: list[Marked] = []
        self.places: list[Place] = []
        self._open_marked: list[tuple[etree._Element | None, int]] = [(None, -1)]
        self._gap = INLINE  # the widest break since the last leaf
        self._spaced = True  # whether white space came since the last leaf
        self._path_bytes = 0

    def run(self, root: etree._Element) -> None:
        # For each open element: its path, its marks, whether it is silent, and its children by tag: all, and so far.
        stack: list[tuple[str, int, bool, Counter[object], Counter[object]]] = [("", 0, False, Counter(), Counter())]
        for event, element in etree.iterwalk(root, events=("start", "end")):
            tag = str(element.tag)
            self._gap = max(self._gap, TAG_BREAKS.get(tag, INLINE))
            if event == "start":
                path, marks, silent, siblings, seen = stack[-1]
                seen[tag] += 1
                self.tags[tag] += 1
                path += f"/{tag}[{seen[tag]}]" if siblings[tag] > 1 else f"/{tag}"
                marks = inherit(marks, self._attributes(tag, element))
                stack.append((path, marks, silent or tag in SILENT, Counter(child.tag for child in element), Counter()))
                text = element.text
            else:
                stack.pop()
                if self._open_marked[-1][0] is element:
                    self.places[self._open_marked.pop()[1]].append(len(self.leaves))
                text = element.tail
            path, marks, silent, _, _ = stack[-1]
            if text and not silent:
                self._text(visible(text), path, marks)

    def _text(self, text: str, path: str, marks: int) -> None:
        self._spaced |= text[:1].isspace()
        if leaf := squeeze(text):
            self._path_bytes += len(path)
            limits.check_leaves(len(self.leaves) + 1, self._path_bytes)
            self.xpaths.append(path)
            self.leaves.append(leaf)
            self.breaks.append(self._gap)
            self.marks.append(marks if self._spaced or self._gap else marks | GLUED)
            self._gap, self._spaced = INLINE, text[-1].isspace()

    def _attributes(self, tag: str, element: etree._Element) -> int:
        """Collect the element's links, pictures and markup, and return its effect on emphasis."""
        get = element.get
        style = get("style", "")
        behind = get("background")
        pictures = [references.image(behind) if behind else None, references.background(style) if style else None]
        if tag == "img":
            pictures.append(
                references.image(get("src", ""), get("alt", ""), get("width", ""), get("height", ""), style)
            )
        elif tag in ("a", "area") and (url := references.link(get("href", ""))):
            self.links[url] = None
        elif tag == "script" and "ld+json" in get("type", "").lower() and (script := (element.text or "").strip()):
            self.json_ld.append(script)
        self.images += filter(None, pictures)
        if get("itemscope") is not None or get("itemprop") is not None:
            value = next((value for value in map(get, VALUE_ATTRIBUTES) if value is not None), None)
            self.marked.append((get("itemscope") is not None, get("itemprop", ""), get("itemtype", ""), value))
            self.places.append([self._open_marked[-1][1], len(self.leaves)])
            self._open_marked.append((element, len(self.places) - 1))
        effect = size_effect(get("size", "")) if tag == "font" else TAG_EFFECTS.get(tag, 0)
        return over(effect, style_effect(style)) | (0 if get("hidden") is None else HIDDEN)
