"""A read-only copy of a cluster's templates, rules and models, for labelling one mail without sending it anywhere.

Invariant: the copy holds only what the changelog holds, in a temporary database that has no name on disk.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from threading import Event, Lock, Thread
from time import sleep

from ...models.errors import CannotRun
from ...models.logic import Logic
from ...models.rules.index import RuleIndex
from ...schemas.kafka import KafkaSettings
from ..embedded.database import Database
from ..kafka import client
from ..kafka.records import Record
from ..kafka.topics import MODELS, RULES, TEMPLATES_CHANGELOG, Topic
from . import StateView

RETRY_SECONDS = 3
PATIENCE_SECONDS = 20  # that a request waits for the first reading of the changelog


class Mirror:
    def __init__(self, kafka: KafkaSettings, logic: Logic, renew: Callable[[Logic], None]) -> None:
        """`renew` gives the logic the cluster's current models and rules."""
        self._kafka, self._logic, self._renew = kafka, logic, renew
        self._database = Database(None)
        self._store = self._database.store("templates")
        self._lock, self._ready, self._outdated = Lock(), Event(), Event()
        self._outdated.set()
        self._problem = "the cluster's templates are still being read: try again shortly"
        for topic in (TEMPLATES_CHANGELOG, MODELS, RULES):
            Thread(target=self._follow, args=(topic,), daemon=True).start()

    def _follow(self, topic: Topic) -> None:
        while True:
            try:
                client.follow_topic(self._kafka, topic, partial(self._take, topic))
            except (CannotRun, OSError) as error:
                self._problem = str(error)
            if topic is TEMPLATES_CHANGELOG:  # it is read again from its start, where deletions may be gone
                self._ready.clear()
                with self._lock:
                    self._database.rows("DELETE FROM templates")
            sleep(RETRY_SECONDS)

    def _take(self, topic: Topic, records: list[Record], caught_up: bool) -> None:
        if topic is not TEMPLATES_CHANGELOG:
            self._outdated.set()
            return
        with self._lock:
            self._store.apply({(record.key or b"").decode(): record.value for record in records})
            self._database.commit()
        if caught_up:
            self._ready.set()

    @contextmanager
    def view(self) -> Iterator[StateView]:
        if not self._ready.wait(PATIENCE_SECONDS):
            raise CannotRun(self._problem)
        with self._lock:
            if self._outdated.is_set():
                self._outdated.clear()
                try:
                    self._logic.rules = RuleIndex(self._logic.keys)
                    self._renew(self._logic)
                except CannotRun:
                    self._outdated.set()
                    raise
            yield StateView(self._logic, self._logic.templates(self._store), self._store)
