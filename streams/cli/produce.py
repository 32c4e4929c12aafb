"""`mailstencil produce`: mail from files to `mail.raw`."""

import sys

import click

from ...schemas.kafka import KafkaSettings
from ...schemas.settings import Settings
from ..kafka.topics import RAW
from .options import Command, settings_options
from .printing import counted, say, say_rejected


@click.command(cls=Command)
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@click.option("--recipient", help="Count all this mail as received by this one person (any opaque id).")
@settings_options("kafka", KafkaSettings)
@settings_options("settings", Settings, "max_mail_mb")
def command(paths: tuple[str, ...], recipient: str | None, kafka: KafkaSettings, settings: Settings) -> None:
    """Send the mail at each PATH to PREFIX.raw: .eml files, folders, mbox, Maildir, archives, or -.

    Each record's value is the mail, and its key the path, which the mail's event then has for its own key.
    """
    from ..jobs.produce import produce

    sent, refused = produce(paths, kafka, recipient, settings.max_mail_mb, say_rejected)
    say(f"Sent {counted(sent, 'mail')} to {RAW.name(kafka)}")
    sys.exit(1 if refused else 0)
