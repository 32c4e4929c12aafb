"""The catalogue on a terminal. Its text comes from mail, so it is never taken for markup or control codes."""

from collections.abc import Iterator

from rich.console import Console
from rich.panel import Panel
from rich.table import Column, Table
from rich.text import Text

from ...models.templates.masking import PLACEHOLDER
from ...schemas.catalogue import Entry
from ..terminal import printable

SHORT_ID = 8
WIDE = 110  # columns; a narrower terminal gets fewer facts


def list_all(entries: list[Entry], total: int) -> None:
    console = Console(highlight=False, markup=False, emoji=False)
    wide = console.width >= WIDE
    table = Table(box=None, pad_edge=False, expand=True)
    table.add_column("id", style="dim", no_wrap=True)
    table.add_column("domain", no_wrap=True, max_width=26 if wide else 18)
    table.add_column("subject", no_wrap=True, ratio=1)
    table.add_column("category", no_wrap=True)
    table.add_column("mails", justify="right", no_wrap=True)
    if wide:
        table.add_column("reach", justify="right", no_wrap=True)
        table.add_column("last sent", no_wrap=True)
    table.add_column("status", no_wrap=True)
    for entry in entries:
        table.add_row(
            entry.template[-SHORT_ID:],
            _plain(entry.domain or ""),
            _marked(entry.subject, r"\*"),
            _plain(entry.category),
            f"{entry.mails:,}",
            *([f"{entry.reach:,}", entry.last_sent] if wide else []),
            entry.status,
        )
    console.print(table)
    first = entries[0].template[-SHORT_ID:]
    console.print(f"\n{len(entries):,} of {total:,} templates. To see one, add --show {first}")


def show(entry: Entry) -> None:
    console = Console(highlight=False, markup=False, emoji=False)
    table = Table(Column(style="dim", no_wrap=True), Column(overflow="fold"), box=None, show_header=False)
    for name, value in _facts(entry):
        if value:
            table.add_row(name, _marked(value, r"\*") if name == "subject" else _plain(value))
    console.print(table)
    sample = Text("\n").join(_marked(line.replace("\t", "  │  "), PLACEHOLDER) for line in entry.sample)
    console.print(Panel(sample, title="masked sample", title_align="left", border_style="dim"))
    if entry.slots:
        slots = Table("slot", "name", "type", "field", box=None, header_style="dim")
        for slot in entry.slots:
            slots.add_row(slot.id, _plain(slot.name), slot.type + ", in rows" * slot.repeated, _plain(slot.field or ""))
        console.print(slots)


def _facts(entry: Entry) -> Iterator[tuple[str, str | None]]:
    yield "template", entry.template
    yield "domain", entry.domain
    yield "sender", " ".join(filter(None, (entry.sender_name, entry.sender and f"<{entry.sender}>")))
    yield "subject", entry.subject
    yield "status", entry.status
    yield "merged into", entry.merged_into
    yield "split from", entry.split_from
    yield "redesign of", entry.redesign_of
    if entry.merged_into:
        return
    basis = "labelled by a person" if entry.pinned else f"confidence {entry.confidence:.3f}"
    yield "category", f"{entry.category}{', with an offer' if entry.offer else ''} ({basis})"
    yield "because of", "; ".join(entry.reasons)
    yield "fields", ", ".join(entry.fields)
    if entry.rule:
        yield "your rule", entry.rule + (", failing" if entry.rule_failing else "") + _reads(entry.rule_success)
    if entry.extraction != "none":
        yield "extraction", entry.extraction + _reads(entry.extraction_success)
    yield "lost fields", ", ".join(entry.lost_fields)
    yield "mails", f"{entry.mails:,}"
    yield "recipients", f"{entry.reach:,}"
    yield "sent", f"{entry.first_sent} to {entry.last_sent}" if entry.first_sent else "undated"
    yield "seen", f"{entry.first_seen} to {entry.last_seen}"
    yield "x-clusters", f"{entry.x_cluster_count:,}"
    yield "stripped", f"{entry.stripped_count:,}"
    yield "m-clusters", " ".join(entry.m_clusters)


def _reads(share: float | None) -> str:
    return "" if share is None else f" (read {share:.0%} of the latest mails)"


def _plain(text: str) -> Text:
    return Text(printable(text))


def _marked(text: str, slots: str) -> Text:
    marked = _plain(text)
    marked.highlight_regex(slots, "bold cyan")
    return marked
