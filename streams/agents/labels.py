"""`mail.labels` in, from any producer and partition; notices out, by sender domain."""

from faust import StreamT

from ...models.feedback import decode_label, notice_of
from ...schemas.messages import Notice
from ..app import app, labels
from ..kafka.batches import Batch
from ..kafka.feedback import Feedback, decode_json
from ..kafka.records import Record, origin_of


class Labels(Feedback):
    name = "labels"

    def notice(self, record: Record) -> Notice:
        return notice_of(decode_json(record, decode_label, "label"), origin_of(record))


tasks = app.tasks(Labels, labels)


@app.agent(tasks.batches, name="labels")
async def agent(batches: StreamT[Batch]) -> None:
    """Sends each label to the partition of its template."""
    async for batch in batches:
        await tasks.process(batch)
