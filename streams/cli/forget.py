"""`mailstencil forget`: remove a sender's state, or a recipient's hashes."""

import sys
from pathlib import Path

import click
from msgspec import json

from ...schemas.kafka import KafkaSettings
from .options import Command
from .source import source_options


@click.command(cls=Command)
@click.option("--sender", "senders", multiple=True, help="A domain, or any address in it. May be repeated.")
@click.option("--recipient", "recipients", multiple=True, help="An address, or an opaque id. May be repeated.")
@source_options()
def command(senders: tuple[str, ...], recipients: tuple[str, ...], source: Path | KafkaSettings) -> None:
    """Remove all that is kept of a sender's domain, or take a recipient out of every set and sample.

    A sender's templates go with their labels and rules. Events that were already given out stay as they are.
    With --broker it needs the workers' MAILSTENCIL_SECRET.

    \b
    mailstencil forget --state mystate --sender shop.example
    mailstencil forget --broker localhost:9092 --recipient ann@example.com
    """
    if not (senders or recipients) or not all(name.strip(" .@") for name in (*senders, *recipients)):
        raise click.UsageError("Say whom to forget: --sender DOMAIN, or --recipient ADDRESS.")
    from ..jobs import forget

    asked = forget.parties(senders, recipients)
    if isinstance(source, Path):
        for (kind, name), templates, removed in forget.in_folder(source, asked):
            said = f"Forgot {name}. Templates removed: {removed:,}."
            if kind == "recipient":
                said += f" Others that it was taken out of: {templates - removed:,}."
            found = {kind: name, "templates": templates, "removed": removed}
            _tell(said if templates else f"Nothing is kept of {name}.", found)
    else:
        forget.on_kafka(source, asked)
        for kind, name in asked:
            said = f"Asked the workers to forget {name}. They do so after the mail ahead of it."
            _tell(said, {kind: name, "sent": True})


def _tell(line: str, record: object) -> None:
    click.echo(line if sys.stdout.isatty() else json.encode(record).decode())
