"""`mailstencil evaluate`: how well the user's own labelled mail can be labelled."""

import sys
from pathlib import Path
from typing import Literal

import click

from ...schemas.evaluation import Evaluation, Measures, Method
from ...schemas.settings import Settings
from ..backends import Backend
from .backend import backend_options
from .labelled import FOLDS, labels_argument, load, only_mine_option
from .options import Command, settings_options
from .printing import print_json, say

TRAINED: tuple[Method, ...] = ("template", "x_cluster", "sender")


@click.command(cls=Command)
@labels_argument
@click.option("--split", type=click.Choice(["template", "sender"]), default="template", help="What no two folds share.")
@click.option("--folds", type=click.IntRange(2, 20), default=FOLDS, metavar="N", help="Parts to test on in turn.")
@click.option("--plots", type=click.Path(file_okay=False, path_type=Path), help="Draw pictures into this folder.")
@only_mine_option
@settings_options("settings", Settings, "distance", "max_mail_mb")
@backend_options(required=False)
def command(
    paths: tuple[Path, ...],
    split: Literal["template", "sender"],
    folds: int,
    plots: Path | None,
    only_mine: bool,
    settings: Settings,
    backend: Backend | None,
) -> None:
    """Measure precision, recall and AUC on labelled mail. It changes nothing.

    It scores the model in use as it is, then cross-validates models trained for templates, for x-clusters and for
    senders only. LABELS is as for `train`. Piped, it prints one JSON object for each of the four.

    \b
    mailstencil evaluate labels.csv --split sender --plots pictures
    """
    from ...models.categories.classifier import Model, starter_weights
    from ...models.categories.evaluation import Answer, answer, cross_validate, summarise
    from ..training.plots import Plots

    pictures = Plots(plots) if plots else None
    model = Model(backend.models().weights if backend else starter_weights())
    cases, categories, status = load(paths, settings, only_mine)
    answers: dict[Method, list[Answer]] = {"current": answer(cases, model)}
    with click.progressbar(TRAINED, label="Training", file=sys.stderr, hidden=not sys.stderr.isatty()) as methods:
        answers |= {method: cross_validate(cases, method, split, folds, categories) for method in methods}
    results = [summarise(some, method, None if method == "current" else split) for method, some in answers.items()]
    if sys.stdout.isatty():
        _show(results, f"{folds}-fold by {split}, on {len(cases):,} mails of {results[0].templates:,} templates")
    else:
        print_json(results)
    if pictures:
        drawn = pictures.curves(answers, list(results[1].categories)), pictures.confusion(results[1])
        say(f"Drew {drawn[0]} and {drawn[1]}.")
    sys.exit(status)


def _show(results: list[Evaluation], title: str) -> None:
    from rich.console import Console
    from rich.table import Table

    from ..training.plots import LINES

    table = Table(box=None, pad_edge=False, title=title, title_justify="left", title_style="bold")
    table.add_column("")
    table.add_column("\ncount", justify="right")
    for result in results:
        table.add_column(f"{LINES[result.method][0]}\nprec rec  AUC", no_wrap=True)
    for name, measures in results[0].categories.items():
        table.add_row(name, f"{measures.count:,}", *(_cells(result.categories[name]) for result in results))
    if results[0].offer:
        table.add_row("(offer)", f"{results[0].offer.count:,}", *(_cells(result.offer) for result in results))
    table.add_row()
    table.add_row("macro-F1", "", *(f"{result.macro_f1:.3f}" for result in results), style="bold")
    table.add_row("accuracy", "", *(f"{result.accuracy:.3f}" for result in results))
    table.add_row("stable", "", *(f"{r.stability:.0%} of {r.recurring:,}" if r.recurring else "-" for r in results))
    console = Console(highlight=False, markup=False)
    console.print(table)
    console.print("\nStable: the groups with mail in several weeks that get the same label in each.", style="dim")


def _cells(measures: Measures | None) -> str:
    figures = (measures.precision, measures.recall, measures.auc) if measures else ()
    return " ".join("  - " if figure is None else f"{figure:.2f}" for figure in figures)
