"""Mail from files, folders, mailboxes and archives, streamed."""

from .found import Found
from .paths import read_paths, total_bytes

__all__ = ["Found", "read_paths", "total_bytes"]
