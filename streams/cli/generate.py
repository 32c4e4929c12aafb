"""`mailstencil generate`: a stream of invented mail, as an mbox."""

import re
import sys
import time
from pathlib import Path
from typing import BinaryIO

import click

from ...models.errors import CannotRun
from ..demo import generate
from .options import Command

_FROM_LINE = re.compile(rb"\n(>*From )")


def _write_mbox(file: BinaryIO, count: int, seed: int, recipients: int) -> None:
    for mail in generate(count, seed, recipients):
        file.write(f"From MAILER-DAEMON {time.asctime(time.gmtime(mail.time // 1000))}\n".encode())
        file.write(_FROM_LINE.sub(rb"\n>\1", mail.raw) + b"\n")
    file.flush()


@click.command(cls=Command)
@click.option("--count", type=click.IntRange(0), default=3000, metavar="N", help="How many mails.")
@click.option("--seed", type=click.IntRange(0), default=0, metavar="S", help="The same seed gives the same mails.")
@click.option("--people", type=click.IntRange(1), default=1000, metavar="N", help="How many people receive them.")
@click.option("-o", "--output", type=click.Path(dir_okay=False, allow_dash=True, path_type=Path), help="The mbox.")
def command(count: int, seed: int, people: int, output: Path | None) -> None:
    """Write an mbox of invented mail: receipts, flights, bills, newsletters and more, in five languages.

    Piped, it goes to standard output: mailstencil generate | mailstencil classify -
    """
    if output and str(output) != "-":
        with output.open("wb") as file:
            _write_mbox(file, count, seed, people)
        click.echo(f"Wrote {count:,} mails. Next: mailstencil classify {output}", err=True)
    elif not output and sys.stdout.isatty():
        raise CannotRun("an mbox is not for a terminal: name a file with -o, or pipe it to `mailstencil classify -`")
    else:
        _write_mbox(sys.stdout.buffer, count, seed, people)
