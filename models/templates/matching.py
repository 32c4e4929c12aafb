"""Finds the template of a mail."""

from ...schemas.templates import Index, Profile, Stripped
from ..facet import template_key
from ..privacy import bags
from ..state import State
from .records import domain_key, edit, load
from .traits import Traits


def by_pattern(state: State, stripped: Stripped, traits: Traits) -> str | None:
    return None


def by_likeness(state: State, domain: str, stripped: Stripped, traits: Traits) -> list[str]:
    for template in stripped.templates[-8:]:
        profile = load(state, template_key(template, "profile"), Profile)
        if (bags.counts_of(profile.wording, traits.wording) > 0).sum() >= 0.7 * len(traits.wording):
            return [template]
    return []


def learn(state: State, domain: str, template: str, traits: Traits) -> None:
    edit(state, domain_key(domain, "index"), Index).cues[template] = []
    profile = edit(state, template_key(template, "profile"), Profile)
    if not profile.mails:
        profile.wording = bags.added(profile.wording, traits.wording, 1000)
    profile.mails += 1
