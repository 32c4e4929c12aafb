"""Tables from files and records, streamed in blocks of rows, and where their verdicts go."""

from .documents import check_reading, list_files, read_document, read_files

__all__ = ["check_reading", "list_files", "read_document", "read_files"]
