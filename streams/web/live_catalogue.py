"""The app's copy of the catalogue, which a thread keeps up to date."""

import time
from collections.abc import Mapping
from functools import lru_cache
from math import inf
from threading import Event, Lock, Thread

from ...models.categories.review import worth_reviewing
from ...models.errors import CannotRun
from ...schemas.catalogue import Entry
from ...schemas.web import Filters, Overview
from ..backends import Backend
from ..catalogue import Searchable, mail_order, matching, one_entry, overview, searchable

RETRY_SECONDS = 3


class Snapshot:
    """The live templates at one moment, the one with the most mail first. It remembers its answers."""

    def __init__(self, items: list[Searchable]) -> None:
        self.matching = lru_cache(8)(lambda filters: matching(items, filters))
        self.overview = lru_cache(8)(lambda filters: overview(self.matching(filters), items))
        self.categories = lru_cache(1)(lambda: sorted({item.entry.category for item in items}))
        self.review = lru_cache(1)(lambda: worth_reviewing(item.entry for item in items))


class LiveCatalogue:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._items: dict[str, Searchable] = {}
        self._snapshot: Snapshot | None = None
        self._replaced: dict[str, float] = {}  # since the last update, each with its `time.monotonic()`
        self._lock = Lock()
        self._answered = Event()
        self.problem: str | None = None

    def start(self) -> None:
        """Returns once the whole catalogue has been read, and raises CannotRun if it cannot be."""
        Thread(target=self._follow, daemon=True).start()
        self._answered.wait()
        if self.problem:
            raise CannotRun(self.problem)

    def _follow(self) -> None:
        while True:
            try:
                self._backend.follow_catalogue(self.update)
            except (CannotRun, OSError) as error:
                self.problem = str(error)
            finally:
                self.problem = self.problem or "the catalogue is no longer followed: start the app again"
                self._answered.set()
            time.sleep(RETRY_SECONDS)

    def update(self, changes: Mapping[str, Entry | None], whole: bool = False, started: float = inf) -> None:
        """A `CatalogueUpdate`. It leaves alone the entries that were replaced after it `started`."""
        made = {template: searchable(entry) for template, entry in changes.items() if entry}
        with self._lock:
            kept = {template for template, replaced in self._replaced.items() if replaced > started}
            self._replaced.clear()
            made = {template: item for template, item in made.items() if template not in kept}
            for template in list(self._items if whole else changes):
                if template not in made and template not in kept:
                    self._items.pop(template, None)
            self._items |= made
            self._snapshot = None
        self.problem = None
        self._answered.set()

    def replace(self, template: str, entry: Entry | None) -> None:
        """Show a change that was just made, without waiting for the next `update`."""
        with self._lock:
            self._items.pop(template, None)
            self._items |= {template: searchable(entry)} if entry else {}
            self._replaced[template] = time.monotonic()
            self._snapshot = None

    def snapshot(self) -> Snapshot:
        with self._lock:
            if self._snapshot is None:
                # The dictionary keeps this order, so the next sort has little to do.
                ordered = sorted(self._items.values(), key=lambda item: mail_order(item.entry))
                self._items = {item.entry.template: item for item in ordered}
                self._snapshot = Snapshot([item for item in ordered if not item.entry.merged_into])
            return self._snapshot

    def matching(self, filters: Filters) -> list[Entry]:
        return self.snapshot().matching(filters)

    def overview(self, filters: Filters) -> Overview:
        return self.snapshot().overview(filters)

    def entry(self, part: str) -> Entry:
        """The entry whose id holds `part`, or NoSuchTemplate."""
        with self._lock:
            item = self._items.get(part)
            return item.entry if item else one_entry((item.entry for item in self._items.values()), part)
