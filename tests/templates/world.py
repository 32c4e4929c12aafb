"""A templates stage over a store in memory, and mail to feed it."""

import random
from collections import Counter
from itertools import count

from mailstencil.models.mail.reader import Reader
from mailstencil.models.privacy.keys import Keys
from mailstencil.models.template_stage import TemplateStage
from mailstencil.models.templates.counters import partition_counts
from mailstencil.models.templates.records import all_templates, head_of
from mailstencil.schemas.mail import Mail, Rejected
from mailstencil.schemas.messages import Tick
from mailstencil.schemas.settings import Settings
from tests.support import SECRET, MemoryStore
from tests.templates.mail_counts import mail_counts

DAY = 86_400_000
START = 1_800_000_000_000
NAMES = ["Ann", "Bo", "Cyd", "Dov", "Eli", "Flo", "Gus", "Hal", "Ida", "Jo", "Kit", "Lev"]
PRODUCTS = ["Copper Kettle", "Wool Socks", "Desk Lamp", "Garden Hose", "Chess Set", "Rain Hat", "Oak Shelf"]
FOOTER = "<div><small>You get this mail because you have an account with us. We never ask for a password.</small></div>"
ORDERED = "we have your order and will write again when it leaves the warehouse"
DELIVERED = "the courier left your parcel at the door earlier this afternoon"


def prose(seed, words):
    chance = random.Random(seed)
    return " ".join("".join(chance.choices("abcdefghiklmnoprstuvw", k=6)) for _ in range(words))


def receipt(number, says=ORDERED, items=2, extra=""):
    rows = "".join(
        f"<tr><td>{PRODUCTS[(number + item) % 7]}</td><td>${number + item + 3}.{number % 90 + 10}</td></tr>"
        for item in range(items)
    )
    return (
        f"<h1>Shop</h1><p>Hi {NAMES[number % 12]}, {says}.</p><p>Order <b>A-{1000 + number}</b></p>"
        f"<table>{rows}<tr><th>Total</th><td>${number + 100}.00</td></tr></table>{extra}{FOOTER}"
    )


class World:
    def __init__(self, secret=SECRET, facets=lambda context: [], **settings):
        self.settings = Settings(**{"k": 3} | settings)
        self.keys = Keys(secret)
        self.store = MemoryStore()
        self.topic = {}  # the compacted catalogue; None is a tombstone
        self.sent = 0
        self.time = START
        self._facets = facets
        self._reader = Reader(self.settings, self.keys)
        self._numbers = count()
        self.restart()

    def restart(self):
        self.stage = TemplateStage(self.store, self.settings, self.keys, self._facets)
        self.state = self.stage.context.state

    def shape(self, body, subject="Your order", sender="Shop <mail@shop.example>", to=None, head="", kind="html"):
        """Unless `to` is given, each mail has another recipient. An empty one is nobody."""
        number = next(self._numbers)
        raw = f"From: {sender}\nSubject: {subject}\n{head}Content-Type: text/{kind}; charset=utf-8\n\n{body}"
        to = f"person{number}" if to is None else to
        return self._reader.read(Mail(raw=raw.encode(), origin="", time=self.time, recipient=to, ref=str(number)))

    def feed(self, messages):
        outcome = self.stage.process(messages)
        assert not [result for result in outcome.results if isinstance(result, Rejected)]
        self.store.apply(outcome.changes)
        self.topic |= outcome.entries
        self.sent += len(outcome.entries)
        return outcome.results

    def send(self, *args, **kwargs):
        return self.feed([self.shape(*args, **kwargs)])[0]

    def receipts(self, numbers, **kwargs):
        return self.feed([self.shape(receipt(number), f"Your order A-{1000 + number}", **kwargs) for number in numbers])

    def tick(self, days=0):
        self.time += days * DAY
        self.feed([Tick(time=self.time)])

    @property
    def counts(self):
        return partition_counts(self.state)

    @property
    def catalogue(self):
        return {entry.template: entry for entry in self.stage.registry.entries()}

    def holds(self, text):
        return any(text.encode() in key.encode() + value for key, value in self.store.items())

    def check(self):
        """The census equals a count from scratch, and after a tick the topic equals the state."""
        self.tick()
        assert {name: entry for name, entry in self.topic.items() if entry} == self.catalogue
        heads = [head_of(self.state, template) for template in all_templates(self.state)]
        kinds = Counter(key.split("/")[2] for key in self.store if key.startswith("d/"))
        found = self.counts
        assert [found.domains, found.x_clusters, found.stripped, found.m_clusters] == [
            kinds[kind] for kind in ("domain", "x", "s", "p")
        ]
        assert found.templates == len(heads)
        assert found.templates == found.made - found.expired - found.evicted - found.forgotten - found.merged
        assert found.past_k == sum(head.past_k for head in heads)
        assert found.published == sum(not entry.merged_into for entry in self.catalogue.values())
        assert found.sizes == Counter(1 << head.mails.bit_length() - 1 for head in heads)
        by_domain, by_x_cluster = mail_counts(self.state)
        assert sum(by_domain.values()) == sum(by_x_cluster.values()) == sum(head.mails for head in heads)
        for key in self.store:
            if "/t/" in key:
                head = head_of(self.state, key.split("/")[3])
                assert head
                assert head.merged_into is None or head_of(self.state, head.merged_into).merged_into is None


def templates(events):
    return {event.template for event in events}
