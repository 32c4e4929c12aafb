"""Reads labelled mail and finds its templates. Nothing is kept."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from ...models.categories.dataset import LabelledMail, labelled_mail_of
from ...models.categories.learner import MOST_CATEGORIES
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
from .labels import Claim, read_claims

# These hashes never leave the process. A fixed secret makes the folds, and so the figures, the same in every run.
KEYS = Keys("training")


def read_cases(paths: Sequence[Path], settings: Settings) -> tuple[list[LabelledMail], list[Rejected]]:
    """Each labelled mail, and each label or mail that could not be used."""
    read = [item for path in paths for item in read_claims(path)]
    rejected = [item for item in read if isinstance(item, Rejected)]
    cases: dict[str, LabelledMail] = {}  # by mail; of two labels, the later wins
    with StateFolder(None, settings) as folder:
        store = folder.templates()
        stage = TemplateStage(store, settings, KEYS, lambda _: [])
        for item in _shapes([item for item in read if isinstance(item, Claim)], Logic(settings, KEYS)):
            if isinstance(item, Rejected):
                rejected.append(item)
                continue
            claim, shape = item
            outcome = stage.process([shape])
            store.apply(outcome.changes)
            if isinstance(result := outcome.results[0], Event):
                cases[shape.id] = labelled_mail_of(shape, result.template, claim.category, claim.offer, claim.template)
            elif result is not None:
                rejected.append(result)
        heirs = {case.template: resolve(stage.context.state, case.template) or case.template for case in cases.values()}
    if len({case.category for case in cases.values()}) > MOST_CATEGORIES:
        raise CannotRun(f"the labels name more than {MOST_CATEGORIES} categories")
    merged = [replace(c, template=heirs[c.template], group=heirs.get(c.group, c.group)) for c in cases.values()]
    return merged, rejected


def _shapes(claims: list[Claim], logic: Logic) -> Iterator[tuple[Claim, Shape] | Rejected]:
    by_path: dict[Path, dict[str, Claim]] = {}  # so that an mbox is read once
    for claim in claims:
        by_path.setdefault(claim.path, {})[claim.part] = claim
    for path, parts in by_path.items():
        for mail in mails_at([str(path)], logic.settings):
            if wanted := parts.pop(mail.origin.removeprefix(str(path)) or "#", None) or parts.get(""):
                shape = mail if isinstance(mail, Rejected) else logic.read(mail)
                yield shape if isinstance(shape, Rejected) else (wanted, shape)
        yield from (Rejected(origin=c.origin, cause=f"{path} has no mail {part}") for part, c in parts.items() if part)
