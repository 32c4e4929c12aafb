"""How right the starter model is and how quick labelling is, on the labelled mail.

    python -m benchmarks.labels

Each labelled template counts once, by its first mail. Senders are halved by a hash of their domain: the starter's
material was written for the `development` half, and not for the `validation` half.
"""

import csv
import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from zlib import crc32

from benchmarks.baseline import MAIL, microseconds, originals, plain_hash, real_mail, replay
from mailstencil.models.categories.classifier import Classifier
from mailstencil.models.categories.dataset import LabelledMail, example_of, labelled_mail_of
from mailstencil.models.categories.evaluation import answer, summarise
from mailstencil.models.categories.labeller import Labeller
from mailstencil.models.categories.training import judge_example
from mailstencil.models.facet import Sighting
from mailstencil.models.mail.reader import Reader
from mailstencil.models.privacy.keys import Keys
from mailstencil.models.template_stage import TemplateStage
from mailstencil.schemas import Event, Settings
from mailstencil.schemas.mail import Mail
from mailstencil.schemas.shape import Shape

KEYS = Keys("benchmark")
READER = Reader(Settings(), KEYS)


def read(raw: bytes) -> Shape:
    return READER.read(Mail(raw=raw, origin="", time=0))


def report(name: str, cases: Sequence[LabelledMail]) -> None:
    model = Classifier().model
    result = summarise(answer(cases, model), "current", None)
    gaps: dict[int, float] = defaultdict(float)
    for case in cases:
        judgement, _ = judge_example(model, example_of([case]))
        gaps[int(judgement.confidence * 10)] += judgement.confidence - (case.category == judgement.category)
    error = sum(map(abs, gaps.values())) / len(cases)
    print(f"{name}: {len(cases)} templates, macro-F1 {result.macro_f1}, accuracy {result.accuracy}, ", end="")
    print(f"calibration error {error:.3f}\n    offer {result.offer}")
    print("   ", ", ".join(f"{category} {measures.f1:.2f}" for category, measures in result.categories.items()))


def quality() -> None:
    first: dict[str, dict[str, str]] = {}
    with (MAIL / "labels.csv").open(encoding="utf-8") as file:
        for row in csv.DictReader(file):
            first.setdefault(row["template"], row)
    halves: tuple[list[LabelledMail], list[LabelledMail]] = [], []
    for template, row in first.items():
        case = labelled_mail_of(read((MAIL / row["path"]).read_bytes()), template, row["category"], row["offer"] == "1")
        halves[crc32(row["sender_domain"].encode()) % 2].append(case)
    report("all", halves[0] + halves[1])
    report("development", halves[0])
    report("validation", halves[1])


class Timed(Labeller):
    seconds = 0.0

    def on_mail(self, sighting: Sighting, event: Event) -> None:
        start = time.process_time()
        super().on_mail(sighting, event)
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
