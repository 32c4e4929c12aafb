"""Who a delivery counts for."""

from ..privacy.keys import Keys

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
