"""`mailstencil consume`: print the events of `mail.classified`."""

import sys
from collections.abc import Sequence
from contextlib import suppress

import click
from msgspec import DecodeError, json

from ...models.errors import CannotRun
from ...schemas.event import Event
from ...schemas.kafka import KafkaSettings
from ..kafka.records import Record, origin_of
from ..terminal import printable
from .options import Command, settings_options
from .printing import say


@click.command(cls=Command)
@click.option("--count", type=click.IntRange(1), metavar="N", help="Stop after this many events.")
@click.option("--timeout", type=click.FloatRange(0, min_open=True), metavar="S", help="Stop after S quiet seconds.")
@click.option("--follow/--no-follow", "following", default=True, help="Wait for more events at the end of the topic.")
@click.option("--new", is_flag=True, help="Skip the events that are there already.")
@settings_options("kafka", KafkaSettings)
def command(count: int | None, timeout: float | None, following: bool, new: bool, kafka: KafkaSettings) -> None:
    """Print the events of PREFIX.classified from its beginning, and then as they come, until Ctrl-C.

    Piped, it prints one JSON event a line. It keeps no place in the topic.
    """
    from ..jobs.consume import consume

    with suppress(KeyboardInterrupt):
        shown = consume(kafka, _show, say, count=count, timeout=timeout, following=following, new=new)
        if shown < (count or 0):
            raise CannotRun(f"only {shown:,} of {count:,} events came")


def _show(records: Sequence[Record]) -> None:
    if sys.stdout.isatty():
        click.echo("\n".join(map(_line, records)))
    else:
        sys.stdout.buffer.write(b"".join((record.value or b"null") + b"\n" for record in records))
        sys.stdout.buffer.flush()


def _line(record: Record) -> str:
    try:
        event = json.decode(record.value or b"", type=Event)
    except DecodeError:
        return f"{origin_of(record)}: not an event that this release can show"
    total = f"{event.fields.total or ''} {event.fields.currency or ''}".strip()
    rest = f"{event.confidence:6.1%}  {event.sender_domain:<24.24} {event.subject:<50.50} {total}".rstrip()
    return click.style(f"{event.category:<10}", bold=True) + printable(rest)
