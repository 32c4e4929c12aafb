"""Reads labelled mail and finds its templates. Nothing is kept."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from ...models.categories.dataset import LabelledMail, labelled_mail_of
from ...models.categories.examples import MOST_CATEGORIES
from ...models.errors import CannotRun
from ...models.logic import Logic
from ...models.privacy.keys import Keys
from ...models.template_stage import TemplateStage
from ...models.templates.records import resolve
from ...schemas.event import Event
from ...schemas.mail import Rejected
from ...schemas.settings import Settings
from ...schemas.shape import Shape
from ..embedded.state_folder import StateFolder
from ..sources import mails_at
from ..watchdog import watchdog
from .labels import GivenLabel, read_labels

# These hashes never leave the process. A fixed secret makes the folds, and so the figures, the same in every run.
KEYS = Keys("training")


def read_cases(paths: Sequence[Path], settings: Settings) -> tuple[list[LabelledMail], list[Rejected]]:
    """Each labelled mail, and each label or mail that could not be used."""
    read = [item for path in paths for item in read_labels(path)]
    rejected = [item for item in read if isinstance(item, Rejected)]
    cases: dict[str, LabelledMail] = {}  # by mail; of two labels, the later wins
    with StateFolder(None, settings) as folder:
        store = folder.templates()
        stage = TemplateStage(store, settings, KEYS, lambda _: [], watchdog)
        for item in _shapes(
            [item for item in read if isinstance(item, GivenLabel)], Logic(settings, KEYS, guard=watchdog)
        ):
            if isinstance(item, Rejected):
                rejected.append(item)
                continue
            given, shape = item
            outcome = stage.process([shape])
            store.apply(outcome.changes)
            if isinstance(result := outcome.results[0], Event):
                cases[shape.id] = labelled_mail_of(shape, result.template, given.category, given.offer, given.template)
            elif result is not None:
                rejected.append(result)
        merged_into = {
            case.template: resolve(stage.context.state, case.template) or case.template for case in cases.values()
        }
    if len({case.category for case in cases.values()}) > MOST_CATEGORIES:
        raise CannotRun(f"the labels name more than {MOST_CATEGORIES} categories")
    merged = [
        replace(c, template=merged_into[c.template], group=merged_into.get(c.group, c.group)) for c in cases.values()
    ]
    return merged, rejected


def _shapes(given_labels: list[GivenLabel], logic: Logic) -> Iterator[tuple[GivenLabel, Shape] | Rejected]:
    by_path: dict[Path, dict[str, GivenLabel]] = {}  # so that an mbox is read once
    for given in given_labels:
        by_path.setdefault(given.path, {})[given.part] = given
    for path, parts in by_path.items():
        for mail in mails_at([str(path)], logic.settings):
            if wanted := parts.pop(mail.origin.removeprefix(str(path)) or "#", None) or parts.get(""):
                shape = mail if isinstance(mail, Rejected) else logic.read(mail)
                yield shape if isinstance(shape, Rejected) else (wanted, shape)
        yield from (Rejected(origin=c.origin, cause=f"{path} has no mail {part}") for part, c in parts.items() if part)
