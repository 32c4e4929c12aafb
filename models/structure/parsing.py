"""Parses HTML into the lxml tree that XPaths refer to, and restores text that libxml2 would lose."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from lxml import etree

from . import limits

# libxml2 does not know that these end the head, and would hide them there with all that follows.
_FLOW = ("article", "aside", "details", "figure", "footer", "header", "main", "nav", "picture", "section", "button")
_COUNTED_FROM = 100_000  # bytes; a smaller document cannot hold enough attributes to cost a second
MOST_NAMES = 50_000  # in lxml's dictionary; at most a few megabytes
Parsed = TypeVar("Parsed")


def without_keeping_names(parse: Callable[[], Parsed]) -> Parsed:
    """Call a function that parses HTML, so that mail with made-up names cannot fill the memory.

    lxml keeps every tag and attribute name that a thread has met until the thread ends. Once this one has met too
    many, each document is parsed by a thread of its own.
    """
    if etree.memory_debugger.dict_size() < MOST_NAMES:  # type: ignore[attr-defined]
        return parse()
    pool = ThreadPoolExecutor(1)
    try:
        return pool.submit(parse).result()
    finally:
        pool.shutdown(wait=False)


def parse_html(html: str | bytes) -> etree._Element:
    """The root of the tree that XPaths refer to. Bytes must be UTF-8. Raises BadInput past a limit."""
    data = html.encode(errors="replace") if isinstance(html, str) else html
    limits.check_tags(data)
    if len(data) > _COUNTED_FROM:
        counter = etree.HTMLParser(encoding="utf-8", huge_tree=True, target=_AttributeCount())  # type: ignore[call-overload]
        without_keeping_names(lambda: etree.fromstring(data, counter))
    return build_tree(data)


def build_tree(html: bytes) -> etree._Element:
    """As `parse_html`, for a document whose tags and attributes were counted already."""
    parser = etree.HTMLParser(
        encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True, collect_ids=False
    )
    root: etree._Element | None = without_keeping_names(lambda: etree.fromstring(html, parser)) if html else None
    # libxml2 stops at its depth limit, and says so only in the log.
    if any(error.type == etree.ErrorTypes.ERR_RESOURCE_LIMIT for error in parser.error_log.filter_from_fatals()):
        raise limits.too_deep()
    if root is None:
        return etree.Element("html")
    # What follows </html>, such as a list's footer, lands in further roots. Mail programs show it.
    root.extend(list(root.itersiblings()))
    if len(root) and root[0].tag == "head":
        _end_head(root, root[0])
    return root


def _end_head(root: etree._Element, head: etree._Element) -> None:
    first = next(head.iterchildren(*_FLOW), None)
    if first is not None:
        body = root.makeelement("body")
        body.extend([first, *first.itersiblings()])
        body.tail, head.tail = head.tail, None
        head.addnext(body)


class _AttributeCount:
    """A parser target that checks attribute counts in linear time. Building the element would be quadratic."""

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        limits.check_attributes(len(attributes))

    def close(self) -> None:
        pass
