"""Reads batches in other processes, and gives them back in order. Raw mail reaches them through shared memory."""

import mmap
import multiprocessing
import os
import signal
import threading
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import partial
from typing import Any

from msgspec import structs

from ...models.errors import CannotRun
from ...models.logic import Logic
from ...schemas.mail import Mail, Rejected
from .reading import BATCH_BYTES, ReadBatch, batches, read_batch
from .shape_packing import PackedBatch, Packer, Unpacker

# One process keeps the state, and does half of the work or more on most mail. More readers would only wait for it.
MOST_READERS = 8

# Where a mail's bytes lie in the shared memory, and its other fields. A plain tuple pickles several times quicker.
_Placed = tuple[int, int, tuple[Any, ...]]
_FIELDS = Mail.__struct_fields__[1:]  # those after `raw`
_Shared = list[_Placed | Mail | Rejected]

_logic: Logic
_memory: mmap.mmap
_packer: Packer


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def read_in_parallel(logic: Logic, mails: Iterable[Mail | Rejected], processes: int) -> Iterator[ReadBatch]:
    slots = min(processes, MOST_READERS) + 1
    pending: deque[tuple[_Shared, Future[tuple[int, PackedBatch]]]] = deque()
    unpackers: dict[int, Unpacker] = defaultdict(Unpacker)

    def oldest() -> ReadBatch:
        shared, future = pending.popleft()
        reader, packed_batch = future.result()
        return ReadBatch(unpackers[reader].unpack(packed_batch), partial(_mail_at, memory, shared))

    with (
        mmap.mmap(-1, slots * BATCH_BYTES) as memory,
        ProcessPoolExecutor(slots - 1, multiprocessing.get_context("fork"), _start, (logic, memory)) as pool,
    ):
        try:
            for number, batch in enumerate(batches(mails)):
                shared = _share(batch, memory, number % slots * BATCH_BYTES)
                pending.append((shared, pool.submit(_read, shared)))
                if len(pending) == slots:
                    yield oldest()
            while pending:
                yield oldest()
        except BrokenProcessPool:
            raise CannotRun("a reading process was killed, perhaps for lack of memory: try --jobs 1") from None


def _share(batch: Iterable[Mail | Rejected], memory: mmap.mmap, start: int) -> _Shared:
    """Move each mail's bytes to the slot at `start`. A mail larger than a slot keeps them."""
    shared: _Shared = []
    for mail in batch:
        if isinstance(mail, Mail) and len(mail.raw) <= BATCH_BYTES:
            end = start + len(mail.raw)
            memory[start:end] = mail.raw
            shared.append((start, end, structs.astuple(mail)[1:]))
            start = end
        else:
            shared.append(mail)
    return shared


def _mail_at(memory: mmap.mmap, shared: _Shared, index: int) -> Mail | Rejected:
    if not isinstance(mail := shared[index], tuple):
        return mail
    start, end, fields = mail
    return Mail(raw=memory[start:end], **dict(zip(_FIELDS, fields, strict=True)))


def _start(logic: Logic, memory: mmap.mmap) -> None:
    global _logic, _memory, _packer
    _logic, _memory, _packer = logic, memory, Packer()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    """An orphan would wait for ever, and hold the state folder's lock."""
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)


def _read(shared: _Shared) -> tuple[int, PackedBatch]:
    sizes = [mail[1] - mail[0] if isinstance(mail, tuple) else 0 for mail in shared]
    return os.getpid(), _packer.pack(read_batch(_logic, sizes, partial(_mail_at, _memory, shared)))


def processes_for(size: int | None) -> int:
    """How many processes should read this many bytes of mail. Below 32 MB, starting more gains nothing."""
    return cores() if size is None or size > 32 << 20 else 1
