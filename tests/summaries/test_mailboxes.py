"""Whole mailboxes, from their mail to their summaries. They are model-written, and no model was trained on them.

A `.txt` mailbox opens with its right rows, a table a line. Then each mail is `## time | sender | subject` and its
lines, in which ` | ` parts table cells.
"""

import json
from datetime import date, datetime
from decimal import Decimal
from email.utils import format_datetime
from html import escape
from pathlib import Path

import msgspec
import pytest

from mailstencil.models.values.normalise import plain
from mailstencil.schemas import Settings
from mailstencil.streams.api import Stencil, summarize
from tests.support import make_mail

FOLDER = Path(__file__).parent / "mailboxes"
KEYS = {
    "purchases": lambda row: f"{short(row['merchant'])} {Decimal(row['net']):.2f} {row['currency']}",
    "parcels": lambda row: f"{row['tracking_number']} {row['status']}",
    "bills": lambda row: f"{row['amount']} {row['due_date']} {row['status']}",
    "trips": lambda row: f"{row['type']} {row['starts'][: 10 if row['type'] == 'stay' else 16]}",
    "coupons": lambda row: f"{row['code']} {(row['expires'] or '')[:10]}",
}


def short(name):
    return "".join(filter(str.isalnum, plain((name or "").replace("ö", "oe"))))[:4]


def as_mail(text):
    head, *lines = text.strip().split("\n")
    sent, sender, subject = head.split(" | ")
    rows = ("".join(f"<td>{escape(cell)}</td>" for cell in line.split(" | ")) for line in lines)
    html = "<table>" + "".join(f"<tr>{row}</tr>" for row in rows) + "</table>"
    return make_mail(
        html, sender=sender, subject=subject, Date=format_datetime(datetime.fromisoformat(f"{sent}+01:00"))
    )


def found(events, today):
    tables = {name: summarize(name, events, today=date.fromisoformat(today)) for name in KEYS}
    return {name: sorted(KEYS[name](msgspec.to_builtins(row)) for row in rows) for name, rows in tables.items()}


@pytest.mark.parametrize("file", sorted(FOLDER.glob("*.txt")), ids=lambda file: file.stem)
def test_a_written_mailbox(file):
    head, *mails = file.read_text(encoding="utf-8").split("\n## ")
    truth = dict(line.split(" ", 1) for line in head.splitlines())
    with Stencil(settings=Settings(k=1)) as stencil:
        events = [stencil.classify(as_mail(mail)) for mail in sorted(mails)]
    assert found(events, truth["today"]) == {name: sorted(truth[name].split("; ")) for name in KEYS}


def test_the_english_mailbox():
    truth = json.loads((FOLDER / "en/truth.json").read_text(encoding="utf-8"))
    with Stencil(settings=Settings(k=1)) as stencil:
        events = list(stencil.classify_paths(FOLDER / "en/inbox.mbox"))
    assert found(events, truth["today"]) == {name: sorted(map(key, truth[name])) for name, key in KEYS.items()}
    [plan] = summarize("subscriptions", events, today=date.fromisoformat(truth["today"]))
    assert (plan.merchant, plan.amount, plan.period, plan.next_date) == ("Reelhaven", "13.96", "monthly", "2026-05-05")
