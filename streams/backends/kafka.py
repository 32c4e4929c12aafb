"""The backend of `--broker`. It reads the workers' compacted topics, and sends each change to them as a record."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

from msgspec import DecodeError, json, msgpack

from ...models.categories.classifier import starter_weights
from ...models.categories.labeller import LABEL
from ...models.categories.listing import listed_labels
from ...models.errors import CannotRun
from ...models.privacy.keys import Keys
from ...models.rules.program import Fault
from ...schemas.catalogue import Entry
from ...schemas.feedback import Action, ListedLabel
from ...schemas.kafka import KafkaSettings
from ...schemas.learning import Weights
from ...schemas.mail import Rejected
from ...schemas.messages import Forget, Taught, Untaught
from ...schemas.rules import Rule
from ...schemas.settings import Settings
from ...schemas.versions import LearnRequest, ModelRegistry
from ..catalogue import most_mail_first
from ..kafka import client
from ..kafka.payloads import CURRENT, MODEL_BYTES, VERSIONS, from_record, send_lesson
from ..kafka.provision import read_deployment
from ..kafka.records import Send
from ..kafka.topics import ACTIONS, LABELS, MODELS, RULES, TEMPLATES, TEMPLATES_CHANGELOG
from . import Backend, Feedback, Models


class KafkaBackend(Backend):
    queued = True
    folder = None

    def __init__(self, kafka: KafkaSettings) -> None:
        self._kafka = kafka

    def k(self) -> int | None:
        deployment = client.run(self._kafka, read_deployment)
        return deployment.stamp.k if deployment else None

    def keys(self) -> Keys:
        return client.workers_keys(self._kafka)

    def create(self, settings: Settings) -> None:
        """The first worker makes the state, with its own settings."""

    def catalogue(self) -> list[Entry]:
        values = client.read_compacted(self._kafka, TEMPLATES).values()
        try:
            return most_mail_first(json.decode(value, type=Entry) for value in values)
        except DecodeError as error:
            topic = TEMPLATES.name(self._kafka)
            raise CannotRun(f"{topic} holds a record that is not a catalogue entry: {error}") from None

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
