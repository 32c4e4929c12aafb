"""`mailstencil models`: list the versions of the models, go back to one, or promote one that is held."""

import sys

import click

from ...models.errors import CannotRun
from ...schemas.versions import ListedVersion
from ..backends import Backend
from .backend import backend_options
from .options import Command
from .printing import print_json, say


@click.command(cls=Command)
@click.option("--roll-back", metavar="VERSION", help="Go back to this version, or to `starter`.")
@click.option("--promote", metavar="VERSION", help="Put this held version to use, although it failed its check.")
@backend_options()
def command(roll_back: str | None, promote: str | None, backend: Backend) -> None:
    """List the versions of the models, the oldest first. Piped, it prints one JSON object a line.

    `accuracy` is the share of people's labels that were predicted before they were learned. A version that does worse
    on the check set is held, and listed with the reason.

    A rollback also drops the examples that came after that version, so that they are not learned again.
    Templates that a person labelled keep their labels.
    """
    from ..jobs import models

    if roll_back is not None and promote is not None:
        raise click.UsageError("Give --roll-back or --promote, not both.")
    if promote is not None:
        if not models.find(backend, promote).held:
            raise CannotRun(f"version {promote} is not held: use --roll-back to go back to it")
        models.use(backend, promote)
        say(f"{'Asked the workers to promote' if backend.queued else 'Promoted'} {promote}.")
    elif roll_back is not None:
        if (version := models.find(backend, roll_back)).held:
            raise CannotRun(f"version {roll_back} is held: use --promote to put it to use")
        models.roll_back(backend, version)
        say(f"{'Asked the workers to roll' if backend.queued else 'Rolled'} back to {roll_back}.")
    elif sys.stdout.isatty():
        _show(models.listed(backend))
    else:
        print_json(models.listed(backend))


def _show(rows: list[ListedVersion]) -> None:
    click.echo(f"  {'version':<18}{'source':<9}{'made':<27}examples  waiting  accuracy")
    for row in rows:
        accuracy = "" if row.accuracy is None else f"{row.accuracy:.0%} of {row.predicted:,}"
        line = f"{row.version:<18}{row.source:<9}{row.time or '':<27}{row.examples:>8,}{row.waiting:>9,}  {accuracy}"
        click.secho(f"{'*' if row.current else ' '} {line}".rstrip(), bold=row.current)
        if row.held:
            click.echo(f"    held: {row.held}")
