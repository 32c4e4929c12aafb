"""`mailstencil broker`: a local Apache Kafka."""

import signal
from contextlib import suppress
from pathlib import Path

import click

from ..kafka.broker import VERSION, LocalBroker
from .options import Command
from .printing import say


@click.command(cls=Command)
@click.option("--port", type=click.IntRange(1, 65535), default=9092, metavar="P", help="Listen here, on loopback only.")
@click.option(
    "--data", type=click.Path(file_okay=False, path_type=Path), default="kafka-data", help="Keep the topics here."
)
def command(port: int, data: Path) -> None:
    """Run a single-node Apache Kafka in the foreground, until Ctrl-C.

    It needs Java 17, and Maven for the first start. It has no passwords and no copies: use it to try things.
    """
    broker = LocalBroker(data, port)
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    try:
        with suppress(KeyboardInterrupt):
            broker.start()
            say(f"Apache Kafka {VERSION} is ready at 127.0.0.1:{port}. Its log is {broker.log}")
            if broker.process and broker.process.wait() not in (0, 128 + signal.SIGINT, 128 + signal.SIGTERM):
                raise broker.failure()
    finally:
        broker.stop()
