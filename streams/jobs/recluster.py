"""Gathers stripped structures from mail or from state, and counts the clusters that each algorithm makes of them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from ...models.logic import Logic
from ...models.privacy.keys import Keys
from ...models.structure import batch
from ...models.structure.pivots import Paths
from ...models.templates.clusters import stored_structures
from ...schemas.kafka import KafkaSettings
from ...schemas.mail import Rejected
from ...schemas.settings import Settings
from ..embedded.state_folder import StateFolder
from ..sources import mails_at

Domains = dict[str, list[Paths]]  # the distinct stripped structures of each


def from_mail(paths: Sequence[str]) -> tuple[Domains, list[Rejected]]:
    logic = Logic(Settings(), Keys("structures do not depend on the secret"))
    seen: dict[str, dict[Paths, None]] = defaultdict(dict)
    rejected = []
    for mail in mails_at(paths, logic.settings):
        shape = mail if isinstance(mail, Rejected) else logic.read(mail)
        if isinstance(shape, Rejected):
            rejected.append(shape)
        elif shape.teaches:
            seen[shape.sender_domain][shape.layout.paths] = None
    return {domain: list(structures) for domain, structures in seen.items()}, rejected


def from_state(source: Path | KafkaSettings) -> tuple[Domains, int]:
    """Also the number of m-clusters that the state has put them in."""
    return stored_structures(_records(source))


def _records(source: Path | KafkaSettings) -> Iterator[tuple[str, bytes]]:
    if isinstance(source, Path):
        with StateFolder(source, writable=False) as folder:
            store = folder.templates()
            yield from ((key, store.get(key) or b"") for key in store.scan("d/", "", 2**62) if "/s/" in key)
    else:
        from ..kafka.client import read_compacted
        from ..kafka.topics import TEMPLATES_CHANGELOG

        yield from ((key.decode(), value) for key, value in read_compacted(source, TEMPLATES_CHANGELOG).items())


def counts(domains: Domains, bound: float, relative: bool, seed: int) -> dict[str, float | None]:
    groups = domains.values()
    return {
        "share" if relative else "distance": bound,
        "sc": sum(len(batch.complete_linkage(group, bound, relative=relative)) for group in groups),
        "psc": sum(len(batch.random_pivots(group, bound, relative=relative, seed=seed)) for group in groups),
        "incremental": None if relative else sum(len(batch.incremental(group, int(bound))) for group in groups),
    }
