"""Speed and memory of `mailstencil tables`, as a whole process, on generated rows and on ten times as many.

    python -m benchmarks.tables [ROWS]

Rows a second are from the CPU time that the extra rows add, so start-up is left out. The baseline reads the same CSV
with `csv` and writes each row with `json`, judging nothing.
"""

import csv
import html
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from random import Random

from mailstencil.models.tables.examples import example_rows

COMMAND = [sys.executable, "-m", "mailstencil.streams", "tables"]
BASELINE = [
    sys.executable,
    "-c",
    "import csv, json, sys\nfor row in csv.reader(open(sys.argv[1], encoding='utf-8')): print(json.dumps(row))",
]
# A child's peak memory starts from its parent's, so a bare interpreter stands between us and what is measured.
METER = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, used.ru_maxrss / (1 << 20 if sys.platform == "darwin" else 1 << 10))"""


def write(folder: Path, count: int) -> dict[str, Path]:
    """One long table in each format. Few cells repeat, so the cache of cells is little help."""
    paths = {kind: folder / f"{count}.{kind}" for kind in ("csv", "html", "jsonl")}
    with (
        paths["csv"].open("w", encoding="utf-8", newline="") as sheet,
        paths["html"].open("w", encoding="utf-8") as page,
        paths["jsonl"].open("w", encoding="utf-8") as lines,
    ):
        page.write("<table>")
        for cells, _ in example_rows(Random(1), count):
            csv.writer(sheet).writerow(cells + [""] * (4 - len(cells)))
            page.write("<tr>" + "".join(f"<td>{html.escape(cell)}</td>" for cell in cells) + "</tr>\n")
            lines.write(json.dumps({"cells": cells}) + "\n")
    return paths


def measure(command: list[str], path: Path) -> list[float]:
    """CPU seconds and peak memory in MB, of the quickest of three runs: a busy machine only ever adds time."""
    runs = (subprocess.check_output([sys.executable, "-c", METER, *command, path]) for _ in range(3))
    return min([float(figure) for figure in run.split()] for run in runs)


def main() -> None:
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 10_000
    with tempfile.TemporaryDirectory() as folder:
        small, large = write(Path(folder), count), write(Path(folder), 10 * count)
        print(f"{'':10}{'rows/s':>10}{'x baseline':>12}{f'MB at {count:,}':>16}{f'MB at {10 * count:,}':>16}")
        plain = 0.0
        for name, command, kind in [("baseline", BASELINE, "csv"), *((kind, COMMAND, kind) for kind in small)]:
            (short, least), (long, most) = measure(command, small[kind]), measure(command, large[kind])
            each = (long - short) / (9 * count)
            plain = plain or each
            print(f"{name:10}{1 / each:10,.0f}{each / plain:12.1f}{least:16.0f}{most:16.0f}")


if __name__ == "__main__":
    main()
