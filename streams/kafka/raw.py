"""Writes mail as records of `mail.raw`, for `produce` and `lmtp`."""

from msgspec import json

from ...models.errors import BadInput
from ...schemas.mail import Mail
from .cluster import Cluster
from .provision import check_configs, create
from .records import Send
from .topics import DEFAULT_PARTITIONS, RAW


async def prepare_raw(cluster: Cluster, max_mail_mb: int) -> int:
    """Create the topic if no worker has yet, and learn its limit. Returns its number of partitions."""
    if cluster.name(RAW) not in cluster.partitions and not cluster.kafka.input_topic:
        await create(cluster, [RAW], DEFAULT_PARTITIONS, max_mail_mb)
    partitions = cluster.require(RAW)
    await check_configs(cluster, [RAW], max_mail_mb)
    return partitions


def raw_record(cluster: Cluster, mail: Mail, key: str | None) -> Send:
    """Raises BadInput if the topic's records are too small for it."""
    named = {"recipient": mail.recipient, "ref": mail.ref}
    headers = [(name, text.encode(errors="surrogateescape")) for name, text in named.items() if text]
    if mail.recipients:
        headers.append(("recipients", json.encode(mail.recipients)))
    record = Send(RAW, mail.raw, key.encode(errors="surrogateescape") if key else None, headers)
    if record.size > cluster.room(RAW):
        cause = f"too large for {cluster.name(RAW)}, whose records hold {cluster.room(RAW):,} bytes"
        raise BadInput(f"{cause} (max.message.bytes)")
    return record
