"""`mailstencil review`: the templates whose label would help most."""

import sys
from collections.abc import Iterator, Sequence

import click
from msgspec import json

from ...models.categories.names import check_category, usual_case
from ...models.categories.review import worth_reviewing
from ...models.errors import BadInput
from ...schemas.catalogue import Entry
from ...schemas.feedback import Label
from ..backends import Backend
from .backend import backend_options
from .options import Command
from .printing import print_json, say, say_rejected


@click.command(cls=Command)
@click.option("--limit", type=click.IntRange(1), default=10, metavar="N", help="How many templates to offer.")
@backend_options()
def command(limit: int, backend: Backend) -> None:
    """Offer the templates whose label would help most, as masked samples: the doubtful ones with much mail.

    On a terminal it asks for each label, then pins and trains as `mailstencil label` does. Piped, it prints one JSON
    entry a line.
    """

    chosen = worth_reviewing(backend.catalogue())[:limit]
    if not sys.stdout.isatty():
        print_json(chosen)
    elif not chosen:
        click.echo(
            "Nothing to review: every template that reached k recipients has a person's label, or none reached k."
        )
    elif labels := list(_ask_each(chosen, list(backend.models().weights.categories))):
        click.echo("\nSending..." if backend.queued else "\nSaving...")
        try:
            refused = backend.give_feedback([(label.template, label) for label in labels])
        except Exception:
            say("These labels were not saved. Give them to `mailstencil label --file`:")
            click.echo(json.Encoder().encode_lines(labels), err=True)
            raise
        for rejected in refused:
            say_rejected(rejected)
        click.echo(f"Labelled {len(labels) - len(refused):,} of {len(chosen):,} templates.")
        sys.exit(1 if refused else 0)


def _ask_each(chosen: Sequence[Entry], categories: list[str]) -> Iterator[Label]:
    from . import template_views

    known = len(categories)
    for number, entry in enumerate(chosen, 1):
        click.secho(f"\nTemplate {number} of {len(chosen)}", bold=True)
        template_views.show(entry)
        try:
            category = _ask(entry, categories)
        except click.Abort:  # the answers so far are kept
            return
        if category is not None:
            yield Label(template=entry.template, category=category, new_category=category in categories[known:])


def _ask(entry: Entry, categories: list[str]) -> str | None:
    """A category, or None to skip. A new one is added to `categories`."""
    numbered = {str(number): name for number, name in enumerate(categories, 1)}
    click.echo("  ".join(f"{number} {name}" for number, name in numbered.items()))
    while True:
        question = f"A number or name, y for {entry.category}, Enter to skip, q to stop"
        said = usual_case(click.prompt(question, default="", show_default=False).strip())
        if said.lower() == "q":
            raise click.Abort
        if not said:
            return None
        name = entry.category if said.lower() == "y" else numbered.get(said, said)
        try:
            if name == entry.category or name in categories:
                return name
            if not name.isdecimal() and click.confirm(f"Make a new category {check_category(name)!r}?"):
                categories.append(name)
                return name
        except BadInput as error:
            click.echo(error)
