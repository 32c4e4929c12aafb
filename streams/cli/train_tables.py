"""`mailstencil train-tables`: trains and cross-validates a row filter."""

import sys
from pathlib import Path
from typing import get_args

import click
from msgspec import json

from ...models.errors import CannotRun
from ...models.tables.evaluation import FOLDS, cross_validate
from ...models.tables.rules import RuleLabeller, paper_rules
from ...models.tables.training import LabelledRow, Reservoir, build_starter, train
from ...schemas.mail import Rejected
from ...schemas.tables import ClassMeasures, Evaluation, InputOptions, Method
from ..tables import check_reading, list_files, read_files
from ..tables.outputs import refuse_overwriting
from .options import Command, settings_options
from .printing import print_json, say, say_rejected

PAPER_ROWS = 54_000  # the size of the paper's training set
_OVERALL = {
    "correct": "Correctly classified",
    "incorrect": "Incorrectly classified",
    "kappa": "Kappa",
    "mean_absolute_error": "Mean absolute error",
    "root_mean_squared_error": "Root mean squared error",
    "relative_absolute_error": "Relative absolute error",
    "root_relative_squared_error": "Root relative squared error",
}
_BY_CLASS = ("TP rate", "FP rate", "Precision", "Recall", "F-measure", "MCC", "ROC area", "PRC area")


def _show(result: Evaluation) -> None:
    click.secho(f"I. Overall, by {FOLDS}-fold cross-validation on {result.instances:,} rows", bold=True)
    for name, title in _OVERALL.items():
        click.echo(f"{title:30}{getattr(result, name):10.1%}")
    click.secho(f"\n{'II. By class':30}{'useful':>10}{'junk':>10}{'weighted':>10}", bold=True)
    for name, title in zip(ClassMeasures.__struct_fields__, _BY_CLASS, strict=True):
        shares = (getattr(measures, name) for measures in (result.useful, result.junk, result.weighted))
        click.echo(f"{title:30}" + "".join(f"{share:10.1%}" for share in shares))
    click.secho(f"\n{'III. Confusion; judged':30}{'useful':>10}{'junk':>10}", bold=True)
    for title, (useful, junk) in zip(("Labelled useful", "Labelled junk"), result.confusion, strict=True):
        click.echo(f"{title:30}{useful:10,}{junk:10,}")


def _gather(files: list[str], reading: InputOptions, labeller: RuleLabeller | None, sample: Reservoir) -> int:
    """Add the labelled rows to the sample. Returns how much input was rejected."""
    rejected = 0
    for found in read_files(files, reading, say):
        if isinstance(found, Rejected):
            rejected += 1
            say_rejected(found)
            continue
        for cells, given in zip(found.rows, found.labels or [None] * len(found.rows), strict=True):
            junk = labeller.label(cells) if labeller and given is None else given
            if junk is not None:
                sample.add(LabelledRow(cells, junk))
    return rejected


def _labeller(rules: Path | None, method: Method) -> RuleLabeller | None:
    if rules:
        return RuleLabeller(rules.read_text(encoding="utf-8-sig", errors="replace"))
    return RuleLabeller() if method == "paper" else None


@click.command(cls=Command)
@click.argument("paths", metavar="[PATH]...", nargs=-1)
@click.option("-o", "--output", type=click.Path(dir_okay=False, path_type=Path), help="Write the model to this file.")
@click.option(
    "--method",
    type=click.Choice(get_args(Method)),
    default="traits",
    help="traits adapts the starter model. paper is naive Bayes over words, on a balanced set.",
)
@click.option(
    "--row-rules",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A TOML file of rules that label the rows. [default: the paper's, with --method paper]",
)
@click.option("--print-rules", is_flag=True, help="Print the paper's rules, to edit a copy, and stop.")
@click.option("--rows", type=click.IntRange(2 * FOLDS), default=PAPER_ROWS, metavar="N", help="The most to train on.")
@settings_options("reading", InputOptions)
def command(
    paths: tuple[str, ...],
    output: Path | None,
    method: Method,
    row_rules: Path | None,
    print_rules: bool,
    rows: int,
    reading: InputOptions,
) -> None:
    """Train a row filter on the tables at each PATH, and print its ten-fold cross-validation.

    Rules label the rows, but a JSON line such as {"cells": ["Home", "Help"], "junk": true} keeps its own label.
    Without a PATH, it builds the starter model from the material in the package.

    \b
    mailstencil train-tables labelled.jsonl -o mine.json
    mailstencil train-tables crawl/ --method paper -o paper.json
    """
    if print_rules:
        click.echo(paper_rules(), nl=False)
        return
    if not paths:
        if not output or row_rules or method != "traits":
            raise CannotRun("name the tables to train on; or give -o alone, to build the starter model")
        output.write_bytes(json.encode(build_starter()) + b"\n")
        say(f"Wrote the starter model to {output}.")
        return
    check_reading(reading)
    files, sample = list_files(paths), Reservoir(rows)
    refuse_overwriting(output, files)
    rejected = _gather(files, reading, _labeller(row_rules, method), sample)
    counts = f"{sample.seen[True]:,} rows are labelled junk and {sample.seen[False]:,} useful"
    if min(sample.seen.values()) < FOLDS:
        advice = "give more tables" if row_rules else 'give --row-rules, or JSON lines with "junk"'
        raise CannotRun(f"{counts}, but {FOLDS} of each are needed: {advice}")
    examples = sample.balanced() if method == "paper" else sample.all()
    say(f"{counts}; training on {len(examples):,}.")
    if output:
        output.write_bytes(json.encode(train(examples, method)) + b"\n")
        say(f"Wrote the model. Use it with: mailstencil tables PATH --row-model {output}")
    result = cross_validate(examples, method)
    if sys.stdout.isatty():
        _show(result)
    else:
        print_json([result])
    sys.exit(1 if rejected else 0)
