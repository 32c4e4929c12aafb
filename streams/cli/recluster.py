"""`mailstencil recluster`: the paper's batch algorithms beside the incremental one, for each edit distance."""

import sys

import click
from click.core import ParameterSource

from ...schemas.mail import Rejected
from ..backends import Backend
from .backend import backend_options
from .options import Command
from .printing import print_json, say_rejected

DISTANCES = range(6)
SHARES = (0.0, 0.05, 0.1, 0.2, 0.3, 0.5)
ClusterCounts = dict[str, float | None]


@click.command(cls=Command)
@click.argument("paths", metavar="[PATH]...", nargs=-1)
@click.option("--relative", is_flag=True, help="Bound the edits by a share of the longer list, not by a number.")
@click.option("--seed", type=int, default=0, help="Picks the random pivots.")
@backend_options(required=False)
def command(paths: tuple[str, ...], relative: bool, seed: int, backend: Backend | None) -> None:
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
    if not paths and backend is None:
        raise click.UsageError("Give some mail, or --state DIR, or --broker HOST:PORT.")
    from ...models.templates.clusters import stored_structures
    from ..jobs import recluster

    live: int | None = None
    rejected: list[Rejected] = []
    if backend is None or paths:
        domains, rejected = recluster.from_mail(paths)
    else:
        domains, live = stored_structures(backend.template_records("/s/"))
    for one in rejected:
        say_rejected(one)
    bounds = SHARES if relative else DISTANCES
    rows = [recluster.counts(domains, bound, relative, seed) | {"live": live} for bound in bounds]
    if sys.stdout.isatty():
        _show(rows, [len(structures) for structures in domains.values()], relative, live)
    else:
        print_json(rows)
    sys.exit(1 if rejected else 0)


def _show(rows: list[ClusterCounts], domain_sizes: list[int], relative: bool, live: int | None) -> None:
    from rich.console import Console
    from rich.table import Column, Table

    console = Console(highlight=False, soft_wrap=True)
    titles = {"share": "share"} if relative else {"distance": "D"}
    titles |= {"sc": "SC", "psc": "PSC"} | ({} if relative else {"incremental": "incremental"})
    table = Table(*(Column(title, justify="right") for title in titles.values()), box=None)
    for row in rows:
        table.add_row(*(f"{row[name]:.0%}" if name == "share" else f"{row[name]:,}" for name in titles))
    title = f"m-clusters of {sum(domain_sizes):,} stripped structures from {len(domain_sizes):,} domains:"
    console.print(title, table, sep="\n")
    if live is not None:
        console.print(f"The state holds {live:,} m-clusters.")
    if not relative:
        console.print("A good D is where the count stops falling fast. Set it with --distance, on a new state.")
