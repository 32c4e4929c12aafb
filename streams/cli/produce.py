"""`mailstencil produce`: mail from files or IMAP to `mail.raw`."""

import sys
from pathlib import Path

import click

from ...schemas.kafka import KafkaSettings
from ...schemas.settings import Settings
from ...schemas.sources import SourceOptions
from ..kafka.topics import RAW
from .options import Command, settings_options
from .printing import counted, say, say_rejected
from .sources import source_options


@click.command(cls=Command)
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@click.option("--ref", help="Your own id for the mail, of which there must be one. Its event has it for `ref`.")
@click.option(
    "--state",
    type=click.Path(file_okay=False, path_type=Path),
    help="Note here how far IMAP was read, to resume there.",
)
@source_options(keep_spam="Send IMAP's Junk and Trash, and mail that is flagged as deleted, too.")
@settings_options("kafka", KafkaSettings)
@settings_options("settings", Settings, "max_mail_mb", "json_mail", "json_recipient", "json_ref")
def command(
    paths: tuple[str, ...],
    ref: str | None,
    state: Path | None,
    choice: SourceOptions,
    from_start: bool,
    kafka: KafkaSettings,
    settings: Settings,
) -> None:
    """Send the mail at each PATH to PREFIX.raw: .eml or .msg files, folders, mbox, Maildir, archives, -, or
    imaps://user@host/FOLDER.

    Each record's value is the mail, and its key the path, which the mail's event then has for its own key. For -, the
    key is the --ref, or else a hash of the mail. IMAP needs MAILSTENCIL_IMAP_PASSWORD or MAILSTENCIL_IMAP_TOKEN.
    """
    from ..jobs.produce import Producer, kept_cursors
    from ..sources.rounds import Sources

    producer = Producer(kafka, settings.max_mail_mb, say_rejected, ref, keep_deleted=choice.keep_spam)
    with (
        Sources(paths, settings, choice, say) as sources,
        kept_cursors(state if sources.follows else None, kafka, from_start=from_start) as cursors,
    ):
        if ref and sources.follows:
            raise click.UsageError("--ref names one mail, so it goes with neither IMAP nor --watch.")
        producer.send(sources.rounds(cursors))
    say(f"Sent {counted(producer.sent, 'mail')} to {RAW.name(kafka)}")
    sys.exit(1 if producer.refused else 0)
