"""Sends mail from files to `mail.raw`, and creates that topic if no worker has yet."""

from collections.abc import Callable, Iterable, Sequence

from ...schemas.kafka import KafkaSettings
from ...schemas.mail import Rejected
from ..kafka import client
from ..kafka.cluster import Cluster
from ..kafka.provision import check_configs, create
from ..kafka.records import Send
from ..kafka.topics import DEFAULT_PARTITIONS, RAW
from ..kafka.writer import Writer
from ..sources import Found, read_paths

Refuse = Callable[[Rejected], None]

WRITE_BYTES = 800_000  # each write goes to the next partition


def produce(
    paths: Sequence[str], kafka: KafkaSettings, recipient: str | None, max_mail_mb: int, refuse: Refuse
) -> tuple[int, int]:
    """Returns how many mails the broker has taken, and how many were refused."""
    mails = read_paths(paths, max_bytes=max_mail_mb << 20)
    return client.run(kafka, lambda cluster: _produce(cluster, mails, recipient, max_mail_mb, refuse))


async def _produce(
    cluster: Cluster, mails: Iterable[Found | Rejected], recipient: str | None, max_mail_mb: int, refuse: Refuse
) -> tuple[int, int]:
    if cluster.name(RAW) not in cluster.partitions and not cluster.kafka.input_topic:
        await create(cluster, [RAW], DEFAULT_PARTITIONS, max_mail_mb)
    partitions = cluster.require(RAW)
    await check_configs(cluster, [RAW], max_mail_mb)
    headers = [("recipient", recipient.encode(errors="surrogateescape"))] if recipient else []
    waiting: list[Send] = []
    sent = refused = size = turn = 0
    async with Writer(cluster) as writer:
        for mail in mails:
            if isinstance(mail, Found):
                send = Send(RAW, mail.raw, mail.origin.encode(errors="surrogateescape"), headers, turn % partitions)
                if send.size <= cluster.room(RAW):
                    waiting.append(send)
                    sent, size = sent + 1, size + send.size
                else:
                    cause = f"too large for {cluster.name(RAW)}, whose records hold {cluster.room(RAW):,} bytes"
                    mail = Rejected(origin=mail.origin, cause=f"{cause} (max.message.bytes)")
            if isinstance(mail, Rejected):
                refused += 1
                refuse(mail)
            if size > WRITE_BYTES:
                await writer.write(waiting)
                waiting, size, turn = [], 0, turn + 1
        await writer.write(waiting)
    return sent, refused
