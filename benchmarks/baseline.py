"""What the benchmarks share: the plain way to hash a mail, real mail replayed with fresh values, and a fair timer."""

import csv
import email
import email.policy
import hashlib
import mailbox
import quopri
import random
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import cycle, islice
from pathlib import Path
from typing import Literal, NamedTuple

from lxml import etree

MAIL = Path(__file__).resolve().parents[2] / "shared" / "mail"
SAMPLE = 600  # mails through which the baseline's process goes round
Novelty = Literal["values", "links", "skeleton", "template"]

_MARKUP = re.compile(r"(<style\b.*?</style>|<script\b.*?</script>|<[^>]*>|&#?\w+;)", re.DOTALL | re.IGNORECASE)
_NUMBER = re.compile(r"\d{3,}")
_URL = re.compile(r"""(\b(?:href|src)=["']https?://[^"']*)""", re.IGNORECASE)
_BODY_END = re.compile(r"</body>|\Z", re.IGNORECASE)


class Original(NamedTuple):
    """One real mail, reduced to what a replay keeps."""

    domain: str
    html: str


def html_body(raw: bytes) -> str:
    """The HTML of a mail, by the standard library."""
    part = email.message_from_bytes(raw, policy=email.policy.default).get_body(preferencelist=("html",))
    return part.get_content() if part else ""


def plain_hash(raw: bytes) -> str:
    """The baseline: the standard library's `email`, lxml, `getpath` for each text, and MD5."""
    parser = etree.HTMLParser(encoding="utf-8", remove_comments=True)
    tree = etree.fromstring(html_body(raw).encode() or b"<html/>", parser).getroottree()
    xpaths = [tree.getpath(text.getparent()) for text in tree.xpath("//text()[normalize-space()]")]
    return hashlib.md5("\n".join(xpaths).encode()).hexdigest()


def real_mail(folder: Path = MAIL) -> list[bytes]:
    """The delivered machine mail that has an HTML body, as it is, headers and all."""
    mails = ((folder / row["path"]).read_bytes() for row in _labels(folder))
    return [raw for raw in mails if html_body(raw).strip()]


def originals(count: int = 30, folder: Path = MAIL) -> list[Original]:
    """One mail of 5 to 150 KB from each of `count` recent templates; the same ones in every run."""
    by_template = {row["template"]: row for row in _labels(folder) if not row["path"].startswith("spamassassin")}
    found = [
        Original(row["sender_domain"], html_body((folder / row["path"]).read_bytes())) for row in by_template.values()
    ]
    usable = [original for original in found if 5_000 < len(original.html) < 150_000]
    return random.Random(1).sample(usable, min(count, len(usable)))


def _labels(folder: Path) -> list[dict[str, str]]:
    if not (folder / "labels.csv").is_file():
        raise SystemExit(f"This benchmark replays real mail, and {folder / 'labels.csv'} does not exist.")
    with (folder / "labels.csv").open(encoding="utf-8") as file:
        return [row for row in csv.DictReader(file) if row["kind"] == "real" and row["category"] != "personal"]


def replay(mails: Sequence[Original], copies: int, new: Novelty = "values", first: int = 0) -> Iterator[bytes]:
    """Rounds of the mails, numbered from `first`, each to a new recipient and with new digits in its text.

    What else is `new` in every copy: with "links", each link and picture's URL; with "skeleton", a few empty elements,
    which leave the template as it is; with "template", those and the sender's domain.
    """
    chance = random.Random(first)
    split = [_MARKUP.split(mail.html) for mail in mails]
    for copy in range(first, first + copies):
        for number, (mail, pieces) in enumerate(zip(mails, split, strict=True)):
            fresh = pieces.copy()
            fresh[::2] = [_NUMBER.sub(lambda old: _digits(chance, len(old[0])), text) for text in pieces[::2]]
            html = "".join(fresh)
            if new == "links":
                html = _URL.sub(rf"\1?r={copy}", html)
            elif new != "values":
                spelled = "".join("<wbr/>" if bit == "1" else "<br/>" for bit in f"{copy:b}")
                html = _BODY_END.sub(rf"{spelled}\g<0>", html, count=1)
            domain = f"sender-{copy}-{number}.example" if new == "template" else mail.domain
            headers = {
                "From": f"mail@{domain}",
                "To": f"person{copy}@example.com",
                "Subject": f"About {chr(ord('a') + number % 26) * 5} {_digits(chance, 6)}",
                "Date": "Tue, 03 Mar 2026 09:30:00 +0100",
                "Message-ID": f"<{number}.{copy}@{domain}>",
                "MIME-Version": "1.0",
                "Content-Type": "text/html; charset=utf-8",
                "Content-Transfer-Encoding": "quoted-printable",
            }
            head = "".join(f"{name}: {value}\n" for name, value in headers.items())
            yield f"{head}\n".encode() + quopri.encodestring(html.encode(errors="replace"))


def _digits(chance: random.Random, count: int) -> str:
    return "".join(chance.choices("123456789", k=count))


def write_mbox(path: Path, mails: Iterable[bytes]) -> None:
    with path.open("wb") as file:
        for raw in mails:
            file.write(b"From MAILER-DAEMON Tue Mar  3 08:30:00 2026\n")
            file.write(re.sub(rb"\n(>*From )", rb"\n>\1", raw.rstrip(b"\n")) + b"\n\n")


def microseconds(work: Callable[[bytes], object], mails: Sequence[bytes]) -> float:
    """CPU time for each mail."""
    start = time.process_time()
    for raw in mails:
        work(raw)
    return (time.process_time() - start) / len(mails) * 1e6


def side_by_side(
    works: Mapping[str, Callable[[bytes], object]], mails: Sequence[bytes], turn: int = 150
) -> dict[str, float]:
    """CPU microseconds for each mail. The works take turns, so that a busy spell on the machine slows them alike."""
    totals = dict.fromkeys(works, 0.0)
    for start in range(0, len(mails), turn):
        some = mails[start : start + turn]
        for name, work in works.items():
            totals[name] += microseconds(work, some) * len(some) / len(mails)
    return totals


class Baseline:
    """In a process of its own: on a large and scattered heap it takes up to twice as long."""

    def __init__(self, mails: Iterable[bytes]) -> None:
        with tempfile.TemporaryDirectory() as scratch:
            write_mbox(Path(scratch, "in.mbox"), islice(mails, SAMPLE))
            command = [sys.executable, "-m", "benchmarks.baseline", Path(scratch, "in.mbox")]
            self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
            self.turn()

    def turn(self, mails: int = 60) -> float:
        """CPU microseconds a mail, on the next few."""
        print(mails, file=self.process.stdin, flush=True)
        return float(self.process.stdout.readline())


if __name__ == "__main__":  # for each line of input: so many more mails of an mbox, and their CPU microseconds a mail
    box = mailbox.mbox(sys.argv[1])
    keys = cycle(box.keys())
    for line in sys.stdin:
        print(microseconds(plain_hash, [box.get_bytes(key) for key in islice(keys, int(line))]), flush=True)
