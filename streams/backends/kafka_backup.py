"""Takes a snapshot of a cluster, by reading its changelogs into a temporary database that has no name on disk.

Invariants:
- Each partition is copied up to the end of a transaction, so each sender's state is whole.
- The templates are copied first. What they had sent to the other stages is in the copy, taken by those or not.
"""

from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress

from msgspec import DecodeError, Struct, json, msgpack

from ...models import partitions
from ...models.errors import BadInput, CannotRun
from ...models.facet import domain_of
from ...models.images.queue import PictureQueue
from ...models.learn_stage import LearnStage
from ...models.privacy.keys import Keys
from ...models.stamp import check_stamp
from ...models.templates.records import COUNTS_KEY, domain_key
from ...schemas.bundle import Watermark
from ...schemas.images import Request
from ...schemas.kafka import KafkaSettings
from ...schemas.rules import Rule
from ...schemas.stamp import Stamp
from ...schemas.templates import PartitionCounts
from ...schemas.versions import LearnRequest
from ..embedded.database import Database, SqliteStore
from ..embedded.state_folder import LEARN, PICTURES, RULES, TEMPLATES
from ..kafka import carried, client, topics
from ..kafka.bundles import partition_of
from ..kafka.cluster import Cluster
from ..kafka.provision import read_deployment
from ..kafka.reading import end_offsets, read_between
from ..kafka.records import Record
from ..kafka.watermarks import POSITION, WATERMARKS
from .snapshot import SEEN, Progress, Snapshot, in_blocks, reported

# While a changelog is read, compaction may drop a record for a newer one past the end that was aimed at. So the
# reading goes on to the new end, and each round is shorter.
ROUNDS = 3
_IDS, _LOOSE = "ids", "loose"  # tables of the copy: the store SEEN, and by partition all that is under no domain's key


class _Counted(Struct):
    """The part of an event that tells which mail it is, and where it was counted."""

    id: str
    origin: str
    template: str


@contextmanager
def snapshot(kafka: KafkaSettings, rules: Callable[[], Mapping[str, Rule]], progress: Progress) -> Iterator[Snapshot]:
    keys = client.workers_keys(kafka)
    with closing(Database(None)) as database:
        stamp = client.run(kafka, lambda cluster: _Copy(cluster, database, keys, progress).make())
        database.store(RULES).apply({name: json.encode(rule) for name, rule in rules().items()})
        names = [name for name in database.tables() if name not in (SEEN, _LOOSE)]
        blocks = in_blocks((SEEN if name == _IDS else name, database.store(name).records()) for name in names)
        yield Snapshot(stamp, reported(blocks, sum(map(database.count, names)), progress))


class _Copy:
    """Fills a database with the stores that a state folder would have."""

    def __init__(self, cluster: Cluster, database: Database, keys: Keys, progress: Progress) -> None:
        self._cluster, self._database, self._keys, self._progress = cluster, database, keys, progress
        self._templates, self._ids = database.store(TEMPLATES), database.store(_IDS)
        self._marks: dict[tuple[int, str], int] = {}  # by partition and source: the last offset that was counted

    async def make(self) -> Stamp:
        deployment = await read_deployment(self._cluster)
        if deployment is None:
            raise CannotRun(f"no worker has run under --prefix {self._cluster.kafka.prefix}, so it has no state")
        stamp = deployment.stamp
        check_stamp(stamp, stamp, f"the state under --prefix {self._cluster.kafka.prefix}")  # for its format
        await self._copy_templates()
        await self._copy_learning()
        await self._copy_pictures()
        async for records in self._read(topics.CLASSIFIED):
            self._note_events(records, deployment.partitions)
        return stamp

    async def _read(self, topic: topics.Topic, start: int = 0, rounds: int = 1) -> AsyncIterator[list[Record]]:
        cluster, name = self._cluster, self._cluster.name(topic)
        starts = dict.fromkeys(range(cluster.require(topic)), start)
        for _ in range(rounds):
            ends, reached = await end_offsets(cluster, name), dict(starts)
            async for records in read_between(cluster, name, starts, ends):
                yield records
                self._database.commit()
                reached[records[0].partition] = records[-1].offset + 1
                self._progress(f"Reading {name}", sum(reached.values()), sum(ends.values()))
            if ends == starts:
                break
            starts = ends

    async def _copy_templates(self) -> None:
        loose = self._database.store(_LOOSE)
        async for records in self._read(topics.TEMPLATES_CHANGELOG, rounds=ROUNDS):
            changes, number = _changes(records), records[0].partition
            self._templates.apply({key: value for key, value in changes.items() if key.startswith("d/")})
            loose.apply({f"{number}/{key}": value for key, value in changes.items() if not key.startswith("d/")})
        counts = []
        for place, value in loose.records():
            partition, key = place.split("/", 1)
            if key == COUNTS_KEY:
                counts.append(msgpack.decode(value, type=PartitionCounts))
            elif key.startswith(WATERMARKS):
                self._marks[int(partition), key.removeprefix(WATERMARKS)] = msgpack.decode(value, type=Watermark).offset
            elif key.startswith(carried.SEEN_IDS):
                self._ids.apply(dict.fromkeys(carried.unpack_ids(value), b""))
            elif key.startswith(carried.FOLDER):
                _, table, own = key.split("/", 2)
                self._database.store(table).apply({own: value})
            elif not key.startswith("!"):
                self._templates.apply(partitions.joining(self._templates, key, value))
        self._templates.apply({COUNTS_KEY: msgpack.encode(partitions.joined_counts(counts))})

    async def _copy_single(self, changelog: topics.Topic, store: SqliteStore) -> int:
        """Returns the offset of the first request that the stage had not taken."""
        position = 0
        async for records in self._read(changelog, rounds=ROUNDS):
            changes = _changes(records)
            position = int(changes.get(POSITION) or position)
            store.apply({key: value for key, value in changes.items() if not key.startswith("!")})
        return position

    async def _copy_learning(self) -> None:
        store = self._database.store(LEARN)
        position = await self._copy_single(topics.LEARN_CHANGELOG, store)
        stage, decode = LearnStage(store), msgpack.Decoder(LearnRequest).decode
        async for records in self._read(topics.EXAMPLES, position):
            for record in records:
                with suppress(DecodeError, BadInput):  # a worker would make a dead letter of it
                    stage.take(decode(record.value or b""), record.timestamp)
            store.apply(stage.state.take_changes())

    async def _copy_pictures(self) -> None:
        store = self._database.store(PICTURES)
        position = await self._copy_single(topics.IMAGES_CHANGELOG, store)
        queue, decode = PictureQueue(store, self._keys, fetch=True), msgpack.Decoder(Request).decode
        async for records in self._read(topics.IMAGES, position):
            for record in records:
                with suppress(DecodeError):
                    queue.on_request(decode(record.value or b""), record.timestamp)
            store.apply(queue.progress().changes)

    def _note_events(self, records: list[Record], count: int) -> None:
        """Workers keep no ids, so take them from the events: those of the mail that the copy has counted."""
        decode, found = json.Decoder(_Counted).decode, {}
        for record in records:
            with suppress(DecodeError, ValueError, BadInput):  # not an event of ours
                event = decode(record.value or b"")
                (source, offset), domain = event.origin.rsplit("/", 1), domain_of(event.template)
                counted = int(offset) <= self._marks.get((partition_of(domain, count), source), -1)
                if counted and len(bytes.fromhex(event.id)) == carried.ID_BYTES:
                    found[event.id] = domain
        # Not even the key of a sender that was forgotten may come back.
        kept = {domain for domain in set(found.values()) if self._templates.get(domain_key(domain, "domain"))}
        self._ids.apply({mail: domain.encode() for mail, domain in found.items() if domain in kept})


def _changes(records: list[Record]) -> dict[str, bytes | None]:
    return {(record.key or b"").decode(): record.value for record in records}
