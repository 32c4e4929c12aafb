"""`mail.actions` in, from any producer and partition; notices out, by sender domain."""

from faust import StreamT
from msgspec import json

from ...models.facet import domain_of
from ...schemas.feedback import Action
from ...schemas.messages import Acted, Notice
from ..app import actions, app
from ..kafka.batches import Batch
from ..kafka.feedback import Feedback, decode_json
from ..kafka.records import Record, origin_of


class Actions(Feedback):
    name = "actions"

    def notice(self, record: Record) -> Notice:
        action = decode_json(record, json.Decoder(Action).decode, "action")
        return Acted(action=action, domain=domain_of(action.template), origin=origin_of(record))


tasks = app.tasks(Actions, actions)


@app.agent(tasks.batches, name="actions")
async def agent(batches: StreamT[Batch]) -> None:
    """Sends what recipients did to the partition of the template."""
    async for batch in batches:
        await tasks.process(batch)
