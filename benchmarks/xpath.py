"""Why rules' XPaths are not run by lxml: CPU seconds of both evaluators, on a mail that is one long table.

    python -m benchmarks.xpath

lxml has no limit on an XPath's work. The only way to stop one is an exception from a Python function that it calls,
so the last column adds to every step a predicate that raises once it has been called as often as a rule has steps.
"""

import re
from collections.abc import Callable
from functools import partial
from itertools import count
from time import process_time

from lxml import etree

from mailstencil.models.rules.index import RULE_STEPS
from mailstencil.models.rules.tree import StepLimitError, Tree
from mailstencil.models.rules.xpath import compile_xpath

ROW = "<tr><td>Total</td><td>1</td></tr>"
CASES = {"//td/following::td": (500, 1000), "//td/following::b": (5000, 10_000), "//td/text() | //td": (9500, 19_000)}


def timed(run: Callable[[], object]) -> str:
    start, note = process_time(), ""
    try:
        run()
    except StepLimitError:
        note = ", stopped"
    return f"{process_time() - start:.2f}{note}"


def with_counter(root: etree._Element, xpath: str) -> object:
    calls = count()

    def step(_: object) -> bool:
        if next(calls) > RULE_STEPS:
            raise StepLimitError
        return True

    return root.xpath(re.sub(r"\b(td|b|text\(\))", r"\1[step()]", xpath), extensions={(None, "step"): step})


def main() -> None:
    print("| XPath | Rows | Ours | lxml | lxml, counting steps |\n| --- | --- | --- | --- | --- |")
    for xpath, sizes in CASES.items():
        for rows in sizes:
            root = etree.HTML(f"<table>{ROW * rows}</table>")
            tree = Tree(root)
            tree.steps = RULE_STEPS
            ours = partial(compile_xpath(xpath).run, tree, 0, 1, 1)
            times = map(timed, (ours, partial(root.xpath, xpath), partial(with_counter, root, xpath)))
            shown = xpath.replace("|", r"\|")
            print(f"| `{shown}` | {rows:,} | {' | '.join(times)} |")


if __name__ == "__main__":
    main()
