"""What identity looks at in a mail, as keyed hashes. Each part is worked out only when it is asked for."""

from functools import cached_property

from ...schemas.shape import Shape
from ..privacy import bags
from ..privacy.hashes import WORD, Hashes
from ..privacy.sample import ends


class Traits:
    def __init__(self, shape: Shape, hashes: Hashes) -> None:
        self.shape = shape
        self._hashes = hashes
        loose = self._loose = hashes.loose.__getitem__
        self.sender = [loose(shape.sender_address)]
        self.subject = [loose(word) for word in WORD.findall(shape.subject.casefold())[:40] if word.isalpha()]

    @cached_property
    def leaves(self) -> list[int]:
        return list(map(self._loose, ends(self.shape.leaves, 300)))

    @cached_property
    def wording(self) -> bags.Array:
        words = ends(WORD.findall(" ".join(self.shape.leaves).casefold()), 600)
        return bags.distinct(bags.array(map(self._loose, words)))
