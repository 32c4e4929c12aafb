"""The state keys of domains and templates, and read-only lookups that other packages may use."""

from functools import lru_cache

from ...schemas.templates import Head, Members
from ..facet import template_key
from ..state import State

COUNTS_KEY = "census"
LESSONS = "lessons"  # the one record of a domain that outlasts its templates, since a person made it
BELOW_K, PAST_K = "queue/below/", "queue/past/"  # every live template stands in one of these two


@lru_cache(maxsize=4096)  # as `template_key`
def domain_key(domain: str, part: str) -> str:
    return f"d/{domain}/{part}"


def all_templates(state: State, queues: tuple[str, ...] = (BELOW_K, PAST_K)) -> list[str]:
    return [state.get(key, str) or "" for queue in queues for key in state.scan(queue)]


def head_of(state: State, template: str) -> Head | None:
    """Return a template's counts, times and flags, or None if the template is unknown."""
    return state.get(template_key(template, "head"), Head)


def resolve(state: State, template: str) -> str | None:
    """Return the id that this template has after any merges, or None if it is unknown."""
    head = head_of(state, template) if template.isascii() else None
    return None if head is None else head.merged_into or template


def m_clusters(state: State, template: str) -> list[str]:
    return list(dict.fromkeys(state.load(template_key(template, "members"), Members).stripped.values()))
