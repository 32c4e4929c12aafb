"""The files that are made from the dashboards' source, the metrics' declarations and the alert rules."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import yaml
from grafana_foundation_sdk.cog.encoder import JSONEncoder

from mailstencil.streams.metrics.declared import SECTIONS, Label

from . import classification, clusters, operations, senders

COMPOSE = Path(__file__).resolve().parent.parent
MANUAL = COMPOSE.parent / "docs/monitoring.md"
DASHBOARDS = {
    "clusters": clusters.DASHBOARD,
    "classification": classification.DASHBOARD,
    "senders": senders.DASHBOARD,
    "operations": operations.DASHBOARD,
}


def files() -> dict[Path, str]:
    """What each file should hold."""
    encode = JSONEncoder(sort_keys=True, indent=2).encode
    made = {COMPOSE / f"grafana/dashboards/{name}.json": encode(built) + "\n" for name, built in DASHBOARDS.items()}
    tables = {"alerts": _alerts(), "metrics": _metrics()}
    manual = re.sub(
        r"(?s)(<!-- generated: (\w+) -->\n).*?(<!-- end -->)",
        lambda found: f"{found[1]}{tables[found[2]]}{found[3]}",
        MANUAL.read_text(encoding="utf-8"),
    )
    return made | {MANUAL: manual}


def _alerts() -> str:
    groups = yaml.safe_load((COMPOSE / "prometheus/alerts.yml").read_text(encoding="utf-8"))["groups"]
    rows = [
        (f"`{rule['alert']}`", rule["labels"]["severity"], notes["summary"], notes["description"])
        for group in groups
        for rule in group["rules"]
        if (notes := rule.get("annotations"))
    ]
    return _table(("Alert", "Severity", "Fires when", "What to do"), rows)


def _metrics() -> str:
    parts = []
    for title, metrics in SECTIONS.items():
        rows = [(f"`{one.name}`", one.kind, "<br>".join(map(_label, one.labels)), one.help) for one in metrics]
        parts.append(f"### {title}\n\n{_table(('Metric', 'Type', 'Labels', 'Meaning'), rows)}")
    return "\n".join(parts)


def _label(label: Label) -> str:
    values = ", ".join(filter(None, (*label.values, label.described)))
    return f"`{label.name}`: {values}" if values else f"`{label.name}`"


def _table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "".join(f"| {' | '.join(row)} |\n" for row in (head, ["---"] * len(head), *rows))
