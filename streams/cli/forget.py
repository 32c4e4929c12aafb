"""`mailstencil forget`: remove a sender's state, or a recipient's hashes."""

import sys
from pathlib import Path

import click
from msgspec import json

from ...models.errors import CannotRun
from ...models.mail.addresses import registrable_domain
from ...models.mail.recipients import recipient_key
from ...models.privacy.keys import Keys
from ...models.templates.audiences import received_by
from ...models.templates.census import census
from ...schemas.kafka import KafkaSettings
from ...schemas.messages import Forget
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
    asked = [("sender", registrable_domain(sender.strip())) for sender in senders]
    asked += [("recipient", recipient.strip()) for recipient in recipients]
    if isinstance(source, Path):
        _in_folder(source, asked)
    else:
        _on_kafka(source, asked)


def _notice(keys: Keys, kind: str, name: str) -> Forget:
    if kind == "sender":
        return Forget(origin="forget", domain=keys.domain(name))
    return Forget(origin="forget", recipient=recipient_key(keys, name))


def _in_folder(path: Path, asked: list[tuple[str, str]]) -> None:
    from ..embedded.runner import Runner
    from ..embedded.state_folder import StateFolder

    with StateFolder(path) as folder:
        runner = Runner(folder)
        for kind, name in asked:
            notice = _notice(folder.keys, kind, name)
            context = runner.stage.context
            before = census(context.state).forgotten
            held = len(received_by(context, notice.recipient)) if notice.recipient else 0
            for refused in runner.notify([notice]):
                raise CannotRun(f"{name} was not forgotten: {refused.cause}")
            removed = census(context.state).forgotten - before
            said = f"Forgot {name}. Templates removed: {removed:,}."
            if notice.recipient:
                said += f" Others that it was taken out of: {held - removed:,}."
            found = {kind: name, "templates": max(held, removed), "removed": removed}
            _say(said if held or removed else f"Nothing is kept of {name}.", found)


def _on_kafka(kafka: KafkaSettings, asked: list[tuple[str, str]]) -> None:
    from ..kafka.client import send_notices, workers_keys
    from ..rules.shelves import forget_on_kafka

    keys = workers_keys(kafka)
    forget_on_kafka(kafka, keys, {keys.domain(name) for kind, name in asked if kind == "sender"})
    send_notices(kafka, [_notice(keys, kind, name) for kind, name in asked])
    for kind, name in asked:
        _say(f"Asked the workers to forget {name}. They do so after the mail ahead of it.", {kind: name, "sent": True})


def _say(line: str, record: object) -> None:
    click.echo(line if sys.stdout.isatty() else json.encode(record).decode())
