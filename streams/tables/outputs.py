"""Where judged rows go: JSON lines, cleaned CSV, or a terminal."""

import csv
import re
import shutil
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path

import click
from msgspec import json

from ...models.errors import CannotRun
from ...schemas.tables import Verdict
from ..spreadsheet import safe_cell
from ..terminal import printable

Writer = Callable[[list[Verdict]], None]  # takes the verdicts of one block
SHEET_ENCODING = "utf-8-sig"  # Excel takes a file for UTF-8 only if it starts with a byte order mark


def _kept(verdicts: list[Verdict]) -> list[list[str]]:
    return [[safe_cell(cell) for cell in verdict.cells] for verdict in verdicts if not verdict.junk]


@contextmanager
def _json_lines(path: Path | None) -> Iterator[Writer]:
    encoder = json.Encoder()
    with path.open("wb") if path else nullcontext(sys.stdout.buffer) as file:

        def write(verdicts: list[Verdict]) -> None:
            file.write(encoder.encode_lines(verdicts))

        yield write
        file.flush()


@contextmanager
def _one_sheet(path: Path) -> Iterator[Writer]:
    with path.open("w", encoding=SHEET_ENCODING, newline="") as file:
        sheet, last = csv.writer(file), None

        def write(verdicts: list[Verdict]) -> None:
            nonlocal last
            if rows := _kept(verdicts):
                table = verdicts[0].origin, verdicts[0].table
                sheet.writerows(rows if last in (None, table) else [[], *rows])
                last = table

        yield write


def _sheets(folder: Path) -> Writer:
    folder.mkdir(parents=True, exist_ok=True)
    paths: dict[int, Path] = {}  # of the current input's tables, as a long one comes in several blocks
    origin = None

    def write(verdicts: list[Verdict]) -> None:
        nonlocal origin
        if not (rows := _kept(verdicts)):
            return
        first = verdicts[0]
        if first.origin != origin:
            origin = first.origin
            paths.clear()
        if first.table not in paths:
            stem = re.sub(r"[^\w.]+", "-", Path(first.origin).name)[-60:].strip("-.") or "input"
            path, copy = folder / f"{stem}-{first.table}.csv", 1
            while path.exists():
                copy += 1
                path = folder / f"{stem}-{first.table}({copy}).csv"
            paths[first.table] = path
        with paths[first.table].open("a", encoding=SHEET_ENCODING, newline="") as file:
            csv.writer(file).writerows(rows)

    return write


def _show(verdicts: list[Verdict]) -> None:
    if verdicts[0].row == 0:
        click.secho(printable(f"{verdicts[0].origin}, table {verdicts[0].table}"), bold=True)
    room = max(20, shutil.get_terminal_size().columns - 14)
    for verdict in verdicts:
        text = printable(" | ".join(verdict.cells))
        text = text if len(text) <= room else text[: room - 1] + "…"
        label = click.style("junk", fg="red") if verdict.junk else click.style("keep", fg="green")
        click.echo(f"  {label} {verdict.score:.2f}  {click.style(text, dim=verdict.junk)}")


def refuse_overwriting(output: str | Path | None, files: Sequence[str]) -> None:
    if output and Path(output).is_file() and any(Path(name).exists() and Path(output).samefile(name) for name in files):
        raise CannotRun(f"{output} is also an input: name another output")


@contextmanager
def open_output(name: str | None) -> Iterator[Writer]:
    """A writer in the format that the name says; without a name, to standard output."""
    if name is None and sys.stdout.isatty():
        yield _show
    elif name is None or name == "-":
        with _json_lines(None) as write:
            yield write
    elif name.endswith("/") or Path(name).is_dir():
        yield _sheets(Path(name))
    elif name.lower().endswith((".csv", ".jsonl")):
        with (_one_sheet if name.lower().endswith(".csv") else _json_lines)(Path(name)) as write:
            yield write
    else:
        raise CannotRun(f"{name}: the name of the output must end in .jsonl, in .csv, or in / for a folder")
