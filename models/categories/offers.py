"""What of a mail decides whether it is an offer, found without scoring it.

Only leaves that hold a cue, a word of some offer phrase, can make an offer. So two mails of a template whose cue
leaves differ in nothing but digits share a score, and a mail without a cue has none to work out.
"""

from collections.abc import Sequence

from ...schemas.shape import Shape
from .phrases import PhraseBook
from .words import stems
from .zones import LEAF_CHARACTERS

MAIL_THRESHOLD = 0.5
TEMPLATE_THRESHOLD = 0.9  # image paper, 4.4
LEAVES = 400
REMEMBERED_LEAVES = 50_000
_DIGITS = b"0123456789"


class CueFinder:
    """Remembers, in memory only, which texts hold a cue. That saves time and changes no answer."""

    def __init__(self, book: PhraseBook) -> None:
        self._cues = book.offer_cues
        self._plain: set[str] = set()
        self._cued: set[str] = set()

    def content(self, shape: Shape, picture_text: Sequence[str]) -> str:
        """The mail's texts that hold a cue, without digits; empty if there is none."""
        texts = {shape.subject, *shape.leaves[:LEAVES], *picture_text, *[image.alt for image in shape.images]}
        texts -= self._plain
        if unknown := texts - self._cued:
            texts -= self._sort(unknown)
        if not texts:
            return ""
        lines = {text.encode(errors="replace").translate(None, _DIGITS) for text in texts}
        return b"\n".join(sorted(lines)).decode()

    def _sort(self, unknown: set[str]) -> set[str]:
        """Remember new texts, and return those without a cue."""
        if len(self._plain) + len(self._cued) > REMEMBERED_LEAVES:
            self._plain, self._cued = set(), set()
        cued = {text for text in unknown if not self._cues.isdisjoint(stems(text[:LEAF_CHARACTERS]))}
        self._cued.update(text for text in cued if len(text) <= LEAF_CHARACTERS)
        plain = unknown - cued
        self._plain.update(text for text in plain if len(text) <= LEAF_CHARACTERS)
        return plain
