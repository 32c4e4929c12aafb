"""Size limits for a mail's body, and the functions that enforce them.

A mail past a MAX_ limit is refused. Past a KEPT_ limit its shape is truncated, but its signatures still cover the
whole body.
"""

from ..errors import BadInput

MAX_DEPTH = 2048  # libxml2's own limit with huge_tree; past it, it drops the rest of the document
MAX_TAGS = 500_000
MAX_ATTRIBUTES = 1000  # of one tag
MAX_LEAVES = 100_000
MAX_PATH_BYTES = 64 << 20  # depth times leaves: without it, hashing the XPaths would be quadratic

# In bytes of UTF-8. With the headers, they add up to under 750 KB, against Kafka's default record of 1 MB.
KEPT_LEAVES = 4000
KEPT_XPATH_BYTES = 192_000
KEPT_PATH_BYTES = 64_000
KEPT_TEXT_BYTES = 160_000
KEPT_LINK_BYTES = 64_000
KEPT_IMAGE_BYTES = 64_000
KEPT_MARKUP_BYTES = 40_000  # each of JSON-LD, microdata and calendars
KEPT_REFERENCES = 500  # links, and pictures
KEPT_TAGS = 200
LONGEST_URL = 4096  # characters, as are the next two
LONGEST_ALT = 500
LONGEST_TAG = 40


def too_deep() -> BadInput:
    return BadInput(f"the HTML is nested more than {MAX_DEPTH:,} elements deep")


def check_tags(html: bytes) -> None:
    if len(html) > MAX_TAGS and html.count(b"<") > MAX_TAGS:
        raise BadInput(f"the HTML has more than {MAX_TAGS:,} tags")


def check_attributes(attributes: int) -> None:
    if attributes > MAX_ATTRIBUTES:
        raise BadInput(f"an HTML tag has more than {MAX_ATTRIBUTES:,} attributes")


def check_leaves(leaves: int, path_bytes: int = 0) -> None:
    if leaves > MAX_LEAVES:
        raise BadInput(f"the body has more than {MAX_LEAVES:,} pieces of text")
    if path_bytes > MAX_PATH_BYTES:
        raise BadInput(f"the HTML is too deep for its length: its XPaths pass {MAX_PATH_BYTES >> 20} MB")


def within(texts: list[str], budget: int) -> list[str]:
    """Return the longest prefix of the list that fits in `budget` bytes."""
    if sum(map(len, texts)) * 4 <= budget:
        return texts
    for count, text in enumerate(texts):
        budget -= len(text) if text.isascii() else len(text.encode())
        if budget < 0:
            return texts[:count]
    return texts


def those_that_fit(texts: list[str], budget: int) -> list[str]:
    """Like `within`, but skip a text that is too long and go on with the next."""
    kept = []
    for text in texts[:KEPT_REFERENCES]:
        if (size := len(text.encode())) <= budget:
            kept.append(text)
            budget -= size
    return kept


def cut_to_fit(leaves: list[str], budget: int) -> list[str]:
    """Shorten the longest leaves until all of them fit in `budget` bytes. No leaf is dropped."""
    if sum(map(len, leaves)) * 4 <= budget:
        return leaves
    encoded = [leaf.encode() for leaf in leaves]
    for done, size in enumerate(sorted(map(len, encoded))):
        share = budget // (len(leaves) - done)
        if size > share:
            return [leaf[:share].decode(errors="ignore").rstrip() for leaf in encoded]
        budget -= size
    return leaves
