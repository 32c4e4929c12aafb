"""The state moves between folders and clusters of any size, and ends as if it had never moved."""

import shutil
from contextlib import closing

import pytest
from msgspec import json, msgpack

from mailstencil.models.errors import CannotRun
from mailstencil.schemas.images import PictureWanted
from mailstencil.schemas.templates import PartitionCounts
from mailstencil.schemas.versions import RollBack
from mailstencil.streams.backends import kafka_restore
from tests.backup.states import FLAGS, KEYED, classify, move, restore, tables
from tests.kafka.fixtures import Kafka
from tests.support import call, lines

# Times are the clock's. The models learn between runs in a folder, and as mail flows on Kafka.
UNSTEADY = ("first_seen", "last_seen", "confidence", "reasons")


def catalogue(*source):
    entries = lines("templates", *source, env=KEYED)
    return {one["template"]: {name: one[name] for name in one if name not in UNSTEADY} for one in entries}


def shown(*source):
    commands = (["templates"], ["models"], ["label", "--list"], ["rules", "list"], ["teach", "--list"])
    return [lines(*words, *source, env=KEYED) for words in commands]


def counts(state):
    found = msgpack.decode(tables(state)["templates"]["census"], type=PartitionCounts)
    return found.domains, found.templates, found.published, found.x_clusters, found.m_clusters, found.sizes, found.mails


def flow(kafka, partitions, mails):
    """One partition of the input gives the order of a mailbox."""
    worker = kafka.worker(*FLAGS, "--partitions", partitions)
    kafka.send("raw", mails, partition=0)
    kafka.settle()
    return worker, kafka.events(len(mails))


def test_from_a_folder_to_3_partitions_to_8_and_back(kafka, pilot, mails, tmp_path):
    """At each stop come new mails, and again some that were counted at each stop before."""
    undisturbed, back = shutil.copytree(pilot, tmp_path / "undisturbed"), tmp_path / "back"
    expected = {event["id"]: event for event in classify(undisturbed, mails[120:])}
    (tmp_path / "eight").mkdir()
    with closing(Kafka(kafka.address, tmp_path / "eight")) as eight:
        move(["--state", pilot], [*kafka.flags, "--partitions", 3], tmp_path / "1")
        assert shown(*kafka.flags) == shown("--state", pilot)
        worker, events = flow(kafka, 3, mails[110:180])
        move(kafka.flags, [*eight.flags, "--partitions", 8], tmp_path / "2")  # beside the running worker
        worker.stop()
        assert (kafka.partitions("shapes"), eight.partitions("shapes")) == (3, 8)
        events += flow(eight, 8, mails[110:120] + mails[170:240])[1]
        assert move(eight.flags, ["--state", back], tmp_path / "3")["mail_ids"] == 241
    events += classify(back, mails[110:120] + mails[170:180] + mails[230:])

    assert catalogue("--state", back) == catalogue("--state", undisturbed)
    assert len(catalogue("--state", back)) > 15
    assert counts(back) == counts(undisturbed)
    first = {event["id"]: event for event in reversed(events) if event["id"] in expected}
    for name in ("template", "m_cluster", "fields"):
        assert {mail: one[name] for mail, one in first.items()} == {mail: one[name] for mail, one in expected.items()}
    assert any(event["basis"] == "label" for event in events[:70])
    assert any(event["fields"].get("custom") for event in events[:70])
    ours, theirs = tables(back), tables(undisturbed)
    for name in ("seen", "meta", "renamed", "rules", "pictures"):
        assert ours[name] == theirs[name], name
    assert not [key for rows in ours.values() for key in rows if str(key).startswith("!")]


def test_an_interrupted_restore_is_refused_by_all_until_it_is_run_again(kafka, backup, pilot, tmp_path, monkeypatch):
    with pytest.raises(CannotRun, match="another secret"):
        restore(backup, *kafka.flags, env={"MAILSTENCIL_SECRET": "another"})
    assert kafka.partitions("settings") == 0

    write = kafka_restore._write

    async def half(writer, sends):
        await write(writer, list(sends)[::2])
        raise CannotRun("interrupted")

    with monkeypatch.context() as patch, pytest.raises(CannotRun, match="interrupted"):
        patch.setattr(kafka_restore, "_write", half)
        restore(backup, *kafka.flags, "--partitions", 4)
    worker = kafka.worker(*FLAGS, wait=False)
    for command in (["templates"], ["backup", "-o", tmp_path / "half"]):
        with pytest.raises(CannotRun, match="has not finished"):
            call(*command, *kafka.flags, env=KEYED)
    call("backup", "--state", pilot, "-o", tmp_path / "other", env=KEYED)
    with pytest.raises(CannotRun, match="a part of another backup"):
        restore(tmp_path / "other", *kafka.flags)
    assert worker.exited() == 2
    assert "has not finished" in worker.log

    restore(backup, *kafka.flags)
    with pytest.raises(CannotRun, match="is in use"):
        restore(backup, *kafka.flags)
    with pytest.raises(CannotRun, match="another secret"):
        call("backup", "-o", tmp_path / "whole", *kafka.flags, env={"MAILSTENCIL_SECRET": "another"})
    move(kafka.flags, ["--state", tmp_path / "back"], tmp_path / "whole")
    ours, theirs = tables(tmp_path / "back"), tables(pilot)
    assert msgpack.decode(ours["templates"].pop("census")) == msgpack.decode(theirs["templates"].pop("census"))
    assert ours == theirs


def test_what_the_other_stages_have_yet_to_take_is_carried(kafka, backup, pilot, tmp_path):
    restore(backup, *kafka.flags, "--partitions", 1)
    assert json.decode(kafka.compacted("models")[b"versions"])["current"]
    kafka.send("examples", [msgpack.encode(RollBack(version=None)), b"not a request"])
    wanted = PictureWanted(domain="ab", picture="cd", source="https://shop.example/banner.png", origin="")
    kafka.send("images", [msgpack.encode(wanted)])
    move(kafka.flags, ["--state", tmp_path / "back"], tmp_path / "file")
    kept = tables(tmp_path / "back")
    assert msgpack.decode(kept["learn"]["shelf"]).get("current") is None
    assert "job/cd" in kept["pictures"]


def test_a_worker_refuses_the_folder_of_an_embedded_run(kafka, pilot):
    before = set(pilot.iterdir())
    worker = kafka.worker(*FLAGS, state=pilot, wait=False)
    assert worker.exited() == 2
    assert f"mailstencil backup --state {pilot}" in worker.log
    assert set(pilot.iterdir()) == before
