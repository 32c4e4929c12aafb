"""How right and how quick the extraction of fields is.

    python -m benchmarks.fields

Learned rules are scored on generated mail, whose every field is known. Speed is taken on that and on real mail.
"""

import gc
import time
from collections import Counter
from collections.abc import Iterable

from benchmarks.baseline import microseconds, originals, plain_hash, real_mail, replay
from mailstencil.models.categories.labeller import Labeller
from mailstencil.models.facet import Sighting
from mailstencil.models.fields.extractor import Extractor
from mailstencil.models.logic import Logic
from mailstencil.models.privacy.keys import Keys
from mailstencil.models.template_stage import TemplateStage
from mailstencil.schemas import Event, Settings
from mailstencil.schemas.mail import Mail
from mailstencil.streams.demo import generate
from mailstencil.streams.demo.contents import annotated

MAILS = 6000
BATCH = 100
LOGIC = Logic(Settings(), Keys("benchmark"))


class Timed(Extractor):
    seconds = 0.0

    def on_mail(self, sighting: Sighting, event: Event) -> None:
        start = time.thread_time()
        super().on_mail(sighting, event)
        Timed.seconds += time.thread_time() - start


class Store(dict[str, bytes | None]):
    def scan(self, prefix: str, after: str, limit: int) -> list[str]:
        return sorted(key for key, value in self.items() if value and key.startswith(prefix) and key > after)[:limit]


class Run:
    """One partition, from empty state."""

    def __init__(self) -> None:
        self._store = Store()
        self._stage = TemplateStage(
            self._store,
            LOGIC.settings,
            LOGIC.keys,
            lambda context: [Labeller(context, LOGIC.classifier), Timed(context)],
        )
        self.microseconds = 0.0  # of extraction, for each mail of the last call

    def take(self, raws: Iterable[bytes]) -> list[Event]:
        shapes = [LOGIC.reader.read(Mail(raw=raw, origin="", time=0)) for raw in raws]
        Timed.seconds, events = 0, []
        for start in range(0, len(shapes), BATCH):
            outcome = self._stage.process(shapes[start : start + BATCH])
            self._store |= outcome.changes
            events += outcome.results
        self.microseconds = Timed.seconds / len(shapes) * 1e6
        return events


def quality() -> float:
    """Print the success of rules made on one half of a stream, on the other. Returns the time for each mail."""
    mails, run = list(generate(MAILS)), Run()
    run.take(mail.raw for mail in mails[: MAILS // 2])
    later = mails[MAILS // 2 :]
    counts: Counter[str] = Counter()
    for mail, event in zip(later, run.take(mail.raw for mail in later), strict=True):
        right = (annotated(event.fields), event.kind) == (mail.fields, mail.kind)
        counts["right"] += right
        if mail.kind and "markup" not in event.field_sources.values():
            success = right and "text" not in event.field_sources.values()
            counts.update(attempts=1, successes=success)
            if mail.fields.items:
                counts.update(lists=1, lists_read=success)
    print(f"generated mail, the last {len(later):,} of {MAILS:,}; a success has every field and the kind right")
    print(f"  by learned rules alone: {counts['successes'] / counts['attempts']:.2%} of {counts['attempts']:,} mails")
    print(f"  of those with line items: {counts['lists_read'] / counts['lists']:.2%} of {counts['lists']:,}")
    print(f"  by all sources: {counts['right'] / len(later):.2%} of all mails")
    return run.microseconds


def speed(generated: float) -> None:
    templates, run, figures = originals(), Run(), {}
    mails = real_mail()
    run.take(mails[::2])
    run.take(mails[1::2])
    figures["real mail, each seen once"] = run.microseconds
    run.take(replay(templates, 130))
    run.take(replay(templates, 60, first=130))
    figures["known template, real mail with new digits"] = run.microseconds
    figures["known template, generated mail with new names, items and dates"] = generated
    baseline = microseconds(plain_hash, list(replay(templates, 5)))
    for name, figure in figures.items():
        print(f"{name}: {figure:,.0f} us, {figure / baseline:.3f} of the baseline's {baseline:,.0f} us")


if __name__ == "__main__":
    gc.set_threshold(100_000)  # as the command line does; else searches of all the mail held here count as extraction
    speed(quality())
