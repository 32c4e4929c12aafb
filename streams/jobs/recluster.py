"""Gathers stripped structures from mail, and counts the clusters that each algorithm makes of them."""

from collections import defaultdict
from collections.abc import Sequence

from ...models.logic import Logic
from ...models.privacy.keys import Keys
from ...models.structure import batch
from ...models.structure.pivots import Paths
from ...schemas.mail import Rejected
from ...schemas.settings import Settings
from ..sources import mails_at
from ..watchdog import watchdog

Domains = dict[str, list[Paths]]  # the distinct stripped structures of each


def from_mail(paths: Sequence[str]) -> tuple[Domains, list[Rejected]]:
    logic = Logic(Settings(), Keys("structures do not depend on the secret"), guard=watchdog)
    seen: dict[str, dict[Paths, None]] = defaultdict(dict)
    rejected = []
    for mail in mails_at(paths, logic.settings):
        shape = mail if isinstance(mail, Rejected) else logic.read(mail)
        if isinstance(shape, Rejected):
            rejected.append(shape)
        elif shape.teaches:
            seen[shape.sender_domain][shape.layout.paths] = None
    return {domain: list(structures) for domain, structures in seen.items()}, rejected


def counts(domains: Domains, bound: float, relative: bool, seed: int) -> dict[str, float | None]:
    groups = domains.values()
    return {
        "share" if relative else "distance": bound,
        "sc": sum(len(batch.complete_linkage(group, bound, relative=relative)) for group in groups),
        "psc": sum(len(batch.random_pivots(group, bound, relative=relative, seed=seed)) for group in groups),
        "incremental": None if relative else sum(len(batch.incremental(group, int(bound))) for group in groups),
    }
