"""The structure of a text-only mail, from the shapes of its lines.

Each line that is not blank is a leaf. Its path names the kinds of line in its paragraph, and its own kind, as in
`/text/words-pair[2]/pair[3]`. No path holds any of the mail's text.
"""

import re
from collections import Counter

from ...schemas.shape import LINE, ROW
from . import limits
from .body import Body
from .folding import squeeze, visible
from .mail_hash import make_layout, strip

_SEARCHED_FOR_LINKS = 1_000_000  # characters
_URL = re.compile(r"https?://[^\s<>\"]*[^\s<>\".,;:!?')\]]")
_KIND = re.compile(
    r"""(?P<quote>>)
    |(?P<rule>[-=_*~\#+. ]+$)
    |(?P<link><?https?://\S+$)
    |(?P<item>(?:[-*+•]|\d{1,2}[.)])\ )
    |(?P<pair>[^:]{1,40}:\ \S)
    |(?P<lead>.*:$)
    |(?P<call>.{1,40},$)""",
    re.VERBOSE,
)


def read_lines(text: str, domain: str) -> Body:
    """Read a text body whose lines end in `\\n`."""
    limits.check_leaves(text.count("\n") // 4)  # quick, and generous to blank lines; the exact check follows
    leaves: list[str] = []
    paragraphs: list[list[str]] = [[]]
    for line in visible(text).split("\n"):
        if leaf := squeeze(line):
            leaves.append(leaf)
            kind = _KIND.match(leaf)
            paragraphs[-1].append(str(kind.lastgroup) if kind else "words")
        elif paragraphs[-1]:
            paragraphs.append([])
    limits.check_leaves(len(leaves))

    xpaths: list[str] = []
    breaks = bytearray()
    tags: Counter[str] = Counter()
    seen: Counter[str] = Counter()
    for kinds in filter(None, paragraphs):
        name = "-".join(dict.fromkeys(kinds))
        seen[name] += 1
        xpaths += (f"/text/{name}[{seen[name]}]/{kind}[{number}]" for number, kind in enumerate(kinds, 1))
        breaks += bytes([ROW]) + bytes([LINE]) * (len(kinds) - 1)
        tags.update(kinds)
    layout = make_layout(domain, xpaths, strip(xpaths), bytes(breaks), dict(tags), html=False)
    kept = len(layout.xpaths)
    links = [url for url in dict.fromkeys(_URL.findall(text, 0, _SEARCHED_FOR_LINKS)) if len(url) <= limits.LONGEST_URL]
    return Body(layout, leaves[:kept], bytes(kept), links)
