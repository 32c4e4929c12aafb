"""Gives a plain-text mail a structure like that of HTML, by classifying its lines.

Each line that is not blank is a leaf. Its path names the kinds of line in its paragraph, and its own kind, as in
`/text/words-pair[2]/pair[3]`. No path holds any of the mail's text.
"""

import re
from collections import Counter
from functools import lru_cache
from itertools import groupby

from ...schemas.shape import LINE, ROW, Layout
from . import limits
from .body import Body
from .folding import squeeze, visible
from .mail_hash import make_layout

_SEARCHED_FOR_LINKS = 1_000_000  # characters
_URL = re.compile(r"https?://[^\s<>\"]*[^\s<>\".,;:!?')\]]")
# Each branch fails at its first character or in one sweep, since most lines are plain words and try them all.
_KIND = re.compile(
    r"""(?P<gap>$)
    |(?P<quote>>)
    |(?P<rule>[-=_*~\#+. ]++$)
    |(?P<link><?https?://\S++$)
    |(?P<item>(?:[-*+•]|\d{1,2}[.)])\ )
    |(?P<pair>[^:]{1,40}+:\ \S)
    |(?P<lead>.*+(?<=:))
    |(?P<call>.{2,41}+$(?<=,))
    |(?P<words>)""",
    re.VERBOSE,
)
_LONGEST_CACHED = 300  # lines; the cache then holds 40 MB at worst


def read_lines(text: str, domain: str) -> Body:
    """Read a text body whose lines end in `\\n`."""
    if len(text) > limits.MAX_LEAVES:
        limits.check_leaves(text.count("\n") // 4)  # quick, and generous to blank lines; the exact check follows
    lines = list(map(squeeze, visible(text).split("\n")))
    leaves = list(filter(None, lines))
    limits.check_leaves(len(leaves))
    kinds = tuple([kind.lastgroup or "" for kind in map(_KIND.match, lines) if kind])
    layout = (_cached_layout if len(kinds) <= _LONGEST_CACHED else _layout)(domain, kinds)
    kept = len(layout.xpaths)
    links = [url for url in dict.fromkeys(_URL.findall(text, 0, _SEARCHED_FOR_LINKS)) if len(url) <= limits.LONGEST_URL]
    return Body(layout, leaves[:kept], bytes(kept), links)


def _layout(domain: str, lines: tuple[str, ...]) -> Layout:
    xpaths: list[str] = []
    paths: dict[str, None] = {}
    breaks = bytearray()
    seen: dict[str, int] = {}
    for kinds in (list(run) for is_gap, run in groupby(lines, "gap".__eq__) if not is_gap):
        distinct = dict.fromkeys(kinds)
        name = "-".join(distinct)
        place = seen[name] = seen.get(name, 0) + 1
        xpaths += [f"/text/{name}[{place}]/{kind}[{number}]" for number, kind in enumerate(kinds, 1)]
        if place == 1:
            paths |= {f"/text/{name}/{kind}": None for kind in distinct}
        breaks += bytes([ROW] + [LINE] * (len(kinds) - 1))
    tags = {kind: count for kind, count in Counter(lines).items() if kind != "gap"}
    return make_layout(domain, xpaths, list(paths), bytes(breaks), tags, html=False)


_cached_layout = lru_cache(maxsize=1024)(_layout)
