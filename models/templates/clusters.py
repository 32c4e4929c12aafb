"""Stores a domain's x-clusters, stripped structures and m-clusters, and which templates have mail in each.

Clusters are named by keyed hashes. The package's docstring defines the three kinds.

Invariants:
- A stripped structure's pivot is chosen at first sight and never changes while the structure is kept.
- A cluster is kept while a template lists it, and a template lists a bounded number, so none outlives its mail.
- A template's mails are those that its x-clusters count for it, plus `Members.unlisted_mails`.
"""

from array import array
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache

from msgspec import msgpack

from ...schemas.shape import Layout
from ...schemas.templates import Members, Pivot, Pivots, Stripped, XCluster
from ..facet import Context, domain_of, template_key
from ..privacy import bags
from ..privacy.hashes import hashes_of
from ..state import State
from ..structure.pivots import Paths, nearest_pivot
from . import counters
from .records import domain_key

MAX_X_CLUSTERS = 512  # of one template
MAX_STRIPPED = 128
MAX_PIVOTS = 512  # that a new structure is compared with
FEW_PIVOTS = 8
MAX_PATHS = 4000  # of one structure, 32 KB; the longest among 1,007 public mails has a few hundred


@lru_cache(maxsize=4096)
def _x_cluster_key(template: str, name: str) -> str:
    return domain_key(domain_of(template), f"x/{name}")


@lru_cache(maxsize=4096)
def stripped_key(domain: str, name: str) -> str:
    return domain_key(domain, f"s/{name}")


def structure(context: Context, domain: str, name: str, layout: Layout) -> Stripped:
    """Return the record of a stripped structure. A new one gets its m-cluster, but only `join` stores it."""
    state, bound = context.state, context.settings.distance
    if known := state.get(stripped_key(domain, name), Stripped):
        return known
    paths = array("Q", map(hashes_of(context.keys).path.__getitem__, layout.paths[:MAX_PATHS]))
    near = list(probes := state.load(domain_key(domain, "pivots"), Pivots).probes)
    if len(near) > FEW_PIVOTS:
        # Each path of a pivot that the list lacks costs an edit, so a few of its paths rule most pivots out.
        lacking = bags.ROW - bags.hits(probes.values(), [0, *paths]).sum(axis=1)
        near = [near[at] for at in (lacking <= bound).nonzero()[0].tolist()]
    pivots = ((pivot, array("Q", state.load(domain_key(domain, f"p/{pivot}"), Pivot).paths)) for pivot in near)
    return Stripped(m_cluster=nearest_pivot(paths, pivots, bound) or name, paths=paths.tobytes())


def has(state: State, template: str, x_cluster: str, stripped: Stripped, sender: int) -> bool:
    """Whether a template has had mail of this x-cluster, and of this structure from this sender."""
    counts = state.load(_x_cluster_key(template, x_cluster), XCluster).mails
    return template in counts and stripped.templates.get(template) in (sender, 0)


def count(state: State, template: str, x_cluster: str, mails: int = 1) -> None:
    """Add mails to a template's count in an x-cluster."""
    counts = state.edit(_x_cluster_key(template, x_cluster), XCluster).mails
    if template in counts:
        counts[template] += mails
        return
    if not counts:
        counters.add(state, domain_of(template), "x_clusters", 1)
    counts[template] = mails
    members = state.edit(template_key(template, "members"), Members)
    members.x_clusters.append(x_cluster)
    if len(members.x_clusters) > MAX_X_CLUSTERS:
        members.unlisted_mails += _leave_x_cluster(state, template, members.x_clusters.pop(0))


def join(state: State, template: str, name: str, stripped: Stripped, sender: int) -> None:
    """Note that a template has mail of this structure, from this sender."""
    known = stripped.templates.get(template)
    if known in (sender, 0):
        return
    domain = domain_of(template)
    if not stripped.templates:
        stripped.arrival = counters.partition_counts(state).arrivals
        counters.add(state, domain, "stripped", 1)
        _join_pivot(state, domain, stripped)
    stripped.templates[template] = sender if known is None else 0
    state.put(stripped_key(domain, name), stripped)
    members = state.edit(template_key(template, "members"), Members)
    members.stripped[name] = stripped.m_cluster
    if len(members.stripped) > MAX_STRIPPED:
        oldest = next(iter(members.stripped))
        del members.stripped[oldest]
        _leave_structure(state, template, oldest)


def leave(state: State, template: str, successor: str | None = None) -> None:
    """Take a template out of all its clusters. A successor, if given, takes its place and its counts."""
    members = state.load(template_key(template, "members"), Members)
    for name in members.x_clusters:
        mails = _leave_x_cluster(state, template, name)
        if successor:
            count(state, successor, name, mails)
    for name in members.stripped:
        if successor and (stripped := state.get(stripped_key(domain_of(template), name), Stripped)):
            join(state, successor, name, stripped, stripped.templates[template])
        _leave_structure(state, template, name)
    if successor:
        state.edit(template_key(successor, "members"), Members).unlisted_mails += members.unlisted_mails


def stored_structures(records: Iterable[tuple[str, bytes]]) -> tuple[dict[str, list[Paths]], int]:
    """Read each domain's stripped structures from raw state, in order of arrival, and count the m-clusters."""
    found = []
    for key, value in records:
        match key.split("/"):
            case ["d", domain, "s", _]:
                found.append((domain, msgpack.decode(value, type=Stripped)))
    domains: dict[str, list[Paths]] = defaultdict(list)
    for domain, stripped in sorted(found, key=lambda pair: pair[1].arrival):
        domains[domain].append(array("Q", stripped.paths))
    return domains, len({stripped.m_cluster for _, stripped in found})


def _join_pivot(state: State, domain: str, stripped: Stripped) -> None:
    pivot = state.edit(domain_key(domain, f"p/{stripped.m_cluster}"), Pivot)
    pivot.members += 1
    if pivot.members == 1:
        pivot.paths = stripped.paths
        counters.add(state, domain, "m_clusters", 1)
        probes, paths = state.edit(domain_key(domain, "pivots"), Pivots).probes, array("Q", stripped.paths)
        probes[stripped.m_cluster] = bags.row(paths[:: len(paths) // bags.ROW + 1].tolist())
        if len(probes) > MAX_PIVOTS:
            del probes[next(iter(probes))]


def _leave_x_cluster(state: State, template: str, name: str) -> int:
    key = _x_cluster_key(template, name)
    counts = state.edit(key, XCluster).mails
    mails = counts.pop(template)
    if not counts:
        state.delete(key)
        counters.add(state, domain_of(template), "x_clusters", -1)
    return mails


def _leave_structure(state: State, template: str, name: str) -> None:
    domain = domain_of(template)
    stripped = state.get(stripped_key(domain, name), Stripped)
    assert stripped
    del stripped.templates[template]
    state.put(stripped_key(domain, name), stripped if stripped.templates else None)
    if stripped.templates:
        return
    counters.add(state, domain, "stripped", -1)
    key = domain_key(domain, f"p/{stripped.m_cluster}")
    pivot = state.edit(key, Pivot)
    pivot.members -= 1
    if not pivot.members:
        state.delete(key)
        state.edit(domain_key(domain, "pivots"), Pivots).probes.pop(stripped.m_cluster, None)
        counters.add(state, domain, "m_clusters", -1)
