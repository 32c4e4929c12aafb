"""Hashes the offer phrases in a mail, so that mails with the same offer can share one cached offer score.

A mail's *content*, in this module, is the offer phrases in each of its texts, and whether they are in the subject,
near the top, further down or in a picture. A campaign with another offer, or none, has another content; a new name
or order number changes nothing. A mail with almost no such phrases is not an offer, and is never scored.
"""

from collections.abc import Sequence

from ...schemas.shape import Layout, Shape
from ..privacy.keys import Keys
from ..structure.leaf_cache import LeafCache, zeroed
from .banners import banner_text
from .phrases import PhraseBook
from .words import stems
from .zones import LEAF_CHARACTERS

MAIL_THRESHOLD = 0.65  # above one half, as a false offer is worse than a missed one
TEMPLATE_THRESHOLD = 0.9  # the share of a template's mails; the image paper (4.4) asks this of their mean score
TOP_LEAVES, LEAVES = 12, 400
REMEMBERED_BYTES = 8_000_000
# A mail with nothing in it, to carry a picture's text alone.
BLANK = Shape(
    id="", origin="", time=0, sender_domain="", layout=Layout("", "", (), (), b"", {}, True), leaves=[], marks=b""
)

_POINT = 1 << 96  # above any sum of 64-bit hashes
_POINTS = {"offer weak": 1, "offer strong": 3}
_LEAST_POINTS = 3


def _top_and_rest(numbers: list[int]) -> tuple[int, int]:
    return sum(set(numbers[:TOP_LEAVES])), sum(set(numbers[TOP_LEAVES:]))


class CueFinder(dict[str, int]):
    """Maps a text to the keyed hash of its offer phrases, with their points in the high bits, or to 0 for none.

    The results are cached in memory, which affects only speed.
    """

    def __init__(self, book: PhraseBook, keys: Keys) -> None:
        self._book, self._keys = book, keys
        self._points = [
            max((_POINTS.get(name, 0) for names in listing.values() for name in names), default=0)
            for listing in book.listings
        ]
        self._by_form: dict[bytes, int] = {}  # by text, with every digit a zero
        self._size = 0
        self._bodies = LeafCache(self.__getitem__, _top_and_rest)

    def content(self, shape: Shape, picture_text: Sequence[str]) -> bytes:
        """Return a keyed hash of the mail's content, or empty bytes if it cannot be an offer."""
        subject = self[shape.subject]
        leaves = shape.leaves if len(shape.leaves) <= LEAVES else shape.leaves[:LEAVES]  # a copy would touch each
        top, rest = self._bodies.summary(shape.layout.x_cluster, leaves)
        pictures = sum({self[banner_text(picture_text)], *[self[image.alt] for image in shape.images]})
        if 3 * subject + top + rest + pictures < _LEAST_POINTS * _POINT:
            return b""
        return ((subject + 3 * top + 5 * rest + 7 * pictures) % 2**64).to_bytes(8, "little")

    def __missing__(self, text: str) -> int:
        form = zeroed(text)
        if (number := self._by_form.get(form)) is None:
            self._size += len(form) + 100
            if self._size > REMEMBERED_BYTES:
                self.clear()
                self._by_form, self._size = {}, 0
            number = self[text] = self._by_form[form] = self._number(text)
        return number

    def _number(self, text: str) -> int:
        words, book = stems(text[:LEAF_CHARACTERS]), self._book
        found = {phrase: points for _, phrase in book.find(words) if (points := self._points[book.phrases[phrase]])}
        if words[-1:] == ["%"]:  # the rest of its phrase may be in the next leaf
            found["%"] = _LEAST_POINTS - 1
        if not found:
            return 0
        return int.from_bytes(self._keys.digest("\n".join(sorted(found)))) + _POINT * sum(found.values())
