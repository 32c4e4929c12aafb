"""Adds a stateful step and a broadcast of the tests' own to the app."""

from mailstencil.streams.app import app
from mailstencil.streams.kafka import topics
from mailstencil.streams.kafka.records import Send
from mailstencil.streams.kafka.step import Broadcast, Output, StatefulStep

WORDS = topics.Topic("words", "", days=1, single=True)
COUNTS = topics.Topic("counts", "", days=1, single=True)
CHANGELOG = topics.Topic("counts-changelog", "", single=True)
MARKS = topics.Topic("marks", "", single=True)


topics.TOPICS += [WORDS, COUNTS, CHANGELOG, MARKS]


@app.broadcast
class Marks(Broadcast):
    source = MARKS
    mark = b""

    def on_records(self, records):
        for record in records:
            Marks.mark = record.value.decode().encode()


class Count(StatefulStep):
    name = "count"

    def __init__(self, *args):
        super().__init__(*args)
        self.count = int(self.store.get("count") or 0)

    def process(self, records):
        output = Output()
        for record in records:
            self.count += 1
            if record.value == b"raise":
                raise KeyError(record.value)
            value = bytes(9 << 20) if record.value == b"swell" else b"%d %s%s" % (self.count, record.value, Marks.mark)
            output.records.append(Send(COUNTS, value))
            output.changes |= {"count": b"%d" % self.count, f"due/{record.value.decode()}": b"1"}
        return output

    def poll(self):
        due = list(self.store.scan("due/later", "", 10))
        return Output(records=[Send(COUNTS, key.encode()) for key in due], changes=dict.fromkeys(due))


tasks = app.tasks(Count, app.declare(WORDS), app.fenced_table("count", CHANGELOG, ""))
app.timer(0.1)(tasks.poll)


@app.agent(tasks.batches)
async def count(batches):
    async for batch in batches:
        await tasks.process(batch)
