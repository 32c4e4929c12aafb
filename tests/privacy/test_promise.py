"""No readable text that fewer than k people received is kept or shown, nor an unkeyed hash of it."""

import gzip
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from msgspec import json
from rocksdict import AccessType, Options, Rdict

from mailstencil.schemas import Event, Settings
from mailstencil.streams.api import Stencil
from mailstencil.streams.kafka.topics import TOPICS
from mailstencil.streams.report.page import render
from tests.privacy.planting import FIXED, leaks, mail, plant, stream, taught, traces
from tests.support import call, write_mbox

PER_MAIL = {"raw", "shapes", "classified", "dead-letters", "labels", "actions"}  # as private as the mail


def files(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def backup(file, *source, **options):
    call("backup", "-o", file, *source, **options)
    return {"the backup": gzip.decompress(file.read_bytes())}


def embedded(mails, k, folder_name):
    """All that an embedded run keeps and shows, after a label for each template and a move of each mail."""
    filed = [f"X-Gmail-Labels: Opened,{folder_name(raw)}\n".encode() + raw for raw in mails]
    with tempfile.TemporaryDirectory() as scratch:
        box, state = write_mbox(Path(scratch, "in.mbox"), filed), Path(scratch, "state")
        with Stencil(state, Settings(k=k)) as stencil:
            events = list(stencil.classify_paths(box))
            assert [event for event in events if not isinstance(event, Event)] == []
            for template in {event.template for event in events}:
                stencil.label(template, "receipts", new_category=True)
            entries = stencil.templates()
            kept = {f"open {name}": content for name, content in files(state).items()}  # with the write-ahead log
            kept["the labels"] = json.encode(stencil.labels())
        with closing(sqlite3.connect(state / "state.sqlite")) as database:  # a page break can cut a string in two
            for (table,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
                cells = [cell for row in database.execute(f"SELECT * FROM {table}") for cell in row]
                kept[table] = b"\n".join(cell if isinstance(cell, bytes) else cell.encode() for cell in cells)
        kept |= backup(Path(scratch, "backup"), "--state", state)
        return kept | files(state) | {"the catalogue": json.encode(entries), "the page": render(entries).encode()}


@settings(max_examples=4, phases=[Phase.generate])  # a seed does not shrink
@given(seed=st.integers(0, 2**32), k=st.integers(2, 6), copies=st.integers(2, 5))
def test_embedded(seed, k, copies):
    private, public = plant(2 * seed), plant(2 * seed + 1)
    mails = stream(private, public, k, copies, seed)

    def folder_name(raw):
        return (private if private["recipient"].encode() in raw.lower() else public)["folder"]

    kept = embedded(mails, k, folder_name)
    found = leaks(traces(private), kept)
    # Four bytes can match a keyed hash by chance, but not again under the next run's secret.
    assert not (found and found & leaks(traces(private), embedded(mails, k, folder_name)))
    assert FIXED.encode() in kept["the catalogue"]
    assert public["domain"].encode() in kept["the catalogue"]


@pytest.mark.parametrize("k", [3, 25])
def test_the_text_appears_with_the_kth_person_and_not_before(k):
    words = plant(1)
    mails = [mail(words, person, number) for person in range(k - 1) for number in range(3)]
    assert leaks(traces(words), embedded(mails, k, lambda _: words["folder"])) == set()
    found = leaks(traces(words), embedded([*mails, mail(words, k, 0)], k, lambda _: words["folder"]))
    for place in ("leaf", "word", "subject", "domain"):
        assert {f"{place} in {name}" for name in ("the catalogue", "templates", "the page", "the backup")} <= found
    assert any(leak.startswith("the feature") for leak in found)
    assert any(leak.startswith("the n-gram") for leak in found)
    assert not [leak for leak in found if leak.startswith("recipient")]


def rocksdb(folder):
    """The keys and values of each database, whose files are compressed."""
    contents = {}
    for path in [current.parent for current in folder.rglob("CURRENT")]:
        database = Rdict(str(path), Options(raw_mode=True), access_type=AccessType.read_only())
        contents[path.name] = b"\n".join(key + b"\n" + value for key, value in database.items())
        database.close()
    return contents


def test_on_kafka(kafka, tmp_path):
    k, private, public = 4, plant(2), plant(3)
    mails = stream(private, public, k, copies=4, seed=0)
    worker = kafka.worker("--k", k, "--log-level", "debug", "--pass-headers", "tenant", "--slots")
    words = private | {"domain": public["domain"]}
    (tmp_path / "one.eml").write_bytes(mail(words, 0, 0))
    call("teach", tmp_path / "one.eml", *map("=".join, taught(words).items()), *kafka.flags, env=kafka.env)
    passed = {"tenant": private["folder"]}
    kafka.send(
        "raw",
        [(raw, {"key": private["message_id"], "headers": passed | {"ref": str(n)}}) for n, raw in enumerate(mails)],
    )
    kafka.send("raw", [f"\0not mail: {private['leaf']}".encode()])
    insiders = json.encode([f"{private['recipient']}{person}@example.com" for person in range(k - 1)])
    kafka.send("raw", [mail(private, 0, 0)], headers={"recipients": insiders, "ref": "0"})
    events = kafka.events(len(mails) + k - 1)
    assert any(event["recipient"].startswith(private["recipient"]) for event in events)
    assert any(event["fields"].get("custom", {}).get("place") == private["value"] for event in events)
    by_slot = [{"template": one["template"], "slot": slot["id"]} for one in events[-9:] for slot in one["slots"][:1]]
    kafka.send("labels", [label | {"field": "first"} for label in by_slot])
    templates = {event["template"] for event in events}
    # A label that the models agree with changes no weight, and so could not leak.
    kafka.send("labels", [{"template": one, "category": "receipts", "new_category": True} for one in templates])
    kafka.send("labels", [{"template": private["label"], "category": [private["leaf"]]}])
    moved = [event for event in events if private["recipient"].encode() in mails[int(event["ref"])].lower()]
    move = {"action": "move", "folder": private["folder"]}
    kafka.send("actions", [{"template": event["template"], "id": event["id"]} | move for event in moved])
    kafka.settle("raw", "labels", "actions", "shapes", "examples")
    kafka.wait_for(lambda: any(b"receipts" in record.value() for record in kafka.read("models")), "the new category")
    kept = {"the metrics": worker.get("/metrics").encode()}
    kept |= backup(tmp_path / "backup", *kafka.flags, env=kafka.env)
    worker.stop()
    kept |= {"the log": worker.log.encode()} | files(worker.state) | rocksdb(worker.state)
    for topic in TOPICS:
        if topic.suffix not in PER_MAIL and kafka.partitions(topic.suffix):
            records = kafka.read(topic.suffix)
            kept[topic.suffix] = b"\n".join((r.key() or b"") + b"\n" + (r.value() or b"") for r in records)

    assert leaks(traces(private), kept) == set()
    assert "DEBUG" in worker.log
    assert any(FIXED.encode() in content for content in rocksdb(worker.state).values())
    shown = leaks(traces(public), kept)
    assert {"leaf in templates", "leaf in templates-changelog", "domain in the metrics", "leaf in the backup"} <= shown
    for topic in ("examples", "models"):
        assert any(leak.startswith("the feature") and leak.endswith(f" in {topic}") for leak in shown)
