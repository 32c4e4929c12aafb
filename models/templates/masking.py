"""Masks a mail: keeps its template's fixed text, and puts a typed placeholder such as `{money}` where values vary.

Invariants:
- Every stretch of a line between two placeholders occurs, whole, in at least k mails of the sample, however many
  leaves it spans. A common word such as "Yes" must not reveal which question a person answered with it.
- A line that opens with only a few words, as an answer does, follows the same fixed text in at least k mails.
"""

import re
from collections.abc import Callable, Iterator

from ...schemas.shape import CELL, GLUED, HIDDEN, INLINE, Shape
from ..privacy.hashes import Hashes
from ..privacy.tokens import TOKEN, tokens_of
from ..values.placeholders import VALUE
from .sample import Sampler

TEXT = "{text}"
MAX_LEAVES = 400
MAX_LEAF = 1500  # characters
MAX_SAMPLE = 12_000
PHRASE = 3  # words that seldom stand together by chance
ANSWER = 6  # tokens; a line with fewer may be the value of a label on the line before
MAX_BLOCK = 12  # lines of a block that repeats
_UNIT = re.compile(f"{VALUE.pattern}|{TOKEN.pattern}", VALUE.flags)
PLACEHOLDER = "|".join(rf"\{{{name}\}}" for name in ("text", *VALUE.groupindex))
_SLOT = re.compile(PLACEHOLDER)
_PART = r"\{(?:text|number|id)\}"
_JOINT = r"[ ,.'’/&+-]*"
# A name or a title is one value, though it may have a number or a comma in it.
_ONE_TEXT = re.compile(rf"\{{text\}}(?:{_JOINT}{_PART})*{_JOINT}\{{text\}}|\{{text\}}(?:['’-]?{_PART})+")
_BRACKETED = re.compile(rf"\{{text\}} ?\({_PART}\)")
_STRAY_WORDS = re.compile(r"^\{text\}(?:[^\w{}]*\w+[^\w{}]*\{text\}){2,}|\{text\}(?:[^{}]{1,3}\{text\}){2,}")
_WILDCARDS = re.compile(rf"(?:{PLACEHOLDER})(?:[ ,.'’/&-]*(?:{PLACEHOLDER}))*")
# A product's name, of which one word happens to be common.
_NAME_CELL = re.compile(rf"(?<![^\t])\{{text\}}(?: {_PART})* \w+(?: {_PART})*(?![^\t])")
_QUANTITY = re.compile(r"(?<=\{text\}\t)\d+(?![^\t])")  # nearly always 1, and a value for all that
_NUMBER = re.compile(r"\d+")


class Masker:
    """Masks text according to how often it occurs in one template's sample."""

    def __init__(self, sampler: Sampler, hashes: Hashes, k: int) -> None:
        self._hashes = hashes
        self._sampler = sampler
        self._size = len(sampler.record.slots)
        self._most = max(k, self._size // 2 + 1)
        # A price, a date or a word of a product's name can be in most mails by chance, so nearly all must have it.
        self._nearly_all = max(k, self._size - self._size // 6)

    def whole(self, text: str) -> str | None:
        """Return a name or an address if it is fixed text, or else None."""
        return text if text and self._sampler.occurrences(text) >= self._most else None

    def subject(self, subject: str) -> str:
        """Mask a subject, with `*` for what varies. A word must be fixed in the subjects, not only in the bodies."""

        def allowed(word: str) -> bool:
            return not word.isalpha() or self._sampler.marked(self._hashes.loose[word.casefold()]) >= self._most

        return _WILDCARDS.sub("*", self.leaf(subject, allowed if self._size > 1 else None))

    def body(self, shape: Shape) -> list[str]:
        """Mask a body and return its lines, with tabs between table cells. Hidden text is left out."""
        lines = [""]
        stretch: list[str] = []  # the fixed text since the last placeholder, leaf by leaf
        leaves = zip(shape.leaves[:MAX_LEAVES], shape.layout.breaks, shape.marks, strict=False)
        for leaf, before, marks in leaves:
            if before not in (INLINE, CELL):
                lines.append("")
            if marks & HIDDEN:
                stretch += [leaf] if stretch else []
                continue
            masked = self.leaf(leaf)
            opening = _SLOT.split(masked, maxsplit=1)[0].rstrip()
            if not lines[-1]:
                stretch = stretch[-1:] if len(tokens_of(opening)) < ANSWER else []
            if stretch and opening and not self._sampler.shared_in_sequence([*stretch, opening]):
                masked = TEXT + masked[len(opening) :]
            *earlier, closing = _SLOT.split(masked)
            stretch = ([] if earlier else stretch) + ([closing] if closing.strip() else [])
            gap = "\t" if before == CELL else "" if marks & GLUED else " "
            lines[-1] += (gap if lines[-1] else "") + masked
        return list(_within(once([_QUANTITY.sub("{number}", _joined(line)) for line in lines if line])))

    def leaf(self, leaf: str, allowed: Callable[[str], bool] | None = None) -> str:
        """Mask one piece of text. A word that `allowed` refuses is masked even if it is fixed."""
        if len(leaf) > MAX_LEAF:
            return f"{self.leaf(leaf[:MAX_LEAF].rpartition(' ')[0], allowed)} …".lstrip()
        if allowed is None and self._size > 1 and self._sampler.occurrences(leaf) >= self._nearly_all:
            return leaf
        units = list(_UNIT.finditer(leaf))
        fixed = [self._is_fixed(unit) and (allowed is None or allowed(unit[0])) for unit in units]
        parts, at, done = [], 0, 0
        while at < len(units):
            end = self._run(leaf, units, fixed, at)
            if end > at and end - at < PHRASE and not self._stands(leaf, units[at:end], self._nearly_all):
                parts += [leaf[done : units[at].start()], TEXT]
                done = units[end - 1].end()
            if end < len(units):
                unit = units[end]
                parts += [leaf[done : unit.start()], f"{{{unit.lastgroup or 'text'}}}"]
                done = unit.end()
            at = end + 1
        masked = _joined("".join([*parts, leaf[done:]]))
        return _STRAY_WORDS.sub(TEXT, masked)

    def _is_fixed(self, unit: re.Match[str]) -> bool:
        if unit.lastgroup is None:
            return self._sampler.occurs(unit[0], self._most)
        # One mail alone cannot show what varies, so whatever looks like a value is taken for one.
        return self._size > 1 and self._sampler.occurs(unit[0], self._nearly_all)

    def _run(self, leaf: str, units: list[re.Match[str]], fixed: list[bool], start: int) -> int:
        """The end of the longest stretch of units from `start` that the sample proves."""
        low = high = start
        while high < len(units) and fixed[high]:
            high += 1
        end = high
        while low < high:
            if self._stands(leaf, units[start:end], self._most):
                low = end
            else:
                high = end - 1
            end = (low + high + 1) // 2
        return low

    def _stands(self, leaf: str, units: list[re.Match[str]], times: int) -> bool:
        return self._sampler.occurs(leaf[units[0].start() : units[-1].end()], times)


def _joined(text: str) -> str:
    """Join the placeholders for the parts of a name or a title into one."""
    return _ONE_TEXT.sub(TEXT, _BRACKETED.sub(TEXT, _ONE_TEXT.sub(TEXT, text)))


def once(lines: list[str]) -> list[str]:
    """Collapse each repeated block of lines into one. What differs between the repeats becomes a placeholder."""
    kept: list[str] = []
    forms: list[str] = []
    for line in lines:
        kept.append(line)
        forms.append(_NUMBER.sub("{number}", _NAME_CELL.sub(TEXT, line)))
        for size in range(1, min(MAX_BLOCK, len(kept) // 2) + 1):
            if forms[-size:] == forms[-2 * size : -size]:
                for at in range(-size, 0):
                    if kept[at] != kept[at - size]:
                        kept[at - size] = forms[at]
                del kept[-size:], forms[-size:]
                break
    return kept


def _within(lines: list[str]) -> Iterator[str]:
    room = MAX_SAMPLE
    for line in lines:
        if len(line) > room:
            yield f"{line[:room].rpartition(' ')[0]} …".lstrip()
            return
        room -= len(line)
        yield line
