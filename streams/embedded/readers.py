"""Reads batches in other processes, and gives them back in order. Raw mail reaches them through shared memory.

A mail that ends its reader, by a crash or a hang in compiled code or for lack of memory, is rejected.
"""

import ctypes
import mmap
import multiprocessing
import os
import signal
import threading
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import closing, suppress
from functools import partial
from typing import Any

from msgspec import structs

from ...models.errors import CannotRun
from ...models.logic import Logic
from ...schemas.mail import Mail, Rejected
from ..watchdog import watchdog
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
_in_hand: ctypes.c_int


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def read_in_parallel(logic: Logic, mails: Iterable[Mail | Rejected], processes: int) -> Iterator[ReadBatch]:
    slots = min(processes, MOST_READERS) + 1
    with mmap.mmap(-1, slots * BATCH_BYTES) as memory, closing(_Readers(logic, memory, slots - 1)) as readers:
        for number, batch in enumerate(batches(mails)):
            readers.submit(_share(batch, memory, number % slots * BATCH_BYTES))
            if len(readers.pending) == slots:
                yield readers.oldest()
        while readers.pending:
            yield readers.oldest()


class _Readers:
    """A pool of processes, which is made anew when one of them dies."""

    def __init__(self, logic: Logic, memory: mmap.mmap, count: int) -> None:
        self._logic, self._memory, self._count = logic, memory, count
        self._in_hand = ctypes.c_int.from_buffer(mmap.mmap(-1, 8))  # the index of the mail that a reader took last
        self.pending: deque[tuple[_Shared, Future[tuple[int, PackedBatch]] | None]] = deque()
        self._start_pool()

    def submit(self, shared: _Shared) -> None:
        try:
            self.pending.append((shared, self._pool.submit(_read, shared)))
        except BrokenProcessPool:
            self.pending.append((shared, None))

    def oldest(self) -> ReadBatch:
        shared, future = self.pending.popleft()
        if future is None or isinstance(future.exception(), BrokenProcessPool):
            reader, packed = self._read_alone(shared)
            later, self.pending = self.pending, deque()
            for batch, _ in later:
                self.submit(batch)
        else:
            reader, packed = future.result()
        return ReadBatch(self._unpackers[reader].unpack(packed), partial(_mail_at, self._memory, shared))

    def close(self) -> None:
        self._pool.shutdown()

    def _read_alone(self, shared: _Shared) -> tuple[int, PackedBatch]:
        """With no other batch being read, the mail in hand at a death is the cause."""
        while True:
            self.close()
            self._start_pool()
            self._in_hand.value = -1
            with suppress(BrokenProcessPool):
                return self._pool.submit(_read, shared).result()
            index = self._in_hand.value
            if index < 0 or isinstance(mail := _mail_at(self._memory, shared, index), Rejected):
                raise CannotRun("a reading process was killed, perhaps for lack of memory: try --jobs 1")
            shared[index] = Rejected(origin=mail.origin, cause="the process that was reading it died", bug=True)

    def _start_pool(self) -> None:
        self._unpackers: dict[int, Unpacker] = defaultdict(Unpacker)
        fork = multiprocessing.get_context("fork")
        self._pool = ProcessPoolExecutor(self._count, fork, _start, (self._logic, self._memory, self._in_hand))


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


def _start(logic: Logic, memory: mmap.mmap, in_hand: ctypes.c_int) -> None:
    global _logic, _memory, _packer, _in_hand
    _logic, _memory, _packer, _in_hand = logic, memory, Packer(), in_hand
    watchdog.end_process_on_hang()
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

    def take(index: int) -> Mail | Rejected:
        _in_hand.value = index
        return _mail_at(_memory, shared, index)

    shapes = read_batch(_logic, sizes, take)
    _in_hand.value = -1
    return os.getpid(), _packer.pack(shapes)


def processes_for(size: int | None) -> int:
    """How many processes should read this many bytes of mail. Below 32 MB, starting more gains nothing."""
    return cores() if size is None or size > 32 << 20 else 1
