"""Fuzz the compiled reader against the plain one, under AddressSanitizer and UndefinedBehaviorSanitizer (GCC).

    python -m tests.reading.fuzz [--seconds 60] [--seed N] [--no-sanitizer] [MAIL_FOLDER]

It builds a copy of the package in a temporary folder. Mail in MAIL_FOLDER is mutated as well. A disagreement is shrunk
and printed: add it to FINDINGS in test_agreement.py.
"""

import argparse
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import msgspec

from mailstencil.models.errors import BadInput
from mailstencil.models.mail import encodings, headers, mime, transfer
from mailstencil.models.mail.body_parts import BodyParts
from mailstencil.models.mail.reader import Reader
from mailstencil.models.privacy.keys import Keys
from mailstencil.models.structure import scanner
from mailstencil.models.structure.skeletons import Skeletons
from mailstencil.models.structure.tree import read_tree
from mailstencil.schemas.mail import Mail
from mailstencil.schemas.settings import Settings
from tests.reading import soup

ROOT = Path(__file__).resolve().parents[2]
SKELETONS = Skeletons(cache_bytes=1 << 20)
SCANNER = scanner.Scanner()
READERS = [Reader(Settings(), Keys("fuzz"), compiled=compiled) for compiled in (True, False)]


def check_html(data):
    html = data.decode(errors="ignore").encode()
    assert SKELETONS.read(html, "a.example") == read_tree(html, "a.example")


def check_pair(data):
    """Two mails, parted by a byte that UTF-8 lacks: a scan finds the same whichever scan it is compared with."""
    first, _, second = data.partition(b"\xff")
    first, second = (html.decode(errors="ignore").encode() for html in (first, second))
    like = None
    for html in (first, second, first, second):
        like = SCANNER.scan(html, like)
        assert _findings(like) == _findings(SCANNER.scan(html))


def _findings(scan):
    return scan and (
        scan.skeleton,
        scan.pieces,
        scan.images,
        scan.links,
        scan.json_ld,
        scan.marked,
        scan.single_pictures,
    )


def check_mail(raw):
    assert _shape(READERS[0], raw) == _shape(READERS[1], raw)


def _shape(reader, raw):
    try:
        return msgspec.json.encode(reader.read(Mail(raw=raw, origin="", time=0)))
    except BadInput as error:
        return str(error)


def check_bytes(data):
    """The loops of transfer.pyx, beside their plain twins. The scanner must not overrun on bad UTF-8 either."""
    start, stop = min(3, len(data)), max(min(3, len(data)), len(data) - 2)
    assert transfer.quoted_printable(data, start, stop) == encodings.plain_quoted_printable(data, start, stop)
    assert transfer.split_head(data, start, stop) == headers.plain_split_head(data, start, stop)
    assert transfer.find(data, data[-9:-4], start, stop) == data.find(data[-9:-4], start, stop)
    try:
        SCANNER.scan(data)
    except UnicodeDecodeError:
        assert data.decode(errors="ignore").encode() != data


def fails(check, data):
    try:
        check(data)
    except Exception:
        return True
    return False


def shrink(check, data):
    size = len(data) // 2
    while size:
        at = 0
        while at < len(data):
            smaller = data[:at] + data[at + size :]
            data, at = (smaller, at) if fails(check, smaller) else (data, at + max(1, size // 2))
        size = size // 2 if size > 16 else size - 1
    return data


def fuzz(seconds, seed, folder):
    chance = random.Random(seed)
    mails = [path.read_bytes() for path in sorted(folder.rglob("*.eml"))] if folder else []
    pages = [page for raw in mails if not fails(mime.parse, raw) and (page := BodyParts(mime.parse(raw)).markup)]
    texts = [text.encode() for text in soup.TEXTS]

    def pair(html):
        return html + b"\xff" + soup.mutate(chance, html, texts)

    cases = [
        (check_pair, lambda: pair(soup.random_html(chance)), 30),
        (check_pair, lambda: pair(chance.choice(pages)), 2 * bool(pages)),
        (check_html, lambda: soup.random_html(chance), 60),
        (check_html, lambda: soup.mutate(chance, soup.random_html(chance), texts), 20),
        (check_mail, lambda: soup.random_mime(chance), 15),
        (check_bytes, lambda: soup.mutate(chance, soup.random_mime(chance), soup.MIME), 10),
        (check_bytes, lambda: soup.mutate(chance, soup.random_html(chance), soup.MIME), 10),
        (check_html, lambda: soup.mutate(chance, chance.choice(pages), texts), bool(pages)),
        (check_mail, lambda: soup.mutate(chance, chance.choice(mails)[:6000], soup.MIME), 4 * bool(mails)),
    ]
    counts, findings, end = Counter(), set(), time.process_time() + seconds
    while time.process_time() < end and len(findings) < 10:
        check, make, _ = chance.choices(cases, [weight for _, _, weight in cases])[0]
        counts[check.__name__] += 1
        if fails(check, data := make()):
            findings.add(finding := shrink(check, data))
            print(f"{check.__name__} fails on {finding!r}", flush=True)
    print(f"seed {seed}: {dict(counts)}, {SKELETONS.counts}, {len(findings)} findings, with {scanner.__file__}")
    return bool(findings)


def under_sanitizer():
    with tempfile.TemporaryDirectory() as copy:
        for name in ("schemas", "models"):
            shutil.copytree(ROOT / name, Path(copy, "mailstencil", name), ignore=shutil.ignore_patterns("*.so", "*.c"))
        Path(copy, "mailstencil/__init__.py").touch()
        flags = "-O1 -g -fno-omit-frame-pointer -fsanitize=address,undefined -fno-sanitize-recover=all"
        sources = [str(path.relative_to(copy)) for path in Path(copy).rglob("*.pyx")]
        build = [sys.executable, "-m", "Cython.Build.Cythonize", "-3", "-i", "-q", *sources]
        subprocess.run(build, cwd=copy, env=os.environ | {"CFLAGS": flags}, check=True, stdout=subprocess.DEVNULL)
        runtime = subprocess.check_output(["gcc", "-print-file-name=libasan.so"], text=True).strip()
        # Python's own allocator would hide an overrun from the sanitizer, and it frees nothing at exit.
        settings = {"LD_PRELOAD": runtime, "PYTHONMALLOC": "malloc", "ASAN_OPTIONS": "detect_leaks=0"}
        command = [sys.executable, "-P", "-m", "tests.reading.fuzz", "--no-sanitizer", *sys.argv[1:]]
        return subprocess.call(command, env=os.environ | settings | {"PYTHONPATH": f"{copy}{os.pathsep}{ROOT}"})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--seconds", type=float, default=60, help="of CPU time")
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    parser.add_argument("--no-sanitizer", action="store_true", help="use the package as it is built")
    options = parser.parse_args()
    sys.exit(fuzz(options.seconds, options.seed, options.folder) if options.no_sanitizer else under_sanitizer())
