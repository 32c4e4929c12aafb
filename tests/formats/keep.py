"""Writes `state-VERSION.tar.xz`: a state folder and a Kafka state as a release stores them, and what it then answers.

Copy this folder over `tests/formats` in a checkout of the release, and run there, with that release's Python:

    .venv/bin/python -m tests.formats.keep

An archive is never written again. `state-1.tar.xz` is from before 0.1.0, and has only the compacted topics.
"""

import json
import os
import tarfile
import tempfile
from contextlib import closing
from importlib.metadata import version
from pathlib import Path

from msgspec import msgpack
from prometheus_client.parser import text_string_to_metric_families

from mailstencil.streams.demo import generate
from mailstencil.streams.kafka.broker import LocalBroker, free_port
from tests.formats import topics
from tests.kafka.fixtures import Kafka
from tests.support import SECRET, records, run, write_mbox

# Nothing may expire, however many years later the state is opened.
FLAGS = ["--k", 3, "--expire-days", 100_000, "--retire-days", 100_000]
KEYED = os.environ | {"MAILSTENCIL_SECRET": SECRET}
PREFIX = "kept"  # the state names its topics
RULE = """schema = 1
name = "heading"
domain = "{domain}"

[custom.heading]
xpath = "(//text()[normalize-space()])[1]"
"""


def teach(source, folder):
    """A label, an action and a rule."""
    first, second = records("templates", *source, env=KEYED)[:2]
    (folder / "rule.toml").write_text(RULE.format(domain=second["domain"]))
    run("rules", "add", folder / "rule.toml", *source, env=KEYED)
    lines = [
        {"template": first["template"], "category": "gardening"},
        {"template": first["template"], "id": "1", "action": "move", "folder": "Garden"},
    ]
    run("label", "--file", "-", *source, env=KEYED, input="\n".join(map(json.dumps, lines)))


def shown(source):
    commands = {"templates": ["templates"], "models": ["models"], "rules": ["rules", "list"]}
    return {name: records(*words, *source, env=KEYED) for name, words in commands.items()}


def events_of(kafka, file):
    return [json.loads(record.value()) for record in kafka.read("classified") if file.encode() in record.key()]


def metrics(worker):
    """Each sample of ours on the worker's page, with its type and the names of its labels."""
    return {
        f"{family.type} {sample.name}{{{','.join(sorted(sample.labels))}}}"
        for family in text_string_to_metric_families(worker.get("/metrics"))
        for sample in family.samples
        if family.name.startswith("mailstencil_")
    }


def embedded(kept, scratch):
    source = ["--state", kept / "state"]
    run("classify", kept / "first.mbox", *source, *FLAGS, env=KEYED)
    teach(source, scratch)
    events = records("classify", kept / "second.mbox", *source, *FLAGS, env=KEYED)
    return shown(source) | {"events": events}


def on_kafka(kept, scratch):
    broker = LocalBroker(scratch / "broker", free_port())
    try:
        broker.start()
        with closing(Kafka(f"127.0.0.1:{broker.port}", scratch, PREFIX)) as kafka:
            worker = kafka.worker(*FLAGS)
            run("produce", kept / "first.mbox", *kafka.flags)
            kafka.settle()
            teach(kafka.flags, scratch)
            kafka.wait_for(lambda: len(records("models", *kafka.flags)) > 1)
            run("produce", kept / "second.mbox", *kafka.flags)
            kafka.settle("raw", "shapes", "examples")
            answers = {"events": events_of(kafka, "second.mbox"), "metrics": sorted(metrics(worker))}
            worker.stop()
            answers |= shown(kafka.flags)
            saved = topics.save(kafka)

            # A worker may stop between reading a mail and placing it. Such mail waits in `shapes` for the next release.
            kafka.worker(*FLAGS)
            run("produce", kept / "waiting.mbox", *kafka.flags)
            kafka.settle()
            taken = saved["shapes"]["offsets"]
            waiting = [record for record in kafka.read("shapes") if record.offset() >= taken[record.partition()]]
            saved["shapes"]["records"] = list(map(topics.plain, waiting))
            saved["raw"]["offsets"] = topics.save(kafka)["raw"]["offsets"]
            (kept / "topics.msgpack").write_bytes(msgpack.encode(saved))
            return answers | {"waiting": events_of(kafka, "waiting.mbox")}
    finally:
        broker.stop()


def anonymous(member):
    return member.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)


def main():
    archive = Path(__file__).resolve().with_name(f"state-{version('mailstencil')}.tar.xz")
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)  # so that origins hold no path of this machine
        kept = Path("kept")
        kept.mkdir()
        mails = [mail.raw for mail in generate(140)]
        write_mbox(kept / "first.mbox", mails[:80])
        write_mbox(kept / "second.mbox", mails[80:120])
        write_mbox(kept / "waiting.mbox", mails[120:])
        answers = {"embedded": embedded(kept, Path(scratch)), "kafka": on_kafka(kept, Path(scratch))}
        for unused in ("first.mbox", "waiting.mbox"):
            (kept / unused).unlink()
        (kept / "answers.json").write_text(json.dumps(answers))
        with tarfile.open(archive, "x:xz") as tar:
            tar.add(kept, ".", filter=anonymous)


if __name__ == "__main__":
    main()
