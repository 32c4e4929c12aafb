"""The seeded fault suite. The tests run it short; `python -m tests.kafka.faults` runs it long.

Mail flows through two workers while a fault strikes at a random moment. After each, all that Kafka holds is checked
against a clean run of the same mail. The seed fixes the mail, the faults, their victims and their moments.
"""

import argparse
import json
import random
import shutil
import tempfile
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

from mailstencil.models.logic import Logic
from mailstencil.models.privacy.keys import Keys
from mailstencil.models.state import State
from mailstencil.models.templates.records import head_of, resolve
from mailstencil.schemas import Settings
from mailstencil.schemas.mail import Mail
from mailstencil.streams.demo import generate
from mailstencil.streams.kafka.broker import LocalBroker, free_port
from tests.kafka.brokers import CLIENT, ThreeBrokers
from tests.kafka.fixtures import PARTITIONS, Kafka, wait_for
from tests.support import COMMAND, SECRET, MemoryStore, make_mail
from tests.templates.mail_counts import mail_counts

# No template is evicted, as which one goes would depend on the order of arrival.
SETTINGS = Settings(k=25, domain_templates=2000)
FLAGS = ["--k", SETTINGS.k, "--domain-templates", SETTINGS.domain_templates, "--session-seconds", 4]
CHUNK, PAUSE = 40, 0.05  # mails, and seconds between such chunks


class Trial:
    def __init__(self, kafka, broker, seed, command=COMMAND):
        self.kafka, self.broker, self.command = kafka, broker, command
        self.chance = random.Random(seed)
        self.stream = generate(500_000, seed=seed, days=700)
        self.logic = Logic(SETTINGS, Keys(SECRET))
        self.clean_store = MemoryStore()
        self.clean = self.logic.templates(self.clean_store)
        self.unprocessed = []  # by the clean run
        self.good, self.bad = {}, set()  # by ref; for good mail, its true template
        self.editions = []  # of a rule: for each, the first ref that must see it or a later one
        self.audiences = defaultdict(set)
        self.labelled, self.published, self.repeats = set(), [], 0
        self.outages = []  # seconds from each failover of a broker until new mail had its events
        self.workers = [self.start(), self.start()]

    def start(self, state=None):
        return self.kafka.worker(*FLAGS, state=state, wait=False, command=self.command)

    def round(self, fault, mails):
        """Stream mail, labels and a rule, strike while they flow, and check."""
        self.kafka.shared_by(*self.workers)
        records = [self.next_mail() for _ in range(mails)]
        labels = self.chance.sample(self.published, min(2, len(self.published)))
        self.labelled.update(labels)
        moment, label_moment = (int(mails * self.chance.uniform(0.15, 0.5)) for _ in "12")
        edition = {"edition": {"value": str(len(self.editions) + 1)}}
        rule = {"schema": 1, "name": "club", "domain": "few.example", "custom": edition}
        target = self.progress() + moment

        def feed():
            for start in range(0, mails, CHUNK):
                self.kafka.send("raw", records[start : start + CHUNK])
                if start <= label_moment < start + CHUNK:
                    self.kafka.send("rules", [rule], key=rule["name"])
                    self.kafka.send("labels", [{"template": template, "category": "travel"} for template in labels])
                time.sleep(PAUSE)

        with ThreadPoolExecutor(1) as pool:
            feeding = pool.submit(feed)
            self.kafka.wait_for(lambda: self.progress() > target, "mail to flow")
            time.sleep(self.chance.uniform(0, 0.2))
            fault(self)
            feeding.result()
        self.kafka.shared_by(*self.workers)
        self.kafka.settle()
        self.check()
        self.editions.append(len(self.good) + len(self.bad))

    def progress(self):
        return sum(worker.metric("mailstencil_mails_total") for worker in self.workers)

    def next_mail(self):
        ref, lot = str(len(self.good) + len(self.bad)), self.chance.random()
        options = {"headers": {"ref": ref}, "partition": self.chance.randrange(PARTITIONS)}
        if lot < 0.005:
            self.bad.add(ref)
            return b"", options
        if lot < 0.04:  # very much mail, but for one person too few
            template, recipient = "short of k", f"p{self.chance.randrange(SETTINGS.k - 1)}@example.com"
            raw = make_mail(f"<h1>Club minutes</h1><p>Copy {ref}</p>", sender="club@few.example", to=recipient)
        else:
            mail = next(self.stream)
            template, recipient, raw = mail.template, mail.recipient, mail.raw
        self.good[ref] = template
        self.audiences[template].add(recipient)
        self.unprocessed.append(self.logic.read(Mail(raw=raw, origin=ref, time=int(time.time() * 1000), ref=ref)))
        return raw, options

    def check(self):
        events = self.kafka.events()
        ids = defaultdict(set)
        for event in events:
            ids[event["ref"]].add(event["id"])
        letters = {dict(letter.headers()).get("ref", b"?").decode() for letter in self.kafka.read("dead-letters")}
        assert not self.good.keys() - ids.keys(), f"{len(self.good.keys() - ids.keys())} mails were lost"
        assert letters == self.bad, "the dead letters are not those of the bad mail"
        assert all(len(found) == 1 for found in ids.values()), "duplicates differ in their ids"
        self.repeats = len(events) - len(ids)

        self.clean_store.apply(self.clean.process(self.unprocessed).changes)
        self.unprocessed = []
        store = self.replay_changelog()
        state = State(store)
        domains, x_clusters = mail_counts(state)
        assert (domains, x_clusters) == mail_counts(State(self.clean_store)), "counts differ from a clean run's"
        heads = {key.split("/")[3]: head_of(state, key.split("/")[3]) for key in store if key.endswith("/head")}
        totals = defaultdict(int)
        for template, head in heads.items():
            totals[template.partition("-")[0]] += 0 if head.merged_into else head.mails
        assert totals == domains, "templates' counts do not add up to their domains'"
        assert sum(domains.values()) == len(self.good)

        early = {self.good[event["ref"]] for event in events if event["published"]}
        assert all(len(self.audiences[template]) >= SETTINGS.k for template in early), "a template passed k early"
        catalogue = {key.decode(): json.loads(value) for key, value in self.kafka.compacted("templates").items()}
        assert not any(entry["domain"] == "few.example" for entry in catalogue.values()), "a template passed k early"
        for event in events:
            if event["sender_domain"] == "few.example":
                due = sum(int(event["ref"]) >= first for first in self.editions)
                assert int(event["fields"].get("custom", {}).get("edition", 0)) >= due, "a rule was lost"
        registry = self.logic.templates(store).registry
        for template in self.labelled:
            template = resolve(state, template)
            assert registry.entry(template).pinned, "a label was lost from the state"
            assert catalogue[template]["pinned"], "a label was lost from the catalogue"
        self.published = sorted(template for template, head in heads.items() if head.published and not head.merged_into)

    def replay_changelog(self):
        store, positions = MemoryStore(), {}
        for record in self.kafka.read("templates-changelog"):
            store.apply({record.key().decode(): record.value()})
            if record.key() == b"!position":
                position = int(record.value())
                assert position > positions.get(record.partition(), -1), "older state overwrote newer"
                positions[record.partition()] = position
        return store

    def poke(self):
        """A little more mail, for a fault that waits on the workers' writing."""
        self.kafka.send("raw", [self.next_mail() for _ in range(CHUNK)])

    def victim(self):
        return self.workers.pop(self.chance.randrange(len(self.workers)))


def kill(trial):
    victim = trial.victim()
    victim.kill()
    trial.workers.append(trial.start(victim.state))


def kill_while_starting(trial):
    kill(trial)
    time.sleep(trial.chance.uniform(1, 6))
    trial.workers[-1].kill()
    trial.workers[-1] = trial.start(trial.workers[-1].state)


def join_and_leave(trial):
    trial.victim().stop()
    trial.workers.append(trial.start())


def wipe(trial):
    victim = trial.victim()
    victim.kill()
    shutil.rmtree(victim.state)
    trial.workers.append(trial.start(victim.state))


def compact(trial):
    """Both workers lose their disks, and recover from a changelog that the broker has compacted."""
    kafka = trial.kafka

    def places():
        return {(record.partition(), record.offset()) for record in kafka.read("templates-changelog")}

    kafka.wait_for(lambda: len({partition for partition, _ in places()}) == PARTITIONS)
    overwritten = places()
    kafka.configure(
        "templates-changelog", {"segment.ms": 200, "min.cleanable.dirty.ratio": 0, "delete.retention.ms": 1}
    )

    def compacted():
        trial.poke()  # a segment is closed, and so may be cleaned, only when a later record comes
        return len({partition for partition, _ in overwritten - places()}) == PARTITIONS

    kafka.wait_for(compacted, "the changelog to be compacted")
    for worker in trial.workers:
        worker.kill()
    kafka.configure("templates-changelog", {"segment.ms": 3_600_000, "delete.retention.ms": 3_600_000})
    trial.workers = [trial.start(), trial.start()]


def restart_broker(trial):
    trial.broker.stop()
    trial.broker.start()


def reject_writes(trial, suffix=None):
    """A worker whose write is refused must stop, and say why."""
    suffix = suffix or trial.chance.choice(["shapes", "classified", "templates-changelog"])
    kafka, workers = trial.kafka, trial.workers
    for worker in workers:
        worker.watched = False
    kafka.configure(suffix, {"max.message.bytes": 100})
    wait_for(lambda: trial.poke() or all(worker.process.poll() is not None for worker in workers), pause=0.3)
    kafka.configure(suffix, {"max.message.bytes": 8 << 20})
    for worker in workers:
        assert worker.exited() == 2 and f"MessageSizeTooLargeError: writing to {kafka.topic(suffix)}" in worker.log, (
            worker.log
        )
    trial.workers = [trial.start(worker.state) for worker in workers]


def freeze(trial):
    """A worker sleeps until the other has taken its partitions and written to them."""
    victim = trial.victim()
    victim.freeze()
    trial.kafka.shared_by(*trial.workers)
    trial.poke()
    trial.kafka.settle()
    victim.thaw()
    trial.workers.append(victim)
    trial.kafka.shared_by(*trial.workers)


def _outage(trial, node):
    """With a node away, new mail must get its events. Notes how long that took after Kafka's own failover."""
    brokers = trial.broker
    brokers.failed_over(node)
    started = time.monotonic()
    mails = [trial.next_mail() for _ in range(CHUNK * 4)]
    refs = {options["headers"]["ref"] for _, options in mails} - trial.bad
    with closing(Kafka(brokers.address(without=node), trial.kafka.folder, trial.kafka.prefix)) as others:
        others.workers, ours = trial.workers, others.workers  # a worker's exit ends the wait
        try:
            others.send("raw", mails)
            others.wait_for(lambda: refs <= {event["ref"] for event in others.events()}, "events after the failover")
        finally:
            others.workers = ours
    trial.outages.append(time.monotonic() - started)


def _victim_broker(trial):
    """The leader of a partition that all mail needs, or the group's coordinator."""
    topic = trial.chance.choice([trial.kafka.topic("shapes"), "__consumer_offsets"])
    return trial.broker.leader(topic)


def kill_leader(trial):
    trial.broker.kill(node := _victim_broker(trial))
    _outage(trial, node)
    trial.broker.nodes[node].start()
    trial.broker.in_sync()


def freeze_leader(trial):
    """SIGSTOP: the broker's connections stay open, and new ones are accepted, but nothing is answered."""
    trial.broker.freeze(node := _victim_broker(trial))
    try:
        _outage(trial, node)
    finally:
        trial.broker.thaw(node)
    trial.broker.in_sync()


def rolling_restart(trial):
    for broker in trial.broker.nodes.values():
        trial.poke()
        broker.stop()
        trial.poke()
        broker.start()
        trial.broker.in_sync()


BROKER_FAULTS = [kill_leader, freeze_leader, rolling_restart]  # these need ThreeBrokers
FAULTS = [kill, join_and_leave, wipe, freeze, compact, restart_broker, reject_writes]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    parser.add_argument("--laps", type=int, default=4, help="how often each fault strikes")
    parser.add_argument("--mails", type=int, default=3000, help="for each strike")
    parser.add_argument("--brokers", type=int, choices=[1, 3], default=1, help="with 3, brokers fail as well")
    options = parser.parse_args()
    print(f"seed {options.seed}", flush=True)
    with tempfile.TemporaryDirectory() as scratch:
        if options.brokers == 3:
            broker = ThreeBrokers(Path(scratch), properties={})
            kafka = Kafka(broker.address(), Path(scratch), client=CLIENT)
            faults = [*(fault for fault in FAULTS if fault is not restart_broker), *BROKER_FAULTS]
        else:
            broker = LocalBroker(Path(scratch, "broker"), free_port(), {"log.cleaner.backoff.ms": 500})
            kafka, faults = Kafka(f"127.0.0.1:{broker.port}", Path(scratch)), FAULTS
        try:
            broker.start()
            trial = Trial(kafka, broker, options.seed)
            faults = [*faults, kill_while_starting] * options.laps
            for fault in trial.chance.sample(faults, len(faults)):
                trial.round(fault, options.mails)
                print(
                    f"{fault.__name__:<20} holds: {len(trial.good):,} mails, {len(trial.bad)} dead letters, "
                    f"{len(trial.labelled)} labels, {trial.repeats:,} repeated events",
                    flush=True,
                )
            if trial.outages:
                print("seconds from a failover to the events of new mail:", *(f"{one:.1f}" for one in trial.outages))
        except BaseException:
            print(*(worker.log for worker in kafka.workers[-4:]), sep="\n")
            raise
        finally:
            kafka.close()
            broker.stop()


if __name__ == "__main__":
    main()
