"""Repairs to aiokafka 0.14, which Faust holds us to. Each has a test that shows the fault."""

from typing import Any

from aiokafka.consumer.fetcher import PartitionRecords
from aiokafka.producer.transaction_manager import TransactionManager
from aiokafka.record.control_record import ABORT_MARKER, ControlRecord


def _contains_abort_marker(self: Any, batch: Any) -> bool:
    """Compaction can empty a transaction's marker. aiokafka then raises, and could never read a changelog again."""
    record = next(batch, None)
    return record is not None and bool(ControlRecord.parse(record.key) == ABORT_MARKER)


def _increment_sequence_number(self: Any, partition: Any, increment: int) -> None:
    """After 2**31 records Kafka expects 0, and aiokafka sends a negative number."""
    self._sequence_numbers[partition] = (self._sequence_numbers[partition] + increment) % 2**31


def apply() -> None:
    PartitionRecords._contains_abort_marker = _contains_abort_marker
    TransactionManager.increment_sequence_number = _increment_sequence_number
