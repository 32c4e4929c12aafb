"""The fast HTML reader, which scans a mail and reuses lxml's parse of an earlier mail with the same skeleton.

A *skeleton* is the mail's tags without their attributes or text; `scanner.pyx` defines it. The result is exactly
that of `tree.read_tree`. A new skeleton is parsed in place of the mail, so the pieces of text line up with the
leaves by construction, and lxml spends no time on attributes. Bytes that a mail shares with a recent one from its
sender are compared instead of scanned, and give the same string objects, whose hashes later stages have cached.
"""

from lxml import etree
from msgspec import Struct

from ...schemas.shape import Layout
from ..lru import LruCache
from . import limits
from .body import Body
from .mail_hash import make_layout
from .microdata import Place, microdata
from .parsing import build_tree
from .tree import read_tree

try:
    from .outline import Outline, assemble
    from .scanner import Scan, Scanner
except ImportError:
    COMPILED = False
else:
    COMPILED = etree.LIBXML_VERSION >= (2, 14)  # older releases tokenise by rules of their own

CACHE_BYTES = 64 << 20  # some 2,000 skeletons of ordinary mail
SCAN_BYTES = 32 << 20  # the latest scans of some 300 templates
STILL_ALIKE = 0.75  # of a mail's bytes; where a kept scan spares less, the mail's own takes its place


class CacheCounts(Struct):
    """HTML bodies read so far: with a known skeleton, with a new one, and by lxml alone."""

    hits: int = 0
    misses: int = 0
    fallbacks: int = 0


class _Plan(Struct):
    """What is cached for one skeleton: its layout, and how to assemble its leaves from scanned text."""

    layout: Layout
    marks: bytes
    steps: bytes  # what becomes of each piece
    places: list[Place]
    size: int  # about how much memory the entry holds


class Skeletons:
    """Reads HTML with a cache of skeletons and a cache of scans. Neither affects the result."""

    def __init__(self, *, compiled: bool = True, cache_bytes: int = CACHE_BYTES) -> None:
        self.counts = CacheCounts()
        self._scanner = Scanner() if compiled and COMPILED else None
        self._plans: LruCache[tuple[str, bytes], _Plan] = LruCache(cache_bytes)
        self._scans: LruCache[tuple[str, int], Scan] = LruCache(SCAN_BYTES)

    def read(self, html: bytes, domain: str) -> Body:
        """Read valid UTF-8."""
        limits.check_tags(html)
        found = self._scan(html, domain)
        if found is None:
            return self._fall_back(html, domain)
        key = domain, found.skeleton
        if plan := self._plans.get(key):
            self.counts.hits += 1
        else:
            outline = Outline(etree.tostring(build_tree(found.skeleton)))
            if not _lines_up(found, outline):
                return self._fall_back(html, domain)
            plan = self._remember(key, outline)
            self.counts.misses += 1
        leaves = assemble(found.pieces, plan.steps)
        items = microdata(found.marked, plan.places, leaves, plan.marks) if plan.places else []
        kept = len(plan.layout.xpaths)
        del leaves[kept:]
        links = [*dict.fromkeys(found.links)]
        return Body(plan.layout, leaves, plan.marks[:kept], links, found.images, found.json_ld, items)

    def _scan(self, html: bytes, domain: str) -> "Scan | None":
        """Scan a mail against its sender's latest of about this length, which is usually of the same template."""
        if self._scanner is None:
            return None
        key = domain, len(html) >> 11
        like = self._scans.get(key)
        found = self._scanner.scan(html, like)
        if found and (like is None or found.compared < STILL_ALIKE * len(html)):
            self._scans.put(key, found)
        return found

    def _fall_back(self, html: bytes, domain: str) -> Body:
        self.counts.fallbacks += 1
        return read_tree(html, domain)

    def _remember(self, key: tuple[str, bytes], outline: "Outline") -> _Plan:
        layout = make_layout(key[0], outline.xpaths, outline.paths, outline.breaks, outline.tags, html=True)
        paths = layout.xpaths + layout.paths
        objects = 16 + len(paths) + len(layout.tags) + 2 * len(outline.places)
        size = len(key[1]) + 2 * len(outline.steps) + sum(map(len, paths)) + 60 * objects
        plan = _Plan(layout, outline.marks, outline.steps, outline.places, size)
        self._plans.put(key, plan)
        return plan


def _lines_up(found: "Scan", outline: "Outline") -> bool:
    """Whether all that the scanner noted is in the tree. lxml drops a second <body>, with its attributes."""
    noted = len(found.pieces), len(found.marked), found.single_pictures
    return noted == (len(outline.steps), len(outline.places), outline.single_pictures)
