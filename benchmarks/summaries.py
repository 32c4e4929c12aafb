"""Time and memory of `summarize` on a million generated events of 10,000 recipients, beside only parsing their JSON.

python -m benchmarks.summaries [--events N]
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

from mailstencil.schemas.summaries import ROW_TYPES

PER_RECIPIENT = 100
SHOPS = [f"{first}{last}" for first in ("Alder", "Birch", "Cedar", "Dune", "Elm") for last in ("ton", "wick", "by")]
PADDING = {
    "origin": "mail.raw/0/1",
    **dict.fromkeys(("x_cluster", "stripped", "m_cluster", "template"), "0123456789abcdef"),
    "scores": dict.fromkeys(("purchase", "finance", "travel", "service", "event", "marketing", "other"), 0.125),
}


def story(chance):
    """The mails of one order, bill, trip or offer: each with its day, sender, category, kind and fields."""
    shop, number = chance.choice(SHOPS), str(chance.randrange(10**9))
    money = {"total": f"{chance.randrange(500, 30000) / 100:.2f}", "currency": "EUR", "direction": "out"}
    paid = (0, "Bank", "finance", "payment", money | {"merchant": f"{shop.upper()} 0042"})
    ours, parcel = {"order_ids": [number], "merchant": shop}, {"tracking_numbers": [f"T{number}"]}
    items = {"items": [{"name": "Folding trail stool", "quantity": 1, "amount": money["total"]}]}
    order = [
        (0, shop, "purchase", "order", ours | money | items),
        paid,
        (1, shop, "purchase", "shipment", ours | parcel),
        (3, "Carrier", "purchase", "delivery", parcel),
    ]
    refund = (9, shop, "purchase", "refund", ours | money | {"total": "4.00", "direction": "in"})
    leg = {"number": "SK1", "from": "OSL", "to": "LIS", "departs": f"2027-05-{chance.randrange(10, 28)}T08:15"}
    trip = [(0, shop, "travel", "booking", money | {"confirmation_codes": [f"Q{number}"], "flights": [leg]}), paid]
    bill = [(0, shop, "service", "bill", ours | money | {"due_date": "2026-12-30"}), paid]
    offer = [(0, shop, "marketing", None, {"coupon_codes": [f"C{number}"], "offer_expires": "2099-01-01"})]
    return chance.choice([order, order, [*order, refund], trip, bill, offer, [paid]])


def write_events(path, count, people):
    chance, written = random.Random(1), 0
    with path.open("w") as file:
        while written < count:
            person = f"user{chance.randrange(people)}@example.com"
            start = datetime(2026, 1, 1, tzinfo=UTC) + timedelta(chance.random() * 350)
            for day, sender, category, kind, fields in story(chance):
                written += 1
                event = {"id": f"{written:032x}", "message_id": f"<{written:024x}@mail.example>", "recipient": person}
                event |= {"date": (start + timedelta(day)).isoformat(timespec="seconds"), "sender_name": sender}
                event |= {"sender_domain": f"{sender.lower()}.example", "subject": f"About your {kind} {written}"}
                file.write(json.dumps(event | {"category": category, "kind": kind, "fields": fields} | PADDING) + "\n")


def measure(*arguments):
    """Seconds on the clock, seconds of CPU, and peak megabytes."""
    start = time.monotonic()
    process = subprocess.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return time.monotonic() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=1_000_000)
    parser.add_argument("--recipients", type=int)
    parser.add_argument("--tables", nargs="+", default=list(ROW_TYPES))
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "events.jsonl")
        write_events(path, args.events, args.recipients or args.events // PER_RECIPIENT)
        _, baseline, _ = measure("-c", "import json, sys\nfor line in open(sys.argv[1]): json.loads(line)", path)
        print(f"json.loads alone: {baseline:.1f} s of CPU")
        for table in args.tables:
            seconds, cpu, peak = measure("-m", "mailstencil.streams", "summarize", table, path)
            print(f"{table:<14}{seconds:6.1f} s{cpu:6.1f} s of CPU{cpu / baseline:6.1f}× the baseline{peak:6.0f} MB")


if __name__ == "__main__":
    main()
