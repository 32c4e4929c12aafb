"""`mailstencil explain`: why a mail got its label."""

import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

import click
from msgspec import json, structs

from ...models.categories.classifier import Classifier, usual_case
from ...models.errors import CannotRun
from ...schemas.event import Event
from ...schemas.kafka import KafkaSettings
from ...schemas.learning import Explained, Reason
from ...schemas.mail import Rejected
from ..embedded.runner import Runner, mails_at
from ..embedded.state_folder import StateFolder
from ..versions import in_use
from .options import Command
from .source import source_options

BAGS = {
    "subject": "in the subject",
    "body": "in the body",
    "bold": "in bold or large text",
    "footer": "in the footer",
    "date": "near a date",
    "address": "in the sender's address",
    "domain": "is the sender",
}
BASES = {"message": "judged alone", "template": "the label of its template", "label": "a person labelled its template"}


@click.command(cls=Command)
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@click.option("--why-not", metavar="CATEGORY", help="Show what speaks for and against this category instead.")
@source_options(required=False)
def command(paths: tuple[str, ...], why_not: str | None, source: Path | KafkaSettings | None) -> None:
    """Say why the mail at each PATH gets its label. It changes nothing.

    With --state, that is the label of its template there. With --broker, the workers' model judges the mail alone;
    with neither, the starter model does. Piped, it prints one JSON object a line.

    \b
    mailstencil explain receipt.eml --state mystate
    mailstencil explain 'inbox.mbox#17' --why-not travel
    """
    classifier, status = Classifier(in_use(source)[1]), 0
    if why_not is not None and (why_not := usual_case(why_not)) not in classifier.model.categories:
        raise CannotRun(f"{why_not!r} is not one of {', '.join(classifier.model.categories)}")
    with StateFolder(source, writable=False) if isinstance(source, Path) else StateFolder(None) as folder:
        runner = Runner(folder)
        runner.logic.classifier.use(classifier.weights)
        for result in (result for path in paths for result in _explain(runner, path, why_not)):
            if isinstance(result, Rejected):
                click.echo(f"{result.origin}: {result.cause}", err=True)
                status = 1
            elif sys.stdout.isatty():
                _show(result)
            else:
                click.echo(json.encode(result))
    sys.exit(status)


def _explain(runner: Runner, path: str, why_not: str | None) -> Iterator[Explained | Rejected]:
    file, _, number = path.rpartition("#")
    one_of_many = number.isdecimal() and bool(file) and not Path(path).exists()
    for mail in mails_at([file if one_of_many else path], runner.folder.settings):
        if one_of_many and mail.origin != path:
            continue
        shape = mail if isinstance(mail, Rejected) else runner.logic.read(mail)
        event = (
            shape
            if isinstance(shape, Rejected)
            else runner.stage.process([structs.replace(shape, teaches=False)]).results[0]
        )
        if isinstance(event, Event) and not isinstance(shape, Rejected):
            entry = runner.stage.registry.entry(event.template)
            yield Explained(
                origin=event.origin,
                subject=event.subject,
                template=event.template if event.basis != "message" else None,
                category=event.category,
                confidence=event.confidence,
                offer=event.offer,
                basis=event.basis,
                template_reasons=entry.reasons if entry and event.basis == "template" else [],
                alone=runner.logic.classifier.explain(shape, category=why_not or event.category),
            )
        elif isinstance(event, Rejected):
            yield event
        if one_of_many:
            return
    if one_of_many:
        yield Rejected(origin=path, cause=f"{file} has no mail #{number}")


def _printable(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)


def _show(result: Explained) -> None:
    alone = result.alone
    click.secho(_printable(f"{result.origin}: {result.subject}"), bold=True)
    offer = ", with an offer" if result.offer else ""
    click.echo(f"  {result.category}{offer}, confidence {result.confidence:.2f}: {BASES[result.basis]}")
    if result.template_reasons:
        click.echo(f"  the template's reasons: {'; '.join(result.template_reasons)}")
    best = sorted(alone.scores.items(), key=lambda pair: -pair[1])[:3]
    click.echo(f"  this mail alone: {', '.join(f'{name} {score:.2f}' for name, score in best)} (model {alone.model})")
    _show_reasons(alone.about, alone.reasons, alone.phrases.get(alone.about, []))
    if result.offer or alone.offer >= 0.2:
        _show_reasons(f"an offer ({alone.offer:.2f})", alone.offer_reasons[:5], alone.phrases.get("offer", []))
    click.echo()


def _show_reasons(about: str, reasons: Sequence[Reason], phrases: Sequence[str]) -> None:
    click.echo(f"\n  For and against {about}, in log-odds:")
    for reason in reasons:
        bag, colon, word = reason.feature.partition(":")
        weight = click.style(f"{reason.weight:+6.2f}", fg="green" if reason.weight > 0 else "red")
        click.echo(f"  {weight}  " + _printable(f'"{word}" {BAGS[bag]}' if colon else reason.feature))
    if phrases:
        click.secho(f"  Phrases found, as stems: {', '.join(phrases[:15])}", dim=True)
