"""Creates templates and removes them: by eviction at a cap, by expiry, and on a request to forget.

Invariants:
- Every template is in one of two queues, according to whether it is past k, ordered by when it was queued. So
  eviction and expiry read only the templates that they may have to remove.
- Templates below k are evicted first. One past k is evicted only when such templates fill seven eighths of a cap,
  which leaves the last eighth for new templates to reach k. A pinned template is removed only by `forget`.
- Removing a template deletes all records under its key. Removing a domain's last template deletes the domain's too,
  apart from its lessons.
"""

from collections.abc import Sequence

from ...schemas.mail import DAY
from ...schemas.templates import Audience, Domain, Head, MaskedSample, Members, PartitionCounts, TemplateIndex
from ..facet import Context, Facet, domain_of, template_key
from ..privacy import bags
from . import clusters, counters
from .catalogue import sent_before
from .records import BELOW_K, COUNTS_KEY, LESSONS, PAST_K, all_templates, domain_key, head_of
from .sample import Sampler

NEW_DAYS = 7
UNSENT = "unsent/"
LOOK = 16  # templates weighed for one eviction from a domain
ROUNDS = 16  # scans for one eviction from the partition
TICK_TEMPLATES = 10_000  # of each queue; the rest waits for the next tick, so that one batch stays small


class Lifecycle:
    """Adds and removes the templates of one partition, and keeps their queues and counts in step."""

    def __init__(self, context: Context, facets: Sequence[Facet]) -> None:
        self._context = context
        self._state = context.state
        self._facets = facets
        self.withdrawn: set[str] = set()  # once published, and removed during this batch

    def create(self, template: str, time: int) -> Head:
        state, domain = self._state, domain_of(template)
        totals = state.edit(COUNTS_KEY, PartitionCounts)
        totals.made += 1
        totals.domains += state.get(domain_key(domain, "domain"), Domain) is None
        counters.add(state, domain, "templates", 1)
        state.edit(domain_key(domain, "index"), TemplateIndex).cues[template] = bags.row([])
        head = Head(first_seen=time, last_seen=time, queued_mails=1)
        self.enqueue(template, head, time)
        return head

    def enqueue(self, template: str, head: Head, time: int) -> None:
        """Put a template in its queue at `time`, and take it out of its earlier place."""
        totals = self._state.edit(COUNTS_KEY, PartitionCounts)
        totals.queued += 1
        if head.queued:
            self._state.delete(head.queued)
            head.queued_mails = head.mails
        head.queued = f"{PAST_K if head.past_k else BELOW_K}{max(time, 0):014}/{totals.queued:012x}"
        self._state.put(head.queued, template)
        self._state.put(template_key(template, "head"), head)

    def make_room(self, newcomer: str, time: int) -> None:
        """Bring the domain and the partition back under their caps."""
        settings, state, domain = self._context.settings, self._state, domain_of(newcomer)
        for _ in range(state.load(domain_key(domain, "domain"), Domain).templates - settings.domain_templates):
            self._evict_from_domain(domain, newcomer)
        if counters.partition_counts(state).templates > settings.partition_templates:
            self._evict_from_partition(newcomer, time)

    def _evict_from_domain(self, domain: str, spared: str) -> None:
        """Evict the first template of the smallest possible size, or else the smallest of those examined."""
        state = self._state
        crowded = _crowded(state.load(domain_key(domain, "domain"), Domain))
        least = self._context.settings.k if crowded else 1
        cues = state.edit(domain_key(domain, "index"), TemplateIndex).cues
        sizes: dict[str, tuple[int, int]] = {}
        for template in list(cues):
            head = head_of(state, template)
            if head and template != spared and head.past_k == crowded and not self._pinned(template):
                sizes[template] = (head.mails, head.last_seen)
                if head.mails <= least or (len(sizes) == LOOK and not crowded):
                    break
            cues[template] = cues.pop(template)
        if sizes:
            self.remove(min(sizes, key=sizes.__getitem__), "evicted")

    def _evict_from_partition(self, spared: str, time: int) -> None:
        """Evict the templates queued longest. Those growing or well past k are spared while others remain."""
        settings, totals = self._context.settings, self._state.edit(COUNTS_KEY, PartitionCounts)
        cap = settings.partition_templates
        goal = cap - min(cap // 64, 64)  # a scan is dear, so one makes room for many
        for rounds_left in reversed(range(ROUNDS)):
            queue = PAST_K if _crowded(totals) else BELOW_K
            for template, head in self._queued(queue, 4 * max(totals.templates - goal, LOOK)):
                valued = head.mails > (2 * settings.k if head.past_k else head.queued_mails)
                if (valued and rounds_left) or template == spared or self._pinned(template):
                    self.enqueue(template, head, time)
                    continue
                self.remove(template, "evicted")
                if totals.templates <= goal:
                    return

    def tick(self, time: int) -> None:
        """Expire old templates, update the status of the rest, and resend the entries whose counts have changed."""
        settings, state = self._context.settings, self._state
        for queue, wait, days in (
            (BELOW_K, settings.expire_days, settings.expire_days),
            (PAST_K, 1, settings.retire_days),
        ):
            for template, head in self._queued(queue, TICK_TEMPLATES, time - wait * DAY):
                active = time - head.last_seen < days * DAY
                if active or self._pinned(template):
                    self.enqueue(template, head, head.last_seen if active and not head.past_k else time)
                    self.review(template, head, time)
                else:
                    self.remove(template, "expired")
        for key in state.scan(UNSENT):
            template = key.removeprefix(UNSENT)
            self.send(template, state.edit(template_key(template, "head"), Head))

    def review(self, template: str, head: Head, time: int) -> None:
        """Bring a template's status up to date."""
        if masked := self._state.get(template_key(template, "face"), MaskedSample):
            recent = time - head.first_seen < NEW_DAYS * DAY
            # An archive's templates are first seen today, but are not new.
            new = recent and not sent_before(self._state, template, head, time - NEW_DAYS * DAY)
            status = "new" if new else "active"
            if time - head.last_seen >= self._context.settings.quiet_days * DAY:
                status = "quiet"
            if status != masked.status:
                masked.status = status
                self._state.put(template_key(template, "face"), masked)
                self._context.stale.add(template)

    def send(self, template: str, head: Head) -> None:
        """Mark a template's catalogue entry to be sent at the end of the batch."""
        self._context.stale.add(template)
        self._state.delete(UNSENT + template)
        head.sent_mails = head.mails

    def forget_domain(self, domain: str) -> None:
        for template in list(self._state.load(domain_key(domain, "index"), TemplateIndex).cues):
            self.remove(template, "forgotten")
        self._clear(domain_key(domain, ""))

    def forget_recipient(self, recipient: str) -> None:
        """Take a recipient out of every set and sample. A template that nobody else received goes whole."""
        for template in received_by(self._context, recipient):
            if _remove_recipient(self._context, template, recipient):
                self._context.stale.add(template)
            else:
                self.remove(template, "forgotten")

    def remove(self, template: str, why: str, successor: str | None = None) -> None:
        """Remove a template, and add one to the counter named `why`. A successor takes over its clusters."""
        state, domain = self._state, domain_of(template)
        head = state.load(template_key(template, "head"), Head)
        totals = state.edit(COUNTS_KEY, PartitionCounts)
        setattr(totals, why, getattr(totals, why) + 1)
        counters.resize(totals, head.mails, 0)
        counters.add(state, domain, "templates", -1)
        counters.add(state, domain, "past_k", -head.past_k)
        totals.published -= head.published
        clusters.leave(state, template, successor)
        state.delete(head.queued)
        if head.past_k:
            state.delete(UNSENT + template)
        for gone in [template, *([] if successor else state.load(template_key(template, "members"), Members).merged)]:
            self.erase(gone)
        del state.edit(domain_key(domain, "index"), TemplateIndex).cues[template]
        record = state.edit(domain_key(domain, "domain"), Domain)
        record.mails -= 0 if successor else head.mails
        if not record.templates:
            totals.domains -= 1
            totals.largest.pop(domain, None)
            self._clear(domain_key(domain, ""), but=domain_key(domain, LESSONS))

    def erase(self, template: str) -> None:
        """Delete the records under a template's key, and withdraw its entry."""
        if self._state.load(template_key(template, "head"), Head).published:
            self.withdrawn.add(template)
            self._context.stale.add(template)
        self._clear(template_key(template, ""))

    def _clear(self, prefix: str, but: str = "") -> None:
        for key in self._state.scan(prefix):
            if key != but:
                self._state.delete(key)

    def _pinned(self, template: str) -> bool:
        return any(facet.pins(template) for facet in self._facets)

    def _queued(self, queue: str, limit: int, until: int | None = None) -> list[tuple[str, Head]]:
        found = []
        for key in self._state.scan(queue, limit=limit):
            if until is not None and int(key.split("/")[2]) > until:
                break
            template = self._state.get(key, str) or ""
            found.append((template, self._state.load(template_key(template, "head"), Head)))
        return found


def received_by(context: Context, recipient: str) -> list[str]:
    """Find the templates that hold a recipient's keyed hash.

    This reads the whole partition, because an index by recipient would be a list of each person's mail.
    """
    state = context.state
    return [
        template
        for template in all_templates(state)
        if recipient in state.load(template_key(template, "head"), Head).recipients
        or recipient in state.load(template_key(template, "audience"), Audience).exact
        or recipient in Sampler(context, template).record.slots.values()
    ]


def _remove_recipient(context: Context, template: str, recipient: str) -> bool:
    """Remove a recipient and their sampled mail. Return True if anybody else received the template."""
    head = context.state.edit(template_key(template, "head"), Head)
    audience = context.state.edit(template_key(template, "audience"), Audience)
    head.recipients = [other for other in head.recipients if other != recipient]
    audience.exact = [other for other in audience.exact if other != recipient]
    sampler = Sampler(context, template)
    sampler.remove(head, [number for number, owner in sampler.record.slots.items() if owner == recipient])
    return bool(audience.exact or audience.sketch or head.recipients)


def _crowded(counts: PartitionCounts | Domain) -> bool:
    """Whether more than seven eighths of the templates are past k."""
    return 8 * counts.past_k > 7 * counts.templates
