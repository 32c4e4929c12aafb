"""Merges templates that turn out to be one, and splits a template that turns out to be several.

A template's fixed wording is unknown at its first mail, so the first decision is reviewed as more mail arrives. A
*mark* is the hash of a subject word or a sender, by which the mails of a split template are told apart.

Invariants:
- The template past k, or else the larger, survives a merge. The other's id points straight at a live template.
- A split sends only later mail to the new template, which counts to k afresh. The two never merge again.
"""

from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby

import numpy as np

from ...schemas.templates import (
    Audience,
    Head,
    MaskedSample,
    Members,
    PartitionCounts,
    Pattern,
    Profile,
    SampledMail,
    Traffic,
)
from ..facet import Context, Facet, template_key
from ..privacy import bags, gate
from . import catalogue, counters, matching
from .identity import SENTENCE, fixed_sets, likeness
from .lifecycle import Lifecycle
from .records import COUNTS_KEY
from .sample import Sampler

MAX_MERGED = 64  # old ids kept for one template
MAX_FORKS = 16
MAX_VARIANTS = 4  # more than these are the values of a slot, such as products, and not scripts
VARIANT_MAILS = 3  # sampled mails that a group needs


def should_merge(context: Context, facets: Sequence[Facet], first: str, second: str) -> bool:
    """Whether each template fits the other's profile.

    One mail that fits both is not enough, since it may be little more than a footer.
    """
    state, both = context.state, (first, second)
    sources = {state.load(template_key(one, "members"), Members).split_from for one in both}
    if sources & set(both) or (len(sources) == 1 and None not in sources):
        return False
    if all(any(facet.pins(one) for facet in facets) for one in both):
        return False
    one, other = (matching.profile_of(state, template) for template in both)
    return bool(likeness(one, fixed_sets(other)) and likeness(other, fixed_sets(one)))


def merge(context: Context, facets: Sequence[Facet], lifecycle: Lifecycle, first: str, second: str) -> str:
    """Merge two templates, and return the id of the one that survives."""
    state = context.state
    heads = {one: state.edit(template_key(one, "head"), Head) for one in (first, second)}
    target, source = sorted(heads, key=lambda one: (not heads[one].past_k, -heads[one].mails))
    head, gone = heads[target], heads[source]
    for facet in facets:
        facet.merge(source, target)
    _add_counts(context, source, gone, target, head)
    profile = state.edit(template_key(target, "profile"), Profile)
    matching.absorb(profile, matching.profile_of(state, source))

    masked = state.get(template_key(source, "face"), MaskedSample)
    earlier = state.load(template_key(source, "members"), Members).merged
    lifecycle.remove(source, "merged", successor=target)
    state.put(template_key(source, "head"), Head(first_seen=gone.first_seen, last_seen=gone.last_seen))
    if masked and gone.published:
        state.put(template_key(source, "face"), masked)
        alias = state.edit(template_key(source, "head"), Head)
        alias.past_k = alias.published = True
    members = state.edit(template_key(target, "members"), Members)
    for old in (*earlier, source):
        state.edit(template_key(old, "head"), Head).merged_into = target
        members.merged.append(old)
        context.stale.add(old)
    while len(members.merged) > MAX_MERGED:
        lifecycle.erase(members.merged.pop(0))
        state.edit(COUNTS_KEY, PartitionCounts).dropped_ids += 1
    lifecycle.send(target, head)
    return target


def _add_counts(context: Context, source: str, gone: Head, target: str, head: Head) -> None:
    state, k = context.state, context.settings.k
    counters.resize(state.edit(COUNTS_KEY, PartitionCounts), head.mails, head.mails + gone.mails)
    head.mails += gone.mails
    head.first_seen, head.last_seen = min(head.first_seen, gone.first_seen), max(head.last_seen, gone.last_seen)
    audience = state.edit(template_key(target, "audience"), Audience)
    gate.unite(audience, state.load(template_key(source, "audience"), Audience), k)
    gate.admit(audience, gone.recipients, k)
    traffic = catalogue.traffic_of(state, source, gone)
    catalogue.add_traffic(state.edit(template_key(target, "traffic"), Traffic), traffic.days, traffic.first)


def split(context: Context, template: str, head: Head, sampler: Sampler) -> None:
    """If the sample holds several scripts, mark all but the commonest, so that their next mail starts a template."""
    forks = context.state.load(template_key(template, "pattern"), Pattern).forks
    variants = _variants(sampler.slots) if len(forks) < MAX_FORKS else {}
    for mark, numbers in list(variants.items())[1:]:
        context.state.edit(template_key(template, "pattern"), Pattern).forks.setdefault(mark, "")
        sampler.remove(head, sorted(numbers))


def _variants(slots: dict[int, SampledMail]) -> dict[int, set[int]]:
    """Group the sampled mails by a mark and by prose that no other group has. The largest group comes first.

    The groups must alternate in time. One that only follows another is a new issue or campaign of the same script.
    """
    marked: dict[int, set[int]] = defaultdict(set)
    for number, slot in slots.items():
        for mark in slot.marks:
            marked[mark].add(number)
    groups: dict[int, set[int]] = {}
    covered: set[int] = set()
    for mark, numbers in sorted(marked.items(), key=lambda item: -len(item[1])):
        part = VARIANT_MAILS <= len(numbers) <= len(slots) - VARIANT_MAILS and not numbers & covered
        if part and _own_prose(slots, numbers) >= SENTENCE:
            groups[mark] = numbers
            covered |= numbers
    owners = [mark for number in slots for mark, numbers in groups.items() if number in numbers]
    turns = sum(1 for _ in groupby(owners))
    sound = 2 <= len(groups) <= MAX_VARIANTS and len(covered) >= 0.85 * len(slots) and turns >= len(groups) + 3
    return groups if sound else {}


def _own_prose(slots: dict[int, SampledMail], numbers: set[int]) -> int:
    """Count the prose word pairs that occur in all of these sampled mails and in no other."""
    own = np.frombuffer(slots[min(numbers)].prose, bags.HASH)
    for number, slot in slots.items():
        own = own[bags.among(own, np.frombuffer(slot.prose, bags.HASH)) == (number in numbers)]
        if len(own) < SENTENCE:
            break
    return len(own)
