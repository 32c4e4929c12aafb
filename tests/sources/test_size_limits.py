"""A small file that unpacks to a huge one is refused in little memory, and what came before it is kept."""

import gzip
import io
import tarfile
import tracemalloc
import zipfile

import pytest

from mailstencil.schemas.tables import InputOptions
from mailstencil.streams.sources import zips
from mailstencil.streams.sources.formats import read_file
from mailstencil.streams.tables.documents import read_document

MAIL = b"From: a@shop.example\nSubject: one\n\none\n"
MB = 1 << 20


def within(megabytes, results):
    """Each result's cause, bytes or number of rows."""
    tracemalloc.start()
    try:
        found = [getattr(one, "cause", None) or getattr(one, "raw", None) or len(one.rows) for one in results]
        assert tracemalloc.get_traced_memory()[1] < megabytes * MB
    finally:
        tracemalloc.stop()
    return found


def zipped(method, **files):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", method, compresslevel=1) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()


@pytest.mark.parametrize("layout", [tarfile.GNU_FORMAT, tarfile.PAX_FORMAT])
def test_a_huge_name_in_a_tar(layout):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz", format=layout, compresslevel=1) as archive:
        for name, content in ((".skipped", bytes(MB)), ("n" * 4000 + ".csv", MAIL), ("n" * 8 * MB, MAIL)):
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    cause = "a file in the tar has a name or header of over 64 KB"
    assert within(2, read_file(io.BytesIO(packed.getvalue()), "a.tgz", MB)) == [MAIL, cause]
    assert within(9, read_document(io.BytesIO(packed.getvalue()), "a.tgz", InputOptions()))[-1] == cause


@pytest.mark.parametrize("method", [zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])
def test_a_huge_file_in_a_zip(method):
    packed = zipped(method, a=MAIL + bytes(24 * MB), b=MAIL)
    found = within(16, read_file(io.BytesIO(packed), "a.zip", MB))
    assert ("larger than 1 MB" in found[0], found[1:]) == (True, [MAIL])


@pytest.mark.parametrize("limit", ["LARGEST_INNER_ZIP", "LARGEST_INNER_INDEX"])
def test_a_huge_zip_inside_an_archive(monkeypatch, limit):
    packed = zipped(zipfile.ZIP_STORED, **{f"{number:0100}": MAIL for number in range(1000)})
    monkeypatch.setattr(zips, limit, 100_000)
    assert len(list(read_file(io.BytesIO(packed), "a.zip", MB))) == 1000
    [refused] = read_file(io.BytesIO(gzip.compress(packed)), "a.zip.gz", MB)
    assert refused.cause.startswith("a zip inside an archive")


@pytest.mark.parametrize(
    ("name", "start", "repeated", "ending"),
    [
        ("a.html", "<table><tr><td>1<tr><td>", "x" * MB, "of over 16 MB"),
        ("a.html", "<table><tr><td>1<tr><td><!--", "x" * MB, "of over 16 MB"),
        ("a.html", "<table><tr><td>1<tr><td>", "<table><tr><td>" + "x" * MB, "of over 16 MB"),
        ("a.csv", "a,b\n1,", f'"{"x" * (MB // 2)}\n{"x" * (MB // 4)}",', "has over 4,194,304 characters"),
    ],
    ids=["a cell", "a comment", "nested cells", "quoted cells"],
)
def test_a_huge_row(name, start, repeated, ending):
    content = io.BytesIO(start.encode() + repeated.encode() * 60)
    found = within(40, read_document(content, name, InputOptions(delimiter=",")))
    assert (found[0], found[-1].endswith(ending)) == (1, True)


@pytest.mark.parametrize(
    ("name", "start", "row"), [("a.html", "<table>", "<tr><td>%s"), ("a.csv", "", "%s\n"), ("a.jsonl", "", '["%s"]\n')]
)
def test_many_large_rows(name, start, row):
    content = io.BytesIO((start + (row % ("x" * (MB // 2))) * 80).encode())
    assert sum(within(25, read_document(content, name, InputOptions(delimiter=",")))) == 80
