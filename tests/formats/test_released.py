"""What each release stored opens whole in this one: templates, counts, labels, models, rules and events."""

import json
import tarfile
from contextlib import closing, suppress
from pathlib import Path

import pytest
from msgspec import convert, msgpack

from mailstencil.schemas import Event
from mailstencil.schemas.stamp import STATE_FORMAT
from mailstencil.streams.embedded.database import Database
from tests.backup.states import move
from tests.formats import topics
from tests.formats.keep import FLAGS, KEYED, PREFIX, events_of, metrics, shown
from tests.kafka.fixtures import Kafka
from tests.support import call, lines, records, run

RELEASES = ["0.1.0"]
LASTING = ("template", "domain", "subject", "sample", "mails", "reach", "category", "pinned", "fields", "m_clusters")


@pytest.fixture(params=["1", *RELEASES])
def kept(request, tmp_path):
    with tarfile.open(Path(__file__).with_name(f"state-{request.param}.tar.xz")) as tar:
        tar.extraction_filter = getattr(tarfile, "data_filter", None)  # Python has it from 3.11.4
        tar.extractall(tmp_path / "kept")
    return tmp_path / "kept"


def picked(values, *names):
    return [{name: value[name] for name in names} for value in values]


def check_shown(source, then):
    now = shown(source)
    assert len(then["templates"]) > 10
    assert picked(now["templates"], *LASTING) == picked(then["templates"], *LASTING)
    assert picked(now["models"][1:], "version", "current") == picked(then["models"][1:], "version", "current")
    assert picked(now["rules"], "rule") == picked(then["rules"], "rule") != []


def check_events(events, then):
    """The same mail, sent again, finds its template, its label, the learned model and the rule."""
    old = {event["id"]: convert(event, Event) for event in then["events"]}
    assert {event["id"] for event in events} == old.keys()
    for event in events:
        was = old[event["id"]]
        assert (event["x_cluster"], event["m_cluster"], event["template"]) == (
            was.x_cluster,
            was.m_cluster,
            was.template,
        )
        assert event["fields"].get("custom", {}) == was.fields.custom
        assert "gardening" in event["scores"]
    assert any(event["basis"] == "label" and event["category"] == "gardening" for event in events)
    assert any(event["fields"].get("custom") for event in events)


def new_mail(folder):
    run("generate", "--count", 40, "--seed", 1, "-o", folder / "new.mbox")
    return folder / "new.mbox"


def check_new_mail(events, then):
    assert len({event["template"] for event in events} & {entry["template"] for entry in then["templates"]}) > 5


def test_a_state_folder(kept):
    then, source = json.loads((kept / "answers.json").read_text())["embedded"], ["--state", kept / "state"]
    check_shown(source, then)
    check_events(records("classify", kept / "second.mbox", *source, *FLAGS, env=KEYED), then)
    check_shown(source, then)  # it knew every mail
    check_new_mail(records("classify", new_mail(kept), *source, *FLAGS, env=KEYED), then)


def check_learning_goes_on(source, wait_for=lambda condition: condition()):
    """A new label joins the release's own, and one of those can be taken back."""

    def version_after(old):
        return wait_for(lambda: next((one for one in lines("models", *source) if one["current"] and one != old), None))

    first, labels = version_after(None), lines("label", "--list", *source)
    template = next(entry["template"] for entry in lines("templates", *source) if not entry["pinned"])
    call("label", template, "other", *source)
    second = version_after(first)
    assert "gardening" in second["categories"] and second["examples"] >= first["examples"]
    [old] = [one for one in labels if one["category"] == "gardening"]
    call("label", "--remove", old["template"], *source)
    assert "gardening" not in version_after(second)["categories"]


def test_learning_goes_on_in_a_state_folder(kept, monkeypatch):
    monkeypatch.setenv("MAILSTENCIL_SECRET", KEYED["MAILSTENCIL_SECRET"])
    check_learning_goes_on(["--state", kept / "state"])


def test_a_later_format_is_refused(kept):
    database = Database(kept / "state/state.sqlite")
    meta = database.store("meta")
    meta.apply({"stamp": json.dumps(json.loads(meta.get("stamp")) | {"format": STATE_FORMAT + 1}).encode()})
    database.commit()
    database.close()
    assert "a later mailstencil" in run("templates", "--state", kept / "state", status=2, env=KEYED).stderr


@pytest.mark.parametrize("kept", RELEASES, indirect=True)
def test_a_state_folder_moves(kept):
    then, copy = json.loads((kept / "answers.json").read_text())["embedded"], ["--state", kept / "copy"]
    move(["--state", kept / "state"], copy, kept / "backup")
    check_events(records("classify", kept / "second.mbox", *copy, *FLAGS, env=KEYED), then)
    check_shown(copy, then)  # it knew every mail


@pytest.mark.parametrize("kept", ["1"], indirect=True)
def test_the_compacted_topics_alone(kept, kafka):
    then = json.loads((kept / "answers.json").read_text())["kafka"]
    topics.load(kafka, topics.declared(kafka))
    for suffix, stored in msgpack.decode((kept / "topics.msgpack").read_bytes()).items():
        # A position is an offset in a topic that the archive does not hold.
        kafka.send(suffix, [(value, {"key": key, "partition": at}) for at, key, value in stored if key != b"!position"])
    check_shown(kafka.flags, then)
    kafka.worker(*FLAGS)
    run("produce", kept / "second.mbox", *kafka.flags)
    check_events(kafka.events(len(then["events"])), then)


@pytest.mark.parametrize("kept", RELEASES, indirect=True)
def test_a_kafka_state_goes_on(kept, kafka):
    then = json.loads((kept / "answers.json").read_text())["kafka"]
    with closing(Kafka(kafka.address, kept, PREFIX)) as upgraded:
        topics.load(upgraded, msgpack.decode((kept / "topics.msgpack").read_bytes()))
        check_shown(upgraded.flags, then)
        move(upgraded.flags, [*kafka.flags, "--partitions", 2], kept / "backup")
        moved = records("templates", *kafka.flags)
        assert picked(moved, "template", "pinned") == picked(then["templates"], "template", "pinned")
        worker = upgraded.worker(*FLAGS)

        waited = {event["id"]: event for event in upgraded.events(len(then["waiting"]))}
        same = ("id", "x_cluster", "m_cluster", "template", "model")
        assert picked([waited[event["id"]] for event in then["waiting"]], *same) == picked(then["waiting"], *same) != []

        run("produce", kept / "second.mbox", *upgraded.flags)
        run("produce", new_mail(kept), *upgraded.flags)
        upgraded.events(len(waited) + len(then["events"]) + 40)
        check_events(events_of(upgraded, "second.mbox"), then)
        check_new_mail(events_of(upgraded, "new.mbox"), then)
        assert upgraded.read("dead-letters") == []

        with suppress(AssertionError):  # a gauge may come late; the next check names what is missing
            upgraded.wait_for(lambda: metrics(worker) >= set(then["metrics"]), seconds=30)
        assert set(then["metrics"]) - metrics(worker) == set()
        assert worker.get("/healthz")
        check_learning_goes_on(upgraded.flags, upgraded.wait_for)
        worker.stop()
