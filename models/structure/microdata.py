"""Microdata, written as JSON-LD, so that later stages read one kind of markup."""

import msgspec
from lxml import etree

from .folding import fold

_MAX_DEPTH = 16  # of items within items; schema.org's mail examples reach 4
_MAX_TEXT = 2000
_MAX_PROPERTIES = 2000
_VALUE_ATTRIBUTES = dict.fromkeys(("a", "area", "link"), "href") | {"time": "datetime", "object": "data"}
_VALUE_ATTRIBUTES |= dict.fromkeys(("audio", "embed", "iframe", "img", "source", "track", "video"), "src")
_VALUE_ATTRIBUTES |= {"data": "value", "meter": "value"}
_MARKED = etree.XPath("//@itemscope/.. | //@itemprop/..")


def microdata(root: etree._Element) -> list[str]:
    """Each top-level item of a document."""
    tops: list[dict[str, object]] = []
    scopes: dict[etree._Element, tuple[dict[str, object], int]] = {}
    for element in _MARKED(root)[:_MAX_PROPERTIES]:
        owner, depth = next((scopes[above] for above in element.iterancestors() if above in scopes), (None, 0))
        names = element.get("itemprop", "").split()[:4]
        value: object
        if element.get("itemscope") is None:
            value = _value(element)
        else:
            value = item = _item(element)
            scopes[element] = item, depth + 1
            if owner is None or not names:
                tops.append({"@context": "https://schema.org"})
                tops[-1] |= item
                scopes[element] = tops[-1], 1
                continue
            names = names[:1]  # an item under several names, within another such, would grow exponentially
        if owner is not None and depth < _MAX_DEPTH:
            for name in names:
                _add(owner, name, value)
    return [msgspec.json.encode(item).decode() for item in tops]


def _item(element: etree._Element) -> dict[str, object]:
    kinds = element.get("itemtype", "").split()
    return {"@type": kinds[0].rstrip("/").rpartition("/")[2]} if kinds else {}


def _value(element: etree._Element) -> str:
    for attribute in ("content", _VALUE_ATTRIBUTES.get(str(element.tag))):
        if attribute and (value := element.get(attribute)) is not None:
            return fold(value[:_MAX_TEXT])
    text = ""
    for piece in element.itertext():
        text += piece
        if len(text) > _MAX_TEXT:
            break
    return fold(text[:_MAX_TEXT])


def _add(item: dict[str, object], name: str, value: object) -> None:
    held = item.setdefault(name, value)
    if isinstance(held, list):
        held.append(value)
    elif held is not value:
        item[name] = [held, value]
