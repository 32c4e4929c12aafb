"""Hands a template's slots and bindings on to the one that it merges into, splits off, or is redesigned as."""

from msgspec import structs

from ...schemas.extraction import LearnedRule, StoredSlot
from ..facet import Sighting, template_key
from ..state import State
from . import bindings
from .page import Page
from .slot_store import SlotStore

RULE = "fields"


def _rule(state: State, template: str) -> LearnedRule | None:
    return state.get(template_key(template, RULE), LearnedRule)


def first_rule(state: State, slots: SlotStore, sighting: Sighting, page: Page) -> LearnedRule:
    """The rule of a new template, which is not stored here.

    A redesign takes over all slots, the evidence for them, and the fields that are expected. Related mail of another
    kind takes only what markup or a rule has shown.
    """
    for source, redesigned in slots.predecessors(sighting.template, page):
        theirs = _rule(state, source) or LearnedRule()
        stated = {binding.slot for binding in theirs.bindings if binding.stated}
        if redesigned or stated:
            table = [slot for slot in slots.table(source).slots if redesigned or slot.id in stated]
            if sighting.teaches:
                slots.add(sighting.template, table)
            rule = _heir(theirs, table)
            if redesigned:
                rule.kind, rule.kind_votes = theirs.kind, theirs.kind_votes
                if theirs.mails >= bindings.SETTLED:
                    rule.mails, rule.expected = bindings.SETTLED, list(theirs.expected)
            return rule
    return LearnedRule()


def _heir(theirs: LearnedRule, table: list[StoredSlot]) -> LearnedRule:
    """A rule with another's evidence for these slots. The ranker's votes must be earned again before they are sure."""
    rule, ids = LearnedRule(), {slot.id for slot in table}
    bindings.add_votes(rule, theirs, {})
    tallies = {
        name: {
            slot: structs.replace(votes, ranked=min(votes.ranked, 1)) for slot, votes in tally.items() if slot in ids
        }
        for name, tally in rule.votes.items()
    }
    rule.votes = {name: tally for name, tally in tallies.items() if tally}
    bindings.bind(rule, table)
    return rule


def split(state: State, slots: SlotStore, source: str, target: str) -> None:
    """The parts were found to differ, so the new one learns for itself which fields to expect."""
    table = slots.table(source).slots
    slots.add(target, table)
    if theirs := _rule(state, source):
        state.put(template_key(target, RULE), _heir(theirs, table))


def merge(state: State, slots: SlotStore, source: str, target: str) -> None:
    same, theirs = slots.add(target, slots.table(source).slots), _rule(state, source)
    if theirs is None:
        return
    ours = state.edit(template_key(target, RULE), LearnedRule)
    bindings.add_votes(ours, theirs, same)
    bindings.bind(ours, slots.table(target).slots)
    ours.fields += [name for name in theirs.fields if name not in ours.fields]
    ours.expected += [name for name in theirs.lost if name not in ours.expected]
    ours.lost += [name for name in theirs.lost if name not in ours.lost]
    ours.missed = {name: theirs.missed[name] for name in theirs.lost} | ours.missed
    ours.items |= theirs.items
    ours.trips |= theirs.trips
    ours.links |= theirs.links
    if theirs.kind_votes > ours.kind_votes:
        ours.kind, ours.kind_votes = theirs.kind, theirs.kind_votes
