"""`mailstencil label`: people's labels, and recipients' actions."""

import sys
from codecs import BOM_UTF8
from collections.abc import Iterator
from typing import BinaryIO

import click
from msgspec import DecodeError, convert, json

from ...models.categories.names import check_category, usual_case
from ...models.errors import BadInput, CannotRun
from ...models.feedback import decode_label
from ...schemas.event import CATEGORIES
from ...schemas.feedback import Action, AnyLabel, Label
from ...schemas.mail import Rejected
from ..backends import Backend
from ..catalogue import WHOLE_ID, one_entry
from .backend import backend_options
from .options import Command
from .printing import say, say_rejected


@click.command(cls=Command)
@click.argument("template", required=False)
@click.argument("category", required=False)
@click.option("--offer/--no-offer", default=None, help="Also say whether all its mail is an offer.")
@click.option("--new-category", is_flag=True, help="CATEGORY is a new one of your own, and no slip of the keys.")
@click.option("--file", type=click.File("rb"), help="JSON lines, each a label or an action, or - for standard input.")
@backend_options()
def command(
    template: str | None,
    category: str | None,
    offer: bool | None,
    new_category: bool,
    file: BinaryIO | None,
    backend: Backend,
) -> None:
    """Pin TEMPLATE to CATEGORY and train the models on it, or take a file of labels and actions.

    TEMPLATE is an event's `template`. For one in the catalogue, the end of its id will do.

    \b
    mailstencil label 7be3a655 travel --state mystate
    mailstencil label --file actions.jsonl --broker localhost:9092
    """
    if not (template is None if file else template and category):
        raise click.UsageError("Give TEMPLATE and CATEGORY, or --file.")
    if file and offer is not None:
        raise click.UsageError('With --file, put "offer" in each label that it holds for.')

    read = list(_read_feedback(file)) if file else []
    if template and category:
        known = {*CATEGORIES, *backend.models().weights.categories}
        if check_category(usual_case(category)) not in known and not new_category:
            raise CannotRun(f"{category!r} is not one of {', '.join(sorted(known))}: add --new-category to make it")
        whole = template if WHOLE_ID.fullmatch(template) else one_entry(backend.catalogue(), template).template
        read.append((whole, Label(template=whole, category=category, offer=offer)))
    good = [item for item in read if not isinstance(item, Rejected)]
    refused = backend.give_feedback(good)
    for rejected in (*(item for item in read if isinstance(item, Rejected)), *refused):
        say_rejected(rejected)
    taken = len(good) - len(refused)
    if taken or file:
        what = f"{taken:,} of {len(read):,} lines" if file else "the label"
        say(f"Sent {what} to the workers." if backend.queued else f"Took {what}.")
    sys.exit(0 if taken == len(read) else 1)


def _read_feedback(file: BinaryIO) -> Iterator[tuple[str, AnyLabel | Action] | Rejected]:
    """The label or action on each line of JSON, with its origin."""
    for number, line in enumerate(file, 1):
        origin = f"{file.name}:{number}"
        if line := line.removeprefix(BOM_UTF8).strip():
            try:
                value = json.decode(line, type=dict)
                record = convert(value, Action) if "action" in value else decode_label(line)
                if isinstance(record, Label):
                    check_category(record.category)
                yield origin, record
            except (BadInput, DecodeError, UnicodeDecodeError, RecursionError) as error:
                yield Rejected(origin=origin, cause=f"not a label or an action as UTF-8 JSON: {error}")
