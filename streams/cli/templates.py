"""`mailstencil templates`: list, search and show the catalogue."""

import sys
from typing import get_args

import click

from ...models.categories.names import usual_case
from ...schemas.catalogue import Status
from ...schemas.event import CATEGORIES
from ..backends import Backend
from ..catalogue import one_entry, search, searchable
from .backend import backend_options
from .options import Command
from .printing import print_json


@click.command(cls=Command)
@click.argument("words", metavar="[WORD]...", nargs=-1)
@click.option("--show", metavar="ID", help="Show one template in full. The end of its id will do.")
@click.option("--category", "categories", multiple=True, help="Only templates of this category. May be repeated.")
@click.option(
    "--status", "statuses", multiple=True, type=click.Choice(get_args(Status)), help="Only these. May be repeated."
)
@click.option("--limit", type=click.IntRange(1), metavar="N", help="Only the N templates with the most mail.")
@backend_options()
def command(
    words: tuple[str, ...],
    show: str | None,
    categories: tuple[str, ...],
    statuses: tuple[str, ...],
    limit: int | None,
    backend: Backend,
) -> None:
    """List the templates that k people received, or those with every WORD in their id, sender, subject or sample.

    Piped, it prints one JSON entry a line.

    \b
    mailstencil templates --state mystate
    mailstencil templates --state mystate invoice --category service
    mailstencil templates --broker localhost:9092 --show 7be3a655
    """
    catalogue, categories = backend.catalogue(), tuple(map(usual_case, categories))
    known = {*CATEGORIES, *(entry.category for entry in catalogue)}  # a later release may have written more
    if unknown := set(categories) - known:
        raise click.UsageError(f"No category is called {min(unknown)!r}. Choose from: {', '.join(sorted(known))}.")
    found = [
        entry
        for entry in (search(list(map(searchable, catalogue)), " ".join(words)) if words else catalogue)
        if (not categories or entry.category in categories) and (not statuses or entry.status in statuses)
    ]
    chosen = found[:limit] if show is None else [one_entry(catalogue, show)]
    if not sys.stdout.isatty():
        print_json(chosen)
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
