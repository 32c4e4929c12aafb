"""The parsed body of a mail, which the HTML readers and the plain-text reader all return."""

from msgspec import Struct

from ...schemas.shape import Image, Layout


class Body(Struct):
    """`leaves` and `marks` have one entry for each of the layout's XPaths. The other lists are not yet truncated."""

    layout: Layout
    leaves: list[str]
    marks: bytes
    links: list[str] = []  # http(s) and mailto targets, each once
    images: list[Image] = []  # `source` is still as written: it may be a `cid:` or `data:` URL
    json_ld: list[str] = []
    microdata: list[str] = []
