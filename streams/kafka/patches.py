"""Repairs to aiokafka 0.14, which Faust holds us to. Each fault has a test that shows it."""

import asyncio
from collections import deque
from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any

from aiokafka import conn
from aiokafka.consumer import fetcher
from aiokafka.consumer.fetcher import PartitionRecords
from aiokafka.producer.transaction_manager import TransactionManager
from aiokafka.record.control_record import ABORT_MARKER, ControlRecord
from aiokafka.record.default_records import _DefaultRecordBatchPy
from aiokafka.record.memory_records import MemoryRecords

from .receiving import PieceReader


def _contains_abort_marker(self: Any, batch: Any) -> bool:
    """Compaction can empty a transaction's marker. aiokafka then raises, and could never read a changelog again."""
    record = next(batch, None)
    return record is not None and bool(ControlRecord.parse(record.key) == ABORT_MARKER)


def _increment_sequence_number(self: Any, partition: Any, increment: int) -> None:
    """After 2**31 records Kafka expects 0, and aiokafka sends a negative number."""
    self._sequence_numbers[partition] = (self._sequence_numbers[partition] + increment) % 2**31


class _Lenient(bytearray):
    def __getitem__(self, index: Any) -> Any:
        found = super().__getitem__(index)
        return _Lenient(found) if isinstance(index, slice) else found

    def decode(self, encoding: str = "utf-8", errors: str = "replace") -> str:
        return super().decode(encoding, errors)


class _Fetched:
    """The batches of one fetch, with their bytes kept for a second try."""

    def __init__(self, data: bytes) -> None:
        records = MemoryRecords(data)
        self.has_next, self.next_batch, self.size_in_bytes = records.has_next, records.next_batch, records.size_in_bytes
        self._data = data

    def start_again(self, offset: int) -> None:
        """Go on from this offset with aiokafka's plain Python reader, made to replace bytes that are not UTF-8."""
        batches, start = deque[Any](), 0
        while start + 12 <= len(self._data):
            end = start + 12 + int.from_bytes(self._data[start + 8 : start + 12])  # an offset, a length, the rest
            if end <= len(self._data) and (batch := _DefaultRecordBatchPy(self._data[start:end])).next_offset > offset:
                batches.append(batch)
            start = end

        def next_batch() -> Any:
            batch = batches.popleft()
            valid = batch.validate_crc()
            batch._maybe_uncompress()
            batch._buffer, batch.validate_crc = _Lenient(batch._buffer), lambda: valid
            return batch

        self.has_next, self.next_batch = lambda: bool(batches), next_batch


def _unpack_records(self: Any, unpack: Any = PartitionRecords._unpack_records) -> Iterator[Any]:
    """Kafka takes a header whose name is not UTF-8. aiokafka raises on it, which would stop a partition for ever."""
    try:
        yield from unpack(self)
    except UnicodeDecodeError:
        self._records.start_again(self.next_fetch_offset)
        yield from unpack(self)


def apply() -> None:
    conn.asyncio = SimpleNamespace(**vars(asyncio) | {"StreamReader": PieceReader})  # for speed, not a repair
    fetcher.MemoryRecords = _Fetched
    PartitionRecords._unpack_records = _unpack_records
    PartitionRecords._contains_abort_marker = _contains_abort_marker
    TransactionManager.increment_sequence_number = _increment_sequence_number
