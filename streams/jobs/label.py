"""Gives people's labels and recipients' actions to a state folder, or to the workers."""

from codecs import BOM_UTF8
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from msgspec import DecodeError, convert, json

from ...models.categories.names import check_category
from ...models.errors import BadInput
from ...models.facet import domain_of
from ...schemas.feedback import Action, Label
from ...schemas.kafka import KafkaSettings
from ...schemas.mail import Rejected
from ...schemas.messages import Acted, Labelled
from ..clock import now
from ..embedded.runner import Runner
from ..embedded.state_folder import StateFolder

Feedback = list[tuple[str, Label | Action]]  # each with its origin


def give(source: Path | KafkaSettings, feedback: Feedback) -> list[Rejected]:
    """Returns what was refused at once."""
    return _in_folder(source, feedback) if isinstance(source, Path) else _on_kafka(source, feedback)


def read_feedback(file: BinaryIO) -> Iterator[tuple[str, Label | Action] | Rejected]:
    """JSON lines, each a label or an action."""
    for number, line in enumerate(file, 1):
        origin = f"{file.name}:{number}"
        if line := line.removeprefix(BOM_UTF8).strip():
            try:
                value = json.decode(line, type=dict)
                record = convert(value, Action) if "action" in value else convert(value, Label)
                if isinstance(record, Label):
                    check_category(record.category)
                yield origin, record
            except (BadInput, DecodeError, UnicodeDecodeError, RecursionError) as error:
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
