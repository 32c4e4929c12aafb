"""Mail as it lies on disk."""

import gc
import gzip
import io
import os
import sys
import tarfile
import tracemalloc
import zipfile
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mailstencil.models.errors import CannotRun
from mailstencil.streams.sources import Found, mbox, read_paths, total_bytes
from mailstencil.streams.sources.formats import read_file
from tests.support import records, tarred

ONE, TWO = (f"From: a@shop.example\nSubject: {word}\n\n{word}\n".encode() for word in ("one", "two"))
TAKEOUT = b"From 1790000000000000000@xxx Mon Mar 02 10:00:00 +0000 2026\n"


def box(*mails, line=TAKEOUT):
    return b"".join(line + raw + b"\n" for raw in mails)


def zipped(**files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


@pytest.fixture
def lay(tmp_path, monkeypatch):
    """Writes files under `in`, reads that folder, and gives each origin's bytes or cause."""
    monkeypatch.chdir(tmp_path)

    def lay(files, **options):
        for name, content in files.items():
            (tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / "in" / name).write_bytes(content)
        told = []
        found = list(read_paths(["in"], told.append, **options))
        assert sum(told) == total_bytes(["in"])
        return [(one.origin.removeprefix("in/"), one.raw if isinstance(one, Found) else one.cause) for one in found]

    return lay


def test_a_folder_is_read_in_name_order_without_its_strays(lay):
    strays = dict.fromkeys(
        (".DS_Store", "._a.eml", "Inbox.msf", "Thumbs.db", ".git/config", "x.mbox/Info.plist"), b"\0"
    )
    files = {"b.EML": TWO, "a/z": ONE, "c.txt": ONE, "Trash": b""}
    assert lay(files | strays) == [("a/z", ONE), ("b.EML", TWO), ("c.txt", ONE)]


def test_maildir(lay):
    indexes = dict.fromkeys(("dovecot.index.cache", "dovecot-uidlist", "subscriptions", ".Sent/maildirfolder"), b"x")
    files = {"cur/1.host:2,S": ONE, "new/2.host": TAKEOUT + TWO, "tmp/3.host": b"half", ".Sent/cur/4.host": ONE}
    assert lay(files | indexes) == [(".Sent/cur/4.host", ONE), ("cur/1.host:2,S", ONE), ("new/2.host", TWO)]


@pytest.mark.parametrize("line", [TAKEOUT, b"From - Mon Mar  2 10:00:00 2026\n", b"From MAILER-DAEMON\n"])
@pytest.mark.parametrize("end", [b"\n", b"\r\n", b"\r"])
def test_mbox(lay, line, end):
    prose = ONE + b"\nFrom here on,\nNote: it runs at 10:00\n"
    content = box(prose + b">From me\n>>From you\n", TWO, line=line).replace(b"\n", end)
    kept = b"\n" if end == b"\r" else end
    expected = [(prose + b"From me\n>From you\n").replace(b"\n", kept), TWO.replace(b"\n", kept)]
    assert lay({"Inbox": content}) == [("Inbox#1", expected[0]), ("Inbox#2", expected[1])]


lines = st.sampled_from([b"\n", b"a\n", b">From a\n", b"From a\n", b"x From b\n", b"y" * 1500 + b"\n"])


@settings(max_examples=150, deadline=None)
@given(st.lists(st.lists(lines, max_size=8).map(b"".join), min_size=1, max_size=6), st.integers(50, 3000))
def test_an_mbox_splits_alike_wherever_its_chunks_end(bodies, chunk):
    mails = [ONE + body for body in bodies]
    quoted = (raw.replace(b"\n>From", b"\n>>From").replace(b"\nFrom", b"\n>From") for raw in mails)
    file = io.BytesIO(box(*quoted))
    with mock.patch.object(mbox, "CHUNK", chunk):
        assert list(mbox.split(file.read(100), file.read, 10**6)) == mails


def test_archives(lay):
    inner = {"b/Mail.mbox": box(ONE, TWO), "a.eml.gz": gzip.compress(ONE), "__MACOSX/._a": b"x", ".DS_Store": b"x"}
    files = {"a.ZIP": zipped(**inner), "b.mbox.gz": gzip.compress(box(TWO)), "c.tgz": tarred(x=zipped(y=ONE))}
    assert lay(files) == [
        ("a.ZIP/a.eml.gz", ONE),
        ("a.ZIP/b/Mail.mbox#1", ONE),
        ("a.ZIP/b/Mail.mbox#2", TWO),
        ("b.mbox.gz#1", TWO),
        ("c.tgz/x/y", ONE),
    ]


def test_apple_mail_and_a_saved_page(lay):
    emlx = b"%d    \n%b<?xml version='1.0'?><plist/>" % (len(ONE), ONE)
    header = b"Content-Type: text/html\n\n"
    files = {"1.emlx": emlx, "2.HTM": b"Hi <b>you</b>", "3": b"<!DOCTYPE html>Hi", "4.html": ONE, "5.msg": ONE}
    expected = [ONE, header + files["2.HTM"], header + files["3"], ONE, ONE]
    assert lay(files) == list(zip(files, expected, strict=True))


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.pst", b"!BDN\0", "readpst"),
        ("a.PST", b"\0\0", "readpst"),
        ("a.pdf", b"%PDF-1.4", "not a mail: a PDF"),
        ("a.docx", zipped(**{"[Content_Types].xml": b""}), "not a mail: an office document"),
        ("a.7z", b"7z\xbc\xaf", "unpack it first"),
        ("a.zip", zipped(a=ONE)[:-9], "damaged"),
        ("a.gz", gzip.compress(ONE)[:-12], "damaged"),
        ("a.gz", gzip.compress(gzip.compress(gzip.compress(gzip.compress(ONE)))), "nested more than 3 deep"),
        ("a.eml", ONE * 100, "larger than 1,000 bytes"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_holds_up_no_other(lay, name, content, cause):
    (origin, given), after = lay({name: content, "z": TWO}, max_bytes=1000)
    assert (origin, after) == (name, ("z", TWO))
    assert cause in given


@settings(max_examples=300, deadline=None)
@given(st.sampled_from([zipped(a=ONE, b=box(TWO)), tarred(a=ONE), gzip.compress(box(ONE, TWO))]), st.data())
def test_no_damage_to_an_archive_stops_the_run(archive, data):
    damaged = bytearray(archive)
    damaged[data.draw(st.integers(0, len(archive) - 1))] = data.draw(st.sampled_from([0, 128, 255]))
    assert all(one.origin.startswith("a") for one in read_file(io.BytesIO(damaged), "a", 10**6))


def test_a_cut_archive_keeps_the_mail_before_the_cut(lay):
    mails = [ONE + os.urandom(500).hex().encode() + b"\n" for _ in range(100)]
    *found, (_, cause) = lay({"a.gz": gzip.compress(box(*mails))[:-3000]})
    assert len(found) > 90
    assert [raw for _, raw in found] == mails[: len(found)]
    assert "cut short" in cause


def test_what_is_too_large_is_not_loaded(lay):
    huge = ONE + b"a line\n" * 3_000_000
    files = {"a.eml": huge, "b.mbox": box(ONE, huge, TWO), "c.gz": gzip.compress(huge, 1)}
    tracemalloc.start()
    found = lay(files, max_bytes=1 << 20)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    cause = "the mail is larger than 1 MB; --max-mail-mb raises the limit"
    assert found == [("a.eml", cause), ("b.mbox#1", ONE), ("b.mbox#2", cause), ("b.mbox#3", TWO), ("c.gz", cause)]
    assert peak < 5 << 20


def test_links_and_odd_names(lay, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/loop").symlink_to(".")
    (tmp_path / "in/gone").symlink_to("nowhere")
    os.mkfifo(tmp_path / "in/pipe")
    expected = [("caf\\xe9", ONE), ("gone", "cannot be read: No such file or directory")]
    assert lay({os.fsdecode(b"caf\xe9"): ONE}) == expected


def test_a_missing_path_stops_the_run_before_any_mail(tmp_path):
    (tmp_path / "a").write_bytes(ONE)
    with pytest.raises(CannotRun, match="missing: no such file"):
        read_paths([str(tmp_path / "a"), str(tmp_path / "missing")])


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(zipped(a=box(ONE, TWO)))))
    assert list(read_paths(["-"])) == [Found(ONE, "-/a#1"), Found(TWO, "-/a#2")]
    assert total_bytes(["-"]) is None


def test_the_command_reads_an_archive_and_goes_on_past_what_is_no_mail(tmp_path):
    (tmp_path / "a.zip").write_bytes(zipped(**{"a.txt": b"Some notes", "b.eml": b"", "c.mbox": box(ONE, TWO)}))
    events = records("classify", "a.zip", cwd=tmp_path, status=1)
    assert [(event["origin"], event["subject"]) for event in events] == [
        ("a.zip/c.mbox#1", "one"),
        ("a.zip/c.mbox#2", "two"),
    ]


def test_an_mbox_saved_as_utf16_is_still_split(lay):
    assert lay({"a.mbox": box(ONE, TWO).decode().encode("utf-16")}) == [("a.mbox#1", ONE), ("a.mbox#2", TWO)]


def test_an_emlx_whose_line_ends_were_converted_is_whole(lay):
    emlx = b"%d    \n%b<?xml version='1.0'?>\n<plist/>\n" % (len(ONE), ONE)
    assert lay({"1.emlx": emlx.replace(b"\n", b"\r\n")}) == [("1.emlx", ONE.replace(b"\n", b"\r\n"))]


def test_a_tar_may_start_with_a_name_that_fills_its_field(lay):
    name = "m" * 96 + ".eml"
    assert lay({"a.tgz": tarred(**{name: ONE})}) == [(f"a.tgz/{name}", ONE)]


def test_a_tar_keeps_no_record_of_each_mail_that_was_read():
    found = read_file(io.BytesIO(tarred(**{f"{number}.eml": ONE for number in range(200)})), "a.tgz", 1000)
    assert [next(found).raw for _ in range(199)] == [ONE] * 199
    gc.collect()
    assert sum(type(one) is tarfile.TarInfo for one in gc.get_objects()) < 10
