"""`mailstencil.streams.app` as a Faust user meets it."""

import json
import os
import re
import subprocess
import sys
from datetime import date, timedelta

import pytest
from confluent_kafka import Producer

from mailstencil.streams import app as app_module
from mailstencil.streams.app import app
from tests.kafka.fixtures import PARTITIONS, Worker
from tests.support import ROOT, make_mail

FAUST = [sys.executable, "-m", "faust"]


def listed(command, **variables):
    line = [*FAUST, "--json", "-A", "examples.expiring_offers", command]
    done = subprocess.run(line, env=os.environ | variables, cwd=ROOT, capture_output=True, text=True, check=True)
    return json.loads(done.stdout)


def test_faust_lists_our_agents_and_tables_beside_the_user_s(tmp_path):
    (tmp_path / "settings.toml").write_text('prefix = "acme"\nport = 1')
    agents = listed("agents", MAILSTENCIL_CONFIG=str(tmp_path / "settings.toml"), MAILSTENCIL_INPUT_TOPIC="inbound")
    topics = {agent["name"]: agent["topic"] for agent in agents}
    assert (topics["@read"], topics["@templates"], len(topics)) == ("inbound", "acme.shapes", 9)
    assert [table["name"] for table in listed("tables")] == ["templates", "learn", "images", "alerted"]


def test_the_topology_at_the_head_of_the_module_is_the_app_s():
    rows = re.findall(r"(?m)^    (\w+) +(\w+) {2,12}(\w*)", app_module.__doc__)[1:]
    shown = {agent: (getattr(app_module, topic).get_topic_name(), table) for agent, topic, table in rows}
    assert shown == {
        tasks.step.name: (tasks.batches.topic, "" if tasks.table is None else tasks.table.name)
        for tasks in app.partition_tasks
    }
    assert shown.keys() == app.agents.keys()


def test_only_its_own_agent_writes_a_table_of_ours():
    with pytest.raises(TypeError, match="only by its own agent"):
        app.tables["templates"][b"key"] = b"value"
    assert dict(app.tables["templates"]) == {}


def faust_worker(kafka, module, *flags):
    number = len(kafka.workers)
    settings = {"BROKER": kafka.address, "PREFIX": kafka.prefix, "PARTITIONS": PARTITIONS, "WEB_PORT": 0}
    settings |= {"SESSION_SECONDS": 6, "STATE": (state := kafka.folder / f"state-{number}")}
    env = (
        kafka.env | {f"MAILSTENCIL_{name}": str(value) for name, value in settings.items()} | {"PYTHONPATH": str(ROOT)}
    )
    kafka.workers.append(Worker([*FAUST, "-A", module, "worker", *flags], state, kafka.folder / f"{number}.log", env))
    return kafka.workers[-1].ready()


def offer(days, to):
    ends = date.today() + timedelta(days=days)
    text = f"<h1>Sale: 20% off everything</h1><p>Use code SAVE20 at checkout.</p><p>Offer ends {ends:%B %d, %Y}.</p>"
    return make_mail(
        f"{text}<p>Zanzibar</p>", to=to, subject="20% off", Date=f"{date.today():%a, %d %b %Y} 10:00 +0000"
    )


def test_a_user_s_agents_get_typed_committed_events_and_keep_a_table(kafka):
    def values(suffix, at_least):
        return [json.loads(message.value()) for message in kafka.read(suffix, at_least)]

    worker = faust_worker(kafka, "tests.kafka.own_agents", "-l", "debug")
    mails = {"soon": offer(2, "ann@example.com"), "raise": offer(40, "ann@example.com")}
    for number, (ref, mail) in enumerate(mails.items(), 1):
        kafka.send("raw", [mail], key=b"one partition", headers={"ref": ref})
        [event, *_] = kafka.events(number)
    aborting = Producer(kafka.client | {"transactional.id": kafka.topic("aborting")})
    aborting.init_transactions()
    aborting.begin_transaction()
    for number in range(PARTITIONS):
        aborting.produce(kafka.topic("classified"), json.dumps(event | {"ref": "aborted"}), partition=number)
    aborting.flush()
    aborting.abort_transaction()
    kafka.send("raw", [offer(40, "bob@example.com")], key=b"one partition", headers={"ref": "later"})
    kafka.send("labels", [{"template": event["template"], "category": "travel"}])
    assert sorted(values("seen", 3)) == ["Event later", "Event soon", "Label travel"]
    [alert] = values("offer-alerts", 1)
    assert alert == {"sender": "shop.example", "codes": ["SAVE20"], "ends": str(date.today() + timedelta(days=2))}
    kafka.settle("labels", "shapes", "classified", "classified-by-recipient")
    assert json.loads(kafka.wait_for(lambda: "true" in (page := worker.get("/own")) and page))["keys"] > 0
    assert worker.get("/table/") is None
    worker.stop()
    assert "Zanzibar" not in worker.log and "a fault of the user's" in worker.log

    # The command runs the same app. With a new folder, the user's table comes from its changelog.
    kafka.worker("--app", "tests.kafka.own_agents")
    kafka.send("raw", [offer(2, "ann@example.com"), offer(2, "bob@example.com")], headers={"ref": "again"})
    kafka.settle("raw", "shapes", "classified", "classified-by-recipient")
    assert sorted(message.key() for message in kafka.read("offer-alerts", 2)) == [
        b"ann@example.com",
        b"bob@example.com",
    ]
    assert values("seen", 5).count("Event soon") == 1
