"""Reads batches of mail, in order, on one core or on all.

Raw mail reaches the other processes through shared memory, and shapes come back as MessagePack with each layout once.
Pickling either would cost a good part of what reading does.
"""

import mmap
import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool

from msgspec import msgpack, structs

from ...models.errors import CannotRun
from ...models.logic import Logic
from ...schemas.mail import Mail, Rejected
from ...schemas.shape import NO_LAYOUT, Layout, Shape

Batch = list[Mail | Rejected]
Read = list[Shape | Rejected]
Packed = tuple[bytes, list[Layout | Rejected]]  # the shapes without their layouts; and for each mail, the rest

# A batch is also one transaction. Its bounds depend on the input alone, so that a rerun commits at the same places.
BATCH_MAILS = 500
BATCH_BYTES = 16 << 20
# The one process that keeps the state does about half of the work on known templates, and more on new ones.
MOST_READERS = 8

_decode_shapes = msgpack.Decoder(list[Shape]).decode
_logic: Logic
_memory: mmap.mmap


def batches(mails: Iterable[Mail | Rejected]) -> Iterator[Batch]:
    batch: Batch = []
    size = 0
    for mail in mails:
        length = len(mail.raw) if isinstance(mail, Mail) else 0
        if batch and (len(batch) == BATCH_MAILS or size + length > BATCH_BYTES):
            yield batch
            batch, size = [], 0
        batch.append(mail)
        size += length
    if batch:
        yield batch


def read_batch(logic: Logic, batch: Iterable[Mail | Rejected]) -> Read:
    return [logic.read(mail) if isinstance(mail, Mail) else mail for mail in batch]


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def read_in_parallel(logic: Logic, source: Iterable[Batch], processes: int) -> Iterator[tuple[Batch, Read]]:
    slots = min(processes, MOST_READERS) + 1
    pending: deque[tuple[Batch, Future[Packed]]] = deque()
    with (
        mmap.mmap(-1, slots * BATCH_BYTES) as memory,
        ProcessPoolExecutor(slots - 1, multiprocessing.get_context("fork"), _start, (logic, memory)) as pool,
    ):
        try:
            for number, batch in enumerate(source):
                pending.append((batch, pool.submit(_read, _share(batch, memory, number % slots * BATCH_BYTES))))
                if len(pending) == slots:
                    done, future = pending.popleft()
                    yield done, _unpack(future.result())
            for done, future in pending:
                yield done, _unpack(future.result())
        except BrokenProcessPool:
            raise CannotRun("a reading process was killed, perhaps for lack of memory: try --jobs 1") from None


def _share(batch: Batch, memory: mmap.mmap, start: int) -> list[tuple[Mail | Rejected, int, int]]:
    """Move each mail's bytes to the slot at `start`. A mail larger than a slot keeps them."""
    shared: list[tuple[Mail | Rejected, int, int]] = []
    for mail in batch:
        end = start
        if isinstance(mail, Mail) and len(mail.raw) <= BATCH_BYTES:
            end += len(mail.raw)
            memory[start:end] = mail.raw
            mail = structs.replace(mail, raw=b"")
        shared.append((mail, start, end))
        start = end
    return shared


def _start(logic: Logic, memory: mmap.mmap) -> None:
    global _logic, _memory
    _logic, _memory = logic, memory
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    """An orphan would wait for ever, and hold the state folder's lock."""
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)


def _read(shared: list[tuple[Mail | Rejected, int, int]]) -> Packed:
    mails = (structs.replace(mail, raw=_memory[start:end]) if end > start else mail for mail, start, end in shared)
    read = read_batch(_logic, mails)
    shapes = [structs.replace(one, layout=NO_LAYOUT) for one in read if isinstance(one, Shape)]
    return msgpack.encode(shapes), [one.layout if isinstance(one, Shape) else one for one in read]


def _unpack(packed: Packed) -> Read:
    shapes = iter(_decode_shapes(packed[0]))
    return [structs.replace(next(shapes), layout=one) if isinstance(one, Layout) else one for one in packed[1]]
