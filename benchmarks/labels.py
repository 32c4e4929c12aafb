"""How right and how quick labelling is, on the labelled mail.

    python -m benchmarks.labels

Each labelled template counts once, by its first mail. Senders are halved by a hash of their domain: the misses of the
`studied` half were read while the starter model was made, and those of the `scored` half never were.
"""

import csv
import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from statistics import mean
from zlib import crc32

from benchmarks.baseline import MAIL, microseconds, originals, plain_hash, real_mail, replay
from mailstencil.models.categories.classifier import Classifier, Judgement, Model
from mailstencil.models.categories.labeller import Labeller
from mailstencil.models.categories.offers import MAIL_THRESHOLD
from mailstencil.models.categories.training import example_from, fit, judge_example
from mailstencil.models.facet import Sighting, domain_of
from mailstencil.models.mail.reader import Reader
from mailstencil.models.privacy.keys import Keys
from mailstencil.models.template_stage import TemplateStage
from mailstencil.schemas import Event, Settings
from mailstencil.schemas.learning import Example
from mailstencil.schemas.mail import Mail
from mailstencil.schemas.shape import Shape

KEYS = Keys("benchmark")
READER = Reader(Settings(), KEYS)
Result = tuple[Example, Judgement, float]


def read(raw: bytes) -> Shape:
    return READER.read(Mail(raw=raw, origin="", time=0))


def examples() -> list[Example]:
    first: dict[str, dict[str, str]] = {}
    with (MAIL / "labels.csv").open(encoding="utf-8") as file:
        for row in csv.DictReader(file):
            first.setdefault(row["template"], row)
    return [
        example_from(
            f"{crc32(row['sender_domain'].encode())}-{number}",
            [read((MAIL / row["path"]).read_bytes())],
            row["category"],
            row["offer"] == "1",
        )
        for number, row in enumerate(first.values())
    ]


def judged(model: Model, some: Iterable[Example]) -> list[Result]:
    return [(example, *judge_example(model, example)) for example in some]


def measures(pairs: Sequence[tuple[bool, bool]]) -> tuple[float, float, float]:
    """Precision, recall and F1 of (truth, answer) pairs."""
    hits, true, given = sum(t and a for t, a in pairs), sum(t for t, _ in pairs), sum(a for _, a in pairs)
    return hits / max(given, 1), hits / max(true, 1), 2 * hits / max(true + given, 1)


def report(name: str, results: Sequence[Result]) -> None:
    names = sorted({example.category or "" for example, _, _ in results})
    f1 = {c: measures([(e.category == c, j.category == c) for e, j, _ in results])[2] for c in names}
    precision, recall, _ = measures([(bool(e.offer), offer >= MAIL_THRESHOLD) for e, _, offer in results])
    gaps: dict[int, float] = defaultdict(float)
    for example, judgement, _ in results:
        gaps[int(judgement.confidence * 10)] += judgement.confidence - (example.category == judgement.category)
    print(
        f"{name}: {len(results)} templates, macro-F1 {mean(f1.values()):.3f},",
        f"accuracy {mean(e.category == j.category for e, j, _ in results):.3f},",
        f"calibration error {sum(map(abs, gaps.values())) / len(results):.3f},",
        f"{sum(bool(e.offer) for e, _, _ in results)} offers at precision {precision:.2f} and recall {recall:.2f}",
    )
    print("   ", ", ".join(f"{category} {score:.2f}" for category, score in f1.items()))


def quality() -> None:
    every = examples()
    results = judged(Classifier().model, every)
    report("starter", results)
    for half, name in enumerate(("studied", "scored")):
        report(f"starter, {name}", [result for result in results if int(domain_of(result[0].template)) % 2 == half])
    for name, group in (("template", str), ("sender", domain_of)):
        folds = [crc32(group(example.template).encode()) % 5 for example in every]
        results = []
        for held in range(5):
            model = Model(fit(example for example, fold in zip(every, folds, strict=True) if fold != held))
            results += judged(model, (example for example, fold in zip(every, folds, strict=True) if fold == held))
        report(f"trained, five-fold by {name}", results)


class Timed(Labeller):
    seconds = 0.0

    def see(self, sighting: Sighting, event: Event) -> None:
        start = time.process_time()
        super().see(sighting, event)
        Timed.seconds += time.process_time() - start


class NoStore:
    def get(self, key: str) -> None:
        return None

    def scan(self, prefix: str, after: str, limit: int) -> list[str]:
        return []


def speed() -> None:
    classifier, mails, templates = Classifier(), real_mail(), originals()
    stage = TemplateStage(NoStore(), Settings(), KEYS, lambda context: [Timed(context, classifier)])

    def labelling(raws: Iterable[bytes]) -> float:
        Timed.seconds = 0
        count = sum(len(stage.process([read(raw)]).results) for raw in raws)
        return Timed.seconds / count * 1e6

    shapes = dict(zip(mails, map(read, mails), strict=True))
    baseline = microseconds(plain_hash, list(replay(templates, 5)))
    figures = {"features of a real mail": microseconds(lambda raw: classifier.read(shapes[raw]), mails)}
    figures["first mail of a template"] = labelling(replay(templates, 1))
    labelling(replay(templates, 130, first=1))
    figures["mail of a known template"] = labelling(replay(templates, 100, first=131))
    for name, figure in figures.items():
        print(f"{name}: {figure:,.0f} us, {figure / baseline:.3f} of the baseline's {baseline:,.0f} us")


if __name__ == "__main__":
    speed()
    quality()
