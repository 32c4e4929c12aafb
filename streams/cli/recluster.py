"""`mailstencil recluster`: the paper's batch algorithms beside the incremental one, for each edit distance."""

import sys
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import click
from click.core import ParameterSource
from msgspec import json

from ...models.structure import batch
from ...models.structure.pivots import Paths
from ...models.templates.clusters import stored_structures
from ...schemas.kafka import KafkaSettings
from ...schemas.mail import Rejected
from ...schemas.settings import Settings
from .options import Command
from .source import source_options

DISTANCES = range(6)
SHARES = (0.0, 0.05, 0.1, 0.2, 0.3, 0.5)
Domains = dict[str, list[Paths]]  # the distinct stripped structures of each
Row = dict[str, float | None]


@click.command(cls=Command)
@click.argument("paths", metavar="[PATH]...", nargs=-1)
@click.option("--relative", is_flag=True, help="Bound the edits by a share of the longer list, not by a number.")
@click.option("--seed", type=int, default=0, help="Picks the random pivots.")
@source_options(required=False)
def command(paths: tuple[str, ...], relative: bool, seed: int, source: Path | KafkaSettings | None) -> None:
    """Count m-clusters for D = 0 to 5, in the mail at each PATH or in the structures that state holds.

    SC is complete linkage and PSC is random pivots, both over all structures at once. The incremental count is what
    a run with that --distance makes. Nothing is changed. Piped, it prints one JSON object for each D.

    \b
    mailstencil recluster inbox.mbox
    mailstencil recluster --state mystate
    """
    given = click.get_current_context().get_parameter_source
    if paths and ParameterSource.COMMANDLINE in (given("state"), given("broker")):
        raise click.UsageError("Give mail, or --state or --broker, not both.")
    rejected: list[Rejected] = []
    live: int | None = None
    if paths:
        domains = _from_mail(paths, rejected)
    elif source is not None:
        domains, live = stored_structures(_records(source))
    else:
        raise click.UsageError("Give some mail, or --state DIR, or --broker HOST:PORT.")
    rows = [_row(domains, bound, relative, seed) | {"live": live} for bound in (SHARES if relative else DISTANCES)]
    if sys.stdout.isatty():
        _show(rows, domains, relative, live)
    else:
        sys.stdout.buffer.write(json.Encoder().encode_lines(rows))
    sys.exit(1 if rejected else 0)


def _row(domains: Domains, bound: float, relative: bool, seed: int) -> Row:
    groups = domains.values()
    return {
        "share" if relative else "distance": bound,
        "sc": sum(len(batch.complete_linkage(group, bound, relative=relative)) for group in groups),
        "psc": sum(len(batch.random_pivots(group, bound, relative=relative, seed=seed)) for group in groups),
        "incremental": None if relative else sum(len(batch.incremental(group, int(bound))) for group in groups),
    }


def _from_mail(paths: tuple[str, ...], rejected: list[Rejected]) -> Domains:
    from ...models.logic import Logic
    from ...models.privacy.keys import Keys
    from ..embedded.runner import mails_at

    logic = Logic(Settings(), Keys("structures do not depend on the secret"))
    seen: dict[str, dict[Paths, None]] = defaultdict(dict)
    for mail in mails_at(paths, logic.settings):
        shape = mail if isinstance(mail, Rejected) else logic.read(mail)
        if isinstance(shape, Rejected):
            rejected.append(shape)
            print(f"{shape.origin}: {shape.cause}", file=sys.stderr)
        elif shape.teaches:
            seen[shape.sender_domain][shape.layout.paths] = None
    return {domain: list(structures) for domain, structures in seen.items()}


def _records(source: Path | KafkaSettings) -> Iterable[tuple[str, bytes]]:
    if isinstance(source, Path):
        from ..embedded.state_folder import StateFolder

        with StateFolder(source, writable=False) as folder:
            store = folder.database.store("templates")
            yield from ((key, store.get(key) or b"") for key in store.scan("d/", "", 2**62) if "/s/" in key)
    else:
        from ..kafka.client import read_compacted
        from ..kafka.topics import TEMPLATES_CHANGELOG

        yield from ((key.decode(), value) for key, value in read_compacted(source, TEMPLATES_CHANGELOG).items())


def _show(rows: list[Row], domains: Domains, relative: bool, live: int | None) -> None:
    from rich.console import Console
    from rich.table import Column, Table

    console = Console(highlight=False, soft_wrap=True)
    titles = {"share": "share"} if relative else {"distance": "D"}
    titles |= {"sc": "SC", "psc": "PSC"} | ({} if relative else {"incremental": "incremental"})
    table = Table(*(Column(title, justify="right") for title in titles.values()), box=None)
    for row in rows:
        table.add_row(*(f"{row[name]:.0%}" if name == "share" else f"{row[name]:,}" for name in titles))
    structures = sum(map(len, domains.values()))
    console.print(f"m-clusters of {structures:,} stripped structures from {len(domains):,} domains:", table, sep="\n")
    if live is not None:
        console.print(f"The state holds {live:,} m-clusters.")
    if not relative:
        console.print("A good D is where the count stops falling fast. Set it with --distance, on a new state.")
