"""Chooses the sender domains and templates that get series of their own, and reports on them.

A partition may hold 200,000 templates, so sketches pick out the few that matter. They hold keyed hashes, live in
memory, and cover the last one or two windows of time. A name is looked up only in the state, which has one only for a
domain with a published template.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from heapq import nlargest
from itertools import islice

from datasketches import frequent_items_error_type, frequent_strings_sketch, kll_floats_sketch

from ...models.facet import domain_of
from ...models.template_stage import Outcome, TemplateStage
from ...models.templates.counters import LARGEST, partition_counts
from ...models.templates.records import domain_key, head_of
from ...schemas.catalogue import Entry
from ...schemas.event import Event
from ...schemas.messages import Acted, Message
from ...schemas.templates import Domain
from . import declared
from .registry import Registry

WINDOW_SECONDS = 1800
SKETCH_BITS = 9  # a frequent-items sketch of this size finds every domain with 0.7% of the weight
REMEMBERED = 100_000  # x-clusters and templates of a window; past that, a flood counts all of its own as new
LOOKUPS = 200  # templates whose records one scrape reads, which keeps it to some tens of milliseconds
FAILING_KEPT = 1000


class _Window:
    def __init__(self) -> None:
        self.by_mail = frequent_strings_sketch(SKETCH_BITS)
        self.by_variety = frequent_strings_sketch(SKETCH_BITS)  # by distinct x-clusters
        self.sizes = kll_floats_sketch()
        self.seen: set[int] = set()

    def is_new(self, item: object) -> bool:
        if hash(item) in self.seen:
            return False
        if len(self.seen) < REMEMBERED:
            self.seen.add(hash(item))
        return True


class SenderWatch:
    """The senders of one partition."""

    def __init__(self, now: float) -> None:
        self._windows, self._since = (_Window(), _Window()), now
        self._unread: dict[str, None] = {}  # templates that had mail in this window, and are yet to be looked up
        self._failing: dict[str, int] = {}  # each with its mails
        self._counts: dict[str, Counter[str]] = {}  # of each domain that has series: its mails, and each action

    def take(self, messages: Sequence[Message], outcome: Outcome, events: Sequence[Event]) -> Counter[str]:
        """Note a committed batch. Returns how often each action stands in it."""
        window, actions = self._windows[-1], Counter[str]()
        for (template, x_cluster), mails in Counter([(event.template, event.x_cluster) for event in events]).items():
            domain = domain_of(template)
            window.by_mail.update(domain, mails)
            if domain in self._counts:
                self._counts[domain]["mails"] += mails
            if window.is_new((domain, x_cluster)):
                window.by_variety.update(domain)
            if window.is_new(template) and len(self._unread) < REMEMBERED:
                self._unread[template] = None
        for message in messages if len(events) < len(messages) else ():
            if isinstance(message, Acted):
                actions[message.action.action] += 1
                if message.domain in self._counts:
                    self._counts[message.domain][message.action.action] += 1
        for template, entry in outcome.entries.items():
            self._note_health(template, entry)
        return actions

    def _note_health(self, template: str, entry: Entry | None) -> None:
        if not (entry and (entry.extraction == "failing" or entry.rule_failing)):
            self._failing.pop(template, None)
        elif template in self._failing or len(self._failing) < FAILING_KEPT:
            self._failing[template] = entry.mails

    def report(self, registry: Registry, partition: str, stage: TemplateStage, now: float) -> None:
        """Set this partition's series. `stage` must be a fresh view of what was committed."""
        if now - self._since > WINDOW_SECONDS:
            self._windows, self._since = (self._windows[-1], _Window()), now
        self._look_up(stage)
        series, state = registry.series, stage.context.state
        busiest = nlargest(LARGEST, self._failing, key=self._failing.__getitem__)
        failing = list(filter(None, map(stage.registry.entry, busiest)))
        series(declared.FAILING, partition).set(len(self._failing))
        for entry in failing:
            success = entry.rule_success if entry.rule_failing else entry.extraction_success
            series(declared.FAILING_TEMPLATE, partition, entry.domain or "", entry.template).set(success or 0)

        chosen = [*partition_counts(state).largest, *(domain_of(entry.template) for entry in failing)]
        earlier, latest = self._windows
        for sketches in ((earlier.by_mail, latest.by_mail), (earlier.by_variety, latest.by_variety)):
            named = (key for key in _frequent(sketches) if state.load(domain_key(key, "domain"), Domain).name)
            chosen += islice(named, LARGEST)
        self._counts = {key: self._counts.get(key, Counter()) for key in chosen}
        for key, counts in self._counts.items():
            domain = state.load(domain_key(key, "domain"), Domain)
            if domain.name:
                for grain, count in declared.grains(domain):
                    series(declared.DOMAIN_CLUSTERS, partition, domain.name, grain).set(count)
                series(declared.DOMAIN_MAILS, partition, domain.name).inc(counts["mails"])
                for action in declared.RATED:
                    series(declared.DOMAIN_ACTIONS, partition, domain.name, action).inc(counts[action])

        sizes = max((window.sizes for window in self._windows), key=lambda sketch: sketch.n)
        for rank in declared.RANKS if sizes.n else ():
            series(declared.SIZE_QUANTILES, partition, rank).set(sizes.get_quantile(float(rank), inclusive=True))

    def _look_up(self, stage: TemplateStage) -> None:
        """A catalogue entry is sent only when it changes, so a template that failed before a restart is found here."""
        for _ in range(min(LOOKUPS, len(self._unread))):
            template, _ = self._unread.popitem()
            if head := head_of(stage.context.state, template):
                self._windows[-1].sizes.update(head.mails)
                if head.past_k:
                    self._note_health(template, stage.registry.entry(template))


def _frequent(sketches: Iterable[frequent_strings_sketch]) -> list[str]:
    """The items that weigh most in these sketches together, the heaviest first."""
    weights = Counter[str]()
    for sketch in sketches:
        for item, estimate, *_ in sketch.get_frequent_items(frequent_items_error_type.NO_FALSE_NEGATIVES):
            weights[item] += estimate
    return [item for item, _ in weights.most_common()]
