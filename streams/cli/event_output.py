"""The flags with which `classify` and `consume` write events to a file."""

from pathlib import Path

import click

from ..outputs.columns import DEFAULT_COLUMNS, Column, event_columns
from .options import Callback


def event_output_options(callback: Callback) -> Callback:
    """Give a command `-o` and `--columns`, and pass it `output` and `columns`."""
    callback = click.option(
        "--columns",
        metavar="A,B",
        multiple=True,
        callback=_columns,
        help="The columns to write: fields of the event, custom fields, or all. "
        f"[default for tables: {','.join(DEFAULT_COLUMNS)}]",
    )(callback)
    return click.option(
        "-o",
        "--output",
        type=click.Path(dir_okay=False, path_type=Path),
        help="Write a .jsonl, .csv or .parquet file; - prints.",
    )(callback)


def _columns(_context: click.Context, _option: click.Parameter, values: tuple[str, ...]) -> list[Column] | None:
    return event_columns(",".join(values).split(",")) if values else None
