"""The backend of `--broker`. It reads the workers' compacted topics, and sends each change to them as a record."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from heapq import nlargest
from threading import Lock

from blake3 import blake3
from msgspec import DecodeError, json, msgpack, structs

from ...models.categories.classifier import starter_weights
from ...models.categories.labeller import LABEL
from ...models.categories.listing import listed_labels
from ...models.errors import CannotRun
from ...models.logic import Logic
from ...models.privacy.keys import Keys
from ...models.rules.program import Fault
from ...schemas.catalogue import Entry
from ...schemas.dead_letter import DeadLetter
from ...schemas.event import Event
from ...schemas.feedback import Action, ListedLabel
from ...schemas.kafka import KafkaSettings, WorkerSettings
from ...schemas.learning import Weights
from ...schemas.mail import Mail, Rejected
from ...schemas.messages import Forget, Taught, Untaught
from ...schemas.rules import Rule
from ...schemas.settings import Settings
from ...schemas.versions import LearnRequest, ModelRegistry
from ..catalogue import most_mail_first
from ..event_files import decode_events
from ..kafka import client
from ..kafka.cluster import Cluster
from ..kafka.dead_letters import read_letters
from ..kafka.payloads import CURRENT, MODEL_BYTES, VERSIONS, from_record, send_lesson
from ..kafka.provision import read_deployment
from ..kafka.raw import prepare_raw, raw_record
from ..kafka.reading import read_to_end
from ..kafka.records import Record, Send, origin_of
from ..kafka.topics import ACTIONS, CLASSIFIED, LABELS, MODELS, RULES, TEMPLATES, TEMPLATES_CHANGELOG
from ..kafka.writer import Writer
from ..pdf_process import text_of
from . import Backend, CatalogueUpdate, Feedback, Models, StateView, kafka_backup, kafka_restore
from .mirror import Mirror
from .snapshot import Progress, Snapshot


class KafkaBackend(Backend):
    queued = True
    folder = None

    def __init__(self, kafka: KafkaSettings) -> None:
        self._kafka = kafka
        self._mirror: Mirror | None = None
        self._mirror_lock = Lock()

    def k(self) -> int | None:
        deployment = client.run(self._kafka, read_deployment)
        return deployment.stamp.k if deployment else None

    def keys(self) -> Keys:
        return client.workers_keys(self._kafka)

    def create(self, settings: Settings) -> None:
        """The first worker makes the state, with its own settings."""

    def catalogue(self) -> list[Entry]:
        return most_mail_first(map(self._entry, client.read_compacted(self._kafka, TEMPLATES).values()))

    def _entry(self, value: bytes) -> Entry:
        try:
            return json.decode(value, type=Entry)
        except DecodeError as error:
            topic = TEMPLATES.name(self._kafka)
            raise CannotRun(f"{topic} holds a record that is not a catalogue entry: {error}") from None

    def follow_catalogue(self, update: CatalogueUpdate) -> None:
        values: dict[bytes, bytes | None] = {}
        whole = True

        def take(records: list[Record], caught_up: bool) -> None:
            nonlocal whole
            values.update((record.key or b"", record.value) for record in records)
            if caught_up:
                update({key.decode(): self._entry(value) if value else None for key, value in values.items()}, whole)
                values.clear()
                whole = False

        client.follow_topic(self._kafka, TEMPLATES, take)

    def view(self, settings: Settings) -> AbstractContextManager[StateView]:
        with self._mirror_lock:
            if self._mirror is None:
                deployment = client.run(self._kafka, read_deployment)
                if deployment is None:
                    raise CannotRun("no worker has run on this cluster yet")
                settings = structs.replace(settings, k=deployment.stamp.k, distance=deployment.stamp.distance)
                self._mirror = Mirror(self._kafka, Logic(settings, self.keys(), None, text_of), self._renew)
        return self._mirror.view()

    def _renew(self, logic: Logic) -> None:
        logic.classifier.use(self.models().weights)
        for name, rule in self.rules().items():
            logic.rules.put(from_record(name.encode(), json.encode(rule)))

    def deliver(self, mail: Mail, settings: Settings) -> None:
        async def job(cluster: Cluster) -> None:
            await prepare_raw(cluster, settings.max_mail_mb)
            async with Writer(cluster) as writer:
                await writer.write([raw_record(cluster, mail, mail.ref or blake3(mail.raw).hexdigest(16))])

        client.run(self._kafka, job)

    def read_events(self, take: Callable[[Iterable[Event]], None], reject: Callable[[Rejected], None]) -> None:
        async def job(cluster: Cluster) -> None:
            async for records in read_to_end(cluster, CLASSIFIED):
                take(decode_events(((origin_of(record), record.value or b"") for record in records), reject))

        client.run(self._kafka, job)

    def dead_letters(self, most: int) -> list[DeadLetter]:
        async def job(cluster: Cluster) -> list[DeadLetter]:
            return [letter.about async for letter in read_letters(cluster) if not letter.about.replayed]

        return nlargest(most, client.run(self._kafka, job), key=lambda letter: letter.time)

    def template_records(self, containing: str) -> Iterator[tuple[str, bytes]]:
        records = client.read_compacted(self._kafka, TEMPLATES_CHANGELOG)
        return ((key.decode(), value) for key, value in records.items() if containing.encode() in key)

    def models(self) -> Models:
        values = client.read_compacted(self._kafka, MODELS)
        try:
            weights = msgpack.decode(values[CURRENT], type=Weights) if values.get(CURRENT) else starter_weights()
            return Models(json.decode(values.get(VERSIONS, b"{}"), type=ModelRegistry), weights)
        except DecodeError as error:
            raise CannotRun(f"{MODELS.name(self._kafka)} holds a record that is not a model: {error}") from None

    def change_models(self, request: LearnRequest) -> None:
        record = send_lesson(request)
        if record.size > MODEL_BYTES:
            raise CannotRun(f"the model takes {record.size:,} bytes, more than a record holds: train fewer categories")
        client.send(self._kafka, [record])

    def own_categories(self) -> Sequence[str]:
        return ()  # they are flags of the workers

    def labels(self) -> list[ListedLabel]:
        entries = {entry.template: entry for entry in self.catalogue()}
        return listed_labels(self.template_records(f"/{LABEL}"), entries.get)

    def give_feedback(self, feedback: Feedback) -> list[Rejected]:
        records = [
            Send(ACTIONS if isinstance(item, Action) else LABELS, json.encode(item), item.template.encode())
            for _, item in feedback
        ]
        client.send(self._kafka, records)
        return []

    def change_lessons(self, notices: Sequence[Taught | Untaught]) -> list[Rejected]:
        client.send_notices(self._kafka, notices)
        return []

    def rules(self) -> dict[str, Rule]:
        rules: dict[str, Rule] = {}
        for record in client.read_all(self._kafka, RULES):
            name = (record.key or b"").decode(errors="replace")
            if record.value is None:
                rules.pop(name, None)
            else:
                with suppress(Fault):  # a bad record became a dead letter, and left the rule before it in force
                    rules[name] = from_record(record.key, record.value).rule
        return dict(sorted(rules.items()))

    def change_rules(self, changes: Mapping[str, Rule | None]) -> None:
        records = [Send(RULES, json.encode(rule) if rule else None, name.encode()) for name, rule in changes.items()]
        client.send(self._kafka, records)

    def forget(self, notices: Sequence[Forget]) -> list[None]:
        client.send_notices(self._kafka, notices)
        return [None] * len(notices)

    def snapshot(self, progress: Progress) -> AbstractContextManager[Snapshot]:
        return kafka_backup.snapshot(self._kafka, self.rules, progress)

    def restore(
        self, source: Snapshot, backup: str, options: WorkerSettings, max_mail_mb: int, progress: Progress
    ) -> None:
        kafka_restore.restore(self._kafka, source, backup, options, max_mail_mb, progress)
