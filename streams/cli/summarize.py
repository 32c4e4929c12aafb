"""`mailstencil summarize`: purchases, parcels, bills, subscriptions, trips and coupons."""

import sys
from datetime import date, datetime
from itertools import islice
from pathlib import Path

import click
from click.core import ParameterSource
from msgspec import structs

from ...models.errors import CannotRun
from ...schemas.kafka import KafkaSettings
from ...schemas.mail import Rejected
from ...schemas.settings import Settings
from ...schemas.summaries import ROW_TYPES
from ..outputs.columns import row_columns
from ..outputs.files import SUFFIXES, check_name, open_output
from .options import Command, settings_options
from .printing import counted, say, say_rejected

BATCH = 1000  # rows that are written at once
DATED = ("trips", "bills", "subscriptions", "coupons")  # the tables that can be calendars


@click.command(cls=Command)
@click.argument("table", type=click.Choice(list(ROW_TYPES), case_sensitive=False), metavar="TABLE")
@click.argument("paths", metavar="[EVENTS|MAIL]...", nargs=-1)
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write a .csv, .jsonl, .parquet or .ics file; - prints JSON.",
)
@click.option(
    "--today",
    type=click.DateTime(["%Y-%m-%d"]),
    metavar="YYYY-MM-DD",
    help="The day by which coupons expire and subscriptions lapse. [default: today]",
)
@click.option("--all", "withdrawn", is_flag=True, help="Also list what was cancelled, was used or has expired.")
@click.option("--state", type=click.Path(path_type=Path), help="Read mail with what this folder has learned.")
@click.option("--recipient", help="Take all the given mail as this one person's, whatever address it went to.")
@settings_options("settings", Settings, "region", "max_mail_mb")
@settings_options("kafka", KafkaSettings)
def command(
    table: str,
    paths: tuple[str, ...],
    output: Path | None,
    today: datetime | None,
    withdrawn: bool,
    state: Path | None,
    recipient: str | None,
    settings: Settings,
    kafka: KafkaSettings,
) -> None:
    """Join each recipient's mail into a TABLE: purchases, parcels, bills, subscriptions, trips or coupons.

    Give it the events that classify wrote, the mail itself, - for standard input, or --broker. Piped, it prints one
    JSON row a line.

    \b
    mailstencil summarize purchases inbox.mbox
    mailstencil summarize trips events.jsonl -o trips.ics
    """
    from ...models.summaries import EventIndex, summary_rows
    from ..jobs.summarize import index_files
    from ..tables.outputs import refuse_overwriting

    given = click.get_current_context().get_parameter_source
    on_kafka = {given("broker"), given("prefix")} - {ParameterSource.DEFAULT}
    if ParameterSource.COMMANDLINE in on_kafka if paths else not on_kafka:
        raise click.UsageError("Give either files of events or mail, or --broker HOST:PORT.")
    shown = output is None and sys.stdout.isatty()
    output = None if output == Path("-") else output
    if output:
        check_name(output, (*SUFFIXES, ".ics"))
        refuse_overwriting(output, paths)
    calendar = output and output.suffix.lower() == ".ics"
    if calendar and table not in DATED:
        raise CannotRun(f"{table} make no calendar; {', '.join(DATED)} do")
    rejected = False

    def reject(result: Rejected) -> None:
        nonlocal rejected
        rejected = True
        say_rejected(result)

    state = state if given("state") is ParameterSource.COMMANDLINE or not on_kafka else None  # else a worker's
    if paths:
        # A state that is given stays as it is. Without one nothing is kept, so k can be 1.
        settings = structs.replace(settings, frozen=True) if state else structs.replace(settings, k=1)
        index = index_files(paths, reject, settings, state, recipient)
    else:
        from ..backends.kafka import KafkaBackend

        KafkaBackend(kafka).read_events((index := EventIndex()).add, reject)
    if None in index.by_recipient:
        say(f"{counted(len(index.by_recipient[None]), 'event')} without a recipient: taken as one person's.")
    rows = summary_rows(table, index, today.date() if today else date.today(), withdrawn=withdrawn or bool(calendar))
    if output and calendar:
        from ..outputs.calendar import write_calendar

        say(f"Wrote {counted(write_calendar(output, rows, withdrawn=withdrawn), 'date')} to {output}.")
    elif shown:
        from .summary_views import show_table

        show_table(table, rows)
    else:
        written = 0
        with open_output(output, row_columns(ROW_TYPES[table]), whole=True) as write:
            while batch := list(islice(rows, BATCH)):
                write(batch)
                written += len(batch)
        if output:
            say(f"Wrote {counted(written, 'row')} to {output}.")
    sys.exit(1 if rejected else 0)
