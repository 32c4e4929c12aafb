"""Mailboxes as mail programs keep them: with flags that change, deleted mail, and more mail each day."""

import csv
import mailbox
import tarfile
from pathlib import Path

import pytest

from mailstencil.models.errors import CannotRun
from mailstencil.schemas import Settings
from mailstencil.streams.api import Stencil
from mailstencil.streams.embedded.runner import Runner
from mailstencil.streams.embedded.state_folder import StateFolder
from mailstencil.streams.sources import mails_at
from tests.sources.running import Running, counted_in, orders, receipt
from tests.support import SECRET, call, lines, write_mbox

HERE = Path(__file__).parent


def thunderbird(path, *mails, separator=b"From \n"):
    """Each is its X-Mozilla-Status and its bytes."""
    status = b"X-Mozilla-Status: %04x\nX-Mozilla-Status2: 00000000\nX-Mozilla-Keys: " + b" " * 60 + b"\n"
    path.write_bytes(b"".join(separator + status % flags + raw + b"\n" for flags, raw in mails))
    return path


@pytest.mark.parametrize("separator", [b"From \n", b"From - Mon Mar  2 10:00:00 2026\n"])
@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
def test_thunderbirds_mbox(tmp_path, separator, line_end):
    mails = (1, receipt(0) + b"From \nhere on\n"), (9, receipt(1)), (0, receipt(2)), (8, receipt(3))
    box = thunderbird(tmp_path / "Inbox", *mails, separator=separator)
    box.write_bytes(box.read_bytes().replace(b"\n", line_end))
    events = lines("classify", box)
    assert (orders(events), events[1]["origin"]) == ([0, 2], f"{box}#3")


def test_mail_that_other_programs_have_deleted(tmp_path):
    marks = {"X_Status": "AD"}, {"X_Mozilla_Status2": "00200000"}, {"X_Status": "Delivered"}, {"X_Status": "F"}
    write_mbox(tmp_path / "box", [receipt(number, **mark) for number, mark in enumerate(marks)])
    mailbox.Maildir(tmp_path / "dir")
    (tmp_path / "dir/cur/1:2,ST").write_bytes(receipt(4))
    (tmp_path / "dir/cur/2:2,S").write_bytes(receipt(5, X_Gmail_Labels="Spam"))
    assert orders(lines("classify", tmp_path)) == [2, 3]
    assert orders(lines("classify", tmp_path, "--keep-spam")) == [2, 3, 4, 5]


@pytest.mark.parametrize(
    "status",
    [
        b"X-Mozilla-Status: 0001\nX-Mozilla-Status2: 00000000\nX-Mozilla-Keys: $label1\n",
        b"Status: RO\nX-Status: A\nContent-Length: 70\nLines: 3\nX-UID: 7\nX-Keywords: work\n  urgent\n",
        b"X-Gmail-Labels: Opened,Inbox\n",
    ],
)
@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
def test_status_headers_are_no_part_of_an_id(status, line_end):
    forms = receipt(1), status + receipt(1), receipt(1).replace(b"\n\n", b"\n" + status + b"\n"), receipt(1) + status
    with Stencil() as stencil:
        ids = [stencil.classify(raw.replace(b"\n", line_end)).id for raw in forms]
    assert ids[0] == ids[1] == ids[2] != ids[3]


@pytest.fixture
def released(tmp_path, monkeypatch):
    """A state folder in which release 0.1.0 counted `released_mail`, at k = 3, and the ids that it printed."""
    monkeypatch.setenv("MAILSTENCIL_SECRET", SECRET)
    with tarfile.open(HERE / "state-0.1.0.tar.xz") as archive:
        for member in archive:
            (tmp_path / member.name).write_bytes(archive.extractfile(member).read())
    return ["--state", tmp_path, "--k", 3, "--expire-days", 100_000], (tmp_path / "ids").read_text().split()


def released_mail(path, *statuses):
    people = "ann.lee@gmail.com", "bob@example.com", "ann.lee@gmail.com"
    return thunderbird(
        path, *((status, receipt(n, To=people[n])) for n, status in enumerate(statuses)), separator=b"From - 10:00\n"
    )


def test_mail_that_the_release_has_seen_keeps_its_id_and_is_not_counted_again(released, tmp_path):
    flags, ids = released
    for statuses in ((0, 1, 0x1005), (1, 0, 0x3007)):  # it saw 0, 0 and 0; the last status is past guessing
        box = released_mail(tmp_path / "Inbox", *statuses)
        assert [event["id"] for event in lines("classify", box, *flags)] == ids
        assert lines("classify", box, *flags, "--new-only") == []
    assert counted_in(tmp_path) == 3


def test_a_person_whom_the_release_has_counted_is_not_counted_again(released, tmp_path):
    flags, _ = released
    people = "annlee@gmail.com", "ann.lee@gmail.com", "a.n.n.l.e.e@googlemail.com", "carl@gmail.com"
    box = write_mbox(tmp_path / "new", [receipt(10 + number, To=to) for number, to in enumerate(people)])
    assert [event["published"] for event in lines("classify", box, *flags)] == [False, False, False, True]
    assert [entry["reach"] for entry in lines("templates", "--state", tmp_path)] == [3]
    assert lines("forget", "--state", tmp_path, "--recipient", "Ann.Lee@gmail.com")[0]["templates"] == 1


def test_new_only_and_since(tmp_path):
    box, flags = tmp_path / "Inbox", ["--state", tmp_path / "state", "--new-only"]
    forged = receipt(1, Authentication_Results="mx.example; dmarc=fail")
    assert orders(lines("classify", thunderbird(box, (0, receipt(0)), (0, forged), (0, forged)), *flags)) == [0, 1]
    late = receipt(2, Received="by mx.example.com; 9 Mar 2026 23:30:00 -0100")
    thunderbird(box, (1, receipt(0)), (1, forged), (0, late), (0, receipt(3, Date="soon")))
    assert orders(lines("classify", box, "--since", "2026-03-10")) == [2, 3]
    assert orders(lines("classify", box, *flags, "--frozen")) == orders(lines("classify", box, *flags)) == [2, 3]
    assert "No new mail" in call("classify", box, *flags).stderr
    assert "needs --state" in call("classify", box, "--new-only", status=2).stderr
    assert "2026-03-02" in call("classify", box, "--since", "02/03/2026", status=2).stderr


def test_new_only_loses_no_event_of_a_run_that_died_before_writing_it(tmp_path):
    box = write_mbox(tmp_path / "box", [receipt(0)])
    with StateFolder(tmp_path / "state", Settings()) as folder:
        next(Runner(folder).classify(mails_at([str(box)], folder.settings)))
    assert counted_in(tmp_path / "state") == 1
    assert [len(lines("classify", box, "--state", tmp_path / "state", "--new-only")) for _ in range(2)] == [1, 0]


def test_a_mail_that_stands_twice_gives_one_row(tmp_path):
    copies = (
        receipt(0),
        b"Status: RO\n" + receipt(0),
        receipt(0).replace(b"\n", b"\r\n"),
        receipt(0, To="bob@x.example"),
    )
    for number, raw in enumerate([*copies, receipt(1, Message_ID="<0@shop.example>")]):
        (tmp_path / f"{number}.eml").write_bytes(raw)
    call("classify", tmp_path, "-o", tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(encoding="utf-8-sig") as file:
        assert orders(csv.DictReader(file)) == [0, 0, 1]


def test_watch_follows_a_maildir(tmp_path):
    box = mailbox.Maildir(tmp_path / "Mail")
    first = box.add(receipt(0))
    with Running(tmp_path, "classify", tmp_path / "Mail", "--watch", "--state", tmp_path / "state") as running:
        running.events(1)
        (tmp_path / "Mail/new" / first).rename(tmp_path / "Mail/cur" / f"{first}:2,S")
        (tmp_path / "Mail/tmp/unfinished").write_bytes(receipt(9))
        box.add(receipt(1))
        running.events(2)
        bills = box.add_folder("Bills")
        for number in (1, 2):
            bills.add(receipt(number))
        assert orders(running.events(3)) == [0, 1, 2]
        running.stop()
    assert counted_in(tmp_path / "state") == 3
    with pytest.raises(CannotRun, match="no Maildir"):
        call("classify", write_mbox(tmp_path / "box", [receipt(0)]), "--watch")


def test_produce_follows_a_maildir(kafka, tmp_path):
    box = mailbox.Maildir(tmp_path / "Mail")
    box.add(receipt(0, Date="1 Jan 2020 10:00:00 +0000"))
    with Running(tmp_path, "produce", tmp_path / "Mail", "--watch", "--since", "2026-01-01", *kafka.flags) as running:
        for number in (1, 2):
            box.add(receipt(number))
            assert len(kafka.read("raw", number)) == number
        running.stop()
    assert "Sent 2 mails" in running.log
