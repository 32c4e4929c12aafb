"""The labelled mail that `train` and `evaluate` both take."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ...models.errors import CannotRun
from ...schemas.settings import Settings
from .printing import say_rejected

if TYPE_CHECKING:
    from ...models.categories.dataset import LabelledMail

FOLDS = 5
labels_argument = click.argument(
    "paths", metavar="LABELS...", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path)
)
only_mine_option = click.option(
    "--only-my-categories", "only_mine", is_flag=True, help="Drop the built-in categories that the labels do not name."
)


def load(
    paths: Sequence[Path], settings: Settings, only_mine: bool
) -> tuple[list["LabelledMail"], list[str] | None, int]:
    """The labelled mail, the categories to keep if not all, and the exit status. Says what it could not use."""
    from ..training.labelled_mail import read_cases

    cases, rejected = read_cases(paths, settings)
    for one in rejected:
        say_rejected(one)
    names = sorted({case.category for case in cases})
    if not cases:
        raise CannotRun(
            "no labelled mail was found: give a CSV of `path` and `category`, or a folder for each category"
        )
    if only_mine and len(names) < 2:
        raise CannotRun("--only-my-categories needs labels of at least two categories")
    return cases, names if only_mine else None, int(bool(rejected))
