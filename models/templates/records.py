"""Where a template's records are, and what facets and shells may read of them. Nothing here changes state."""

from typing import TypeVar

from ...schemas.templates import Face, Head, Members, Record
from ..facet import template_key
from ..state import State

Kind = TypeVar("Kind", bound=Record)
CENSUS = "census"
BELOW_K, PAST_K = "queue/below/", "queue/past/"  # every live template stands in one of these two


def domain_key(domain: str, part: str) -> str:
    return f"d/{domain}/{part}"


def load(state: State, key: str, kind: type[Kind]) -> Kind:
    """The record, or an empty one that is not stored."""
    return state.get(key, kind) or kind()


def edit(state: State, key: str, kind: type[Kind]) -> Kind:
    """The record, made if need be, and marked as changed."""
    record = state.get(key, kind) or kind()
    state.put(key, record)
    return record


def all_templates(state: State, queues: tuple[str, ...] = (BELOW_K, PAST_K)) -> list[str]:
    return [state.get(key, str) or "" for queue in queues for key in state.scan(queue)]


def head_of(state: State, template: str) -> Head | None:
    """A template's counts: `mails`, `first_seen`, `last_seen`, `sample_size`, `published`, `past_k`."""
    return state.get(template_key(template, "head"), Head)


def resolve(state: State, template: str) -> str | None:
    """The template that this id stands for today, after any merges, or None if it is unknown."""
    head = head_of(state, template) if template.isascii() else None
    return None if head is None else head.merged_into or template


def published_domain(state: State, template: str) -> str | None:
    """The sender's domain in plain text, if this template is past k."""
    return load(state, template_key(template, "face"), Face).domain


def m_clusters(state: State, template: str) -> list[str]:
    return list(dict.fromkeys(load(state, template_key(template, "members"), Members).stripped.values()))
