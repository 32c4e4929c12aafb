"""Opens the parts that hide a mail's real body and files: Outlook's `winmail.dat` (TNEF), and opaque S/MIME.

Each function returns the content as a MIME part, or raises. A signature is not checked, and proves nothing here.
"""

import logging
import re
from typing import Any

from asn1crypto import cms, core
from tnefparse import TNEF, TNEFObject
from tnefparse.mapi import IMESSAGE_SIG, SZMAPI_BINARY, SZMAPI_OBJECT, SZMAPI_STRING, SZMAPI_SYSTIME, decode_mapi

from . import mapi

MAX_TNEF_RECORDS = 20_000  # attributes, properties and their values; a mail has about 100, and 20 for each file
MAX_TNEF_NESTING = 10  # attached messages
_TNEF_SIGNATURE = TNEF.TNEF_SIGNATURE.to_bytes(4, "little")
_TNEF_ATTRIBUTES = {  # an older way to say some properties
    TNEF.ATTSUBJECT: mapi.SUBJECT,
    TNEF.ATTBODY: mapi.TEXT,
    TNEF.ATTATTACHDATA: mapi.CONTENT,
    TNEF.ATTATTACHTITLE: mapi.FILE_NAMES[1],
}
_MIME_PART = re.compile(rb"(?:[!-9;-~]++:.*+(?:\n[ \t].*+)*+\n){0,200}?content-type:", re.IGNORECASE)

logging.getLogger("tnefparse").disabled = True  # it logs the bytes that it cannot read


class _Steps:
    """How many more reads the parsers may make of one container."""

    def __init__(self, left: int) -> None:
        self.left = left

    def take(self, count: int = 1) -> None:
        self.left -= count
        if self.left < 0:
            raise ValueError("the container is cut into too many pieces")


class _Metered(bytes):
    """Bytes that allow only so many reads. Both libraries loop as often as their input says."""

    steps: _Steps

    @classmethod
    def of(cls, data: bytes | memoryview, steps: _Steps) -> "_Metered":
        metered = cls(data)
        metered.steps = steps
        return metered

    def __getitem__(self, index: Any) -> Any:
        self.steps.take()
        return self.of(memoryview(self)[index], self.steps) if isinstance(index, slice) else super().__getitem__(index)


class _Pieces(core.SequenceOf):  # type: ignore[misc]
    _child_spec = core.OctetString


def open_signed(data: bytes, name: str) -> bytes:
    """What a PKCS #7 signature is wrapped around. Encrypted mail raises."""
    # Programs write pieces of 1,000 bytes or more, and each is read 20 times or so.
    signed = cms.ContentInfo.load(_Metered.of(data, _Steps(10_000 + len(data) // 32)))
    content = signed["content"]["encap_content_info"]["content"]
    if signed["content_type"].native != "signed_data" or isinstance(content, core.Void):
        raise ValueError("no signed content")
    # The library would join the pieces in quadratic time.
    pieces = _Pieces(contents=content.contents) if content.method == 1 else [content]
    inner = b"".join(piece.contents for piece in pieces)
    return inner if _MIME_PART.match(inner) else mapi.file_part(re.sub(r"(?i)\.p7m$", "", name), inner)


def open_tnef(data: bytes, *, with_text: bool) -> bytes:
    """The bodies and files in a `winmail.dat`. Without `with_text`, the mail around it has the plain text already."""
    return mapi.as_parts(_tnef_message(data, _Steps(MAX_TNEF_RECORDS), 0), with_text=with_text)


def _tnef_message(data: bytes, steps: _Steps, depth: int) -> mapi.Item:
    """The library's own `TNEF` copies the rest of the data for each attribute, and trusts every count."""
    if not data.startswith(_TNEF_SIGNATURE) or depth > MAX_TNEF_NESTING:
        raise ValueError("not TNEF")
    message = item = mapi.Item({mapi.CODEPAGE: 1252}, [], [])
    rest = memoryview(data)[6:]
    while len(rest) > TNEF.MIN_OBJ_SIZE:
        steps.take()
        attribute = TNEFObject(rest)
        rest = rest[attribute.length :]
        if attribute.name == TNEF.ATTATTACHRENDDATA:
            item = mapi.Item({mapi.CODEPAGE: message.properties[mapi.CODEPAGE]}, [], [])
            message.attachments.append(item)
        owner = item if attribute.level == TNEF.LVL_ATTACHMENT else message
        if attribute.name == TNEF.ATTOEMCODEPAGE:
            message.properties[mapi.CODEPAGE] = int.from_bytes(attribute.data[:4], "little")
        elif attribute.name in _TNEF_ATTRIBUTES:
            owner.properties.setdefault(_TNEF_ATTRIBUTES[attribute.name], bytes(attribute.data))
        elif attribute.name in (TNEF.ATTMAPIPROPS, TNEF.ATTATTACHMENT):
            steps.take(int.from_bytes(attribute.data[:4], "little"))
            for found in decode_mapi(_Metered.of(attribute.data, steps), "latin-1"):
                if found.name in mapi.NEEDED:
                    _add_property(owner, found, steps, depth)
    steps.take(0)  # decode_mapi catches all errors
    return message


def _add_property(item: mapi.Item, found: Any, steps: _Steps, depth: int) -> None:
    if found.attr_type == SZMAPI_SYSTIME:
        item.properties[found.name] = int.from_bytes(found.raw_data, "little")
    elif found.attr_type in (SZMAPI_BINARY, SZMAPI_OBJECT):  # `data` would drop a file's last NULs
        content = b"".join(found.raw_data)
        if found.name == mapi.CONTENT and content.startswith(IMESSAGE_SIG):
            item.attachments.append(_tnef_message(content.removeprefix(IMESSAGE_SIG), steps, depth + 1))
        else:
            item.properties[found.name] = content
    else:  # 8-bit text was read as Latin-1, which gives its bytes back
        item.properties[found.name] = found.data.encode("latin-1") if found.attr_type == SZMAPI_STRING else found.data
