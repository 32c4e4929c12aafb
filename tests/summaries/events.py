"""Events written by hand, so that the joining can be tested apart from the extraction."""

from datetime import date, datetime, timedelta
from itertools import count

import msgspec

from mailstencil.schemas import Event
from mailstencil.streams.api import summarize

START = datetime.fromisoformat("2026-03-01T10:00:00+01:00")
_numbers = count()


def event(day, kind, sender="Larkspur Outfitters", category="purchase", recipient="ann", more=None, **fields):
    """An event `day` days after 1 March. A total is in euros, and goes out unless it is a refund."""
    number = next(_numbers)
    if fields.get("total"):
        direction = {"refund": "in", "cancellation": None, None: None}.get(kind, "out")
        fields = {"currency": "EUR", "direction": direction} | fields
    record = dict.fromkeys(("origin", "x_cluster", "stripped", "m_cluster", "template"), "") | {
        "id": f"e{number}",
        "message_id": f"<{number}@example.com>",
        "date": (START + timedelta(day)).isoformat(),
        "sender_name": sender,
        "sender_domain": sender.split()[0].lower() + ".example",
        "subject": f"About your {kind}",
        "category": category,
        "kind": kind,
        "recipient": recipient,
        "fields": fields,
    }
    return msgspec.convert(record | (more or {}), Event)


def order(day, total, number="A-1", **more):
    return event(day, "order", total=total, order_ids=[number] if number else [], **more)


def alert(day, total, payee, kind="payment", sender="Tarn Bank", **more):
    return event(day, kind, sender, "finance", total=total, merchant=payee, **more)


def bill(day, total, due, sender="Volta Power", **more):
    return event(day, "bill", sender, more.pop("category", "service"), total=total, due_date=due, **more)


def flight(number, origin, to, departs):
    return {"number": number, "from": origin, "to": to, "departs": departs}


def booking(day, code="QX7K2M", kind="booking", sender="Skua Air", **fields):
    return event(day, kind, sender, "travel", confirmation_codes=[code] if code else [], **fields)


def table(name, events, *columns, today=date(2026, 4, 1), **options):
    rows = summarize(name, events, today=today, **options)
    return [tuple(getattr(row, column) for column in columns) for row in rows] if columns else rows
