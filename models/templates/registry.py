"""Assigns each mail to its clusters and its template, and decides which templates the catalogue shows.

Invariants:
- Text is written only by `masked_samples`, and only what the gate or the sample proves that k people received.
- A mail that does not teach changes nothing, and gets the ids that it would get if it did.
- A template that was never published is never named in the catalogue, not even by a tombstone.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import count

from msgspec import Struct

from ...schemas.catalogue import Entry
from ...schemas.mail import DAY
from ...schemas.messages import Forget, Notice, Tick
from ...schemas.shape import Shape
from ...schemas.templates import Audience, Domain, Head, MaskedSample, Members, PartitionCounts, Pattern, Stripped
from ..errors import BadInput
from ..facet import Context, Facet, Sighting, domain_of, template_key
from ..mail.recipients import has_spellings, known_as
from ..privacy import gate
from ..privacy.hashes import hashes_of
from . import catalogue, change, clusters, counters, masked_samples, matching
from .identity_features import IdentityFeatures
from .lifecycle import UNSENT, Lifecycle
from .records import COUNTS_KEY, PAST_K, all_templates, domain_key, head_of, resolve
from .sample import Sampler, capacity, is_milestone, rolls

HELD_RECIPIENTS = 16  # gathered in the head, since loading and saving a sketch for each mail costs too much
GROWTH = 1.25  # an entry is sent again when its count has grown so much; a tick sends the rest
SPLIT_EVERY = 4  # sampled mails
NAMES = 4096  # keyed names of domains and clusters that are remembered


class Match(Struct):
    """The template that was chosen for a mail, and how it was found."""

    template: str
    alike: list[str] | None = None  # the templates that the mail is like; None if a pattern spared the search
    fork: tuple[str, int] | None = None  # the template that this new one splits from, and by which mark
    remembered: bool = False  # the template has learned from this very mail


class Registry:
    """The templates of one partition."""

    def __init__(self, context: Context, facets: Sequence[Facet]) -> None:
        self._context = context
        self._state = context.state
        self._facets = facets
        self._hashes = hashes_of(context.keys)
        self._lifecycle = Lifecycle(context, facets)
        self._domain = lru_cache(NAMES)(context.keys.domain)
        self._name = lru_cache(NAMES)(context.keys.name)

    def place(self, shape: Shape) -> Sighting:
        """Find a mail's clusters and template, and count the mail in them if it teaches."""
        domain, name = self._domain(shape.sender_domain), self._name("s", shape.layout.stripped)
        stripped = clusters.structure(self._context, domain, name, shape.layout)
        features = IdentityFeatures(shape, self._hashes)
        match = self._by_pattern(stripped, features) or self._by_likeness(domain, name, stripped, features)
        return self._sighting(self._forked(match, domain, name, features), name, stripped, features)

    def place_if_routine(self, shape: Shape) -> Sighting | None:
        """As `place`, for a *routine* mail: one that neither reads nor changes what other domains' mail does.

        For any other, it changes nothing and returns None. So routine mail may be placed before its turn, while the
        partition has room, and all answers and records come out the same.
        """
        state, domain, name = self._state, self._domain(shape.sender_domain), self._name("s", shape.layout.stripped)
        if (stripped := state.get(clusters.stripped_key(domain, name), Stripped)) is None:
            return None
        features = IdentityFeatures(shape, self._hashes)
        match = self._by_pattern(stripped, features)
        if match is None or matching.fork_mark(state, match.template, features) is not None:
            return None
        if self._teaches(shape) and not self._only_counts(shape, match.template, stripped, features.sender):
            return None
        return self._sighting(match, name, stripped, features)

    def has_room(self, mails: int) -> bool:
        """Whether so many mails can come without one evicting another domain's template."""
        return counters.partition_counts(self._state).templates + mails <= self._context.settings.partition_templates

    def end_turn(self, shape: Shape) -> None:
        """Count a placed mail in the partition. Call it in the order of the mail, since the count orders structures."""
        if self._teaches(shape):
            self._state.edit(COUNTS_KEY, PartitionCounts).mails += 1

    def _teaches(self, shape: Shape) -> bool:
        return shape.teaches and not self._context.settings.frozen

    def _only_counts(self, shape: Shape, template: str, stripped: Stripped, sender: int) -> bool:
        """Whether a mail adds no cluster, does not enter the sample, and brings its template to no milestone."""
        head = head_of(self._state, template)
        if not (head and head.past_k) or is_milestone(head.mails) or is_milestone(head.mails + 1):
            return False
        if head.sample_size < capacity(self._context.settings.k) or rolls(head, shape.time):
            return False
        return clusters.has(self._state, template, self._name("x", shape.layout.x_cluster), stripped, sender)

    def _sighting(self, match: Match, name: str, stripped: Stripped, features: IdentityFeatures) -> Sighting:
        context, shape = self._context, features.shape
        teaches, stored = self._teaches(shape), head_of(self._state, match.template)
        if teaches:
            head = self._settle(match, stored, stripped, features)
            sampler = Sampler(context, match.template)
            sampled = self._absorb(match, head, sampler, name, stripped, features)
            if stored is None:
                self._lifecycle.make_room(match.template, shape.time)
        else:
            head, sampler, sampled = stored or Head(), Sampler(context, match.template), False
        return Sighting(
            shape=shape,
            template=match.template,
            m_cluster=stripped.m_cluster,
            teaches=teaches,
            known=stored is not None,
            sampled=sampled,
            sample_size=head.sample_size,
            sample_full=head.sample_size >= capacity(context.settings.k),
            past_k=head.past_k,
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
            # A withheld template is kept up to date too, since a label may publish it between two mails.
            if shown != head.published or head.mails >= GROWTH * head.sent_mails:
                self._lifecycle.send(template, head)
            elif head.mails == head.sent_mails + 1:
                self._state.put(UNSENT + template, True)
            self._mark(template, head, shown)
        return shown

    def on_notice(self, notice: Notice) -> None:
        if isinstance(notice, Forget):
            if notice.recipient:
                self._lifecycle.forget_recipient(notice.recipient)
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
        return filter(None, map(self.entry, self.listed()))

    def listed(self) -> Iterator[str]:
        """The ids that may have an entry: of the templates past k, and of those merged into them."""
        for template in all_templates(self._state, (PAST_K,)):
            yield from (template, *self._state.load(template_key(template, "members"), Members).merged)

    def updates(self, stale: Iterable[str]) -> dict[str, Entry | None]:
        """What to send to the catalogue for the templates that a batch made stale. None withdraws an entry."""
        withdrawn = self._lifecycle.withdrawn
        found = {}
        waiting = sorted(stale)
        for template in waiting:
            entry = self.entry(template)
            if head := head_of(self._state, template):
                self._mark(template, head, entry is not None)
                # The entries of templates that were merged into it come and go with its own.
                for old in self._state.load(template_key(template, "members"), Members).merged:
                    alias = head_of(self._state, old)
                    if alias and alias.past_k and alias.published != head.published:
                        waiting.append(old)
            if entry or template in withdrawn:
                found[template] = entry
        withdrawn.clear()
        return found

    def _by_pattern(self, stripped: Stripped, features: IdentityFeatures) -> Match | None:
        """The quick ways to a mail's template. They, and the next two methods, change no state."""
        if not self._teaches(features.shape) and (before := matching.by_memory(self._state, stripped, features)):
            return Match(before, remembered=True)
        template = matching.by_pattern(self._state, stripped, features)
        return Match(template) if template else None

    def _by_likeness(self, domain: str, name: str, stripped: Stripped, features: IdentityFeatures) -> Match:
        """The most similar template, or a new id if none fits."""
        alike = matching.by_likeness(self._state, domain, stripped, features)
        return Match(alike[0] if alike else self._new_id(domain, name, features), alike)

    def _forked(self, match: Match, domain: str, name: str, features: IdentityFeatures) -> Match:
        """The match, unless such mail has been split off from its template."""
        state = self._state
        mark = None if match.remembered else matching.fork_mark(state, match.template, features)
        if mark is None:
            return match
        fork = resolve(state, state.load(template_key(match.template, "pattern"), Pattern).forks[mark])
        return Match(fork, []) if fork else Match(self._new_id(domain, name, features), [], (match.template, mark))

    def _settle(self, match: Match, head: Head | None, stripped: Stripped, features: IdentityFeatures) -> Head:
        """Return the head of the mail's template, which is created if it is new. A merge changes `match.template`."""
        if head is None:
            return self._create(match, features.shape.time)
        # Mail that fits a pattern is compared with other templates only now and then.
        if match.alike is not None or is_milestone(head.mails):
            return self._merge(match, stripped, features) or head
        return head

    def _absorb(
        self, match: Match, head: Head, sampler: Sampler, name: str, stripped: Stripped, features: IdentityFeatures
    ) -> bool:
        """Count a mail and learn from it. Return True if it entered the sample."""
        context, state, shape, template = self._context, self._state, features.shape, match.template
        recipient = self._known_as(shape, template, head, sampler) if has_spellings(shape) else shape.recipient
        clusters.count(state, template, self._name("x", shape.layout.x_cluster))
        clusters.join(state, template, name, stripped, features.sender)
        self._count(template, head, shape)
        sampled = False
        if recipient and sampler.wants(head, recipient, shape.time):
            sampled = True
            sampler.take(head, shape, recipient, [*features.subject, features.sender], features.sets["prose"])
        narrowed = (sampled or match.alike is not None) and matching.learn(state, template, stripped, features)
        if recipient and self._admit(template, head, recipient, shape.time):
            masked_samples.create(context, template, stripped, features)
            masked_samples.update(context, template, shape, sampler)
            self._lifecycle.review(template, head, shape.time)
        elif head.past_k and masked_samples.is_due(head.sample_size, context.settings.k, sampled, narrowed):
            masked_samples.update(context, template, shape, sampler)
        if sampled and (sampler.record.taken % SPLIT_EVERY == 0):
            change.split(context, template, head, sampler)
        return sampled

    def _known_as(self, shape: Shape, template: str, head: Head, sampler: Sampler) -> str:
        """The key under which this template holds the mail's recipient, if it does."""
        held = head.recipients + self._state.load(template_key(template, "audience"), Audience).exact
        if sampler.wants(head, shape.recipient or "", shape.time):
            held += sampler.record.slots.values()
        return known_as(self._context.keys, shape, held)

    def _create(self, match: Match, time: int) -> Head:
        state = self._state
        head = self._lifecycle.create(match.template, time)
        if match.fork:
            source, mark = match.fork
            state.edit(template_key(source, "pattern"), Pattern).forks[mark] = match.template
            state.edit(template_key(match.template, "members"), Members).split_from = source
            state.edit(COUNTS_KEY, PartitionCounts).split += 1
            for facet in self._facets:
                facet.split(source, match.template)
        return head

    def _merge(self, match: Match, stripped: Stripped, features: IdentityFeatures) -> Head | None:
        """Merge the template with another that the mail fits, if they are one script. Return the survivor's head."""
        context, alike = self._context, match.alike
        if alike is None:
            alike = matching.by_likeness(self._state, domain_of(match.template), stripped, features, but=match.template)
        for other in alike:
            if other != match.template and change.should_merge(context, self._facets, match.template, other):
                match.template = change.merge(context, self._facets, self._lifecycle, match.template, other)
                match.alike = []
                return head_of(self._state, match.template)
        return None

    def _new_id(self, domain: str, stripped: str, features: IdentityFeatures) -> str:
        """Derive an id from the mail's content. The count of removed templates keeps an id from being reused."""
        removed = counters.partition_counts(self._state).removals
        content = f"{stripped} {features.sender} {features.subject} {removed}"
        ids = (f"{domain}-{self._context.keys.name('template', content, str(attempt))}" for attempt in count())
        return next(template for template in ids if head_of(self._state, template) is None)

    def _count(self, template: str, head: Head, shape: Shape) -> None:
        state = self._state
        state.edit(domain_key(domain_of(template), "domain"), Domain).mails += 1
        head.mails += 1
        if head.mails & (head.mails - 1) == 0:
            counters.resize(state.edit(COUNTS_KEY, PartitionCounts), head.mails - 1, head.mails)
        pause = shape.time - head.last_seen
        if pause > 0:
            head.last_seen = shape.time
            if pause >= DAY:
                self._lifecycle.review(template, head, shape.time)
        catalogue.count_day(state, template, head, shape)
        state.put(template_key(template, "head"), head)

    def _admit(self, template: str, head: Head, recipient: str, time: int) -> bool:
        """Count a recipient. Return True if that brings the template to k."""
        state, k = self._state, self._context.settings.k
        if recipient not in head.recipients:
            head.recipients.append(recipient)
        if head.past_k and len(head.recipients) < HELD_RECIPIENTS:
            return False
        audience = state.edit(template_key(template, "audience"), Audience)
        gate.admit(audience, head.recipients, k)
        head.recipients = []
        if head.past_k or not gate.proves(audience, k):
            return False
        counters.add(state, domain_of(template), "past_k", 1)
        head.past_k = True
        self._lifecycle.enqueue(template, head, time)
        return True

    def _mark(self, template: str, head: Head, published: bool) -> None:
        """Record that a template has entered or left the catalogue."""
        if published == head.published:
            return
        state, domain = self._state, domain_of(template)
        head.published = published
        state.put(template_key(template, "head"), head)
        if not head.merged_into:
            state.edit(COUNTS_KEY, PartitionCounts).published += 1 if published else -1
        if published:
            record = state.edit(domain_key(domain, "domain"), Domain)
            record.name = state.load(template_key(template, "face"), MaskedSample).domain
            counters.rank(state, domain, record)
        else:
            self._lifecycle.withdrawn.add(template)
