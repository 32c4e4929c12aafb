"""`mailstencil forget`: remove a sender's state, or a recipient's hashes."""

import sys

import click
from msgspec import json

from ..backends import Backend
from .backend import backend_options
from .options import Command


@click.command(cls=Command)
@click.option("--sender", "senders", multiple=True, help="A domain, or any address or URL in it. May be repeated.")
@click.option("--recipient", "recipients", multiple=True, help="An address, or an opaque id. May be repeated.")
@backend_options()
def command(senders: tuple[str, ...], recipients: tuple[str, ...], backend: Backend) -> None:
    """Remove all that is kept of a sender's domain, or take a recipient out of every set and sample.

    A sender's templates go with their labels and rules. Events that were already given out stay as they are.
    With --broker it needs the workers' MAILSTENCIL_SECRET.

    \b
    mailstencil forget --state mystate --sender shop.example
    mailstencil forget --broker localhost:9092 --recipient ann@example.com
    """
    if not (senders or recipients) or not all(name.strip(" .@") for name in (*senders, *recipients)):
        raise click.UsageError("Say whom to forget: --sender DOMAIN, or --recipient ADDRESS.")
    from ..jobs.forget import forget

    for kind, name, done in forget(backend, senders, recipients):
        if done is None:
            line = f"Asked the workers to forget {name}. They do so after the mail ahead of it."
        elif not done.templates:
            line = f"Nothing is kept of {name}."
        else:
            line = f"Forgot {name}. Templates removed: {done.removed:,}."
            if kind == "recipient":
                line += f" Others that it was taken out of: {done.templates - done.removed:,}."
        record = {kind: name, **(done._asdict() if done else {"sent": True})}
        click.echo(line if sys.stdout.isatty() else json.encode(record).decode())
