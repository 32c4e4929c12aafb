"""Writes Outlook's containers: `winmail.dat` as [MS-OXTNEF] lays it out, and `.msg` through msgforge."""

import struct
from datetime import UTC, datetime

import msgforge
from msgforge._builder import _OleWriter

from tests.reading.mails import HTML

IMESSAGE = bytes.fromhex("0703020000000000c000000000000046")


def attribute(level, name, data):
    return struct.pack("<BHHI", level, name, 6, len(data)) + data + struct.pack("<H", sum(data) & 0xFFFF)


def properties(values):
    """Numbers, Unicode strings and bytes, by the number of the property."""
    packed = struct.pack("<I", len(values))
    for number, value in values.items():
        if isinstance(value, int):
            packed += struct.pack("<HHI", 3, number, value)
        else:
            kind, data = (0x1F, f"{value}\0".encode("utf-16-le")) if isinstance(value, str) else (0x102, value)
            packed += struct.pack("<HHII", kind, number, 1, len(data)) + data + bytes(-len(data) % 4)
    return packed


def tnef(message, *attachments):
    """Each attachment is its short name, its bytes and its properties."""
    data = b"\x78\x9f\x3e\x22\x01\x00" + attribute(1, 0x9007, struct.pack("<II", 1252, 0))
    data += attribute(1, 0x9003, message if isinstance(message, bytes) else properties(message))
    for name, content, more in attachments:
        data += attribute(2, 0x9002, bytes(14)) + attribute(2, 0x8010, name + b"\0") + attribute(2, 0x800F, content)
        data += attribute(2, 0x9005, properties(more))
    return data


def msg(**changes):
    """The receipt of `mails`, as a msgforge message."""
    usual = {
        "subject": "Your receipt",
        "html_body": HTML,
        "sender": ("mail@news.shop.example", "Shop"),
        "to": [("ann@example.com", "Ann")],
        "sent": datetime(2026, 3, 2, 9, tzinfo=UTC),
    }
    return msgforge.Message(**usual | changes)


def compound_file(tree):
    """Streams and folders, from nested dicts."""
    writer = _OleWriter()

    def add(folder, entries):
        for name, content in entries.items():
            if isinstance(content, dict):
                add(writer.add_storage(folder, name), content)
            else:
                writer.add_stream(folder, name, content)

    add(writer.root, tree)
    return writer.build()


def streams(values, header=32):
    """An item's streams: Unicode for a string, 8-bit text for bytes. Numbers go into its list of properties."""
    fixed = b"".join(struct.pack("<HH4xQ", 3, name, one) for name, one in values.items() if isinstance(one, int))
    found = {"__properties_version1.0": bytes(header) + fixed}
    for number, value in values.items():
        if isinstance(value, str):
            found[f"__substg1.0_{number:04X}001F"] = value.encode("utf-16-le")
        elif isinstance(value, bytes):
            found[f"__substg1.0_{number:04X}001E"] = value
    return found
