"""Receipts of one shop, whose labels are in no word list, and a partition to send them to."""

import json
import random
from dataclasses import dataclass
from functools import cache

from mailstencil.models.fields.teaching import teach
from mailstencil.models.logic import Logic
from mailstencil.models.privacy.keys import Keys
from mailstencil.schemas import Event, Settings
from mailstencil.schemas.mail import Mail
from mailstencil.schemas.messages import Taught
from tests.support import SECRET, MemoryStore, make_mail

NAMES = ["Ann Lee", "Bo Berg", "Cy de Vries", "Dara Okafor", "Eli Roth", "Fay Wong", "Gus Hall", "Hana Sato", "Ivo Kos"]
GOODS = ["Brass lamp", "Back to School kit", "The Hobbit", "Wick", "Glass shade 40 cm", "Oil (1 litre)", "Fuse"]
TOWNS = ["Oslo", "Rome", "New York", "Leeds", "Porto", "Graz", "San Jose"]
CODE, SUM = "Glyph", "Quantum"


@dataclass
class Sale:
    number: int
    name: str
    code: str
    items: list[tuple[str, int, str]]
    total: str
    day: int
    towns: list[str]
    rebate: str | None


def sale(number, items=None, rebate=None):
    chance = random.Random(number)
    goods = chance.choices(GOODS, k=items) if items else chance.sample(GOODS, 1 + number % 3)
    rows = [(name, chance.choice([1, 1, 1, 2]), f"{chance.randint(3, 90)}.{chance.randint(10, 99)}") for name in goods]
    total = f"{chance.randint(300, 900)}.{chance.randint(10, 99)}"
    code = f"S-{chance.randint(10_000, 99_999)}"
    return Sale(number, NAMES[number % len(NAMES)], code, rows, total, 1 + number % 27, chance.sample(TOWNS, 2), rebate)


def markup(code, total):
    order = {"@type": "Order", "orderNumber": code, "price": total, "priceCurrency": "EUR"}
    return f'<script type="application/ld+json">{json.dumps({"@context": "https://schema.org"} | order)}</script>'


def html(sale, marked="", total=True, extra=""):
    rows = "".join(f"<tr><td>{name}</td><td>{count}</td><td>€{price}</td></tr>" for name, count, price in sale.items)
    rebate = f"<tr><td>Moon bonus</td><td>€{sale.rebate}</td></tr>" if sale.rebate else ""
    summed = f"<tr><td>{SUM}</td><td>€{sale.total}</td></tr>" if total else ""
    return (
        f"<html><head>{marked}</head><body><h1>Moon Lamps</h1><p>Hi {sale.name}, thank you for shopping with us.</p>"
        f"{extra}<p>{CODE}: <b>{sale.code}</b></p><p>Placed: {sale.day} March 2026</p>"
        f"<p>Your things travel from {sale.towns[0]} to {sale.towns[1]} by cart.</p>"
        f"<table><tr><th>Thing</th><th>Count</th><th>Each</th></tr>{rows}</table>"
        f"<table><tr><td>Cartage</td><td>€{sale.day + 1}.05</td></tr>{rebate}{summed}"
        f"<tr><td>Moon credit</td><td>€{sale.day + 950}.00</td></tr></table>"
        "<p>The lamps are packed by hand, and we write again when they leave.</p>"
        "<p>Moon Lamps, 12 Crater Row. Call 020 7946 0000.</p></body></html>"
    )


def text(sale):
    rows = "\n".join(f"{count} x {name} €{price}" for name, count, price in sale.items)
    rebate = f"Moon bonus: €{sale.rebate}\n" if sale.rebate else ""
    return (
        f"Hi {sale.name}, thank you for shopping with us.\n\n{CODE}: {sale.code}\nPlaced: {sale.day} March 2026\n\n"
        f"Your things travel from {sale.towns[0]} to {sale.towns[1]} by cart.\n\n{rows}\n\n"
        f"Cartage: €{sale.day + 1}.05\n{rebate}{SUM}: €{sale.total}\n\n"
        "The lamps are packed by hand, and we write again when they leave.\n\nMoon Lamps, 12 Crater Row.\n"
    )


def redesigned(sale):
    """The same labels in another layout, among other words."""
    rows = "".join(f"<li><span>{name}</span> <i>€{price}</i></li>" for name, _, price in sale.items)
    return (
        f"<section><header><h2>A new look for Moon Lamps</h2></header><article><div>Hi {sale.name}, thank you for "
        f"shopping with us.</div><dl><dt>{CODE}</dt><dd>{sale.code}</dd><dt>Cartage</dt><dd>€{sale.day + 1}.05</dd>"
        f"<dt>{SUM}</dt><dd><strong>€{sale.total}</strong></dd></dl><ul>{rows}</ul></article>"
        "<footer><small>The lamps are packed by hand, and we write again when they leave.</small></footer></section>"
    )


def mail(body, number, **headers):
    part = {"html" if body.startswith("<") else "text": body}
    usual = {"sender": "Moon Lamps <post@moon.example>", "subject": "From the Moon", "to": f"p{number}@example.com"}
    return make_mail(**part, **usual | headers)


@cache
def logic_for(settings):
    return Logic(settings, Keys(SECRET))


class Partition:
    def __init__(self, **settings):
        self.logic, self.store, self.sent = logic_for(Settings(**settings)), MemoryStore(), 0
        self.restart()

    def restart(self):
        self.stage = self.logic.templates(self.store)

    def shape(self, body, **headers):
        self.sent += 1
        return self.logic.read(Mail(raw=mail(body, self.sent, **headers), origin="", time=self.sent))

    def take(self, message):
        outcome = self.stage.process([message])
        self.store.apply(outcome.changes)
        return outcome.results[0]

    def send(self, body, **headers):
        event = self.take(self.shape(body, **headers))
        assert isinstance(event, Event), event
        return event

    def teach(self, body, values, **headers):
        taught = teach(self.shape(body, **headers), list(values.items()), self.logic.keys)
        assert self.take(Taught(lessons=[one.lesson for one in taught], domain=self.domain)) is None
        return taught

    @property
    def domain(self):
        return self.logic.keys.domain("moon.example")

    def entry(self, event):
        return self.stage.registry.entry(event.template)
