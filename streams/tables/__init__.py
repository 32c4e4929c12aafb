"""Tables from files and records, streamed in blocks of rows, and where their verdicts go."""

from .documents import check_reading, read_document
from .paths import list_files, read_files

__all__ = ["check_reading", "list_files", "read_document", "read_files"]
