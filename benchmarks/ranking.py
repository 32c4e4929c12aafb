"""How many of a language's totals the ranker finds without that language's phrase lists.

    python -m benchmarks.ranking [--unseen] [CODE...]

The mails are new renderings of the annotated texts. The shipped weights have learned those texts' words. With
`--unseen`, the weights of `total` are trained anew without the language, so nothing of it is known.
"""

import subprocess
import sys

from mailstencil.models import languages

BROAD = ("de", "en", "es", "fr", "pt")
SEEDS = (100, 101)  # training takes the first few


def measure(code: str, unseen: bool) -> tuple[float, float, int]:
    """Precision, recall and the number of totals. Languages are loaded once, so each needs a process."""
    languages.configure(without_phrases=(code,))
    from mailstencil.models.fields import ranking
    from mailstencil.models.fields.page import Page
    from mailstencil.models.fields.reading import read_fields
    from mailstencil.models.fields.starter import training

    if unseen:
        others = [pair for pair in training.read_mails(range(2)) if pair[0].language != code]
        ranking.models()["total"] = ranking.Model(training.fit("total", training.examples(others, ["amount"])))
    given = right = wanted = 0
    for mail, shape in training.read_mails(SEEDS, code):
        found = training.true_values(read_fields(Page(shape), mail.category, judge=None).fields, "total")
        true = training.true_values(mail.truth, "total")
        given, right, wanted = given + len(found), right + len(found & true), wanted + len(true)
    return right / given, right / wanted, wanted


if __name__ == "__main__":
    flags = [word for word in sys.argv[1:] if word == "--unseen"]
    codes = [word for word in sys.argv[1:] if word not in flags] or BROAD
    if len(codes) == 1:
        print("{}: precision {:.2f}, recall {:.2f} of {} totals".format(codes[0], *measure(codes[0], bool(flags))))
    else:
        for code in codes:
            subprocess.run([sys.executable, "-m", "benchmarks.ranking", *flags, code], check=True)
