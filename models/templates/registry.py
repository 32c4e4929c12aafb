"""Places each mail in its clusters and its template, and decides what the catalogue shows.

Invariants:
- Text is written only by `_portray`, and only what the gate or the sample proves that k people received.
- A mail that does not teach changes nothing, and gets the ids that it would get if it did.
- A template that was never published is never named in the catalogue, not even by a tombstone.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import count

from ...schemas.catalogue import Entry
from ...schemas.messages import Forget, Notice, Tick
from ...schemas.shape import Shape
from ...schemas.templates import Audience, Census, Domain, Face, Head, Members
from ..errors import BadInput
from ..facet import Context, Facet, Sighting, domain_of, template_key
from ..privacy import gate
from ..privacy.hashes import hashes_of
from ..privacy.sample import Sampler, capacity
from . import catalogue, census, clusters, matching
from .lifecycle import DAY, PAST_K, UNSENT, Lifecycle
from .records import CENSUS, domain_key, edit, head_of, load
from .traits import Traits

OWNER = "owner"  # stands for the recipient of a mail that names none, at k = 1
HELD_RECIPIENTS = 16  # gathered in the head, since loading and saving a sketch for each mail costs too much
GROWTH = 1.25  # an entry is sent again when its count has grown so much; a tick sends the rest


class Registry:
    """The templates of one partition."""

    def __init__(self, context: Context, facets: Sequence[Facet]) -> None:
        self._context = context
        self._state = context.state
        self._facets = facets
        self._hashes = hashes_of(context.keys)
        self._lifecycle = Lifecycle(context, facets)

    def place(self, shape: Shape) -> Sighting:
        context, state, k = self._context, self._state, self._context.settings.k
        teaches = shape.teaches and not context.settings.frozen
        domain, x_cluster, name = self._names(shape)
        stripped = clusters.structure(context, domain, name, shape.layout)
        traits = Traits(shape, self._hashes)
        template = matching.by_pattern(state, stripped, traits)
        familiar = template is not None
        if template is None:
            alike = matching.by_likeness(state, domain, stripped, traits)
            template = alike[0] if alike else self._new_id(domain, name, traits)
        head = head_of(state, template)
        known = head is not None
        sampler = Sampler(context, template)
        sampled = False
        if teaches:
            head = head or self._lifecycle.create(template, shape.time)
            clusters.count(state, template, x_cluster)
            clusters.join(state, template, name, stripped)
            self._count(template, head, shape)
            recipient = shape.recipient or (OWNER if k == 1 else None)
            if recipient and (sampled := sampler.wants(head, recipient, shape.time)):
                sampler.take(head, shape, recipient, traits.subject)
            if sampled or not familiar:
                matching.learn(state, domain, template, traits)
            opened = recipient is not None and self._admit(template, head, recipient, shape.time)
            if opened or (sampled and head.k):
                self._portray(template, head, shape, sampler)
            if not known:
                self._lifecycle.make_room(template, shape.time)
        size = head.sample_size if head else 0
        return Sighting(
            shape=shape,
            template=template,
            m_cluster=stripped.m_cluster,
            teaches=teaches,
            known=known,
            sampled=sampled,
            sample_size=size,
            sample_full=size >= capacity(k),
            past_k=head is not None and head.k >= k,
            shared=sampler.shared,
            occurrences=sampler.occurrences,
        )

    def publish(self, sighting: Sighting) -> bool:
        """Whether the template is in the catalogue, now that the facets have seen the mail."""
        if not sighting.past_k:
            return False
        template = sighting.template
        shown = not any(facet.withholds(template) for facet in self._facets)
        if sighting.teaches and (head := head_of(self._state, template)):
            if shown != head.published or (shown and head.mails >= GROWTH * head.sent_mails):
                self._lifecycle.send(template, head)
            elif shown and head.mails == head.sent_mails + 1:
                self._state.put(UNSENT + template, True)
            self._mark(template, head, shown)
        return shown

    def hear(self, notice: Notice) -> None:
        if isinstance(notice, Forget):
            if notice.recipient:
                self._lifecycle.forget_recipient(notice.recipient, notice.domain)
            elif notice.domain:
                self._lifecycle.forget_domain(notice.domain)
            else:
                raise BadInput("a request to forget names neither a sender nor a recipient")
        elif isinstance(notice, Tick) and not self._context.settings.frozen:
            self._lifecycle.tick(notice.time)

    def entry(self, template: str) -> Entry | None:
        return catalogue.entry(self._context, self._facets, template)

    def entries(self) -> Iterator[Entry]:
        """The whole catalogue of this partition."""
        for key in self._state.scan(PAST_K):
            template = self._state.get(key, str) or ""
            merged = load(self._state, template_key(template, "members"), Members).merged
            yield from filter(None, map(self.entry, (template, *merged)))

    def updates(self, stale: Iterable[str]) -> dict[str, Entry | None]:
        """What to send to the catalogue for the templates that a batch made stale. None withdraws an entry."""
        withdrawn = self._lifecycle.withdrawn
        found = {}
        for template in sorted(stale):
            entry = self.entry(template)
            if head := head_of(self._state, template):
                self._mark(template, head, entry is not None)
            if entry or template in withdrawn:
                found[template] = entry
        withdrawn.clear()
        return found

    def _names(self, shape: Shape) -> tuple[str, str, str]:
        keys, layout = self._context.keys, shape.layout
        return keys.domain(shape.sender_domain), keys.name("x", layout.x_cluster), keys.name("s", layout.stripped)

    def _new_id(self, domain: str, stripped: str, traits: Traits) -> str:
        """Derived from content. The number of templates ever removed keeps an id from being used again."""
        totals = census.census(self._state)
        content = f"{stripped} {traits.sender} {traits.subject} {totals.expired + totals.evicted + totals.forgotten}"
        ids = (f"{domain}-{self._context.keys.name('template', content, str(attempt))}" for attempt in count())
        return next(template for template in ids if head_of(self._state, template) is None)

    def _count(self, template: str, head: Head, shape: Shape) -> None:
        state = self._state
        totals = edit(state, CENSUS, Census)
        totals.mails += 1
        edit(state, domain_key(domain_of(template), "domain"), Domain).mails += 1
        head.mails += 1
        if head.mails & (head.mails - 1) == 0:
            census.resize(totals, head.mails - 1, head.mails)
        pause = shape.time - head.last_seen
        if pause > 0:
            head.last_seen = shape.time
            if pause >= DAY:
                self._lifecycle.review(template, head, shape.time)
        catalogue.count_day(state, template, head, shape)
        state.put(template_key(template, "head"), head)

    def _admit(self, template: str, head: Head, recipient: str, time: int) -> bool:
        """Count a recipient. True when that takes the template to k."""
        state, k = self._state, self._context.settings.k
        if recipient not in head.recipients:
            head.recipients.append(recipient)
        if head.k >= k and len(head.recipients) < HELD_RECIPIENTS:
            return False
        audience = edit(state, template_key(template, "audience"), Audience)
        gate.admit(audience, head.recipients, k)
        head.recipients = []
        if head.k >= k or not gate.proves(audience, k):
            return False
        census.add(state, domain_of(template), "past_k", int(not head.k))
        head.k = k
        self._lifecycle.enqueue(template, head, time)
        return True

    def _portray(self, template: str, head: Head, shape: Shape, sampler: Sampler) -> None:
        face = edit(self._state, template_key(template, "face"), Face)
        face.domain = shape.sender_domain

    def _mark(self, template: str, head: Head, published: bool) -> None:
        if published == head.published:
            return
        state, domain = self._state, domain_of(template)
        head.published = published
        state.put(template_key(template, "head"), head)
        if not head.merged_into:
            edit(state, CENSUS, Census).published += 1 if published else -1
        if published:
            record = edit(state, domain_key(domain, "domain"), Domain)
            record.name = load(state, template_key(template, "face"), Face).domain
            census.rank(state, domain, record)
        else:
            self._lifecycle.withdrawn.add(template)
