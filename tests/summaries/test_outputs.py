"""`summarize`, `--columns` and the Python API, read back with the programs that people use."""

import csv
import email
import json
from datetime import UTC, date, datetime
from decimal import Decimal

import duckdb
import icalendar
import msgspec
import polars
import pyarrow.parquet
import pytest

from mailstencil.models.errors import CannotRun
from mailstencil.streams.api import Stencil, summarize, to_arrow
from tests.summaries.events import alert, bill, booking, event, flight, order
from tests.support import call, lines, make_mail, on_terminal, records, run, write_mbox

HOSTILE = '=HYPERLINK("x")[bold]\x1b[2J;\r\nEND:VEVENT'
RECEIPT = make_mail(text="Thanks for your order.\nOrder number: A-1001\nTotal: 84.90 EUR", subject="Your order")
OUT = flight("SK1", "OSL", "JFK", "2026-05-14T10:15") | {"arrives": "2026-05-14T12:30"}
EVENTS = [
    order(0, "100.10"),
    order(31, "20.00", "A-2"),
    alert(3, "4620", "KYOTO BOOKS", currency="JPY"),
    bill(0, "60.00", "2026-03-20", merchant=HOSTILE),
    booking(0, flights=[OUT], stays=[{"name": "Anchor Inn", "check_in": "2026-05-14", "check_out": "2026-05-16"}]),
]


def saved(folder, events, name="events.jsonl"):
    (folder / name).write_bytes(msgspec.json.Encoder().encode_lines(events))
    return folder / name


def test_the_terminal_shows_totals_for_each_currency(tmp_path):
    file = saved(tmp_path, [*EVENTS, order(1, "1.00", "B-1", sender=f"Odd {HOSTILE}", currency="GBP")])
    shown = on_terminal("summarize", "purchases", file)
    rows = [" ".join(line.split()) for line in shown.replace("\x1b[1m", "").replace("\x1b[0m", "").splitlines()]
    assert {"Larkspur Outfitters 2 120.10 EUR", "2026-04 1 20.00 EUR", "Total 1 4,620 JPY"} <= set(rows)
    assert "\x1b[2J" not in shown


def test_csv_and_parquet(tmp_path):
    file = saved(tmp_path, EVENTS)
    call("summarize", "bills", file, "-o", tmp_path / "bills.csv")
    with (tmp_path / "bills.csv").open(encoding="utf-8-sig", newline="") as text:
        [row] = csv.DictReader(text)
    assert (row["amount"], row["events"], row["merchant"][:3]) == ("60.00", EVENTS[3].id, "'=H")
    call("summarize", "purchases", file, "-o", tmp_path / "spent.parquet")
    query = "select currency, sum(net), min(date) from read_parquet(?) group by 1 order by 1"
    assert duckdb.execute(query, [str(tmp_path / "spent.parquet")]).fetchall() == [
        ("EUR", Decimal("120.10"), date(2026, 3, 1)),
        ("JPY", Decimal(4620), date(2026, 3, 4)),
    ]


def entries(path):
    return {str(one["uid"]): one for one in icalendar.Calendar.from_ical(path.read_bytes()).walk("VEVENT")}


def test_a_later_calendar_updates_the_earlier(tmp_path):
    path = tmp_path / "trips.ics"
    call("summarize", "trips", saved(tmp_path, EVENTS), "-o", path)
    (stay_id, stay), (flight_id, flown) = entries(path).items()
    assert (stay.start, stay.end) == (date(2026, 5, 14), date(2026, 5, 17))
    assert (flown.start, flown.end) == (
        datetime(2026, 5, 14, 8, 15, tzinfo=UTC),
        datetime(2026, 5, 14, 16, 30, tzinfo=UTC),
    )
    assert path.read_bytes().count(b"BEGIN:VTIMEZONE") == 2

    changes = [
        booking(5, flights=[OUT | {"departs": "2026-05-14T11:00"}]),
        booking(6, kind="cancellation", stays=[{"name": "Anchor Inn"}]),
    ]
    renumbered = [msgspec.structs.replace(one, id=f"new{one.id}") for one in EVENTS]  # as a run without a state does
    call("summarize", "trips", saved(tmp_path, renumbered + changes), "-o", path)
    later = entries(path)
    assert later.keys() == {stay_id, flight_id}
    assert (later[flight_id].start.hour, later[flight_id]["sequence"], later[stay_id]["status"]) == (11, 1, "CANCELLED")
    call("summarize", "trips", tmp_path / "events.jsonl", "-o", tmp_path / "fresh.ics")
    assert entries(tmp_path / "fresh.ics").keys() == {flight_id}


def test_due_dates_and_coupons_in_a_calendar(tmp_path):
    file = saved(tmp_path, [*EVENTS, event(0, None, coupon_codes=["X1"], offer_expires="2026-04-30")])
    for name, day, word in (("bills", date(2026, 3, 20), "END:VEVENT"), ("coupons", date(2026, 4, 30), "X1")):
        call("summarize", name, file, "--today", "2026-03-10", "-o", tmp_path / f"{name}.ics")
        [entry] = entries(tmp_path / f"{name}.ics").values()
        assert (entry.start, word in entry["summary"]) == (day, True)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_events_as_windows_saves_them(tmp_path, encoding):
    clean = saved(tmp_path, EVENTS)
    (tmp_path / "saved.txt").write_text("\n" + clean.read_text(encoding="utf-8"), encoding=encoding, newline="\r\n")
    assert lines("summarize", "purchases", tmp_path / "saved.txt") == lines("summarize", "purchases", clean) != []


def test_a_bad_line_is_named_and_the_rest_is_read(tmp_path):
    text = saved(tmp_path, EVENTS).read_text(encoding="utf-8")
    done = run("summarize", "purchases", "-", input=text + text[:50], status=1)
    assert (done.stdout.count("\n"), "-:6: not an event" in done.stderr) == (3, True)


@pytest.mark.parametrize(
    ("name", "content", "more", "message"),
    [
        ("a.json", "[{}]", [], "one a line"),
        ("a.json", '{\n  "id": "x"\n}', [], "one a line"),
        ("a.csv", "date,total", [], "a table lacks"),
        ("a.jsonl", "", ["-o", "a.jsonl"], "also an input"),
        ("a.jsonl", "", ["-o", "a.ics"], "make no calendar"),
        ("a.jsonl", "", ["-o", "a.xlsx"], "must end in"),
    ],
)
def test_mistakes_are_named(tmp_path, monkeypatch, name, content, more, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / name).write_text(content)
    with pytest.raises(CannotRun, match=message):
        call("summarize", "purchases", name, *more)


def test_straight_from_mail_leaves_nothing_behind(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_mbox("in.mbox", [RECEIPT, RECEIPT])
    [row] = lines("summarize", "purchases", "in.mbox")
    assert (row["recipient"], row["net"], row["order_ids"]) == ("ann@example.com", "84.90", ["A-1001"])
    assert [file.name for file in tmp_path.iterdir()] == ["in.mbox"]


RULE = """schema = 1
name = "desk"
domain = "shop.example"
[custom.ticket]
xpath = "//*[contains(., 'Order number')]"
regex = 'Order number: (\\S+)'
"""


def test_columns(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.eml").write_bytes(RECEIPT)
    (tmp_path / "rule.toml").write_text(RULE)
    call("classify", "a.eml", "--rules", "rule.toml", "--columns", "total, ticket,custom.none,offer", "-o", "a.csv")
    written = (tmp_path / "a.csv").read_text(encoding="utf-8-sig")
    assert written == "total,ticket,custom.none,offer\n84.90,A-1001,,false\n"
    assert lines("classify", "a.eml", "--columns", "order_ids") == [{"order_ids": ["A-1001"]}]
    call("classify", "a.eml", "--columns", "all", "-o", "a.parquet")
    [row] = pyarrow.parquet.read_table("a.parquet").to_pylist()
    assert (row["total"], row["sent_at"]) == (Decimal("84.90"), datetime(2026, 3, 2, 9, tzinfo=UTC))
    for slip, message in (("totl", "did you mean total"), ("ticket", "no mail had a custom field")):
        with pytest.raises(CannotRun, match=message):
            call("classify", "a.eml", "--columns", slip, "-o", "a.csv")


def test_one_call_for_pandas_polars_and_duckdb():
    table = to_arrow([*EVENTS, order(0, "no number", items=[{"name": "Stool", "amount": "1.50", "quantity": 2**70}])])
    assert table.to_pandas()["total"][0] == polars.from_arrow(table)["total"][0] == Decimal("100.10")
    departs = duckdb.from_arrow(table).filter("kind = 'booking'").select("flights[1].departs").fetchall()
    assert departs == [(datetime(2026, 5, 14, 10, 15),)]
    assert to_arrow(summarize("parcels", [])).column_names[0] == "tracking_number"
    assert to_arrow(summarize("trips", EVENTS), ["starts"])["starts"][0].as_py() == datetime(2026, 5, 14)


def test_a_parsed_message_is_classified():
    typed = "From: shop@shop.example\nSubject: Your order für Köln\n\nOrder number: A-1001\nTotal: 84,90 €\n"
    with Stencil() as stencil:
        for message in (email.message_from_bytes(RECEIPT), email.message_from_string(typed)):
            found = stencil.classify(message).fields
            assert (found.total, found.currency) == ("84.90", "EUR")


def test_from_kafka(kafka, tmp_path):
    kafka.worker()
    kafka.send("raw", [RECEIPT, RECEIPT])
    kafka.read("classified", at_least=2)
    [row] = records("summarize", "purchases", *kafka.flags)
    assert row["net"] == "84.90"
    run("consume", *kafka.flags, "--no-follow", "-o", tmp_path / "a.parquet")
    assert pyarrow.parquet.read_table(tmp_path / "a.parquet")["total"].to_pylist() == [Decimal("84.90")] * 2
    assert json.loads(run("consume", *kafka.flags, "--count", 1, "--columns", "total").stdout) == {"total": "84.90"}
