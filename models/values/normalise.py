"""The one spelling in which labels and month names are compared."""

import unicodedata

_BARE = {code: chr(code) for code in range(0xC0)}  # `translate` is several times slower on what its table lacks
_BARE |= {code: unicodedata.normalize("NFD", chr(code))[0] for code in range(0xC0, 0x250)}
_BARE |= {ord(fancy): bare for fancy, bare in zip("łøđ’‘–—‑−：", "lod''----:", strict=True)}


def plain(text: str) -> str:
    """In lower case and without accents. Every character keeps its place."""
    if text.isascii():
        return text.lower()
    return text.replace("İ", "i").lower().translate(_BARE)  # the only letter whose lower case is longer
