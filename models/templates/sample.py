"""A template's rolling sample, which proves what text k people received.

Invariants:
- It holds at most one mail of each recipient, unless k is 1. So a count of k within it means k people.
- It holds keyed hashes only. Text comes from the mail in hand, once the count allows.
- A word hashes differently in each template, so neither published text nor a count over many templates tells
  which hash is which word.
- Every limit here can only lower a count.
- A phrase is counted where its tokens stand together in one piece of text, so common words do not add up to a
  private sentence.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import islice
from typing import TypeVar

import numpy as np

from ...schemas.shape import Shape
from ...schemas.templates import Head, Sample, SampledMail
from ..facet import Context, template_key
from ..privacy import bags
from ..privacy.hashes import Memo
from ..privacy.tokens import tokens_of

Item = TypeVar("Item")
MAX_TOKENS = 4000  # of one mail, 32 KB; a longer mail gives its start and its end
MAX_PIECES = 1000
MAX_TERMS = 12_000  # in the tally, 120 KB
# A sampled mail costs milliseconds. At one in 500 that is a few microseconds a mail.
ROLL_MAILS = 500
ROLL_MS = 12 * 3_600_000


def capacity(k: int) -> int:
    """Larger than k, so that text which some mails lack can still be proved."""
    return k + max(15, k // 2)


def is_milestone(count: int, every: int = ROLL_MAILS) -> bool:
    """Whether work that is done only now and then is due: at each power of two, and each multiple of `every`."""
    return count & (count - 1) == 0 or count % every == 0


def rolls(head: Head, time: int) -> bool:
    """Whether it is time for even a full sample to take a mail."""
    return head.mails - head.sampled_mails >= ROLL_MAILS or time - head.sampled_time >= ROLL_MS


class Sampler:
    """The sample of one template, loaded when first needed."""

    def __init__(self, context: Context, template: str) -> None:
        self._context = context
        self._template = template

    @cached_property
    def record(self) -> Sample:
        return self._context.state.load(template_key(self._template, "sample"), Sample)

    @cached_property
    def _term(self) -> Memo:
        return Memo(self._context.keys, f"{self._template}\0", str.casefold)

    def wants(self, head: Head, recipient: str, time: int) -> bool:
        k = self._context.settings.k
        if rolls(head, time):
            return True
        return head.sample_size < capacity(k) and (k == 1 or recipient not in self.record.slots.values())

    def take(self, head: Head, shape: Shape, recipient: str, marks: list[int], prose: bags.Array) -> None:
        """Add a mail, in the place of its recipient's earlier one, or of the oldest."""
        slots, k = self.record.slots, self._context.settings.k
        if k > 1:
            self.remove(head, [number for number, owner in slots.items() if owner == recipient])
        self.remove(head, list(slots)[: max(0, len(slots) + 1 - capacity(k))])
        self._add(head, self._slot(shape, marks, prose), recipient)
        head.sampled_mails, head.sampled_time = head.mails, shape.time

    def remove(self, head: Head, numbers: Sequence[int]) -> None:
        for number in numbers:
            self.record.terms = bags.removed(self.record.terms, _terms(self.slots[number]))
            del self.record.slots[number]
            self._context.state.delete(self._key(number))
        if numbers:
            self._save(head)

    @cached_property
    def slots(self) -> dict[int, SampledMail]:
        found = {number: self._context.state.get(self._key(number), SampledMail) for number in self.record.slots}
        return {number: slot for number, slot in found.items() if slot}

    def shared(self, text: str) -> bool:
        """Whether k people received this leaf, subject, word or phrase, in any case."""
        return self.occurs(text, self._context.settings.k)

    def occurrences(self, text: str) -> int:
        """In how many mails of the sample this whole leaf, subject or single word stands."""
        return bags.count(self.record.terms, self._term[text])

    def occurs(self, text: str, times: int) -> bool:
        """Whether this piece or phrase occurs in at least `times` mails of the sample."""
        if self.occurrences(text) >= times:
            return True
        tokens = tokens_of(text)
        if not tokens or any(self.occurrences(token) < times for token in tokens):
            return False
        phrase = self._packed(tokens)
        return _at_least(times, (phrase in slot.tokens for slot in self.slots.values()))

    def shared_in_sequence(self, texts: list[str]) -> bool:
        """Whether k people received these leaves one after another. The first and the last may be parts of leaves."""
        whole = self._packed(texts)
        phrase = bytes(bags.HASH.itemsize).join(self._packed(tokens_of(text)) for text in texts)
        people = (whole in slot.pieces or phrase in slot.tokens for slot in self.slots.values())
        return _at_least(self._context.settings.k, people)

    def _packed(self, texts: list[str]) -> bytes:
        return bags.array(map(self._term.__getitem__, texts)).tobytes()

    def marked(self, mark: int) -> int:
        """How many mails of the sample have this subject word or sender."""
        return sum(mark in slot.marks for slot in self.slots.values())

    def _slot(self, shape: Shape, marks: list[int], prose: bags.Array) -> SampledMail:
        term = self._term.__getitem__
        pieces = [shape.subject, shape.sender_name, shape.sender_address, *ends(shape.leaves, MAX_PIECES)]
        tokens: list[int] = []
        for words in _tokenised(pieces):
            tokens += map(term, words)
            tokens.append(0)
        return SampledMail(
            tokens=bags.array(tokens).tobytes(), pieces=self._packed(pieces), marks=marks, prose=prose.tobytes()
        )

    def _add(self, head: Head, slot: SampledMail, recipient: str) -> None:
        sample = self.record
        self._context.state.put(self._key(sample.taken), slot)
        sample.slots[sample.taken] = recipient
        sample.taken += 1
        sample.terms = bags.added(sample.terms, _terms(slot), MAX_TERMS)
        self._save(head)

    def _save(self, head: Head) -> None:
        head.sample_size = len(self.record.slots)
        self._context.state.put(template_key(self._template, "sample"), self.record)
        self.__dict__.pop("slots", None)

    def _key(self, number: int) -> str:
        return template_key(self._template, f"slot/{number}")


def ends(items: list[Item], limit: int) -> list[Item]:
    """All items, or the first and last of too many: a script's fixed text is mostly at the top and the foot."""
    return items if len(items) <= limit else items[: limit - limit // 3] + items[-(limit // 3) :]


def _at_least(times: int, truths: Iterable[bool]) -> bool:
    """Whether at least `times` are true. It stops as soon as they are."""
    return sum(islice(filter(None, truths), times)) == times


def _tokenised(pieces: list[str]) -> Iterator[list[str]]:
    """Runs of tokens that stand together, in order, from the start of the mail and from its end."""
    room = MAX_TOKENS
    rest = iter(pieces)
    for piece in rest:
        tokens = tokens_of(piece)[: room - MAX_TOKENS // 3]
        room -= len(tokens)
        yield tokens
        if room <= MAX_TOKENS // 3:
            break
    last = []
    for piece in reversed(list(rest)):
        last.append(tokens_of(piece)[:room])
        room -= len(last[-1])
        if not room:
            break
    yield []  # the two parts may not have been neighbours
    yield from reversed(last)


def _terms(slot: SampledMail) -> bags.Array:
    return bags.distinct(np.frombuffer(slot.tokens + slot.pieces, bags.HASH))
