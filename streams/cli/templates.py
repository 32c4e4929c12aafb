"""`mailstencil templates`: list, search and show the catalogue."""

import sys
from pathlib import Path
from typing import get_args

import click
from msgspec import json

from ...models.errors import CannotRun
from ...schemas.catalogue import Entry, Status
from ...schemas.event import CATEGORIES
from ...schemas.kafka import KafkaSettings
from ..catalogue import entries
from .options import Command
from .source import source_options


@click.command(cls=Command)
@click.argument("words", metavar="[WORD]...", nargs=-1)
@click.option("--show", metavar="ID", help="Show one template in full. The end of its id will do.")
@click.option("--category", "categories", multiple=True, help="Only templates of this category. May be repeated.")
@click.option(
    "--status", "statuses", multiple=True, type=click.Choice(get_args(Status)), help="Only these. May be repeated."
)
@click.option("--limit", type=click.IntRange(1), metavar="N", help="Only the N templates with the most mail.")
@source_options()
def command(
    words: tuple[str, ...],
    show: str | None,
    categories: tuple[str, ...],
    statuses: tuple[str, ...],
    limit: int | None,
    source: Path | KafkaSettings,
) -> None:
    """List the templates that k people received, or those with every WORD in their id, sender, subject or sample.

    Piped, it prints one JSON entry a line.

    \b
    mailstencil templates --state mystate
    mailstencil templates --state mystate invoice --category service
    mailstencil templates --broker localhost:9092 --show 7be3a655
    """
    catalogue = entries(source)
    known = {*CATEGORIES, *(entry.category for entry in catalogue)}  # a later release may have written more
    if unknown := set(categories) - known:
        raise click.UsageError(f"No category is called {min(unknown)!r}. Choose from: {', '.join(sorted(known))}.")
    found = [
        entry
        for entry in catalogue
        if _has(entry, words)
        and (not categories or entry.category in categories)
        and (not statuses or entry.status in statuses)
    ]
    chosen = found[:limit] if show is None else [one_entry(catalogue, show)]
    if not sys.stdout.isatty():
        sys.stdout.buffer.write(json.Encoder().encode_lines(chosen))
        return
    from . import template_views

    if not catalogue:
        click.echo("The catalogue is empty: no template has reached k recipients. For your own mailbox, use --k 1.")
    elif not chosen:
        click.echo(f"None of the {len(catalogue):,} templates matches.")
    elif show is not None or (words and len(found) == 1):
        template_views.show(chosen[0])
    else:
        template_views.list_all(chosen, len(catalogue))


def _has(entry: Entry, words: tuple[str, ...]) -> bool:
    parts = (entry.template, entry.domain, entry.sender, entry.sender_name, entry.subject, *entry.sample)
    text = "\n".join(filter(None, parts)).casefold() if words else ""
    return all(word.casefold() in text for word in words)


def one_entry(catalogue: list[Entry], part: str) -> Entry:
    """The entry whose id holds `part`."""
    found = [entry for entry in catalogue if part.lower() in entry.template]
    if len(found) > 1:
        raise CannotRun(f"{len(found):,} templates have {part!r} in their id: give more of it")
    if not found:
        raise CannotRun(f"no template in the catalogue has {part!r} in its id; one below k is not listed")
    return found[0]
