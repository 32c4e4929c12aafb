"""Finds the reasons for a mail's label and fields, without changing any state."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec import structs

from ...models.categories.classifier import starter_weights
from ...models.errors import CannotRun
from ...models.fields.explanation import explain_fields
from ...models.fields.page import Page
from ...schemas.event import Event
from ...schemas.learning import Explained
from ...schemas.mail import Mail, Rejected
from ...schemas.settings import Settings
from ..backends import Backend
from ..embedded.runner import Runner
from ..embedded.state_folder import StateFolder
from ..sources import mails_at


def explain(paths: Sequence[str], backend: Backend | None, why_not: str | None) -> Iterator[Explained | Rejected]:
    """The reasons for each mail's category, or for `why_not`. Only a state folder knows the mail's template."""
    weights, state = (backend.models().weights, backend.folder) if backend else (starter_weights(), None)
    if why_not is not None and why_not not in weights.categories:
        raise CannotRun(f"{why_not!r} is not one of {', '.join(weights.categories)}")
    with StateFolder(state, writable=state is None) as folder:
        runner = Runner(folder)
        runner.logic.classifier.use(weights)
        for path in paths:
            for mail in mails_or_origin(path, folder.settings):
                yield mail if isinstance(mail, Rejected) else _explained(runner, mail, why_not)


def mails_or_origin(path: str, settings: Settings) -> Iterator[Mail | Rejected]:
    """The mail at a path, or the one mail at an origin such as `inbox.mbox#17`."""
    file, _, number = path.rpartition("#")
    if not (number.isdecimal() and file) or Path(path).exists():
        yield from mails_at([path], settings)
    else:
        named = (mail for mail in mails_at([file], settings) if mail.origin == path)
        yield next(named, Rejected(origin=path, cause=f"{file} has no mail #{number}"))


def _explained(runner: Runner, mail: Mail, why_not: str | None) -> Explained | Rejected:
    shape = runner.logic.read(mail)
    if isinstance(shape, Rejected):
        return shape
    [event] = runner.stage.process([structs.replace(shape, teaches=False)]).results
    if isinstance(event, Rejected):
        return event
    assert isinstance(event, Event)
    entry = runner.stage.registry.entry(event.template)
    return Explained(
        origin=event.origin,
        subject=event.subject,
        template=event.template if event.basis != "message" else None,
        category=event.category,
        confidence=event.confidence,
        offer=event.offer,
        basis=event.basis,
        template_reasons=entry.reasons if entry and event.basis == "template" else [],
        alone=runner.logic.classifier.explain(shape, category=why_not or event.category),
        fields=explain_fields(Page(shape), event.category),
    )
