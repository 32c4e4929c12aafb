"""One partition of `mail.shapes` in; events, the catalogue and records for other steps out."""

from collections.abc import Sequence
from functools import partial

from faust import StreamT
from msgspec import json

from ...models.mail.recipients import each_delivery
from ...models.state import Store
from ...schemas.mail import Rejected
from ...schemas.messages import Message, Tick
from ...schemas.shape import Shape
from ..app import app, shapes, templates_table
from ..kafka.batches import Batch
from ..kafka.bundles import Packer, unpack
from ..kafka.carried import CountedBefore
from ..kafka.payloads import ROUTES
from ..kafka.records import Record, Send, cloud_event, origin_of, wrapping_size
from ..kafka.step import Output, StatefulStep, Worker
from ..kafka.topics import CLASSIFIED, TEMPLATES
from ..kafka.watermarks import Watermarks

HEADER_BYTES = 1024  # more than an event's headers take
_encode = json.Encoder().encode


class Templates(StatefulStep):
    name = "templates"

    def __init__(self, worker: Worker, partition: int, store: Store) -> None:
        super().__init__(worker, partition, store)
        self.stage = worker.logic.templates(store)
        self._counted = CountedBefore(store)
        self._headers = cloud_event(worker.cluster.kafka.prefix, "mail.classified")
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
            for bundled, message in unpack(record):
                if message is None:
                    origin = f"{bundled.source}/{bundled.offset}" if bundled.source else origin_of(record)
                    output.refused.append(Rejected(origin=origin, cause="read by a later mailstencil than this one"))
                    continue
                if watermarks.is_replay(bundled):
                    if not isinstance(message, Shape):
                        continue
                    message.teaches = False
                for one in list(each_delivery(message)) if isinstance(message, Shape) else (message,):
                    if isinstance(one, Shape) and one.id in self._counted:
                        one.teaches = False
                    messages.append(one)
                    keys.append(bundled.key)

        outcome = self.stage.process(messages)
        room = self.worker.cluster.room(CLASSIFIED) - HEADER_BYTES
        for message, result, key in zip(messages, outcome.results, keys, strict=True):
            if isinstance(result, Rejected):
                output.refused.append(result)
            elif result is not None:
                value, passed = _encode(result), message.passed if isinstance(message, Shape) else ()
                if len(value) + wrapping_size(key, passed) < room:
                    output.records.append(Send(CLASSIFIED, value, key, [*passed, *self._headers(result.id)]))
                else:
                    output.refused.append(Rejected(origin=result.origin, cause="its event is too large for a record"))
        for template, entry in outcome.entries.items():
            output.records.append(Send(TEMPLATES, None if entry is None else _encode(entry), template.encode()))
        output.records += outcome.route(ROUTES)
        output.changes = outcome.changes | watermarks.changes()
        output.written = partial(self.worker.metrics.outcome, self.partition, messages, outcome)
        return output


tasks = app.tasks(Templates, shapes, templates_table)


@app.agent(tasks.batches, name="templates")
async def agent(batches: StreamT[Batch]) -> None:
    """Finds each mail's template, and writes its event."""
    async for batch in batches:
        await tasks.process(batch)


@app.timer(60)  # type: ignore[untyped-decorator]
async def tick() -> None:
    """Let templates expire, also where no mail comes."""
    await tasks.poll()
