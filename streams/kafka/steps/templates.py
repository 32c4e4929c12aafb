"""One partition of `mail.shapes` in; events, the catalogue and records for other steps out."""

from collections.abc import Sequence
from functools import partial

from msgspec import json

from ....models.state import Store
from ....schemas.event import Event
from ....schemas.mail import Rejected
from ....schemas.messages import Message, Tick
from ....schemas.shape import Shape
from ..bundles import Packer, unpack
from ..records import Record, Send, origin_of
from ..step import Output, StatefulStep, Worker
from ..topics import CLASSIFIED, SHAPES, TEMPLATES, TEMPLATES_CHANGELOG
from ..watermarks import Watermarks

_encode = json.Encoder().encode


class Templates(StatefulStep):
    name = "templates"
    source = SHAPES
    changelog = TEMPLATES_CHANGELOG
    gathers = True
    every = 60.0

    def __init__(self, worker: Worker, partition: int, store: Store) -> None:
        super().__init__(worker, partition, store)
        self.stage = worker.logic.templates(store)
        self._event_headers = [
            ("content-type", b"application/json"),
            ("ce_specversion", b"1.0"),
            ("ce_type", b"mailstencil.mail.classified"),
            ("ce_source", f"/mailstencil/{worker.cluster.kafka.prefix}".encode()),
        ]
        worker.metrics.opened(partition, store)

    def close(self) -> None:
        self.worker.metrics.closed(self.partition)

    def poll(self) -> Output:
        """A tick goes through the topic, which gives it the broker's time and a place among the mail."""
        packer = Packer(self.worker.cluster)
        packer.add_notice(Tick(), partition=self.partition)
        return Output(records=packer.sends())

    def process(self, records: Sequence[Record]) -> Output:
        output, watermarks = Output(), Watermarks(self.store)
        messages: list[Message] = []
        keys: list[bytes | None] = []
        for record in records:
            for parcel, message in unpack(record):
                if message is None:
                    origin = f"{parcel.source}/{parcel.offset}" if parcel.source else origin_of(record)
                    output.refused.append(Rejected(origin=origin, cause="read by a later mailstencil than this one"))
                    continue
                if watermarks.is_replay(parcel):
                    if not isinstance(message, Shape):
                        continue
                    message.teaches = False
                messages.append(message)
                keys.append(parcel.key)

        outcome = self.stage.process(messages)
        room = self.worker.cluster.room(CLASSIFIED)
        for result, key in zip(outcome.results, keys, strict=True):
            if isinstance(result, Rejected):
                output.refused.append(result)
            elif result is not None:
                send = self._send(result, key)
                if len(send.value or b"") + len(key or b"") < room - 1024:
                    output.records.append(send)
                else:
                    output.refused.append(Rejected(origin=result.origin, cause="its event is too large for a record"))
        for template, entry in outcome.entries.items():
            output.records.append(Send(TEMPLATES, None if entry is None else _encode(entry), template.encode()))
        routes = self.worker.routes
        output.records += [routes[type(item)](item) for item in outcome.outbox if type(item) in routes]
        output.changes = outcome.changes | watermarks.changes()
        output.written = partial(self.worker.metrics.outcome, self.partition, messages, outcome)
        return output

    def _send(self, event: Event, key: bytes | None) -> Send:
        return Send(CLASSIFIED, _encode(event), key, [*self._event_headers, ("ce_id", event.id.encode())])
