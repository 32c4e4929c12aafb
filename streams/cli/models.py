"""`mailstencil models`: list the versions of the models, or go back to one."""

import sys

import click

from ...schemas.versions import ListedVersion
from ..backends import Backend
from .backend import backend_options
from .options import Command
from .printing import print_json, say


@click.command(cls=Command)
@click.option("--roll-back", metavar="VERSION", help="Go back to this version, or to `starter`.")
@backend_options()
def command(roll_back: str | None, backend: Backend) -> None:
    """List the versions of the models, the oldest first. Piped, it prints one JSON object a line.

    A rollback also drops the examples that came after that version, so that they are not learned again.
    Templates that a person labelled keep their labels.
    """
    from ..jobs import models

    if roll_back is not None:
        models.roll_back(backend, models.find(backend, roll_back))
        say(f"{'Asked the workers to roll' if backend.queued else 'Rolled'} back to {roll_back}.")
    elif sys.stdout.isatty():
        _show(models.listed(backend))
    else:
        print_json(models.listed(backend))


def _show(rows: list[ListedVersion]) -> None:
    click.echo(f"  {'version':<20}{'source':<10}{'made':<27}examples")
    for row in rows:
        line = f"{row.version:<20}{row.source:<10}{row.time or '':<27}{row.examples:>8,}"
        click.secho(f"{'*' if row.current else ' '} {line}", bold=row.current)
