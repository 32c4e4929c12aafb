"""Cuts mail into batches, and reads them in this process."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from ...models.logic import Logic
from ...models.mail.recipients import each_delivery
from ...schemas.mail import Mail, Rejected
from ...schemas.shape import Shape

Read = list[Shape | Rejected]

# A batch is also one transaction. Its bounds depend on the input alone, so that a rerun commits at the same places.
BATCH_MAILS = 500
BATCH_BYTES = 16 << 20


class ReadBatch(NamedTuple):
    shapes: Read
    source: Callable[[int], Mail | Rejected]  # what the shape at an index was read from; good until the next batch

    def by_delivery(self) -> "ReadBatch":
        """The batch with a shape for each recipient of each mail."""
        if not any(isinstance(shape, Shape) and shape.others for shape in self.shapes):
            return self
        pairs = [
            (index, one)
            for index, shape in enumerate(self.shapes)
            for one in (each_delivery(shape) if isinstance(shape, Shape) else (shape,))
        ]
        return ReadBatch([one for _, one in pairs], lambda index: self.source(pairs[index][0]))


def size_of(mail: Mail | Rejected) -> int:
    return len(mail.raw) if isinstance(mail, Mail) else 0


def batches(mails: Iterable[Mail | Rejected]) -> Iterator[Iterator[Mail | Rejected]]:
    """Use up each batch before asking for the next."""
    number = count = size = 0

    def batch_of(mail: Mail | Rejected) -> int:
        nonlocal number, count, size
        count, size = count + 1, size + size_of(mail)
        if count > BATCH_MAILS or size > BATCH_BYTES:
            number, count, size = number + 1, 1, size_of(mail)
        return number

    return (batch for _, batch in groupby(mails, batch_of))


def read_batch(logic: Logic, sizes: Sequence[int], source: Callable[[int], Mail | Rejected]) -> Read:
    """Shapes in order. They are made by size, so that a template's mails come together and find the caches warm."""
    read = {}
    for index in sorted(range(len(sizes)), key=sizes.__getitem__):
        mail = source(index)
        read[index] = logic.read(mail) if isinstance(mail, Mail) else mail
    return [read[index] for index in range(len(sizes))]


def read_here(logic: Logic, mails: Iterable[Mail | Rejected]) -> Iterator[ReadBatch]:
    for batch in map(list, batches(mails)):
        yield ReadBatch(read_batch(logic, list(map(size_of, batch)), batch.__getitem__), batch.__getitem__)
