"""How right the shipped models are on mail that nothing was fitted to.

    python -m benchmarks.unfitted

`unfitted.txt` holds model-written mails of invented senders, in the form of `tests/cases/fresh`. Only totals are
printed. Whoever reads a miss and mends it must move that mail to the tests, and write a new one in its place.
"""

from collections import Counter
from pathlib import Path

from mailstencil.models.logic import Logic
from mailstencil.models.privacy.keys import Keys
from mailstencil.schemas import Settings
from tests.cases.test_fresh import expected, misses


def main() -> None:
    logic, counts = Logic(Settings(), Keys("benchmark")), Counter[str]()
    mails = [mail.splitlines() for mail in Path(__file__).with_suffix(".txt").read_text("utf-8").split("\n\n")]
    for mail in mails:
        wrong = misses(logic, mail)
        counts["whole"] += not wrong
        for path in expected(mail):
            sort = "categories" if path == "category" else "values"
            counts[sort] += 1
            counts[f"right {sort}"] += path not in wrong
            counts[f"left out {sort}"] += path in wrong and wrong[path] is None
    print(f"mails with everything right: {counts['whole']} of {len(mails)}")
    print(f"right categories: {counts['right categories']} of {counts['categories']}")
    print(f"right values: {counts['right values']} of {counts['values']}; {counts['left out values']} more left out")


if __name__ == "__main__":
    main()
