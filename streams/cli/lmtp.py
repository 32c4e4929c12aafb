"""`mailstencil lmtp`: mail from a mail server to `mail.raw`."""

import click

from ...schemas.kafka import KafkaSettings, WorkerSettings
from ...schemas.settings import Settings
from .options import Command, settings_options


@click.command(cls=Command)
@click.option("--port", type=click.IntRange(0, 65535), default=2003, help="The port to listen on; 0 takes a free one.")
@click.option("--host", default="127.0.0.1", help="The address to listen on. Whoever can connect can deliver mail.")
@settings_options("kafka", KafkaSettings)
@settings_options("settings", Settings, "max_mail_mb")
@settings_options("options", WorkerSettings, "log_level")
def command(port: int, host: str, kafka: KafkaSettings, settings: Settings, options: WorkerSettings) -> None:
    """Take mail from a mail server over LMTP and send it to PREFIX.raw, until Ctrl-C or SIGTERM.

    Each recipient is answered once Kafka has the mail. While Kafka is away the answer is a temporary failure, and the
    mail waits in the mail server's queue.
    """
    import asyncio

    from ..kafka import logs
    from ..kafka.cluster import Cluster
    from ..lmtp.server import serve

    cluster = Cluster(kafka)
    logs.set_up(options.log_level)
    asyncio.run(serve(cluster, host, port, settings.max_mail_mb))
