"""`mailstencil generate`: a stream of invented mail, as an mbox."""

import shlex
import sys
from pathlib import Path

import click

from ...models.errors import CannotRun
from .options import Command
from .printing import counted, say


@click.command(cls=Command)
@click.option("--count", type=click.IntRange(0), default=3000, metavar="N", help="How many mails.")
@click.option("--seed", type=click.IntRange(0), default=0, metavar="S", help="The same seed gives the same mails.")
@click.option("--people", type=click.IntRange(1), default=1000, metavar="N", help="How many people receive them.")
@click.option("-o", "--output", type=click.Path(dir_okay=False, allow_dash=True, path_type=Path), help="The mbox.")
def command(count: int, seed: int, people: int, output: Path | None) -> None:
    """Write an mbox of invented mail: receipts, flights, bills, newsletters and more, in five languages.

    Piped, it goes to standard output: mailstencil generate | mailstencil classify -
    """
    from ..demo.stream import generate, write_mbox

    mails = generate(count, seed, people)
    if output and str(output) != "-":
        with output.open("wb") as file:
            write_mbox(file, mails)
        say(f"Wrote {counted(count, 'mail')}. Next: mailstencil classify {shlex.quote(str(output))}")
    elif not output and sys.stdout.isatty():
        raise CannotRun("an mbox is not for a terminal: name a file with -o, or pipe it to `mailstencil classify -`")
    else:
        write_mbox(sys.stdout.buffer, mails)
