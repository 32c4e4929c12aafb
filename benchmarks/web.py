"""How quickly the web app answers on a catalogue of 100,000 generated templates, beside one plain pass over their text.

python -m benchmarks.web [TEMPLATES]
"""

import random
import resource
import sys
import time

from msgspec import json

from mailstencil.schemas import Entry, Settings
from mailstencil.schemas.web import Filters, ListQuery, ReviewQuery
from mailstencil.streams.web.api import Api
from mailstencil.streams.web.live_catalogue import LiveCatalogue

DAYS = [f"2026-03-{day:02}" for day in range(1, 31)]


def entries(count):
    chance = random.Random(1)
    words = ["".join(chance.choices("aeiounrstlkmbd", k=chance.randint(3, 9))) for _ in range(5000)]
    for number in range(count):
        yield Entry(
            template=f"{number // 5:016x}-{chance.getrandbits(64):016x}",
            domain=f"shop{number // 5}.example",
            subject=f"Your {chance.choice(('order', 'bill', 'news'))} * {chance.choice(words)}",
            sample=[" ".join(chance.choices(words, k=7)) + " {money}" for _ in range(15)],
            mails=int(chance.paretovariate(1) * 25),
            confidence=chance.random(),
            traffic=dict.fromkeys(DAYS, 3),
        )


def cpu(work):
    start = time.process_time()
    work()
    return time.process_time() - start


def main():
    made = {entry.template: entry for entry in entries(int(sys.argv[1]) if sys.argv[1:] else 100_000)}
    baseline = cpu(lambda: [one for one in made.values() if "order" in "\n".join((one.subject, *one.sample)).lower()])
    catalogue = LiveCatalogue(None)
    api, changed = Api(None, catalogue, Settings()), next(iter(made.values()))

    def listing(**query):
        return lambda: json.encode(api.list_templates(ListQuery(**query)))

    for name, work in {
        "start": lambda: (catalogue.update(made), catalogue.snapshot()),
        "first page": listing(),
        "first page after a change": lambda: (catalogue.update({changed.template: changed}), listing()()),
        "search": listing(q="order shop12"),
        "search that all match": listing(q="your"),
        "pasted subject": listing(q="Your order A-1001 has shipped"),
        "sorted by confidence": listing(sort="confidence"),
        "end of an id": lambda: api.get_template(changed.template[-10:]),
        "review queue": lambda: api.review_queue(ReviewQuery()),
        "charts": lambda: api.overview(Filters()),
    }.items():
        seconds = cpu(work)
        print(f"{name:<28}{1000 * seconds:7.0f} ms of CPU{seconds / baseline:7.1f}× the baseline")
    print(f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10} MB")


if __name__ == "__main__":
    main()
