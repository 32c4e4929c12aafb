"""`mailstencil report`: the template browser."""

from pathlib import Path

import click

from ..backends import Backend
from ..report.page import render
from .backend import backend_options
from .options import Command
from .printing import say


@click.command(cls=Command)
@click.option(
    "-o", "--output", type=click.Path(dir_okay=False, path_type=Path), default="templates.html", help="The page."
)
@backend_options()
def command(output: Path, backend: Backend) -> None:
    """Write the catalogue as one HTML page, with charts, search, and each template's masked sample.

    The page loads nothing from outside, and holds only text that k people received.

    \b
    mailstencil report --state mystate
    """
    catalogue = backend.catalogue()
    output.write_text(render(catalogue), encoding="utf-8")
    if not catalogue:
        say("No template has reached k recipients yet. For one person's mailbox, classify with --k 1.")
    click.echo(f"To browse the templates, open {output.resolve().as_uri()}")
