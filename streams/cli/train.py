"""`mailstencil train`: a model from the user's own labelled mail."""

import sys
from pathlib import Path

import click
from click.core import ParameterSource
from msgspec import structs

from ...models.errors import CannotRun
from ...schemas.evaluation import Method
from ...schemas.settings import Settings
from ...schemas.versions import Adopt
from ..backends import Backend
from ..clock import now
from .backend import backend_options
from .labelled import FOLDS, labels_argument, load, only_mine_option
from .options import Command, settings_options
from .printing import print_json, say


@click.command(cls=Command)
@labels_argument
@only_mine_option
@click.option("--all-words", is_flag=True, help="Also learn words that fewer than k people received.")
@click.option("--check/--no-check", default=True, help="Cross-validate too, which takes far longer.")
@settings_options("settings", Settings, "k", "distance", "header_recipients", "max_mail_mb")
@backend_options()
def command(
    paths: tuple[Path, ...],
    only_mine: bool,
    all_words: bool,
    check: bool,
    settings: Settings,
    backend: Backend,
) -> None:
    """Train on labelled mail, on top of the starter model, and put the result to use.

    LABELS is a CSV with the columns `path` and `category`, or a folder with a folder or mbox for each category.
    Categories may be your own. Piped, it prints one JSON object.

    \b
    mailstencil train sorted-mail/ --k 1 --state mystate
    mailstencil train labels.csv --broker localhost:9092
    """
    from ...models.categories.dataset import examples_of, held_to_k
    from ...models.categories.evaluation import cross_validate, summarise
    from ...models.categories.training import fit

    k = backend.k() or settings.k  # a flag cannot lower that of the state which the model goes into
    if k != settings.k and click.get_current_context().get_parameter_source("k") is not ParameterSource.DEFAULT:
        raise CannotRun(f"the state was made with k = {k}: leave out --k, and see --all-words")
    settings = structs.replace(settings, k=k)
    cases, categories, status = load(paths, settings, only_mine)
    cases, left = held_to_k(cases, 1 if all_words else k)
    if left < 1:
        say(
            f"Left out {1 - left:.0%} of the words, as fewer than k = {k} people received them. "
            "If this mail is yours to keep, add --all-words."
        )
    weights = fit(examples_of(cases), None, categories, now())
    backend.create(settings)
    backend.change_models(Adopt(weights=weights))
    done = "was sent to the workers" if backend.queued else "is in use"
    say(f"Model {weights.version}, from {len(cases):,} mails, {done}: {', '.join(weights.categories)}.")
    ours = baseline = None
    if check and len({case.group for case in cases}) >= FOLDS:
        methods: tuple[Method, ...] = ("template", "sender")
        ours, baseline = (
            summarise(cross_validate(cases, method, "template", FOLDS, categories), method, "template").macro_f1
            for method in methods
        )
        say(f"Macro-F1, five-fold by template: {ours:.3f} (sender-only baseline: {baseline:.3f})")
    if not sys.stdout.isatty():
        result = {"version": weights.version, "mails": len(cases), "categories": weights.categories}
        print_json([result | {"macro_f1": ours, "sender_macro_f1": baseline}])
    sys.exit(status)
