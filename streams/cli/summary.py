"""What a person sees of an embedded run: what was found and what to do next."""

import shlex
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from ...models.templates.counters import partition_counts
from ...schemas.event import Event
from ..embedded.runner import Runner
from .printing import counted

BAR_WIDTH = 30
LEAST_MAILS = 100  # for advice in a piped run, where a few mails of one person are no sign of a mistake


class Summary:
    def __init__(self) -> None:
        self.categories: Counter[str] = Counter()
        self.with_data: Counter[str] = Counter()
        self.offers = self.written = self.rejected = 0
        self._start = time.monotonic()

    def add(self, events: list[Event], written: int) -> None:
        self.categories.update(event.category for event in events)
        self.with_data.update(event.category for event in events if event.field_sources.keys() - {"merchant"})
        self.offers += sum(event.offer for event in events)
        self.written += written

    def show(self, runner: Runner, output: Path | None) -> None:
        from rich.console import Console
        from rich.table import Column, Table

        console = Console(highlight=False, markup=False, soft_wrap=True)
        mails = self.categories.total()
        console.print(f"Labelled {counted(mails, 'mail')} in {time.monotonic() - self._start:.1f} s.", style="bold")
        if mails:
            table = Table("category", Column("mails", justify="right"), "", Column("with data", justify="right"))
            table.box, block = None, "#" if console.options.ascii_only else "█"
            for name, count in self.categories.most_common():
                bar = block * round(BAR_WIDTH * count / max(self.categories.values()))
                table.add_row(name, f"{count:,}", bar, f"{self.with_data[name]:,}")
            console.print("", table, "", sep="\n")
        for line in (*self._facts(runner), "", *self._advice(runner, output)):
            console.print(line)

    def _facts(self, runner: Runner) -> Iterator[str]:
        found = partition_counts(runner.stage.context.state)
        yield (
            f"{counted(found.templates, 'template')} from {counted(found.domains, 'sender domain')}; "
            f"{found.published:,} in the catalogue, at k = {runner.folder.settings.k}."
        )
        yield (
            f"By structure alone: {counted(found.x_clusters, 'x-cluster')}, "
            f"{counted(found.stripped, 'stripped structure')}, {counted(found.m_clusters, 'm-cluster')}."
        )
        for count, what in (
            (self.offers, "with an offer"),
            (runner.repeats, "seen before, and not counted again"),
            (runner.skipped, "skipped as Spam or Trash, which --keep-spam reads"),
        ):
            if count:
                yield f"{counted(count, 'mail')} {what}."
        if self.rejected:
            yield f"{counted(self.rejected, 'input')} rejected, each named above."

    def _advice(self, runner: Runner, output: Path | None) -> Iterator[str]:
        state = runner.folder.path
        if advice := recipient_advice(runner):
            yield advice
        if output:
            yield f"Wrote {counted(self.written, 'mail')} to {output}."
        else:
            yield "To keep the results, add -o mail.jsonl or -o mail.csv."
        if state:
            yield f"To browse the templates: mailstencil report --state {shlex.quote(str(state))}"
        else:
            yield "To keep and browse the templates, add --state DIR."


def recipient_advice(runner: Runner) -> str | None:
    """Why nothing reaches k, where that is for want of recipients."""
    k, state = runner.folder.settings.k, runner.folder.path
    most = max((count for person, count in runner.recipients.items() if person), default=0)
    if k > 1 and most * 2 > runner.recipients.total():
        return (
            f"Most of this mail went to one person, so few templates can reach k = {k} recipients. "
            f"For your own mailbox, add --k 1{', with a new --state folder' if state else ''}."
        )
    if k > 1 and runner.recipients[None] * 2 > runner.recipients.total():
        return "Most of this mail names no recipient, and counts for nobody. Add --recipient ID, or --k 1."
    return None
