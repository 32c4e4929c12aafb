"""The metrics of a templates stage that is fed by hand."""

import re
import subprocess
import time
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st
from prometheus_client.parser import text_string_to_metric_families

from mailstencil.models.logic import Logic
from mailstencil.models.privacy.keys import Keys
from mailstencil.schemas import Action
from mailstencil.schemas.mail import Mail, Rejected
from mailstencil.schemas.messages import Acted, Forget, Tick
from mailstencil.schemas.settings import Settings
from mailstencil.streams.demo import generate
from mailstencil.streams.metrics import Metrics, declared
from mailstencil.streams.metrics.declared import Label, Metric
from mailstencil.streams.metrics.registry import OVERFLOW, Registry
from tests.support import SECRET, MemoryStore, make_mail, program

KEYS = Keys(SECRET)
DONE = ("read", "read", "spam", "flag")
DAY = 86_400_000


class Partition:
    """What the templates step does, without Kafka."""

    def __init__(self, store=None, **settings):
        self.store = MemoryStore() if store is None else store
        self.logic, self.metrics = Logic(Settings(**{"k": 3} | settings), KEYS), Metrics(["read", "templates"])
        self.stage = self.logic.templates(self.store)
        self.metrics.joined(self.logic, 1)
        self.metrics.opened(0, self.store)

    def read(self, raws, ago=0):
        arrival = int((time.time() - ago) * 1000)
        return [self.logic.read(Mail(raw=raw, origin=str(n), time=arrival)) for n, raw in enumerate(raws)]

    def take(self, messages):
        outcome = self.stage.process(messages)
        self.store.apply(outcome.changes)
        self.metrics.outcome(0, messages, outcome)
        return outcome.results

    def samples(self, name=""):
        families = text_string_to_metric_families(self.metrics.page().decode())
        return [one for family in families for one in family.samples if name in ("", one.name[len("mailstencil_") :])]

    def total(self, name):
        return sum(one.value for one in self.samples(name))

    def by(self, name, label):
        found = Counter()
        for one in self.samples(name):
            found[one.labels[label]] += one.value
        return +found


def receipts(people, domain="shop.example"):
    html = "<h1>Thank you for your order</h1><p>We will tell you when it ships.</p><p>Order number: A-10{}</p>"
    return [make_mail(html.format(n), sender=f"mail@{domain}", to=f"p{n}@example.com") for n in people]


def test_counters_agree_with_the_events():
    partition = Partition()
    events = partition.take(partition.read(mail.raw for mail in generate(300)))
    assert partition.by("mails_total", "category") == Counter(event.category for event in events)
    assert partition.by("offers_total", "category") == Counter(event.category for event in events if event.offer) != {}
    assert partition.by("kinds_total", "kind") == Counter(event.kind for event in events if event.kind)
    assert partition.by("label_bases_total", "basis") == Counter(event.basis for event in events)
    assert partition.by("fields_total", "field") == Counter(name for one in events for name in one.field_sources) != {}
    gave = [event for event in events if event.field_sources.keys() - {"merchant", "direction"}]
    assert 0 < partition.total("extracted_mails_total") == len(gave) < 300
    assert partition.total("published_mails_total") == sum(event.published for event in events) > 0
    new = len({event.template for event in events})
    assert partition.by("placements_total", "template") == {"new": new, "known": 300 - new}
    assert partition.total("confidence_ratio_sum") == pytest.approx(sum(event.confidence for event in events))
    assert partition.by("model_info", "version") == {events[0].model: 1}
    assert partition.total("html_bodies_total") > 200
    assert OVERFLOW.encode() not in partition.metrics.page()


def test_the_page_has_every_declared_metric_and_keeps_to_the_conventions():
    partition = Partition()
    partition.take(partition.read(receipts(range(3))))
    names = set(re.findall(r"# TYPE (\w+)", partition.metrics.page().decode()))
    assert {metric.name for section in declared.SECTIONS.values() for metric in section} <= names
    done = subprocess.run(
        [program("promtool"), "check", "metrics"], input=partition.metrics.page(), capture_output=True
    )
    assert (done.returncode, done.stdout + done.stderr) == (0, b"")


def test_a_domain_is_named_only_from_its_kth_recipient_until_it_is_forgotten():
    partition = Partition()
    partition.take(partition.read(receipts([0, 1, 1, 0, 1], "rare.example")))
    assert b"rare" not in partition.metrics.page()
    assert partition.by("templates", "state") == {"below_k": 1}
    partition.take(partition.read(receipts([2], "rare.example")))
    assert set(partition.by("domain_clusters", "domain")) == {"rare.example"}
    assert partition.by("templates", "state") == {"published": 1}
    assert partition.by("templates_by_size", "min_mails") == {"4": 1}
    partition.take([Forget(domain=KEYS.domain("rare.example"))])
    assert b"rare" not in partition.metrics.page()
    assert partition.by("template_changes_total", "change") == {"made": 1, "forgotten": 1}


def test_only_so_many_domains_are_named():
    partition = Partition()
    partition.take(partition.read(raw for n in range(70) for raw in receipts(range(3), f"shop{n}.example")))
    partition.take(partition.read([*receipts(range(9), "busy.example"), *receipts([0] * 30, "rare.example")]))
    assert partition.total("sender_domains") == 72
    named = partition.by("domain_clusters", "domain")
    assert 20 < len(named) <= 60
    assert "busy.example" in named and b"rare" not in partition.metrics.page()
    assert partition.by("template_size_mails", "rank") == {"0.5": 3, "0.9": 3, "0.99": 30}


def test_a_watched_domains_mail_and_actions_are_counted():
    partition = Partition()
    partition.take(partition.read(receipts(range(3))))
    partition.samples()
    events = partition.take(partition.read(receipts(range(3, 7))))
    done = [Action(template=one.template, id=one.id, action=name) for one, name in zip(events, DONE, strict=True)]
    partition.take([Acted(action=action, domain=KEYS.domain("shop.example")) for action in done])
    assert partition.by("domain_mails_total", "domain") == {"shop.example": 4}
    assert partition.by("domain_actions_total", "action") == {"read": 2, "spam": 1}
    assert partition.by("actions_total", "action") == Counter(DONE)


def test_a_template_that_lost_its_total_is_listed_also_after_a_restart():
    def orders(people, total):
        html = "<h1>Thank you for your order</h1><p>We will tell you when it ships.</p><p>Order number: A-10{}<p>{}"
        return [
            make_mail(html.format(n, total.format(n)), to=f"p{n}@example.com", subject="Your order") for n in people
        ]

    partition = Partition()
    partition.take(partition.read(orders(range(40), "Total: {}.50 EUR")))
    assert partition.total("failing_templates") == 0
    event, *_ = partition.take(partition.read(orders(range(40, 60), "Total: see your account")))
    restarted = Partition(partition.store)
    restarted.take(restarted.read(orders([60], "Total: see your account")))
    for one in (partition, restarted):
        [sample] = one.samples("failing_template_success_ratio")
        assert (sample.labels["domain"], sample.labels["template"]) == ("shop.example", event.template)
        assert sample.value < 0.9 and one.total("failing_templates") == 1


def test_an_expired_template_leaves_the_gauges():
    partition = Partition()
    [shape] = partition.read(receipts([0]))
    partition.take([shape])
    assert partition.by("clusters", "grain") == dict.fromkeys(declared.GRAINS, 1)
    partition.take([Tick(time=shape.time + 31 * DAY)])
    assert partition.by("clusters", "grain") == partition.by("templates_by_size", "min_mails") == {}
    assert partition.by("template_changes_total", "change") == {"made": 1, "expired": 1}


def test_gauges_move_with_a_partition_and_counters_do_not():
    before = Partition()
    before.take(before.read(receipts(range(5))))
    state = {metric.name for metric in declared.STATE}
    held = [one for one in before.samples() if one.name in state]
    before.metrics.closed(0)
    assert not [one for one in before.samples() if one.name in state]
    after = Partition(before.store)
    assert [one for one in after.samples() if one.name in state] == held != []
    after.take(after.read(receipts([6])))
    assert after.by("placements_total", "template") == {"known": 1}
    assert after.total("template_changes_total") == 0


def test_a_batch_shows_only_once_it_is_committed():
    partition = Partition()
    partition.stage.process(partition.read(receipts(range(3))))
    assert partition.total("clusters") == partition.total("mails_total") == 0


def test_mail_that_teaches_nothing_is_neither_known_nor_new():
    partition = Partition(frozen=True)
    partition.take(partition.read(receipts(range(2))))
    assert partition.by("placements_total", "template") == {"unlearned": 2}


def test_latency_is_counted_for_each_mail_and_is_never_negative():
    partition = Partition()
    partition.take([*partition.read(receipts([0, 1]), ago=2000), *partition.read(receipts([2]), ago=-9000)])
    buckets = partition.by("latency_seconds_bucket", "le")
    assert (buckets["0.05"], buckets["900.0"], buckets["3600.0"], buckets["+Inf"]) == (1, 1, 3, 3)
    assert 4000 <= partition.total("latency_seconds_sum") < 5000


def test_what_the_other_steps_report():
    partition = Partition()
    metrics = partition.metrics
    metrics.batch("read", 9, [Rejected(origin="", cause="", bug=bug) for bug in (False, False, True)])
    metrics.pictures({"read": 2, "robots": 1}, 7)
    metrics.tables(tables=1, kept=4, junk=2)
    for right in (True, True, False):
        metrics.checked("markup", right)
    assert partition.by("dead_letters_total", "cause") == {"input": 2, "bug": 1}
    assert partition.by("pictures_total", "outcome") == {"read": 2, "robots": 1}
    assert partition.total("pictures_pending") == 7
    assert partition.by("table_rows_total", "verdict") == {"kept": 4, "junk": 2}
    assert partition.by("model_checks_total", "result") == {"right": 2, "wrong": 1}


def test_a_worker_is_ready_while_all_its_steps_run():
    partition = Partition()
    metrics = partition.metrics
    metrics.running("read", [0, 1])
    assert partition.total("ready") == 0
    metrics.running("templates", [])
    metrics.lagging("read", {0: 3, 1: 4})
    assert [partition.total(name) for name in ("ready", "partitions", "lag_records")] == [1, 2, 7]
    metrics.stopped("read")
    assert [partition.total(name) for name in ("ready", "partitions", "lag_records", "pauses_total")] == [0, 0, 0, 1]


def test_a_scrape_changes_no_count_and_a_counter_never_falls():
    partition = Partition()
    partition.take(partition.read(receipts(range(3))))
    assert [partition.total("mails_total") for _ in range(2)] == [3, 3]
    registry = Registry([declared.TABLES])
    for amount in (2, -1):
        registry.add(declared.TABLES, amount)
    assert [(one.name, one.value) for family in registry.collect() for one in family.samples] == [
        ("mailstencil_tables_total", 2)
    ]


@given(st.lists(st.tuples(st.sampled_from(["a", "b"]) | st.text(max_size=2), st.text(max_size=2))))
def test_labels_are_bounded_and_no_count_is_lost(pairs):
    metric = Metric("counter", "things_total", "Things.", (Label("open", ("a",), more=2), Label("closed", ("x",))))
    registry = Registry([metric])
    for pair in pairs:
        registry.add(metric, 1, *pair)
    [family] = registry.collect()
    assert sum(one.value for one in family.samples) == len(pairs)
    assert sum(one.value for one in family.samples if one.labels["open"] == "a") == sum(p[0] == "a" for p in pairs)
    assert len({one.labels["open"] for one in family.samples} - {"a", OVERFLOW}) <= 2
    assert {one.labels["closed"] for one in family.samples} <= {"x", OVERFLOW}
