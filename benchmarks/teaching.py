"""How far one taught mail reaches, on real mail.

    python -m benchmarks.teaching [--misses]

Each mail of a labelled template is taught in turn, on an empty state, and the template's other mails are then read.
Order numbers and totals are model-labelled. The maintenance notices' values are their publisher's.
"""

import csv
import json
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime
from decimal import Decimal
from typing import NamedTuple

from msgspec import structs

from benchmarks.baseline import MAIL
from benchmarks.fields import LOGIC, Store
from mailstencil.models.errors import BadInput
from mailstencil.models.fields.teaching import teach
from mailstencil.schemas.mail import Mail
from mailstencil.schemas.messages import Taught
from mailstencil.schemas.shape import Shape

CHOICES = ("", "@4", "@3", "@2")  # where the value is ambiguous, its last place


class Labelled(NamedTuple):
    path: str
    shape: Shape
    values: list[str]  # each is right


def _expected(row: dict[str, str]) -> dict[str, object]:
    found: dict[str, object] = {}
    for name in filter(None, row["expected"].split(";")):
        values = json.loads((MAIL / name).read_bytes())
        found = ((values[0] if values else {}) if isinstance(values, list) else values) | found
    return found


def _truth(row: dict[str, str], fields: dict[str, object]) -> Iterator[tuple[str, list[str]]]:
    for name, what in (("order_ids", "order number"), ("total", "total")):
        if isinstance(values := fields.get(name), list) and values:
            yield what, values
    expected = _expected(row) if row["path"].startswith("networktocode") else {}
    if expected.get("maintenance_id"):
        yield "ticket number", [str(expected["maintenance_id"])]
    for name in ("start", "end"):
        if isinstance(seconds := expected.get(name), int) and seconds > 1:
            yield f"window's {name}", [datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:00")]


def groups() -> dict[tuple[str, str], list[Labelled]]:
    """The mails of each labelled template that have a value of each sort, where there are two or more."""
    fields = {one["path"]: one for one in map(json.loads, (MAIL / "fields.jsonl").read_bytes().splitlines())}
    found = defaultdict(list)
    with (MAIL / "labels.csv").open(encoding="utf-8") as file:
        for row in csv.DictReader(file):
            for what, values in _truth(row, fields.get(row["path"], {})):
                shape = LOGIC.reader.read(Mail(raw=(MAIL / row["path"]).read_bytes(), origin="", time=0))
                found[what, row["template"]].append(Labelled(row["path"], shape, values))
    return {key: mails for key, mails in found.items() if len(mails) > 1}


def lesson(mail: Labelled, name: str) -> Taught | None:
    """None if the mail does not show the value, as it does not a time in another zone."""
    for value in mail.values:
        for choice in CHOICES:
            try:
                lessons = [one.lesson for one in teach(mail.shape, [(name + choice, value)], LOGIC.keys)]
                return Taught(lessons=lessons, domain=LOGIC.keys.domain(mail.shape.sender_domain))
            except BadInput:
                continue
    return None


def _is_right(what: str, answer: object, values: list[str]) -> bool:
    return bool(answer) and (Decimal(str(answer)) in map(Decimal, values) if what == "total" else answer in values)


def measure() -> tuple[dict[str, Counter[str]], list[str]]:
    """Counts for each sort of value, and a line for each miss."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    misses = []
    for (what, _), mails in groups().items():
        name = f"my_{what.split()[-1]}"
        for teacher in mails:
            notice = lesson(teacher, name)
            counts[what].update(["taught" if notice else "not shown"])
            if notice is None:
                continue
            others = [mail for mail in mails if mail is not teacher]
            shapes = [structs.replace(mail.shape, teaches=False) for mail in others]
            for mail, event in zip(
                others, LOGIC.templates(Store()).process([notice, *shapes]).results[1:], strict=True
            ):
                answer = event.fields.custom.get(name)
                outcome = "right" if _is_right(what, answer, mail.values) else "wrong" if answer else "absent"
                counts[what].update(["tried", outcome])
                if outcome != "right":
                    misses.append(f"{what}: {teacher.path} -> {mail.path}: {mail.values}, not {answer}")
    return counts, misses


if __name__ == "__main__":
    counts, misses = measure()
    for what, count in counts.items():
        print(
            f"{what}: right in {count['right'] / count['tried']:.1%} of {count['tried']} pairs of mails, "
            f"wrong in {count['wrong']}, absent in {count['absent']}; "
            f"{count['taught']} mails taught, and {count['not shown']} do not show the value"
        )
    if "--misses" in sys.argv:
        print(*misses, sep="\n")
