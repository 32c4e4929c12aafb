"""`mailstencil train`: a model from the user's own labelled mail."""

import sys
from collections.abc import Sequence
from pathlib import Path

import click
from click.core import ParameterSource
from msgspec import json, structs

from ...models.categories.cases import Case, examples_of, held_to_k
from ...models.categories.evaluation import cross_validate, summarise
from ...models.categories.training import fit
from ...models.errors import CannotRun
from ...schemas.evaluation import Method
from ...schemas.kafka import KafkaSettings
from ...schemas.settings import Settings
from ...schemas.versions import Adopt
from ..clock import now
from ..embedded.state_folder import DATABASE, StateFolder
from ..training.labelled_mail import read_cases
from ..versions import teach
from .options import Command, settings_options
from .source import source_options

FOLDS = 5
labels_argument = click.argument(
    "paths", metavar="LABELS...", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path)
)
only_mine_option = click.option(
    "--only-my-categories", "only_mine", is_flag=True, help="Drop the built-in categories that the labels do not name."
)


def load(paths: Sequence[Path], settings: Settings, only_mine: bool) -> tuple[list[Case], list[str] | None, int]:
    """The labelled mail, the categories to keep if not all, and the exit status. Says what it could not use."""
    cases, rejected = read_cases(paths, settings)
    for one in rejected:
        click.echo(f"{one.origin}: {one.cause}", err=True)
    names = sorted({case.category for case in cases})
    if not cases:
        raise CannotRun(
            "no labelled mail was found: give a CSV of `path` and `category`, or a folder for each category"
        )
    if only_mine and len(names) < 2:
        raise CannotRun("--only-my-categories needs labels of at least two categories")
    return cases, names if only_mine else None, int(bool(rejected))


@click.command(cls=Command)
@labels_argument
@only_mine_option
@click.option("--all-words", is_flag=True, help="Also learn words that fewer than k people received.")
@click.option("--check/--no-check", default=True, help="Cross-validate too, which takes ten times as long.")
@settings_options("settings", Settings, "k", "distance", "header_recipients", "max_mail_mb")
@source_options()
def command(
    paths: tuple[Path, ...],
    only_mine: bool,
    all_words: bool,
    check: bool,
    settings: Settings,
    source: Path | KafkaSettings,
) -> None:
    """Train on labelled mail, on top of the starter model, and put the result to use.

    LABELS is a CSV with the columns `path` and `category`, or a folder with a folder or mbox for each category.
    Categories may be your own. Piped, it prints one JSON object.

    \b
    mailstencil train sorted-mail/ --k 1 --state mystate
    mailstencil train labels.csv --broker localhost:9092
    """
    settings = structs.replace(settings, k=_k_of(source, settings))
    cases, categories, status = load(paths, settings, only_mine)
    cases, left = held_to_k(cases, 1 if all_words else settings.k)
    if left < 1:
        click.echo(
            f"Left out {1 - left:.0%} of the words, as fewer than k = {settings.k} people received them. "
            "If this mail is yours to keep, add --all-words.",
            err=True,
        )
    weights = fit(examples_of(cases), None, categories, now())
    if isinstance(source, Path) and not (source / DATABASE).exists():
        StateFolder(source, settings).close()
    teach(source, Adopt(weights=weights))
    done = "is in use" if isinstance(source, Path) else "was sent to the workers"
    click.echo(
        f"Model {weights.version}, from {len(cases):,} mails, {done}: {', '.join(weights.categories)}.", err=True
    )
    scores: dict[Method, float] = {}
    if check and len({case.group for case in cases}) >= FOLDS:
        methods: tuple[Method, ...] = ("template", "sender")
        for method in methods:
            answers = cross_validate(cases, method, "template", FOLDS, categories)
            scores[method] = summarise(answers, method, "template").macro_f1
        line = (
            f"Macro-F1, five-fold by template: {scores['template']:.3f} (sender-only baseline: {scores['sender']:.3f})"
        )
        click.echo(line, err=True)
    if not sys.stdout.isatty():
        result = {"version": weights.version, "mails": len(cases), "categories": weights.categories}
        click.echo(json.encode(result | {"macro_f1": scores.get("template"), "sender_macro_f1": scores.get("sender")}))
    sys.exit(status)


def _k_of(source: Path | KafkaSettings, settings: Settings) -> int:
    """The k of the state that the model goes into. A flag cannot lower it."""
    if isinstance(source, Path):
        if not (source / DATABASE).exists():
            return settings.k
        with StateFolder(source, writable=False) as folder:
            theirs = folder.settings.k
    else:
        from ..kafka.client import run
        from ..kafka.provision import read_deployment

        deployment = run(source, read_deployment)
        theirs = deployment.stamp.k if deployment else settings.k
    if theirs != settings.k and click.get_current_context().get_parameter_source("k") is not ParameterSource.DEFAULT:
        raise CannotRun(f"the state was made with k = {theirs}: leave out --k, and see --all-words")
    return theirs
