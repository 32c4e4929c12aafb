"""Reads an Outlook `.msg` file ([MS-OXMSG]): a small file system, with a stream for each long property."""

import io
import re
import struct
from typing import Any

from olefile import OleFileIO

from ..errors import BadInput
from . import mapi

MAX_ENTRIES = 10_000  # streams and folders; a mail has about 100, and 10 to 25 for each recipient and attachment
MAX_NESTING = 10  # attached messages

_PROPERTIES = "__properties_version1.0"
_STREAM = re.compile(r"__substg1\.0_([0-9A-F]{4})(001E|001F|0102)", re.IGNORECASE)
_ATTACHED_MESSAGE = "__substg1.0_3701000d"
_INTEGER, _TIME = 0x0003, 0x0040
# The bytes before the first property, in the list of a file's message, an attached message, and any other item.
_TOP, _ATTACHED, _OTHER = 32, 24, 8
_DAMAGED = "the Outlook .msg file is damaged or cut short"


class _File(OleFileIO):  # type: ignore[type-arg]
    """olefile believes every size and count in the file, and a loop of sectors can fill any size."""

    _we_opened_fp = False  # olefile's finaliser reads it, even of a file that was refused before it was opened

    def __init__(self, data: bytes) -> None:
        self._entries, self.room = 0, len(data)
        shift, tables, small_tables = struct.unpack_from("<30xH12xI16xI", data)
        if shift not in (9, 12) or tables > 2 + (len(data) >> 15) or small_tables > 2 + (len(data) >> 12):
            raise BadInput(_DAMAGED)
        super().__init__(io.BytesIO(data))
        root: Any = self.root
        if root.size > len(data):
            raise BadInput(_DAMAGED)

    def _load_direntry(self, sid: int) -> Any:
        self._entries += 1
        if self._entries > MAX_ENTRIES:
            raise BadInput(f"the .msg file has more than {MAX_ENTRIES:,} streams")
        return super()._load_direntry(sid)

    def read(self, path: list[str], entry: Any) -> bytes:
        self.room -= entry.size
        content = self.openstream([*path, entry.name]).read() if self.room >= 0 else b""
        if len(content) != entry.size:
            raise BadInput(_DAMAGED)
        return content


def msg_as_mail(data: bytes) -> bytes:
    """The mail in RFC 5322's form. Raises BadInput for a damaged file, or another program's."""
    try:
        file = _File(data)
        if not file.exists(_PROPERTIES):
            raise BadInput("not a mail: an office document")
        message = _item(file, [], file.root, _TOP)
    except BadInput:
        raise
    except Exception:  # olefile raises whatever it trips over
        raise BadInput(_DAMAGED) from None
    return mapi.as_mail(message)


def _item(file: _File, path: list[str], folder: Any, skipped: int) -> mapi.Item:
    if len(path) > 2 * MAX_NESTING:
        raise BadInput(f"the .msg file nests messages more than {MAX_NESTING} deep")
    item = mapi.Item({}, [], [])
    for entry in folder.kids:
        name, inside = entry.name.lower(), [*path, entry.name]
        if name == _PROPERTIES:
            listed = file.read(path, entry)[skipped:]
            for kind, number, value in struct.iter_unpack("<HH4xQ", listed[: len(listed) // 16 * 16]):
                if kind in (_INTEGER, _TIME):
                    item.properties[number] = value if kind == _TIME else value & 0xFFFFFFFF
        elif (stream := _STREAM.fullmatch(name)) and (number := int(stream[1], 16)) in mapi.NEEDED:
            content = file.read(path, entry)
            item.properties[number] = content.decode("utf-16-le", "replace") if stream[2] == "001f" else content
        elif name.startswith("__attach_"):
            item.attachments.append(_item(file, inside, entry, _OTHER))
        elif name.startswith("__recip_"):
            item.recipients.append(_item(file, inside, entry, _OTHER))
        elif name == _ATTACHED_MESSAGE and _PROPERTIES in entry.kids_dict:  # else it is another program's object
            item.attachments.append(_item(file, inside, entry, _ATTACHED))
    return item
