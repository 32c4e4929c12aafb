"""`mailstencil teach`: fields by example."""

import sys
from collections.abc import Sequence
from itertools import islice

import click

from ...models.errors import BadInput, CannotRun
from ...schemas.feedback import FieldLabel, ListedLesson
from ...schemas.mail import Mail, Rejected
from ...schemas.settings import Settings
from ..backends import Backend
from ..catalogue import WHOLE_ID, one_entry
from ..terminal import printable
from .backend import backend_options
from .options import Command, settings_options
from .printing import print_json, say


@click.command(cls=Command)
@click.argument("words", metavar="MAIL NAME=VALUE...", nargs=-1)
@click.option("--template", metavar="ID", help="In place of MAIL: each NAME=VALUE then names a slot of this template.")
@click.option("--accept-loss", "lost", metavar="FIELD", multiple=True, help="Stop expecting this field of --template.")
@click.option("--list", "listing", is_flag=True, help="List the lessons.")
@click.option("--remove", metavar="ID", multiple=True, help="Remove this lesson. May be repeated.")
@settings_options("settings", Settings, "k", "distance")
@backend_options()
def command(
    words: tuple[str, ...],
    template: str | None,
    lost: tuple[str, ...],
    listing: bool,
    remove: tuple[str, ...],
    settings: Settings,
    backend: Backend,
) -> None:
    """Say that in MAIL, NAME is VALUE. The sender's other mail of that kind is then read in the same way.

    MAIL is a file with one mail, an event's origin such as inbox.mbox#17, or - for standard input. VALUE is as the mail
    shows it, or normalised. A NAME that is no field of ours comes out in `fields.custom`. You can also set kind,
    direction and merchant. --k and --distance are for a state that does not exist yet.

    \b
    mailstencil teach notice.eml ticket=TT-4711 total=12.50 kind=bill --state mystate
    mailstencil teach --template 7be3a655 total=3f0c91aa --state mystate
    mailstencil teach --list --state mystate
    mailstencil teach --remove 5d41402a --broker localhost:9092
    mailstencil teach --template 7be3a655 --accept-loss total --state mystate
    """
    from ..jobs import teaching

    if lost and not template:
        raise click.UsageError("--accept-loss needs --template.")
    if sum(map(bool, (words or lost, listing, remove))) != 1 or (template and not (words or lost)):
        raise click.UsageError("Give MAIL and NAME=VALUE, or --template and NAME=SLOT, or --list, or --remove.")
    done = "Sent to the workers." if backend.queued else "Done."
    if listing:
        _show(teaching.lessons(backend))
    elif remove:
        teaching.remove(backend, remove)
        say(done)
    elif template:
        whole = template if WHOLE_ID.fullmatch(template) else one_entry(backend.catalogue(), template).template
        labels = [FieldLabel(template=whole, field=name, slot=slot) for name, slot in _pairs(words)]
        labels += [FieldLabel(template=whole, field=name, lost=True) for name in lost]
        for refused in backend.give_feedback([(label.field, label) for label in labels]):
            raise BadInput(f"{refused.origin}: {refused.cause}")
        say(done)
    else:
        _teach(backend, settings, words[0], _pairs(words[1:]))


def _pairs(words: Sequence[str]) -> list[tuple[str, str]]:
    if odd := [word for word in words if "=" not in word]:
        raise click.UsageError(f"{odd[0]!r} is not NAME=VALUE. Put quotes around a value that has spaces.")
    return [(name, value) for name, _, value in (word.partition("=") for word in words)]


def _teach(backend: Backend, settings: Settings, path: str, values: list[tuple[str, str]]) -> None:
    from ..jobs import teaching
    from ..jobs.explain import mails_or_origin

    if not values:
        raise click.UsageError("After MAIL, give at least one NAME=VALUE.")
    mails: list[Mail | Rejected] = list(islice(mails_or_origin(path, settings), 2))
    if len(mails) != 1:
        raise CannotRun(f"{path} must hold one mail. Name one of several by its event's origin, such as {path}#1")
    if isinstance(mails[0], Rejected):
        raise BadInput(f"{path}: {mails[0].cause}")
    given = click.get_current_context().get_parameter_source("k") is not click.core.ParameterSource.DEFAULT
    if given and (k := backend.k()) not in (None, settings.k):
        raise CannotRun(f"the state was made with --k {k}")
    backend.create(settings)
    try:
        taught = teaching.teach(backend, mails[0], values)
    except BadInput as error:
        raise BadInput("\n".join(map(printable, str(error).split("\n")))) from None
    for one in taught:
        say(
            f"Lesson {one.lesson.id}: {one.lesson.field} is {one.value!r}" + (f", in: {one.place}" if one.place else "")
        )
        for other in one.others:
            say(f"  The value also stands here. If you meant that, teach {one.lesson.field}{other.partition(' ')[0]}=…")
            say(f"    {other.partition(' ')[2]}")
    if backend.queued:
        say("Sent to the workers.")


def _show(lessons: list[ListedLesson]) -> None:
    if not sys.stdout.isatty():
        print_json(lessons)
    elif not lessons:
        say("There are no lessons.")
    else:
        for lesson in lessons:
            what = lesson.value or (f"slot {lesson.slot}" if lesson.slot else lesson.type)
            sender = lesson.domain or f"sender {lesson.domain_key[:8]}"
            click.echo(printable(f"{lesson.id}  {lesson.taught[:16]}  {sender}  {lesson.field}: {what}"))
