"""The published schemas are current, and describe what the product really writes."""

import json

import pytest
from jsonschema import Draft202012Validator, ValidationError

from mailstencil.streams.interface import CHANNELS, documents
from mailstencil.streams.kafka.topics import TOPICS
from tests.support import ROOT, records, run

FOLDER = ROOT / "docs/interface"


def closed(schema):
    """The published schemas allow fields that later releases add. Today's records must have none such."""
    if isinstance(schema, dict):
        extra = {"additionalProperties": False} if "properties" in schema and "title" in schema else {}
        return {key: closed(value) for key, value in schema.items()} | extra
    return schema


def check(name, values):
    validator = Draft202012Validator(closed(json.loads((FOLDER / f"{name}.schema.json").read_text())))
    assert values
    for value in values:
        validator.validate(value)


def test_the_files_are_current():
    stored = {file.name: file.read_text(encoding="utf-8") for file in FOLDER.iterdir()}
    assert stored == documents(), "run: python -m mailstencil.streams.interface docs/interface"
    assert {topic for topic in TOPICS if topic.public} <= {channel.topic for channel in CHANNELS}


def test_what_the_commands_print(tmp_path):
    run("generate", "--count", 250, "-o", tmp_path / "in.mbox")
    events = records("classify", tmp_path / "in.mbox", "--state", tmp_path / "state", "--k", 5)
    check("event", events)
    check("entry", records("templates", "--state", tmp_path / "state"))
    (tmp_path / "prices.csv").write_text("Item,Price\nTea,3.50\n,\n")
    check("row-verdict", records("tables", tmp_path / "prices.csv"))
    for wrong in ({"confidence": "high"}, {"colour": "red"}):
        with pytest.raises(ValidationError):
            check("event", [events[0] | wrong])


def test_what_a_worker_writes(kafka, tmp_path):
    api = json.loads((FOLDER / "asyncapi.json").read_text())
    run("generate", "--count", 60, "-o", tmp_path / "in.mbox")
    kafka.worker("--k", 2)
    run("produce", tmp_path / "in.mbox", *kafka.flags)
    kafka.send("raw", [b""])
    kafka.send("tables.raw", [b"Item,Price\nTea,3.50\n"])
    kafka.settle()
    for channel in CHANNELS:
        if channel.action == "send":
            message = api["channels"][channel.topic.suffix.replace(".", "-")]["messages"]["record"]
            validator = Draft202012Validator(message["payload"] | {"components": closed(api["components"])})
            for record in kafka.read(channel.topic.suffix, at_least=1):
                assert set(message["headers"]["properties"]) == set(dict(record.headers() or ())) - {"content-type"}
                if message["contentType"] == "application/json" and record.value() is not None:
                    validator.validate(json.loads(record.value()))
    check("dead-letter", records("dead-letters", *kafka.flags))
