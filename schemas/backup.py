"""The records of a backup file. docs/backup.md gives the layout of the file."""

from typing import Annotated

from msgspec import Meta, Struct

from .stamp import Stamp

BACKUP_FORMAT = 1


class BackupHeader(Struct, kw_only=True):
    """The first record."""

    id: str  # random; an interrupted restore may be finished only from the same backup
    time: int  # milliseconds
    stamp: Stamp


class Block(Struct):
    """Some keys and values of one store."""

    store: Annotated[str, Meta(pattern=r"^[a-z_]+\Z")]
    records: list[tuple[str, bytes]]
