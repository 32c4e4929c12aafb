"""What `--slots` adds to the CPU time of a run, once the templates are known.

python -m benchmarks.slots
"""

import gc
import time
from collections.abc import Sequence

from msgspec import json

from benchmarks.baseline import originals, replay
from benchmarks.fields import BATCH, Store
from mailstencil.models.logic import Logic
from mailstencil.models.privacy.keys import Keys
from mailstencil.schemas import Settings
from mailstencil.schemas.mail import Mail
from mailstencil.streams.demo import generate


class Run:
    """From bytes to JSON. It has its own secret, so that it gains nothing from the hashes of another."""

    def __init__(self, slots: bool) -> None:
        self._logic, self._store = Logic(Settings(slots=slots), Keys(f"benchmark {slots}")), Store()
        self._stage = self._logic.templates(self._store)
        self.templates: set[str] = set()

    def seconds(self, raws: Sequence[bytes]) -> float:
        start = time.process_time()
        outcome = self._stage.process([self._logic.read(Mail(raw=raw, origin="", time=0)) for raw in raws])
        self._store |= outcome.changes
        json.Encoder().encode_lines(outcome.results)
        taken = time.process_time() - start
        self.templates.update(event.template for event in outcome.results)
        return taken


def compare(name: str, raws: Sequence[bytes]) -> None:
    """The first half is learned from. The runs take turns to go first, since the second finds warm caches."""
    runs, seconds = {slots: Run(slots) for slots in (False, True)}, {False: 0.0, True: 0.0}
    for turn, start in enumerate(range(0, len(raws), BATCH)):
        for slots in sorted(runs, reverse=bool(turn % 2)):
            taken = runs[slots].seconds(raws[start : start + BATCH])
            seconds[slots] += taken if 2 * start >= len(raws) else 0
    without, with_slots = (seconds[slots] / len(raws) * 2e6 for slots in (False, True))
    print(f"{name}: {without:,.0f} us, and {with_slots:,.0f} us with slots: {with_slots / without:.2f} times")


if __name__ == "__main__":
    gc.set_threshold(100_000)
    compare("real mail with new digits", list(replay(originals(), 80)))
    compare("generated mail with new names, items and dates", [mail.raw for mail in generate(6000)])
