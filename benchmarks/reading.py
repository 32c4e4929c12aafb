"""CPU per mail for reading, from bytes to signatures and to the whole shape, beside the baseline that only hashes.

python -m benchmarks.reading [--copies N]
"""

import argparse
import tempfile
import time
import tracemalloc
from collections.abc import Callable, Sequence
from pathlib import Path

from benchmarks import baseline
from mailstencil.models.mail import mime
from mailstencil.models.mail.addresses import registrable_domain
from mailstencil.models.mail.body_parts import BodyParts
from mailstencil.models.mail.envelope import sender_of
from mailstencil.models.mail.reader import Reader
from mailstencil.models.privacy.keys import Keys
from mailstencil.models.structure.skeletons import Skeletons
from mailstencil.schemas.mail import Mail
from mailstencil.schemas.settings import Settings
from mailstencil.schemas.shape import Shape
from mailstencil.streams.sources import read_paths

HEAD = b"From: a@shop.example\nContent-Type: "
ROW = '<tr><td style="padding:4px"><a href="https://shop.example/{0}">Item {0}</a></td><td>&euro;{0}.50</td></tr>\n'
PART = b"--b\nContent-Type: image/png\nContent-Transfer-Encoding: base64\n\n%b\n"
# Each makes a mail of a given multiple of the usual size.
GROWING: dict[str, Callable[[int], bytes]] = {
    "table rows": lambda n: HEAD + b"text/html\n\n<table>" + "".join(map(ROW.format, range(300 * n))).encode(),
    "one long paragraph": lambda n: HEAD + b"text/html\n\n<p>" + b"caf&eacute; au lait " * 1600 * n,
    "lines of text": lambda n: HEAD + b"text/plain\n\n" + b"Item: one of many lines in a long report\n\n" * 200 * n,
    "one attachment": lambda n: HEAD + b"multipart/mixed; boundary=b\n\n" + PART % ((b"QUJD" * 19 + b"\n") * 4000 * n),
    "many parts": lambda n: HEAD + b"multipart/mixed; boundary=b\n\n" + PART % (b"QUJD" * 19) * 9 * n,
}


def new_reader(*, compiled: bool = True) -> tuple[Reader, Callable[[bytes], Shape]]:
    reader = Reader(Settings(), Keys("benchmark"), compiled=compiled)
    return reader, lambda raw: reader.read(Mail(raw=raw, origin="", time=0))


def new_signer() -> Callable[[bytes], str]:
    """The reader's own steps as far as the signatures. They give the leaves, links and pictures on the way."""
    skeletons = Skeletons()

    def sign(raw: bytes) -> str:
        mail = mime.parse(raw)
        domain = registrable_domain(sender_of(mail).address)
        return skeletons.read(BodyParts(mail).markup, domain).layout.x_cluster

    return sign


def compare(title: str, warm: Sequence[bytes], mails: Sequence[bytes], *, compiled: bool = True) -> None:
    (reader, read), sign = new_reader(compiled=compiled), new_signer()
    for raw in warm:
        if read(raw).layout.x_cluster != sign(raw):
            raise SystemExit("The steps that are timed no longer give the reader's signature.")
    before = reader.counts.hits
    works = {"baseline": baseline.plain_hash, "shape": read} | ({"signatures": sign} if compiled else {})
    times = baseline.side_by_side(works, mails)
    cells = [
        f"{times[name]:8.0f} {times['baseline'] / times[name]:5.1f}x" if name in times else " " * 15
        for name in ("signatures", "shape")
    ]
    print(f"{title:42}{times['baseline']:9.0f}{''.join(cells)}{(reader.counts.hits - before) / len(mails):7.0%}")


def speed(copies: int) -> None:
    originals, real = baseline.originals(), baseline.real_mail()
    warm = list(baseline.replay(originals, 1, first=copies))
    print(f"{'CPU microseconds a mail':42}{'baseline':>9}{'signatures':>15}{'whole shape':>15}{'hits':>7}")
    compare("replayed, known skeletons", warm, list(baseline.replay(originals, copies)))
    compare("replayed, known skeletons, every URL new", warm, list(baseline.replay(originals, copies, "links")))
    compare("replayed, every skeleton new", warm, list(baseline.replay(originals, copies, "skeleton")))
    compare("replayed, lxml alone", warm, list(baseline.replay(originals, copies // 4 + 1)), compiled=False)
    compare(f"{len(real)} real mails, first sight", warm[:1], real)
    compare(f"{len(real)} real mails, seen before", real, real)
    with tempfile.TemporaryDirectory() as folder:
        box = Path(folder, "mail.mbox")
        baseline.write_mbox(box, warm * 50)
        start = time.process_time()
        count = sum(1 for _ in read_paths([str(box)]))
        each = (time.process_time() - start) / count * 1e6
        print(f"\nSplitting an mbox: {each:.0f} microseconds a mail of {box.stat().st_size / count / 1000:.0f} KB")


def growth() -> None:
    print(f"\n{'Growth from the usual size':28}{'KB':>6}{'time x10':>10}{'x100':>7}{'memory x10':>12}{'x100':>7}")
    for title, make in GROWING.items():
        mails = [make(multiple) for multiple in (1, 10, 100)]
        times = [min(baseline.microseconds(new_reader()[1], [raw]) for _ in range(5)) for raw in mails]
        peaks = [peak_bytes(raw) for raw in mails]
        print(
            f"{title:28}{len(mails[0]) / 1000:6.0f}{times[1] / times[0]:10.1f}{times[2] / times[0]:7.0f}"
            f"{peaks[1] / peaks[0]:12.1f}{peaks[2] / peaks[0]:7.0f}"
        )


def peak_bytes(raw: bytes) -> int:
    """Of Python's allocator, which the compiled code uses too; libxml2's tree is not counted."""
    read = new_reader()[1]
    tracemalloc.start()
    read(raw)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--copies", type=int, default=20, help="of each of 30 templates")
    speed(parser.parse_args().copies)
    growth()
