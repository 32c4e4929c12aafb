"""A step is the work of one of our agents: records in, an `Output` out, with no word of offsets or transactions.

To add an agent (users add theirs in plain Faust: see docs/agents.md):
1. Declare its topics in `topics.py`, which has them created, checked and printed, and in `../app.py`.
2. In a new file under `../agents/`, write one of these. `labels.py` is a short example.
   - A `Step`. One object serves all the partitions that this worker has. After a crash, records may come again.
   - A `StatefulStep`: one object for each partition, with a `Store` of its own. Each output's changes, records
     and dead letters take effect together with its input's offsets, or not at all, so no record takes effect twice.
     The store shows the changes before the next call. `models.state.State(store)` gives typed records, and its
     `take_changes()` is what `Output.changes` wants. Keys that start with `!` are taken.
   - A `Broadcast`: every worker gets a whole compacted topic, and has caught up before any agent starts.
3. Below it, make its `app.tasks`, an `@app.agent` that gives them each batch, and an `@app.timer` if it has a `poll`.

Rules for steps:
- All calls are on the event loop's thread, one at a time. They hold up the mail, so do slow work in a task
  (`asyncio.create_task`, `asyncio.to_thread`), hand its results over in `poll`, and cancel it in `close`.
- An object is closed and made anew when its partition moves or a call fails. Keep in the store whatever work is
  still to do. Constructors run at every start: import and load heavy things on first use.
- Refuse a bad record with `Output.refuse`, which makes a dead letter of it. If `process` raises instead, or makes a
  record too large for its topic, the batch is taken again by a new object, a record at a time, and the record that
  fails is refused. CannotRun stops the worker.
- To change a sender domain's state, send a notice: `Output(records=worker.notices([...]))`.

Commands outside the worker use `client.py`. Tests use the `kafka` fixture of `tests/kafka/fixtures.py`.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, TypeVar

from ...models.logic import Logic
from ...models.state import Changes, Store
from ...models.tables.row_filter import RowFilter
from ...schemas.mail import Rejected
from ...schemas.messages import Notice
from ..metrics import Metrics
from .bundles import pack_notices
from .cluster import Cluster
from .reading import fetch
from .records import Record, Send, origin_of
from .topics import Topic

Shared = TypeVar("Shared")


@dataclass(slots=True)
class Output:
    """All that one call caused."""

    records: list[Send] = field(default_factory=list)
    refused: list[Rejected] = field(default_factory=list)  # the record at each origin becomes a dead letter
    changes: Changes = field(default_factory=dict)  # of a StatefulStep
    written: Callable[[], None] | None = None  # called once all of it is safe on the broker: the place to count
    left: int = 0  # records at the end of the batch, never all, that the step had no time for: they come again

    def refuse(self, record: Record, cause: str) -> None:
        """`cause` is logged, so it must not quote the record."""
        self.refused.append(Rejected(origin=origin_of(record), cause=cause))


@dataclass
class Worker:
    """What the steps of one process share."""

    logic: Logic
    cluster: Cluster
    metrics: Metrics
    folder: Path  # --state
    row_filter: RowFilter | None = None  # --row-model
    _shared: dict[Any, Any] = field(default_factory=dict)

    def shared(self, make: Callable[["Worker"], Shared]) -> Shared:
        """This process's one `make(worker)`, such as a pool that all partitions of a step use."""
        if make not in self._shared:
            self._shared[make] = make(self)
        made: Shared = self._shared[make]
        return made

    def notices(self, notices: Iterable[Notice]) -> list[Send]:
        """The records that take notices to their domains' partitions. A `time` of 0 becomes the broker's."""
        return pack_notices(self.cluster, notices)

    async def fetch(self, origin: str) -> Record | None:
        """Read a record again, such as the raw mail at `Shape.origin`. None if the topic no longer has it."""
        with self.cluster.explained():
            return (await fetch(self.cluster, [origin])).get(origin)


class Step:
    """A step that keeps no durable state."""

    name: ClassVar[str]  # the label `step` of its metrics

    def __init__(self, worker: Worker) -> None:
        self.worker = worker

    def process(self, records: Sequence[Record]) -> Output:
        """Take a batch. The records of each partition are in order."""
        raise NotImplementedError

    def poll(self) -> Output:
        """Hand over what time or background work has brought. An empty output costs nothing."""
        return Output()

    def close(self) -> None:
        """This object will not be called again, and must not touch its store."""


class StatefulStep(Step):
    """A step with one partition of a fenced table."""

    def __init__(self, worker: Worker, partition: int, store: Store) -> None:
        super().__init__(worker)
        self.partition = partition
        self.store = store


class Broadcast:
    """Keeps something in every worker up to date with a compacted topic. Decorate it with `app.broadcast`."""

    source: ClassVar[Topic]

    def __init__(self, worker: Worker) -> None:
        self.worker = worker

    def on_records(self, records: Sequence[Record]) -> None:
        """Take the next records. A value of None deletes its key. A record that makes this raise is skipped."""
        raise NotImplementedError
