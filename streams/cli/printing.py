"""What all commands print alike. Results go to standard output, and all else to standard error."""

import sys
from collections.abc import Iterable

import click
from msgspec import json

from ...schemas.mail import Rejected
from ..terminal import printable


def say(line: str) -> None:
    click.echo(printable(line), err=True)


def say_rejected(rejected: Rejected) -> None:
    say(f"{rejected.origin}: {rejected.cause}")


def print_json(records: Iterable[object]) -> None:
    """One a line."""
    sys.stdout.buffer.write(json.Encoder().encode_lines(records))
    sys.stdout.buffer.flush()


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
