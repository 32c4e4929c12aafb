"""`mailstencil consume`: print the events of `mail.classified`."""

import asyncio
import sys
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing, suppress

import click
from msgspec import DecodeError, json

from ...models.errors import CannotRun
from ...schemas.event import Event
from ...schemas.kafka import KafkaSettings
from ..kafka import client
from ..kafka.cluster import Cluster
from ..kafka.reading import end_offsets, follow, read_between
from ..kafka.records import Record, origin_of
from ..kafka.topics import CLASSIFIED
from .options import Command, settings_options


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

    async def job(cluster: Cluster) -> int:
        shown = 0
        async with aclosing(_runs(cluster, following, new)) as runs:
            with suppress(TimeoutError, StopAsyncIteration):
                while count is None or shown < count:
                    records = (await asyncio.wait_for(anext(runs), timeout))[: count and count - shown]
                    _show(records)
                    shown += len(records)
        return shown

    with suppress(KeyboardInterrupt):
        if (shown := client.run(kafka, job)) < (count or 0):
            raise CannotRun(f"only {shown:,} of {count:,} events came")


async def _runs(cluster: Cluster, following: bool, new: bool) -> AsyncGenerator[list[Record], None]:
    name = cluster.name(CLASSIFIED)
    if following and name not in cluster.partitions:
        click.echo(f"Waiting for a worker to create {name}", err=True)
        while name not in cluster.partitions:
            await asyncio.sleep(0.5)
            await cluster.survey()
    cluster.require(CLASSIFIED)
    ends = await end_offsets(cluster, name)
    starts = ends if new else dict.fromkeys(ends, 0)
    reading = follow(cluster, name, starts) if following else read_between(cluster, name, starts, ends)
    async with aclosing(reading) as runs:
        async for records in runs:
            yield records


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
    rest = f"{event.confidence:4.0%}  {event.sender_domain:<24.24} {event.subject:<50.50} {total}".rstrip()
    # A sender must not be able to send commands to the terminal.
    return click.style(f"{event.category:<10}", bold=True) + "".join(one if one.isprintable() else " " for one in rest)
