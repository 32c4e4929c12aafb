"""The quick way to read HTML: scan it, and look up what lxml made of its skeleton before.

It gives exactly what `tree.read_tree` gives. A new skeleton is parsed in place of the mail, so that the pieces of text
line up with the leaves by construction, and lxml never spends time on attributes. What a mail shares with a recent one
of its sender is compared and not scanned, and gives the very same strings, whose hashes later stages then know.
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
    layout: Layout
    marks: bytes
    steps: bytes  # what becomes of each piece
    places: list[Place]
    size: int  # about how much memory the entry holds


class Skeletons:
    """Reads HTML through two caches, which change no answer."""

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
        """A sender's latest mail of about this length is most often of the same template."""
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
