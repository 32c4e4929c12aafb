"""`mailstencil explain`: why a mail got its label and its fields."""

import sys
from collections.abc import Sequence

import click

from ...models.categories.names import usual_case
from ...schemas.learning import Explained, FieldChoice, Reason
from ...schemas.mail import Rejected
from ..backends import Backend
from ..terminal import printable
from .backend import backend_options
from .options import Command
from .printing import print_json, say_rejected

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
@backend_options(required=False)
def command(paths: tuple[str, ...], why_not: str | None, backend: Backend | None) -> None:
    """Say why the mail at each PATH gets its label and its fields. It changes nothing.

    With --state, that is the label of its template there. With --broker, the workers' model judges the mail alone;
    with neither, the starter model does. Piped, it prints one JSON object a line.

    \b
    mailstencil explain receipt.eml --state mystate
    mailstencil explain 'inbox.mbox#17' --why-not travel
    """
    from ..jobs.explain import explain

    status = 0
    for result in explain(paths, backend, why_not and usual_case(why_not)):
        if isinstance(result, Rejected):
            say_rejected(result)
            status = 1
        elif sys.stdout.isatty():
            _show(result)
        else:
            print_json([result])
    sys.exit(status)


def _show(result: Explained) -> None:
    alone = result.alone
    click.secho(printable(f"{result.origin}: {result.subject}"), bold=True)
    offer = ", with an offer" if result.offer else ""
    click.echo(f"  {result.category}{offer}, confidence {result.confidence:.3f}: {BASES[result.basis]}")
    if result.template_reasons:
        click.echo(f"  the template's reasons: {'; '.join(result.template_reasons)}")
    best = sorted(alone.scores.items(), key=lambda pair: -pair[1])[:3]
    click.echo(f"  this mail alone: {', '.join(f'{name} {score:.2f}' for name, score in best)} (model {alone.model})")
    _show_reasons(alone.about, alone.reasons, alone.phrases.get(alone.about, []))
    if result.offer or alone.offer >= 0.2:
        _show_reasons(f"an offer ({alone.offer:.2f})", alone.offer_reasons[:5], alone.phrases.get("offer", []))
    for choice in result.fields:
        _show_choice(choice)
    click.echo()


def _show_reasons(about: str, reasons: Sequence[Reason], phrases: Sequence[str]) -> None:
    click.echo(f"\n  For and against {about}, in log-odds:")
    for reason in reasons:
        bag, colon, word = reason.feature.partition(":")
        click.echo(f"  {_weight(reason)}  " + printable(f'"{word}" {BAGS[bag]}' if colon else reason.feature))
    if phrases:
        click.secho(f"  Phrases found, as stems: {', '.join(phrases[:15])}", dim=True)


def _weight(reason: Reason) -> str:
    return click.style(f"{reason.weight:+6.2f}", fg="green" if reason.weight > 0 else "red")


def _show_choice(choice: FieldChoice) -> None:
    """The reasons of each value or, where the field is left out, those of its best candidate."""
    other = choice.runner_up
    for value in choice.values or filter(None, [other]):
        verdict = "is" if choice.values else "is left out; its best candidate is"
        click.echo("\n" + printable(f"  {choice.field} {verdict} {value.value} (score {value.score:.2f}):"))
        for reason in value.reasons:
            click.echo(f"  {_weight(reason)}  {printable(reason.feature)}")
    if choice.values and other:
        against = [reason.feature for reason in other.reasons if reason.weight < 0][:2]
        because = f": {'; '.join(against)}" if against else ""
        click.secho(printable(f"  Runner-up {other.value} (score {other.score:.2f}){because}"), dim=True)
