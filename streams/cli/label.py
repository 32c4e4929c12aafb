"""`mailstencil label`: people's labels, and recipients' actions."""

import re
import sys
from codecs import BOM_UTF8
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import click
from msgspec import DecodeError, convert, json

from ...models.categories.classifier import check_category, usual_case
from ...models.errors import BadInput, CannotRun
from ...models.facet import domain_of
from ...schemas.event import CATEGORIES
from ...schemas.feedback import Action, Label
from ...schemas.kafka import KafkaSettings
from ...schemas.mail import Rejected
from ...schemas.messages import Acted, Labelled
from ..catalogue import entries
from ..clock import now
from ..embedded.runner import Runner
from ..embedded.state_folder import StateFolder
from ..versions import in_use
from .options import Command
from .source import source_options
from .templates import one_entry

WHOLE_ID = re.compile(r"[0-9a-f]{16}-[0-9a-f]{16}")
Feedback = list[tuple[str, Label | Action]]  # each with its origin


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
    read: list[tuple[str, Label | Action] | Rejected] = list(_read(file)) if file else []
    if template and category:
        known = {*CATEGORIES, *in_use(source)[1].categories}
        if check_category(usual_case(category)) not in known and not new_category:
            raise CannotRun(f"{category!r} is not one of {', '.join(sorted(known))}: add --new-category to make it")
        whole = template if WHOLE_ID.fullmatch(template) else one_entry(entries(source), template).template
        read.append((whole, Label(template=whole, category=category, offer=offer)))
    good = [item for item in read if not isinstance(item, Rejected)]
    refused = give(source, good)
    for rejected in (*(item for item in read if isinstance(item, Rejected)), *refused):
        click.echo(f"{rejected.origin}: {rejected.cause}", err=True)
    taken = len(good) - len(refused)
    if taken or file:
        what = f"{taken:,} of {len(read):,} lines" if file else "the label"
        click.echo(f"Took {what}." if isinstance(source, Path) else f"Sent {what} to the workers.", err=True)
    sys.exit(0 if taken == len(read) else 1)


def give(source: Path | KafkaSettings, feedback: Feedback) -> list[Rejected]:
    return _in_folder(source, feedback) if isinstance(source, Path) else _on_kafka(source, feedback)


def _read(file: BinaryIO) -> Iterator[tuple[str, Label | Action] | Rejected]:
    for number, line in enumerate(file, 1):
        origin = f"{file.name}:{number}"
        if line := line.removeprefix(BOM_UTF8).strip():
            try:
                value = json.decode(line, type=dict)
                record = convert(value, Action) if "action" in value else convert(value, Label)
                if isinstance(record, Label):
                    check_category(record.category)
                yield origin, record
            except (BadInput, DecodeError, UnicodeDecodeError) as error:
                yield Rejected(origin=origin, cause=f"not a label or an action as UTF-8 JSON: {error}")


def _in_folder(path: Path, feedback: Feedback) -> list[Rejected]:
    notices = [
        Labelled(label=record, origin=origin, time=now(), domain=domain_of(record.template))
        if isinstance(record, Label)
        else Acted(action=record, origin=origin, time=now(), domain=domain_of(record.template))
        for origin, record in feedback
    ]
    with StateFolder(path) as folder:
        runner = Runner(folder)
        refused = runner.notify(notices)
        runner.learning.catch_up()
    return refused


def _on_kafka(kafka: KafkaSettings, feedback: Feedback) -> list[Rejected]:
    """What the workers refuse becomes a dead letter."""
    from ..kafka.client import send
    from ..kafka.records import Send
    from ..kafka.topics import ACTIONS, LABELS

    records = [record for _, record in feedback]
    send(
        kafka, [Send(LABELS if isinstance(r, Label) else ACTIONS, json.encode(r), r.template.encode()) for r in records]
    )
    return []
