"""`mailstencil consume`: print the events of `mail.classified`."""

import sys
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path

import click
from msgspec import DecodeError, json

from ...models.errors import CannotRun
from ...schemas.event import Event
from ...schemas.kafka import KafkaSettings
from ..event_files import decode_events
from ..kafka.records import Record, origin_of
from ..outputs.columns import Column
from ..outputs.files import check_name, open_events
from ..terminal import printable
from .event_output import event_output_options
from .options import Command, settings_options
from .printing import say, say_rejected


@click.command(cls=Command)
@click.option("--count", type=click.IntRange(1), metavar="N", help="Stop after this many events.")
@click.option("--timeout", type=click.FloatRange(0, min_open=True), metavar="S", help="Stop after S quiet seconds.")
@click.option("--follow/--no-follow", "following", default=True, help="Wait for more events at the end of the topic.")
@click.option("--new", is_flag=True, help="Skip the events that are there already.")
@event_output_options
@settings_options("kafka", KafkaSettings)
def command(
    count: int | None,
    timeout: float | None,
    following: bool,
    new: bool,
    output: Path | None,
    columns: list[Column] | None,
    kafka: KafkaSettings,
) -> None:
    """Print the events of PREFIX.classified from its beginning, and then as they come, until Ctrl-C.

    Piped, it prints one JSON event a line. It keeps no place in the topic. With -o and --no-follow, it exports the
    topic as a table.
    """
    from ..jobs.consume import consume

    show: Callable[[list[Record]], None] = _show_lines if output is None and sys.stdout.isatty() else _print
    output = None if output == Path("-") else output
    if output:
        check_name(output)
    with ExitStack() as stack, suppress(KeyboardInterrupt):
        if output or columns:
            show = _decoding(stack, output, columns)
        shown = consume(kafka, show, say, count=count, timeout=timeout, following=following, new=new)
        show([])
        if shown < (count or 0):
            raise CannotRun(f"only {shown:,} of {count:,} events came")


def _decoding(stack: ExitStack, output: Path | None, columns: list[Column] | None) -> Callable[[list[Record]], None]:
    """The file is opened late, so that a broker out of reach does not empty the last export."""
    writer = cache(lambda: stack.enter_context(open_events(output, columns)))

    def write(records: list[Record]) -> None:
        lines = ((origin_of(record), record.value or b"") for record in records)
        writer()(list(decode_events(lines, say_rejected)))

    return write


def _print(records: list[Record]) -> None:
    sys.stdout.buffer.write(b"".join((record.value or b"null") + b"\n" for record in records))
    sys.stdout.buffer.flush()


def _show_lines(records: list[Record]) -> None:
    for record in records:
        click.echo(_line(record))


def _line(record: Record) -> str:
    try:
        event = json.decode(record.value or b"", type=Event)
    except DecodeError:
        return f"{origin_of(record)}: not an event that this release can show"
    total = f"{event.fields.total or ''} {event.fields.currency or ''}".strip()
    rest = f"{event.confidence:6.1%}  {event.sender_domain:<24.24} {event.subject:<50.50} {total}".rstrip()
    return click.style(f"{event.category:<10}", bold=True) + printable(rest)
