"""Finds the recipient of a mail and hashes the address, so that distinct recipients can be counted."""

from ..privacy.keys import Keys
from .addresses import first_mailbox
from .headers import unfold

OWNER = "\0owner"  # at k = 1, whoever received a mail that names nobody


def fold_recipient(address: str) -> str:
    """An address without case and `+tag`. An opaque id, which has no `@`, stays as it is."""
    local, at, domain = address.strip().rpartition("@")
    if not at:
        return domain
    return f"{local.partition('+')[0] or local}@{domain}".lower()


def recipient_key(keys: Keys, address: str) -> str:
    """The keyed hash that state holds for a recipient."""
    return keys.name("recipient", fold_recipient(address))


def named_recipient(headers: dict[str, str]) -> str:
    """The address in the topmost Delivered-To, else the first in To, else ""."""
    for name in ("delivered-to", "to"):
        if name in headers and (address := first_mailbox(unfold(headers[name])).address):
            return address
    return ""
