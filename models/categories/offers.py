"""What of a mail decides whether it is an offer, found without scoring it.

A cue is one word of an offer phrase. A mail without a strong cue is no offer. Otherwise its content is its texts that
hold any cue, without their digits: a new campaign has a new content, while a new name or order number does not.
"""

from collections.abc import Sequence

from ...schemas.shape import Shape
from .phrases import PhraseBook
from .words import stems
from .zones import LEAF_CHARACTERS

MAIL_THRESHOLD = 0.5
TEMPLATE_THRESHOLD = 0.9  # image paper, 4.4
LEAVES = 400
REMEMBERED_BYTES = 8_000_000

_DIGITS = b"0123456789"
_ZEROS = bytes.maketrans(_DIGITS, b"0" * 10)
_NONE, _WEAK, _STRONG = range(3)


class CueFinder:
    """Remembers, in memory only, which texts hold a cue. That saves time and changes no answer."""

    def __init__(self, book: PhraseBook) -> None:
        self._book = book
        self._plain: set[str] = set()
        self._strengths: dict[bytes, int] = {}  # by text, with every digit a zero
        self._size = 0

    def content(self, shape: Shape, picture_text: Sequence[str]) -> bytes:
        """Empty if the mail cannot be an offer."""
        texts = {shape.subject, *shape.leaves[:LEAVES], *picture_text, *[image.alt for image in shape.images]}
        cued, strongest = [], _NONE
        for text in texts - self._plain:
            form = text.encode("utf-8", "replace").translate(_ZEROS)
            strength = self._strengths.get(form)
            if strength is None:
                strength = self._learn(text, form)
            if strength:
                cued.append(form)
                strongest |= strength
        return b"\n".join(sorted({form.replace(b"0", b"") for form in cued})) if strongest & _STRONG else b""

    def _learn(self, text: str, form: bytes) -> int:
        words, book = stems(text[:LEAF_CHARACTERS]), self._book
        strength = _WEAK if not book.weak_cues.isdisjoint(words) else _NONE
        strength = _STRONG if not book.strong_cues.isdisjoint(words) else strength
        self._size += len(form) + 100
        if self._size > REMEMBERED_BYTES:
            self._plain, self._strengths, self._size = set(), {}, 0
        self._strengths[form] = strength
        if not strength:
            self._plain.add(text)
        return strength
