"""`mail.labels` and `mail.actions` in, from any producer and partition; notices out, by sender domain."""

import re
from codecs import BOM_UTF8
from collections.abc import Sequence
from typing import TypeVar

from msgspec import DecodeError, json

from ...models.errors import BadInput
from ...models.facet import domain_of
from ...schemas.feedback import Action, Label
from ...schemas.messages import Acted, Labelled, Notice
from ..kafka.bundles import Packer
from ..kafka.records import Record, origin_of
from ..kafka.step import Output, Step
from ..kafka.topics import ACTIONS, LABELS

Value = TypeVar("Value")


class Feedback(Step):
    def process(self, records: Sequence[Record]) -> Output:
        packer, output = Packer(self.worker.cluster), Output()
        for record in records:
            try:
                packer.add_notice(self.notice(record), source=record)
            except BadInput as error:
                output.refuse(record, str(error))
        output.records = packer.sends()
        return output

    def notice(self, record: Record) -> Notice:
        raise NotImplementedError


class Labels(Feedback):
    name = "labels"
    source = LABELS

    def notice(self, record: Record) -> Notice:
        label = decode_json(record, Label)
        return Labelled(label=label, domain=domain_of(label.template), origin=origin_of(record))


class Actions(Feedback):
    name = "actions"
    source = ACTIONS

    def notice(self, record: Record) -> Notice:
        action = decode_json(record, Action)
        return Acted(action=action, domain=domain_of(action.template), origin=origin_of(record))


def decode_json(record: Record, kind: type[Value]) -> Value:
    """Raises BadInput, which says what is wrong but quotes no value."""
    try:
        return json.decode((record.value or b"").removeprefix(BOM_UTF8), type=kind)
    except (DecodeError, UnicodeDecodeError, RecursionError) as error:
        reason = re.sub(r"(?s) ['\"].*['\"]", "", str(error))
        raise BadInput(f"not a valid {kind.__name__.lower()}: {reason}") from None
