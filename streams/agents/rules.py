"""`mail.rules`, from any producer: every worker applies the good rules, and one makes dead letters of the bad."""

from collections.abc import Sequence

from faust import StreamT
from msgspec import json

from ...models.rules.program import Fault
from ..app import app, rules
from ..kafka.batches import Batch
from ..kafka.payloads import from_record
from ..kafka.records import Record, Send
from ..kafka.step import Broadcast, Output, Step, Worker
from ..kafka.topics import RULES


class OverwrittenRules(dict[str, int]):
    """The rules in force whose last record is a bad one, each with that record's offset."""

    def __init__(self, worker: Worker) -> None:
        super().__init__()


@app.broadcast
class Rules(Broadcast):
    source = RULES

    def on_records(self, records: Sequence[Record]) -> None:
        book, overwritten = self.worker.logic.rules, self.worker.shared(OverwrittenRules)
        for record in records:
            name = (record.key or b"").decode(errors="replace")
            overwritten.pop(name, None)
            if record.value is None:
                book.remove(name)
                continue
            try:
                book.put(from_record(record.key, record.value))
            except Fault:
                if book.get(name):
                    overwritten[name] = record.offset


class RuleChecks(Step):
    name = "rules"

    def __init__(self, worker: Worker) -> None:
        super().__init__(worker)
        self._noticed: dict[str, int] = {}

    def process(self, records: Sequence[Record]) -> Output:
        output = Output()
        for record in records:
            try:
                if record.value is not None:
                    from_record(record.key, record.value)
            except Fault as fault:
                output.refuse(record, f"not a valid rule: {fault}")
        return output

    def poll(self) -> Output:
        """Write a rule again after a bad record of its name, or compaction would keep the bad one alone.

        That waits for one round, so as not to overtake a correction that follows at once.
        """
        overwritten = self.worker.shared(OverwrittenRules)
        due = [self.worker.logic.rules.get(name) for name, offset in self._noticed.items() & overwritten.items()]
        self._noticed = dict(overwritten)
        return Output(records=[Send(RULES, json.encode(one.rule), one.rule.name.encode()) for one in due if one])


tasks = app.tasks(RuleChecks, rules)


@app.agent(tasks.batches, name="rules")
async def agent(batches: StreamT[Batch]) -> None:
    """Makes a dead letter of each rule that is not valid."""
    async for batch in batches:
        await tasks.process(batch)


@app.timer(5)  # type: ignore[untyped-decorator]
async def restore_rules() -> None:
    """Write a rule again where a bad record has followed it."""
    await tasks.poll()
