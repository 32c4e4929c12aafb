"""`mailstencil backup`: all durable state, to one file."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ..backends import Backend
from .backend import backend_options
from .options import Command
from .printing import counted, print_json, say
from .progress import steps_bar

if TYPE_CHECKING:
    from ..jobs.backup import Contents


@click.command(cls=Command)
@click.option(
    "-o", "--output", type=click.Path(path_type=Path), metavar="FILE", required=True, help="The file to write."
)
@backend_options()
def command(output: Path, backend: Backend) -> None:
    """Write templates, counts, labels, lessons, rules, models and picture text to one file, for `restore`.

    Workers, or a `classify`, may go on meanwhile. The file does not hold the secret, and is of no use without it.
    With --broker it needs the workers' MAILSTENCIL_SECRET.

    \b
    mailstencil backup --state mystate -o mystate.backup
    mailstencil backup --broker localhost:9092 -o mail.backup
    """
    from ..jobs.backup import backup

    with steps_bar() as progress:
        contents = backup(backend, output, progress)
    show(contents, f"Wrote {output}")
    if backend.folder and not os.environ.get("MAILSTENCIL_SECRET"):
        say(f"The backup does not hold the secret, and `restore` needs it: keep a copy of {backend.folder / 'secret'}")


def show(contents: "Contents", done: str) -> None:
    """A sentence on a terminal, and else one JSON object."""
    if not sys.stdout.isatty():
        return print_json([contents._asdict()])
    templates = f"{counted(contents.templates, 'template')} ({contents.published:,} in the catalogue)"
    say(f"{done}: {templates}, {counted(contents.rules, 'rule')} and the ids of {counted(contents.mail_ids, 'mail')}.")
    return None
