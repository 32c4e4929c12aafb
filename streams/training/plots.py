"""Draws the plots of `mailstencil evaluate`."""

from collections.abc import Mapping, Sequence
from math import ceil
from pathlib import Path

from ...models.categories.evaluation import Answer, curve, ranking
from ...models.errors import CannotRun
from ...schemas.evaluation import Evaluation, Method

# Each line has its own dashes as well as its colour, for print and for colour-blind readers.
LINES = {
    "current": ("model in use", "#8a8a8a", ":"),
    "template": ("templates", "#24527a", "-"),
    "x_cluster": ("x-clusters", "#2e9c8a", "--"),
    "sender": ("senders only", "#c4572e", "-."),
}


class Plots:
    """Made before the slow work, so that a missing library or a bad folder shows at once."""

    def __init__(self, folder: Path) -> None:
        try:
            from matplotlib.figure import Figure
        except ImportError:
            raise CannotRun("--plots needs matplotlib: pip install '.[plots]' in the checkout") from None
        folder.mkdir(parents=True, exist_ok=True)
        self._folder, self._figure = folder, Figure

    def curves(self, answers: Mapping[Method, Sequence[Answer]], names: Sequence[str]) -> Path:
        columns = min(len(names), 4)
        rows = ceil(len(names) / columns)
        figure = self._figure(figsize=(max(2.9 * columns, 6.5), 2.7 * rows + 0.7), layout="constrained")
        for number, name in enumerate(names):
            axes = figure.add_subplot(rows, columns, number + 1, xlim=(0, 1.02), ylim=(0, 1.04))
            for method, some in answers.items():
                truths, scores = ranking(some, name)
                recall, precision = curve(truths, scores)
                label, colour, dashes = LINES[method]
                axes.step([0, *recall], [precision[0], *precision], dashes, color=colour, label=label)
            axes.set_title(f"{name} ({truths.sum():,})", loc="left", fontsize=11)
            axes.spines[["top", "right"]].set_visible(False)
        figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=4, frameon=False)
        figure.supxlabel("Recall")
        figure.supylabel("Precision")
        figure.savefig(path := self._folder / "precision-recall.png", dpi=110)
        return path

    def confusion(self, evaluation: Evaluation) -> Path:
        truths = list(evaluation.confusion)
        answers = truths + sorted({name for row in evaluation.confusion.values() for name in row} - set(truths))
        counts = [[evaluation.confusion[truth].get(answer, 0) for answer in answers] for truth in truths]
        figure = self._figure(figsize=(3 + 0.55 * len(answers), 2 + 0.55 * len(truths)), layout="constrained")
        axes = figure.subplots()
        shades = axes.imshow([[count / sum(row) for count in row] for row in counts], cmap="Blues", vmin=0, vmax=1)
        for y, row in enumerate(counts):
            for x, count in enumerate(row):
                if count:
                    axes.text(x, y, str(count), ha="center", va="center", color="w" if count > sum(row) / 2 else "k")
        axes.set_xticks(range(len(answers)), answers, rotation=45, ha="right")
        axes.set_yticks(range(len(truths)), truths)
        axes.set(xlabel="Answer", ylabel="Your label", title=f"Templates, split by {evaluation.split}")
        figure.colorbar(shades, label="Share of the row", shrink=0.8)
        figure.savefig(path := self._folder / "confusion.png", dpi=110)
        return path
