"""`mailstencil label`: people's labels, and recipients' actions."""

import sys
from pathlib import Path
from typing import BinaryIO

import click

from ...models.categories.names import check_category, usual_case
from ...models.errors import CannotRun
from ...schemas.event import CATEGORIES
from ...schemas.feedback import Label
from ...schemas.kafka import KafkaSettings
from ...schemas.mail import Rejected
from ..catalogue import WHOLE_ID, entries, one_entry
from .options import Command
from .printing import say, say_rejected
from .source import source_options


@click.command(cls=Command)
@click.argument("template", required=False)
@click.argument("category", required=False)
@click.option("--offer/--no-offer", default=None, help="Also say whether all its mail is an offer.")
@click.option("--new-category", is_flag=True, help="CATEGORY is a new one of your own, and no slip of the keys.")
@click.option("--file", type=click.File("rb"), help="JSON lines, each a label or an action, or - for standard input.")
@source_options()
def command(
    template: str | None,
    category: str | None,
    offer: bool | None,
    new_category: bool,
    file: BinaryIO | None,
    source: Path | KafkaSettings,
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
    from ..jobs.label import give, read_feedback
    from ..versions import in_use

    read = list(read_feedback(file)) if file else []
    if template and category:
        known = {*CATEGORIES, *in_use(source)[1].categories}
        if check_category(usual_case(category)) not in known and not new_category:
            raise CannotRun(f"{category!r} is not one of {', '.join(sorted(known))}: add --new-category to make it")
        whole = template if WHOLE_ID.fullmatch(template) else one_entry(entries(source), template).template
        read.append((whole, Label(template=whole, category=category, offer=offer)))
    good = [item for item in read if not isinstance(item, Rejected)]
    refused = give(source, good)
    for rejected in (*(item for item in read if isinstance(item, Rejected)), *refused):
        say_rejected(rejected)
    taken = len(good) - len(refused)
    if taken or file:
        what = f"{taken:,} of {len(read):,} lines" if file else "the label"
        say(f"Took {what}." if isinstance(source, Path) else f"Sent {what} to the workers.")
    sys.exit(0 if taken == len(read) else 1)
