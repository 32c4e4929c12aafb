"""The paper's figure 2: how many rows of each length are junk."""

from collections import Counter
from pathlib import Path

from ...models.errors import CannotRun
from ...schemas.tables import Verdict

STEP = 10  # characters in a bar
LONGEST = 600  # longer rows share the last bar
SUFFIXES = (".png", ".svg", ".pdf")


class Histogram:
    def __init__(self, path: Path) -> None:
        """Fails now, and not after a long run, if the picture cannot be made."""
        if path.suffix.lower() not in SUFFIXES:
            raise CannotRun(f"{path}: the name of the picture must end in {', '.join(SUFFIXES)}")
        if not path.parent.is_dir():
            raise CannotRun(f"{path.parent}: no such folder")
        try:
            from matplotlib.figure import Figure
        except ImportError:
            raise CannotRun("the histogram needs matplotlib: run pip install '.[plots]' in the checkout") from None
        self._path, self._figure = path, Figure(figsize=(8, 4.6), layout="constrained")
        self.counts: dict[bool, Counter[int]] = {True: Counter(), False: Counter()}

    def add(self, verdicts: list[Verdict]) -> None:
        for verdict in verdicts:
            length = len(" ".join(filter(None, verdict.cells)))
            self.counts[verdict.junk][min(length, LONGEST) // STEP * STEP] += 1

    def save(self) -> None:
        top, bottom = self._figure.subplots(2, 1, sharex=True)
        for axes, junk, colour in ((top, True, "#c4572e"), (bottom, False, "#24527a")):
            counts = self.counts[junk]
            axes.bar(list(counts), list(counts.values()), width=STEP * 0.9, align="edge", color=colour)
            axes.set_title(f"{'Junk' if junk else 'Kept'}: {counts.total():,} rows", loc="left", fontsize=11)
            axes.set_ylabel("Rows")
            axes.spines[["top", "right"]].set_visible(False)
        ticks = range(0, LONGEST + 1, 100)
        bottom.set_xticks(ticks, [f"{tick}+" if tick == LONGEST else str(tick) for tick in ticks])
        bottom.set_xlim(-STEP / 2, LONGEST + 2 * STEP)
        bottom.set_xlabel("Row length in characters")
        self._figure.savefig(self._path, dpi=110)
