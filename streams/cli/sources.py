"""The flags with which `classify` and `produce` choose mail."""

from collections.abc import Callable
from datetime import UTC, datetime
from functools import wraps
from typing import Any

import click

from ...schemas.sources import SourceOptions
from .options import Callback


def _moment(_: click.Context, __: click.Parameter, text: str | None) -> datetime | None:
    try:
        moment = datetime.fromisoformat(text.strip()) if text else None
    except ValueError:
        raise click.BadParameter("write a day as 2026-03-02, or a time as 2026-03-02T10:00+01:00") from None
    return moment.replace(tzinfo=UTC) if moment and not moment.tzinfo else moment


def source_options(*, keep_spam: str) -> Callable[[Callback], Callback]:
    """Give a command these flags, and pass it `choice` and `from_start`. `keep_spam` is the help of that flag."""
    options = (
        click.option("--recipient", help="Count all this mail as received by this one person (any opaque id)."),
        click.option("--keep-spam", is_flag=True, help=keep_spam),
        click.option(
            "--since", metavar="DATE", callback=_moment, help="Only mail received on or after this day (UTC)."
        ),
        click.option("--watch", is_flag=True, help="Go on to read new mail in a Maildir or on IMAP, until Ctrl-C."),
        click.option(
            "--from-start", is_flag=True, help="Read IMAP folders from their start, wherever --state stopped."
        ),
        click.option(
            "--imap-ca", metavar="FILE", help="For IMAP, a PEM file of authorities to trust, not the system's."
        ),
    )

    def decorate(callback: Callback) -> Callback:
        @wraps(callback)
        def gather(*args: Any, **values: Any) -> Any:
            choice = SourceOptions(**{name: values.pop(name) for name in SourceOptions.__struct_fields__})
            return callback(*args, **values, choice=choice)

        for option in reversed(options):
            option(gather)
        return gather

    return decorate
