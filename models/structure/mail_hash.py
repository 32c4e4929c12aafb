"""Computes a body's signatures: Mail-Hash and the stripped structure (clustering paper, 3.1 and 4.1)."""

import re
from collections import Counter
from hashlib import md5

from ...schemas.shape import Layout
from . import limits

_INDEX = re.compile(r"\[\d+\]")


def mail_hash(domain: str, paths: list[str]) -> str:
    """The low 64 bits of the MD5 of a list of paths. The domain goes first, so senders share no signature."""
    return md5("\n".join([domain, *paths]).encode(), usedforsecurity=False).hexdigest()[16:]


def strip(xpaths: list[str]) -> list[str]:
    """Remove the indices from XPaths, and keep the first occurrence of each resulting path."""
    return list(dict.fromkeys(_INDEX.sub("", "\n".join(xpaths)).split("\n"))) if xpaths else []


def make_layout(
    domain: str, xpaths: list[str], paths: list[str], breaks: bytes, tags: dict[str, int], *, html: bool
) -> Layout:
    """Compute the signatures of the whole structure, and keep as much of it as a shape may hold."""
    kept = limits.within(xpaths[: limits.KEPT_LEAVES], limits.KEPT_XPATH_BYTES)
    tags = {tag: count for tag, count in tags.items() if len(tag) <= limits.LONGEST_TAG}
    return Layout(
        x_cluster=mail_hash(domain, xpaths),
        stripped=mail_hash(domain, paths),
        xpaths=tuple(kept),
        paths=tuple(limits.within(paths[: limits.KEPT_LEAVES], limits.KEPT_PATH_BYTES)),
        breaks=breaks[: len(kept)],
        tags=tags if len(tags) <= limits.KEPT_TAGS else dict(Counter(tags).most_common(limits.KEPT_TAGS)),
        html=html,
    )
