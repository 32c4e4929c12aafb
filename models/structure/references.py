"""Extracts links and picture references from the values of HTML attributes."""

import re
from functools import lru_cache

from ...schemas.shape import Image
from . import limits
from .folding import fold

_PIXELS = re.compile(r"\s*(\d{1,5})(?:\.\d*)?\s*(?:px)?\s*", re.ASCII | re.IGNORECASE)
_SIDE = re.compile(r";\s*+(width|height)\s*:\s*(\d{1,5})(?:\.\d*)?px", re.ASCII | re.IGNORECASE)
_BACKGROUND = re.compile(r"url\(\s*['\"]?([^'\"()]+)", re.ASCII | re.IGNORECASE)


def _url(value: str) -> str:
    """Clean a URL as a browser does: strip the spaces around it, and remove tabs and line ends."""
    return value.replace("\n", "").replace("\r", "").replace("\t", "").strip(" ")


def link(href: str) -> str | None:
    """Return an anchor's target if it is an http(s) or mailto URL of acceptable length."""
    url = _url(href)
    leads_out = url[:8].encode().lower().startswith((b"http://", b"https://", b"mailto:"))
    return url if leads_out and len(url) <= limits.LONGEST_URL else None


def image(src: str, alt: str = "", width: str = "", height: str = "", style: str = "") -> Image | None:
    """A picture, if its source is on the web or in the mail. Attributes win over the style, as in Outlook."""
    url = _url(src)
    if url.startswith("//"):
        url = "https:" + url
    scheme = url[:8].encode().lower()
    on_web = scheme.startswith((b"http://", b"https://")) and len(url) <= limits.LONGEST_URL
    if not on_web and not scheme.startswith((b"cid:", b"data:")):
        return None
    return Image(url, fold(alt)[: limits.LONGEST_ALT], *_size(width[:20], height[:20], style[:1000]))


@lru_cache(maxsize=4096)
def _size(width: str, height: str, style: str) -> tuple[int | None, int | None]:
    styled = {name.lower(): int(pixels) for name, pixels in _SIDE.findall(f";{style}")}
    across, down = _PIXELS.fullmatch(width), _PIXELS.fullmatch(height)
    return int(across[1]) if across else styled.get("width"), int(down[1]) if down else styled.get("height")


def background(style: str) -> Image | None:
    """The picture that an inline style puts behind an element."""
    found = _BACKGROUND.search(style) if "(" in style else None
    return image(found[1]) if found else None
