"""Makes the topics of a new prefix from a snapshot, which it divides in a temporary database that has no name on disk.

Invariant: `mail.settings` marks the restore as unfinished before any state is written, and until all of it is. While
it does, workers and commands refuse the prefix. The same backup always gives the same keys, so a second try mends it.
"""

import asyncio
import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import chain

from msgspec import json, msgpack

from ...models import partitions
from ...models.categories.classifier import starter_weights
from ...models.errors import CannotRun
from ...models.learn_stage import LearnStage
from ...models.logic import Logic
from ...models.privacy.keys import Keys
from ...models.rules.decoding import from_json
from ...models.rules.program import Fault
from ...models.templates.records import COUNTS_KEY
from ...schemas.bundle import Deployment
from ...schemas.kafka import KafkaSettings, WorkerSettings
from ...schemas.settings import Settings
from ...schemas.stamp import Stamp
from ...schemas.templates import PartitionCounts
from ..embedded.database import Database
from ..embedded.state_folder import LEARN, PICTURES, RENAMED, RULES, TEMPLATES
from ..kafka import carried, client, topics
from ..kafka.bundles import partition_of
from ..kafka.cluster import REQUEST_SECONDS, Cluster
from ..kafka.payloads import CURRENT, VERSIONS
from ..kafka.provision import provision_topics, read_settings, restoring_key
from ..kafka.reading import end_offsets
from ..kafka.records import Send
from ..kafka.writer import Fenced, Writer
from ..pdf_process import text_of
from .snapshot import SEEN, Progress, Snapshot, check_secret

TRANSACTION_BYTES = 4 << 20
ENTRIES_AT_ONCE = 500
_IDS, _ENTRIES = "ids", "entries"  # tables of the copy: the store SEEN, and the catalogue
_STATE = (topics.TEMPLATES_CHANGELOG, topics.LEARN_CHANGELOG, topics.IMAGES_CHANGELOG, topics.TEMPLATES, topics.MODELS)


def restore(
    kafka: KafkaSettings, source: Snapshot, backup: str, options: WorkerSettings, max_mail_mb: int, progress: Progress
) -> None:
    keys = check_secret(source.stamp, os.environ.get("MAILSTENCIL_SECRET"))
    client.run(kafka, lambda cluster: _check_unused(cluster, backup))
    with closing(Database(None)) as database:
        for block in source.blocks:
            database.store(_IDS if block.store == SEEN else block.store).apply(dict(block.records))
            database.commit()
        _make_catalogue(database, source.stamp, keys, progress)

        async def job(cluster: Cluster) -> None:
            count = await provision_topics(cluster, options, max_mail_mb)
            deployment = await _claim(cluster, source.stamp, count, backup)
            # Its id fences an earlier try, and rolls back what that left open.
            async with Writer(cluster, f"{kafka.prefix}.restore") as writer:
                await _check_unused(cluster, backup)
                await _write(writer, _Records(database, count, progress).sends())
                await writer.write([Send(topics.SETTINGS, None, restoring_key(deployment))])
            async with asyncio.timeout(REQUEST_SECONDS):  # a commit shows a moment after it is acknowledged
                while (await read_settings(cluster))[1]:
                    await asyncio.sleep(0.05)

        try:
            client.run(kafka, job)
        except Fenced:
            raise CannotRun(f"another restore has taken over --prefix {kafka.prefix}, or this one stalled") from None


async def _check_unused(cluster: Cluster, backup: str) -> Deployment | None:
    """Returns the deployment of an unfinished restore of this backup, if there is one."""
    prefix = cluster.kafka.prefix
    known = cluster.name(topics.SETTINGS) in cluster.partitions
    deployment, restoring = await read_settings(cluster) if known else (None, None)
    if restoring == backup:
        return deployment
    if restoring:
        raise CannotRun(f"--prefix {prefix} holds a part of another backup: restore that one, or use a new --prefix")
    names = [name for name in map(cluster.name, _STATE) if name in cluster.partitions]
    if deployment or any([any((await end_offsets(cluster, name)).values()) for name in names]):
        raise CannotRun(f"--prefix {prefix} is in use, as it holds a state already: restore under a new --prefix")
    return None


async def _claim(cluster: Cluster, stamp: Stamp, count: int, backup: str) -> Deployment:
    """As with workers that start together, the first deployment in the topic holds."""
    deployment = await _check_unused(cluster, backup)
    if deployment is None:
        ours = Deployment(id=secrets.token_hex(8), stamp=stamp, partitions=count)
        async with Writer(cluster) as writer:  # one batch, so both or neither
            first = Send(topics.SETTINGS, json.encode(ours), ours.id.encode())
            await writer.write([first, Send(topics.SETTINGS, backup.encode(), restoring_key(ours))])
        deployment = await _check_unused(cluster, backup) or ours
    if deployment.partitions != count:
        raise CannotRun(f"this restore was begun with {deployment.partitions} partitions: use a new --prefix")
    return deployment


async def _write(writer: Writer, sends: Iterable[Send]) -> None:
    batch, size = [], 0
    for send in sends:
        batch.append(send)
        size += send.size
        if size >= TRANSACTION_BYTES:
            await writer.write(batch)
            batch, size = [], 0
    if batch:
        await writer.write(batch)


def _make_catalogue(database: Database, stamp: Stamp, keys: Keys, progress: Progress) -> None:
    """A folder stores no entries, and a cluster's may lag behind its counts, so they are made from the records."""
    logic = Logic(Settings(k=stamp.k, distance=stamp.distance), keys, None, text_of)
    logic.classifier.use(LearnStage(database.store(LEARN)).current() or starter_weights())
    for name, rule in database.store(RULES).records():
        try:
            logic.rules.put(from_json(rule))
        except Fault as fault:
            raise CannotRun(
                f"the backup's rule {name} cannot be used ({fault}): replace it, and back up again"
            ) from None
    store, entries = database.store(TEMPLATES), database.store(_ENTRIES)
    stage = logic.templates(store)
    templates = list(stage.registry.listed())
    for start in range(0, len(templates), ENTRIES_AT_ONCE):
        progress("Making the catalogue", start, len(templates))
        found = stage.registry.updates(templates[start : start + ENTRIES_AT_ONCE])
        entries.apply({template: json.encode(entry) for template, entry in found.items() if entry})
        store.apply(stage.context.state.take_changes())


class _Records:
    """What each topic gets of a database with the stores of a snapshot."""

    def __init__(self, database: Database, count: int, progress: Progress) -> None:
        self._database, self._count, self._progress = database, count, progress
        self._others = [
            name for name in database.tables() if name not in (TEMPLATES, LEARN, PICTURES, RULES, SEEN, _IDS, _ENTRIES)
        ]

    def sends(self) -> Iterator[Send]:
        for number, key, value in chain(self._templates(), self._counts(), self._ids(), self._of_folder()):
            yield Send(topics.TEMPLATES_CHANGELOG, value, key.encode(), partition=number)
        stage = LearnStage(self._database.store(LEARN))
        if stage.registry().versions:
            weights = stage.current()
            yield Send(topics.MODELS, msgpack.encode(weights) if weights else b"", CURRENT)
            yield Send(topics.MODELS, json.encode(stage.registry()), VERSIONS)
        whole = {LEARN: topics.LEARN_CHANGELOG, PICTURES: topics.IMAGES_CHANGELOG, RULES: topics.RULES}
        for name, topic in (whole | {_ENTRIES: topics.TEMPLATES}).items():
            yield from (
                Send(topic, value, key.encode()) for key, value in self._records(name, f"Writing {topic.suffix}")
            )

    def _records(self, name: str, doing: str) -> Iterator[tuple[str, bytes]]:
        store = self._database.store(name)
        total = self._database.count(name)
        for done, record in enumerate(store.records()):
            if done % 1000 == 0:
                self._progress(doing, done, total)
            yield record

    def _templates(self, doing: str = "Writing templates-changelog") -> Iterator[tuple[int, str, bytes]]:
        for key, value in self._records(TEMPLATES, doing):
            if key != COUNTS_KEY:
                yield partition_of(partitions.owner(key, value), self._count), key, value

    def _counts(self) -> Iterator[tuple[int, str, bytes]]:
        whole = msgpack.decode(self._database.store(TEMPLATES).get(COUNTS_KEY) or b"\x80", type=PartitionCounts)
        for number, counts in enumerate(partitions.divided_counts(whole, self._count, self._templates("Counting"))):
            yield number, COUNTS_KEY, msgpack.encode(counts)

    def _ids(self) -> Iterator[tuple[int, str, bytes]]:
        """An id whose domain is unknown goes to every partition."""
        ids = self._database.store(_IDS)
        for mail, _ in self._database.store(RENAMED).records():  # release 0.1.0 counted it under another id
            ids.apply({mail: b""})
        total = self._database.count(_IDS)
        for number in range(self._count if total else 0):
            records = self._records(_IDS, f"Writing mail ids to partition {number}")
            own = (
                mail for mail, domain in records if not domain or partition_of(domain.decode(), self._count) == number
            )
            yield from ((number, key, value) for key, value in carried.pack_ids(own, total))

    def _of_folder(self) -> Iterator[tuple[int, str, bytes]]:
        for name in self._others:
            yield from (
                (0, f"{carried.FOLDER}{name}/{key}", value) for key, value in self._database.store(name).records()
            )
