"""Mail from files, folders, mailboxes and archives, streamed."""

from .formats import Found
from .paths import mails_at, read_paths, total_bytes

__all__ = ["Found", "mails_at", "read_paths", "total_bytes"]
