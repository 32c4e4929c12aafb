"""The stack without Docker: its broker settings, worker command, health check, demo feed and Prometheus files are run
as processes, and every panel's query is put to them."""

import json
import math
import os
import re
import subprocess
import sys
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

import pytest

from mailstencil.streams.demo import generate
from mailstencil.streams.kafka import broker as local_broker
from tests.kafka.fixtures import Kafka, Worker, why_no_kafka
from tests.ops.stack import Prometheus, image_environment, instructions, mounted, panels, services
from tests.support import program

BAD_MAILS = 120  # over 5% of all
TABLE = b"<table><tr><td>Teapot</td><td>12.50</td></tr><tr><td>|</td><td>&nbsp;</td></tr></table>"
COLUMNS = ("x-clusters", "Stripped structures", "m-clusters")
PANELS = panels()


class Stack:
    def __init__(self, folder, undo):
        self.services, self.folder = services(), folder
        self.ports = {port: str(local_broker.free_port()) for port in ("9092", "9093", "19092")}
        self.web_ports = [local_broker.free_port(), local_broker.free_port()]
        properties = {
            name.removeprefix("KAFKA_").lower().replace("_", "."): self._here(value)
            for name, value in self.services["kafka"]["environment"].items()
            if not name.endswith("_OPTS")
        }
        properties["log.dirs"] = folder / "broker/topics"
        broker = local_broker.LocalBroker(folder / "broker", int(self.ports["9092"]), properties)
        undo.callback(broker.stop)
        self.prometheus = Prometheus(folder / "prometheus", self.web_ports)
        undo.callback(self.prometheus.stop)
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(local_broker, "PROPERTIES", {})  # none but the stack's own
            broker.start()
        self.kafka = Kafka(f"127.0.0.1:{broker.port}", folder, prefix="mail")
        undo.callback(self.kafka.close)

    def _here(self, text):
        """With addresses on this machine's loopback in place of the containers'."""
        return re.sub(r"[\w.]*:(1?909[23])\b", lambda found: f"127.0.0.1:{self.ports[found[1]]}", text)

    def environment(self, name, **more):
        service = self.services[name]
        own = {name: self._here(value) for name, value in service["environment"].items()}
        own["MAILSTENCIL_CONFIG"] = str(mounted(service, own["MAILSTENCIL_CONFIG"]))
        here = {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}", "MAILSTENCIL_WEB_HOST": "127.0.0.1"}
        return os.environ | image_environment() | own | here | more

    def start_worker(self, slot):
        """With a new state folder, as a new container has."""
        state = self.folder / f"state-{len(self.kafka.workers)}"
        [entry], [arguments] = (map(json.loads, instructions(word)) for word in ("ENTRYPOINT", "CMD"))
        command = [word.replace("/var/lib/mailstencil", str(state)) for word in (*entry, *arguments)]
        env = self.environment(
            "worker", MAILSTENCIL_WEB_PORT=str(self.web_ports[slot]), MAILSTENCIL_SESSION_SECONDS="6"
        )
        self.kafka.workers.append(Worker(command, state, state.with_suffix(".log"), env))
        return self.kafka.workers[-1]

    def is_healthy(self, slot):
        [check] = instructions("HEALTHCHECK")
        env = self.environment("worker", MAILSTENCIL_WEB_PORT=str(self.web_ports[slot]))
        return subprocess.run(json.loads(check.partition(" CMD ")[2]), env=env, capture_output=True).returncode == 0

    def feed_demo(self):
        shell, script = self.services["demo"]["entrypoint"]
        line = [program(shell), mounted(self.services["demo"], script)]
        subprocess.run(line, env=self.environment("demo", DEMO_ROUNDS="1"), check=True)

    def shows(self, title, board="clusters"):
        """The sum of what a panel of single values shows."""
        return sum(
            values[0] for target in PANELS[board, title]["targets"] for _, values in self.prometheus.draw(target)
        )

    def find_moment(self, workers, condition=lambda: True):
        """Wait for a moment when so many workers were scraped and ready, and the condition held. Queries stay at it.

        On a busy machine a scrape may time out, and two queries about "now" could then disagree.
        """

        def found():
            self.prometheus.advance()
            ready = self.shows("Workers ready", "operations") == workers and self.shows("Partitions counted") == 1
            return ready and condition()

        self.kafka.wait_for(found, "Prometheus to catch up", pause=0.5)

    def largest_domains(self):
        rows = {}
        for target in PANELS["clusters", "Largest domains"]["targets"]:
            for labels, [value] in self.prometheus.draw(target):
                rows.setdefault(labels["domain"], {})[target["legendFormat"]] = value
        return rows


@pytest.fixture
def stack(tmp_path):
    if reason := why_no_kafka():
        pytest.skip(reason)
    with ExitStack() as undo:
        made = Stack(tmp_path, undo)
        yield made
    for worker in made.kafka.workers:
        print(worker.log)


def clusters_in(events):
    grains = zip(COLUMNS, ("x_cluster", "stripped", "m_cluster"), strict=True)
    return {title: len({(event["sender_domain"], event[grain]) for event in events}) for title, grain in grains}


def check_counts(stack, workers, mails):
    """The clusters dashboard against the two topics that users read. Returns the number of templates."""
    stack.kafka.settle()
    owned = "sum(mailstencil_absorbed_mails)"  # at rest, a plain sum is right too
    stack.find_moment(workers, lambda: stack.prometheus.query(owned) == [({}, mails)])
    assert stack.shows("Mails learned from") == mails
    events = stack.kafka.events(mails)
    entries = [json.loads(value) for value in stack.kafka.compacted("templates").values()]
    catalogue = [entry for entry in entries if not entry["merged_into"]]
    assert stack.shows("In the catalogue") == len(catalogue) > 5
    assert {title: stack.shows(title) for title in COLUMNS} == clusters_in(events)
    assert stack.shows("Sender domains") == len({event["sender_domain"] for event in events})

    rows, whole = stack.largest_domains(), 0
    assert rows.keys() == {entry["domain"] for entry in catalogue}
    for domain, row in rows.items():
        listed = [entry for entry in catalogue if entry["domain"] == domain]
        own = [event for event in events if event["sender_domain"] == domain]
        assert {title: row[title] for title in COLUMNS} == clusters_in(own)
        if {event["template"] for event in own} == {entry["template"] for entry in listed}:  # none is below k
            whole += 1
            assert row["Templates"] == len(listed)
            assert row["m-clusters"] == len({name for entry in listed for name in entry["m_clusters"]})
    assert whole
    assert stack.shows("Templates by their number of mails") == stack.shows("Templates") > len(catalogue)
    return stack.shows("Templates")


def empty_panels(prometheus):
    empty = set()
    for name, panel in PANELS.items():
        for target in panel["targets"]:
            found = prometheus.draw(target)
            values = [value for _, some in found for value in some]
            top = 1.001 if panel["fieldConfig"]["defaults"]["unit"] == "percentunit" else math.inf
            assert all(0 <= value < top for value in values), name
            assert all(set(re.findall(r"{{(\w+)}}", target["legendFormat"])) <= set(one) for one, _ in found), name
            if not found:
                empty.add(name[1])
    return empty


def test_the_dashboards_show_what_two_workers_did_through_a_crash_and_two_rebalances(stack):
    kafka, prometheus = stack.kafka, stack.prometheus
    assert not stack.is_healthy(0)
    first, second = stack.start_worker(0), stack.start_worker(1)
    kafka.shared_by(first.ready(), second.ready())
    kafka.wait_for(lambda: stack.is_healthy(0) and stack.is_healthy(1), "the health checks")
    stack.find_moment(2)  # counters are seen at zero

    mails = [mail.raw for mail in generate(1500, seed=1)]
    kafka.send("raw", [*mails[:1000], *[b"\0 not a mail"] * BAD_MAILS])
    stack.feed_demo()
    templates = check_counts(stack, 2, 1200)
    events = kafka.events(1200)
    stack.find_moment(2, lambda: prometheus.query("sum(mailstencil_mails_total)") == [({}, len(events))])
    [(_, merged)] = prometheus.query('sum(mailstencil_template_changes_total{change="merged"})')
    assert templates == len({event["template"] for event in events}) - merged
    by_category = prometheus.query("sum by (category) (mailstencil_mails_total) > 0")
    assert {one["category"]: count for one, count in by_category} == Counter(event["category"] for event in events)

    kafka.producer.produce("tables.raw", TABLE)
    [(template, _)] = Counter(event["template"] for event in events if event["category"] == "purchase").most_common(1)
    kafka.send("labels", [{"template": template, "category": "purchase"}])
    flood = 'ALERTS{alertname="MailstencilDeadLetterFlood", alertstate="firing", step="read"}'
    signs = (flood, "mailstencil_tables_total > 0", 'mailstencil_model_checks_total{source="person"} > 0')
    stack.find_moment(2, lambda: all(map(prometheus.query, signs)))
    assert empty_panels(prometheus) <= {"Templates whose extraction fails"}  # test_metrics.py makes one fail
    assert stack.shows("Running accuracy", "classification") > 0
    assert prometheus.ask("label/job/values", **{"match[]": "mailstencil_build_info"}) == [prometheus.job]
    assert {rule["health"] for group in prometheus.ask("rules")["groups"] for rule in group["rules"]} == {"ok"}

    second.kill()
    kafka.shared_by(first)
    assert check_counts(stack, 1, 1200) == templates

    third = stack.start_worker(1)
    kafka.send("raw", mails[1000:])
    kafka.shared_by(first, third.ready())
    assert check_counts(stack, 2, 1700) > templates
