"""`mailstencil models`: list the versions of the models, or go back to one."""

import sys
from datetime import UTC, datetime

import click

from ...models.errors import CannotRun
from ...schemas.learning import Weights
from ...schemas.versions import ModelRegistry, RollBack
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
    from ...models.categories.classifier import starter_weights

    registry, starter = backend.models().registry, starter_weights()
    if roll_back is not None:
        version = None if roll_back in ("starter", starter.version) else roll_back
        if version is not None and version not in {one.version for one in registry.versions}:
            raise CannotRun(f"no version {version!r} is kept: `mailstencil models` lists those that are")
        backend.change_models(RollBack(version=version))
        say(f"{'Asked the workers to roll' if backend.queued else 'Rolled'} back to {roll_back}.")
    elif sys.stdout.isatty():
        _show(_rows(registry, starter))
    else:
        print_json(_rows(registry, starter))


def _rows(registry: ModelRegistry, starter: Weights) -> list[dict[str, object]]:
    versions: list[tuple[str, str, int | None, int, tuple[str, ...]]]
    versions = [(starter.version, "starter", None, 0, starter.categories)]
    versions += [(one.version, one.source, one.time, one.examples, one.categories) for one in registry.versions]
    return [
        {
            "version": version,
            "current": version == (registry.current or starter.version),
            "source": source,
            "time": time and datetime.fromtimestamp(time // 1000, UTC).isoformat(),
            "examples": examples,
            "categories": categories,
        }
        for version, source, time, examples, categories in versions
    ]


def _show(rows: list[dict[str, object]]) -> None:
    click.echo(f"  {'version':<20}{'source':<10}{'made':<27}examples")
    for row in rows:
        line = f"{row['version']:<20}{row['source']:<10}{row['time'] or '':<27}{row['examples']:>8,}"
        click.secho(f"{'*' if row['current'] else ' '} {line}", bold=bool(row["current"]))
