"""Writes `state-N.tar.xz`: a small state of each shell, as this release stores it, and what it then answers.

    python -m tests.formats.keep

Run it once for each new format. An archive that has been released is never written again.
"""

import json
import os
import tarfile
import tempfile
from contextlib import closing
from pathlib import Path

from msgspec import msgpack

from mailstencil.schemas.stamp import STATE_FORMAT
from mailstencil.streams.demo import generate
from mailstencil.streams.kafka.broker import LocalBroker, free_port
from mailstencil.streams.kafka.topics import TOPICS
from tests.kafka.fixtures import Kafka
from tests.support import SECRET, records, run, write_mbox

# Nothing may expire, however many years later the state is opened.
FLAGS = ["--k", 3, "--expire-days", 100_000, "--retire-days", 100_000]
KEYED = os.environ | {"MAILSTENCIL_SECRET": SECRET}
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
        with closing(Kafka(f"127.0.0.1:{broker.port}", scratch)) as kafka:
            worker = kafka.worker(*FLAGS)
            run("produce", kept / "first.mbox", *kafka.flags)
            kafka.settle()
            teach(kafka.flags, scratch)
            kafka.wait_for(lambda: len(records("models", *kafka.flags)) > 1)
            run("produce", kept / "second.mbox", *kafka.flags)
            kafka.settle("raw", "shapes", "examples")
            worker.stop()
            topics = {
                topic.suffix: list(
                    {(r.partition(), r.key()): (r.partition(), r.key(), r.value()) for r in read}.values()
                )
                for topic in TOPICS
                if topic.days is None and (read := kafka.read(topic.suffix))
            }
            (kept / "topics.msgpack").write_bytes(msgpack.encode(topics))
            events = [json.loads(r.value()) for r in kafka.read("classified") if b"second.mbox" in r.key()]
            return shown(kafka.flags) | {"events": events}
    finally:
        broker.stop()


def anonymous(member):
    return member.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)


def main():
    archive = Path(__file__).resolve().with_name(f"state-{STATE_FORMAT}.tar.xz")
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)  # so that origins hold no path of this machine
        kept = Path("kept")
        kept.mkdir()
        mails = [mail.raw for mail in generate(120)]
        write_mbox(kept / "first.mbox", mails[:80])
        write_mbox(kept / "second.mbox", mails[80:])
        answers = {"embedded": embedded(kept, Path(scratch)), "kafka": on_kafka(kept, Path(scratch))}
        (kept / "answers.json").write_text(json.dumps(answers))
        with tarfile.open(archive, "x:xz") as tar:
            tar.add(kept, ".", filter=anonymous)


if __name__ == "__main__":
    main()
