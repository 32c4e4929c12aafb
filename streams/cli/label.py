"""`mailstencil label`: people's labels, and recipients' actions."""

import sys
from codecs import BOM_UTF8
from collections.abc import Callable, Iterator
from typing import BinaryIO

import click
from msgspec import DecodeError, convert, json, structs

from ...models.categories.names import check_category, check_listed, usual_case
from ...models.errors import BadInput, CannotRun
from ...models.feedback import decode_label
from ...schemas.event import CATEGORIES
from ...schemas.feedback import AUTHOR_LENGTH, Action, AnyLabel, Label, LabelRemoval
from ...schemas.mail import Rejected
from ...schemas.settings import Settings
from ..backends import Backend
from ..catalogue import WHOLE_ID, one_entry
from ..terminal import printable
from .backend import backend_options
from .options import Command, settings_options
from .printing import counted, print_json, say, say_rejected


@click.command(cls=Command)
@click.argument("template", required=False)
@click.argument("category", required=False)
@click.option("--offer/--no-offer", default=None, help="Also say whether all its mail is an offer.")
@click.option("--new-category", is_flag=True, help="CATEGORY is a new one of your own, and no slip of the keys.")
@click.option("--author", metavar="NAME", help="Who gives the label, or those in --file that name nobody.")
@click.option("--list", "listing", is_flag=True, help="List the labels in force. Piped, one JSON object a line.")
@click.option("--remove", is_flag=True, help="Take back the label of TEMPLATE, and all that was learned from it.")
@click.option("--file", type=click.File("rb"), help="JSON lines, each a label or an action, or - for standard input.")
@settings_options("settings", Settings, "own_categories", "closed_categories")
@backend_options()
def command(
    template: str | None,
    category: str | None,
    offer: bool | None,
    new_category: bool,
    author: str | None,
    listing: bool,
    remove: bool,
    file: BinaryIO | None,
    settings: Settings,
    backend: Backend,
) -> None:
    """Pin TEMPLATE to CATEGORY and train the models on it, or take a file of labels and actions.

    TEMPLATE is an event's `template`. For one in the catalogue, the end of its id will do.

    \b
    mailstencil label 7be3a655 travel --state mystate
    mailstencil label --list --state mystate
    mailstencil label --remove 7be3a655 --state mystate
    mailstencil label --file actions.jsonl --broker localhost:9092
    """
    if listing or remove:
        if (
            category
            or file
            or author
            or new_category
            or offer is not None
            or listing == remove
            or remove != bool(template)
        ):
            raise click.UsageError("Give --list alone, or --remove with only TEMPLATE.")
        return _remove(backend, template) if template else _list(backend)
    if len(author or "") > AUTHOR_LENGTH:
        raise click.UsageError(f"--author has at most {AUTHOR_LENGTH} characters.")
    if not (template is None if file else template and category):
        raise click.UsageError("Give TEMPLATE and CATEGORY, or --file.")
    if file and offer is not None:
        raise click.UsageError('With --file, put "offer" in each label that it holds for.')

    weights, declared = backend.models().weights, set(map(usual_case, settings.own_categories))

    def completed(label: Label) -> Label:
        check_listed(check_category(label.category), settings, weights)
        new = label.new_category or new_category or usual_case(label.category) in declared
        return structs.replace(label, author=label.author or author, new_category=new)

    read = list(_read_feedback(file, completed)) if file else []
    if template and category:
        known = {*CATEGORIES, *weights.categories, *declared, *backend.own_categories()}
        if check_category(usual_case(category)) not in known and not new_category:
            raise CannotRun(f"{category!r} is not one of {', '.join(sorted(known))}: add --new-category to make it")
        whole = template if WHOLE_ID.fullmatch(template) else one_entry(backend.catalogue(), template).template
        read.append((whole, completed(Label(template=whole, category=category, offer=offer))))
    good = [item for item in read if not isinstance(item, Rejected)]
    refused = backend.give_feedback(good)
    for rejected in (*(item for item in read if isinstance(item, Rejected)), *refused):
        say_rejected(rejected)
    taken = len(good) - len(refused)
    if taken or file:
        what = f"{taken:,} of {len(read):,} lines" if file else "the label"
        say(f"Sent {what} to the workers." if backend.queued else f"Took {what}.")
    if taken and not backend.queued:
        _say_outcome(backend, weights.version, [item for _, item in good if isinstance(item, Label)])
    sys.exit(0 if taken == len(read) else 1)


def _say_outcome(backend: Backend, before: str, labels: list[Label]) -> None:
    """Say so where labels pin their templates, but do not reach other senders."""
    registry, weights = backend.models()
    if not (labels and registry.versions):
        return
    latest = registry.versions[-1]
    if latest.held:
        say(f"Version {latest.version} is held: {latest.held}. See `mailstencil models --help`.")
    for name in sorted({usual_case(label.category) for label in labels} - {*weights.categories, *CATEGORIES}):
        say(f"The models have not learned {name!r}: it only pins its templates.")
    if latest.waiting and latest.version != before:
        say(f"Pinned, but not learned until other senders agree: {counted(latest.waiting, 'label')}.")


def _list(backend: Backend) -> None:
    labels = backend.labels()
    if not sys.stdout.isatty():
        print_json(labels)
        return
    click.echo(f"{'template':<35}{'category':<14}{'offer':<7}{'given':<27}{'author':<14}mail")
    for one in labels:
        offer, mail = {True: "yes", False: "no", None: ""}[one.offer], f"{one.domain or ''}  {one.subject or ''}"
        line = f"{one.template:<35}{one.category:<13} {offer:<7}{one.time or '':<27}{one.author or '':<13} {mail}"
        click.echo(printable(line).rstrip())


def _remove(backend: Backend, template: str) -> None:
    found = [label.template for label in backend.labels() if template.lower() in label.template]
    if len(found) > 1:
        raise CannotRun(f"{len(found):,} labelled templates have {template!r} in their id: give more of it")
    if not (found or WHOLE_ID.fullmatch(template)):  # a whole id may be that of a merged template
        raise CannotRun(f"no labelled template has {template!r} in its id: `mailstencil label --list` shows them")
    whole = found[0] if found else template
    for refused in backend.give_feedback([(whole, LabelRemoval(template=whole, remove=True))]):
        raise CannotRun(refused.cause)
    say("Asked the workers to remove the label." if backend.queued else "Removed the label.")


def _read_feedback(
    file: BinaryIO, completed: Callable[[Label], Label]
) -> Iterator[tuple[str, AnyLabel | Action] | Rejected]:
    """The label or action on each line of JSON, with its origin."""
    for number, line in enumerate(file, 1):
        origin = f"{file.name}:{number}"
        if line := line.removeprefix(BOM_UTF8).strip():
            try:
                value = json.decode(line, type=dict)
                record = convert(value, Action) if "action" in value else decode_label(line)
                yield origin, completed(record) if isinstance(record, Label) else record
            except BadInput as error:
                yield Rejected(origin=origin, cause=str(error))
            except (DecodeError, UnicodeDecodeError, RecursionError) as error:
                yield Rejected(origin=origin, cause=f"not a label or an action as UTF-8 JSON: {error}")
