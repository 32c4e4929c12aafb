"""`mailstencil tables`: the junk-row filter on files."""

import sys
from pathlib import Path

import click

from ...models.tables.row_filter import THRESHOLD, RowFilter, starter
from ...schemas.mail import Rejected
from ...schemas.tables import InputOptions
from ..tables import check_reading, list_files, read_files
from ..tables.histogram import Histogram
from ..tables.outputs import open_output, refuse_overwriting
from .options import Command, settings_options
from .printing import say, say_rejected


@click.command(cls=Command)
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@click.option(
    "-o",
    "--output",
    metavar="PATH",
    help="Write all verdicts to a .jsonl file, or the rows kept to a .csv file or a FOLDER/ of one CSV a table.",
)
@click.option(
    "--row-model",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A model that train-tables wrote. [default: the starter model]",
)
@click.option(
    "--junk-over",
    type=click.FloatRange(0, 1),
    default=THRESHOLD,
    metavar="X",
    help="The score over which a row is junk. Raise it to drop less.",
)
@click.option(
    "--histogram",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Draw junk by row length in this .png, .svg or .pdf file.",
)
@settings_options("reading", InputOptions)
def command(
    paths: tuple[str, ...],
    output: str | None,
    row_model: Path | None,
    junk_over: float,
    histogram: Path | None,
    reading: InputOptions,
) -> None:
    """Judge each row of the tables at each PATH as junk or useful.

    A PATH is a file of HTML, mail, CSV, TSV or JSON, plain or gzipped, a folder of them, or - for standard input.
    Piped, the command prints one JSON object a row.

    \b
    mailstencil tables page.html
    mailstencil tables crawl/ -o clean/
    """
    check_reading(reading)
    files = list_files(paths)
    refuse_overwriting(output, files)
    row_filter = RowFilter.from_json(row_model.read_bytes()) if row_model else starter()
    picture = Histogram(histogram) if histogram else None
    rows = junk = rejected = 0
    with open_output(output) as write:
        for found in read_files(files, reading, say):
            if isinstance(found, Rejected):
                rejected += 1
                say_rejected(found)
                continue
            verdicts = row_filter.judge(found, junk_over)
            rows, junk = rows + len(verdicts), junk + sum(verdict.junk for verdict in verdicts)
            write(verdicts)
            if picture:
                picture.add(verdicts)
    if picture:
        picture.save()
    if not rows and not rejected:
        say("No table was found.")
    elif output or sys.stdout.isatty():
        say(f"Kept {rows - junk:,} of {rows:,} rows, and dropped {junk:,} as junk.")
    sys.exit(1 if rejected else 0)
