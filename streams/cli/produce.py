"""`mailstencil produce`: mail from files to `mail.raw`."""

import sys
from collections.abc import Iterable

import click

from ...schemas.kafka import KafkaSettings
from ...schemas.mail import Rejected
from ...schemas.settings import Settings
from ..kafka import client
from ..kafka.cluster import Cluster
from ..kafka.provision import check_configs, create
from ..kafka.records import Send
from ..kafka.topics import DEFAULT_PARTITIONS, RAW
from ..kafka.writer import Writer
from ..sources import Found, read_paths
from .options import Command, settings_options

WRITE_BYTES = 800_000  # each write goes to the next partition


@click.command(cls=Command)
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@click.option("--recipient", help="Count all this mail as received by this one person (any opaque id).")
@settings_options("kafka", KafkaSettings)
@settings_options("settings", Settings, "max_mail_mb")
def command(paths: tuple[str, ...], recipient: str | None, kafka: KafkaSettings, settings: Settings) -> None:
    """Send the mail at each PATH to PREFIX.raw: .eml files, folders, mbox, Maildir, archives, or -.

    Each record's value is the mail, and its key the path, which the mail's event then has for its own key.
    """
    mails = read_paths(paths, max_bytes=settings.max_mail_mb << 20)
    sent, refused = client.run(kafka, lambda cluster: _produce(cluster, mails, recipient, settings.max_mail_mb))
    click.echo(f"Sent {sent:,} mail{'s' * (sent != 1)} to {RAW.name(kafka)}", err=True)
    sys.exit(1 if refused else 0)


async def _produce(
    cluster: Cluster, mails: Iterable[Found | Rejected], recipient: str | None, max_mail_mb: int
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
                click.echo(f"{mail.origin}: {mail.cause}", err=True)
            if size > WRITE_BYTES:
                await writer.write(waiting)
                waiting, size, turn = [], 0, turn + 1
        await writer.write(waiting)
    return sent, refused
