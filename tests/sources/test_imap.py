"""Reading an account on a real Dovecot. ACCOUNT_MAILS=5000 in the environment makes the interrupted run a long one."""

import json
import os
import signal
import subprocess
from datetime import UTC, datetime

import pytest

from mailstencil.models.errors import CannotRun
from mailstencil.streams.embedded import takeout
from tests.kafka.fixtures import wait_for
from tests.sources.running import Running, counted_in, orders, receipt
from tests.sources.servers import PASSWORD, Dovecot
from tests.support import COMMAND, call, lines, printed

MAILS = int(os.environ.get("ACCOUNT_MAILS", "900"))


@pytest.fixture(scope="module")
def dovecot():
    server = Dovecot()
    try:
        server.start()
        yield server
    finally:
        server.close()


@pytest.fixture(autouse=True)
def credentials(dovecot, monkeypatch):
    monkeypatch.setenv("MAILSTENCIL_IMAP_PASSWORD", PASSWORD)
    monkeypatch.setenv("MAILSTENCIL_IMAP_CA", str(dovecot.ca))


def test_it_changes_nothing_and_resumes_by_uid(dovecot, tmp_path):
    user = "ann.lee@example.com"
    url, state = dovecot.fill(user, map(receipt, range(3))) + "/inbox", ("--state", tmp_path)
    events = lines("classify", url, *state)
    assert orders(events) == [0, 1, 2]
    assert events[2]["origin"].startswith("imaps://ann.lee%40example.com@127.0.0.1:")
    assert events[2]["origin"].endswith("/;UID=3")
    with dovecot.client(user) as client:
        client.select_folder("INBOX", readonly=True)
        assert set(client.get_flags([1, 2, 3]).values()) == {(b"\\Recent",)}
        assert lines("classify", url, *state) == []
        client.append("INBOX", receipt(3), msg_time=datetime(2026, 3, 5, 12, tzinfo=UTC))
    done = call("classify", url, *state)
    assert [event["received_at"] for event in printed(done)] == ["2026-03-05T12:00:00+00:00"]
    assert "after UID 3" in done.stderr
    assert orders(lines("classify", url, *state, "--from-start")) == [0, 1, 2, 3]
    assert counted_in(tmp_path) == 4
    kept = b"".join(path.read_bytes() for path in tmp_path.iterdir())
    assert [secret for secret in (b"ann.lee", b"127.0.0.1", b"INBOX", PASSWORD.encode()) if secret in kept] == []


def test_a_folder_that_was_renumbered_is_read_again_and_counted_once(dovecot, tmp_path):
    url = dovecot.fill("bob", []) + "/Bills/März 2026"
    with dovecot.client("bob") as client:
        for numbers in ((0, 1, 2), (3, 0)):
            client.create_folder("Bills.März 2026")
            for number in numbers:
                client.append("Bills.März 2026", receipt(number))
            done = call("classify", url, "--state", tmp_path, "--new-only")
            client.delete_folder("Bills.März 2026")
    assert (orders(printed(done)), counted_in(tmp_path)) == ([3], 4)
    assert "UIDVALIDITY" in done.stderr


def test_flags_and_folders_become_actions(dovecot, monkeypatch):
    url, actions, plain = dovecot.fill("carl", []), {}, takeout.actions

    def noted(shape, event):
        actions[shape.subject.split()[2]] = {one.folder or one.action for one in plain(shape, event)}
        return plain(shape, event)

    monkeypatch.setattr(takeout, "actions", noted)
    places = [("INBOX", ()), ("INBOX", (r"\Seen", r"\Flagged", r"\Answered")), ("INBOX", (r"\Deleted",))]
    places += [('Taxes, "old"', ("$Forwarded",)), ("Unwanted", ())]
    with dovecot.client("carl") as client:
        for number, (folder, flags) in enumerate(places):
            if not client.folder_exists(folder):
                client.create_folder(folder)
            client.append(folder, receipt(number, X_Gmail_Labels="Spam"), flags)
    assert orders(lines("classify", url)) == [0, 1, 3]
    assert orders(lines("classify", url, "--keep-spam")) == [0, 1, 2, 3, 4]
    assert list(actions.values()) == [
        set(),
        {"read", "flag", "reply"},
        {'Taxes, "old"', "forward"},
        {"delete"},
        {"spam"},
    ]


def test_since_and_the_size_limit(dovecot, tmp_path):
    url = dovecot.fill("dora", [])
    with dovecot.client("dora") as client:
        for day in (1, 9, 10):
            client.append("INBOX", receipt(day), msg_time=datetime(2026, 3, day, 23, tzinfo=UTC))
        client.append("INBOX", receipt(11) + b"x" * 2_000_000)
    done = call("classify", url, "--since", "2026-03-10", "--max-mail-mb", 1, "--state", tmp_path, status=1)
    assert orders(printed(done)) == [10]
    assert "UID=4: the mail is larger than 1 MB" in done.stderr
    assert orders(lines("classify", url, "--state", tmp_path, "--new-only")) == [1, 9, 11]


def test_a_mail_that_the_server_cannot_give_holds_up_no_other(dovecot):
    url = dovecot.fill("dirk", map(receipt, range(3)))
    assert len(lines("classify", url)) == 3
    next((dovecot.folder / "home/dirk").rglob("1.M000001.*")).chmod(0)
    done = call("classify", url, status=1)
    assert orders(printed(done)) == [0, 2]
    assert "UID=2: the server refuses" in done.stderr


def test_an_oauth_token(dovecot, monkeypatch):
    monkeypatch.delenv("MAILSTENCIL_IMAP_PASSWORD")
    monkeypatch.setenv("MAILSTENCIL_IMAP_TOKEN", PASSWORD)
    assert orders(lines("classify", dovecot.fill("emil", [receipt(1)]))) == [1]
    assert "user=<emil>, method=XOAUTH2" in wait_for(lambda: "user=<emil>" in dovecot.log and dovecot.log)


@pytest.mark.parametrize(
    ("url", "environment", "cause"),
    [
        ("imaps://fay@127.0.0.1:{}", {"MAILSTENCIL_IMAP_CA": ""}, "certificate of 127.0.0.1 is not trusted"),
        ("imaps://fay@127.1:{}", {}, "mismatch"),  # the same server under another name
        ("imaps://fay@127.0.0.1:{}", {"MAILSTENCIL_IMAP_PASSWORD": "hunter2"}, "refused the password of fay"),
        ("imaps://fay@127.0.0.1:{}", {"MAILSTENCIL_IMAP_PASSWORD": ""}, "set MAILSTENCIL_IMAP_PASSWORD"),
        ("imaps://fay:hunter2@127.0.0.1:{}", {}, "shows in process lists"),
        ("imaps://fay:hunter2/@127.0.0.1:{}", {}, "shows in process lists"),
        ("imap://fay@127.0.0.1:{}", {}, "not encrypted"),
        ("imaps://127.0.0.1:{}/INBOX", {}, "has the form"),
        ("imaps://fay@127.0.0.1:{}/Bills", {}, "no folder Bills at 127.0.0.1. There are: INBOX"),
    ],
)
def test_a_slip_is_named_and_spares_the_last_output(dovecot, monkeypatch, tmp_path, url, environment, cause):
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    (tmp_path / "out.csv").write_text("kept")
    with pytest.raises(CannotRun, match=cause) as raised:
        call("classify", url.format(dovecot.port), "-o", tmp_path / "out.csv")
    assert "hunter2" not in str(raised.value)
    assert (tmp_path / "out.csv").read_text() == "kept"


def test_an_account_is_interrupted_and_resumed_with_each_mail_counted_once(dovecot, tmp_path):
    """A reader of the pipe that stands still holds the run up, so each fault finds it part of the way through."""
    command = [*COMMAND, "classify", dovecot.fill("gus", map(receipt, range(MAILS))), "--state", tmp_path, "--new-only"]
    events = []

    def start():
        process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        events.append(json.loads(process.stdout.readline()))
        return process

    def end(process):
        events.extend(json.loads(line) for line in process.stdout if line.endswith(b"\n"))
        return process.wait(), process.stderr.read().decode()

    with start() as process:
        process.send_signal(signal.SIGINT)
        assert end(process)[0] == 130
    assert len(events) == counted_in(tmp_path) < MAILS
    with start() as process:
        process.kill()
        end(process)
    assert len(events) < counted_in(tmp_path) < MAILS
    with start() as process:
        dovecot.stop()
        dovecot.start()
        status, said = end(process)
    assert (status, "Connecting again" in said) == (0, True)
    assert set(orders(events)) == set(range(MAILS))
    assert counted_in(tmp_path) == len({event["id"] for event in events}) == MAILS


def test_watch_follows_new_mail_across_a_restart(dovecot, tmp_path):
    with Running(tmp_path, "classify", dovecot.fill("hal", [receipt(0)]) + "/INBOX", "--watch") as running:
        for number in (1, 2):
            running.events(number)
            if number == 2:
                dovecot.stop()
                dovecot.start()
            with dovecot.client("hal") as client:
                client.append("INBOX", receipt(number))
        assert orders(running.events(3)) == [0, 1, 2]
        running.stop()


def test_produce_resumes(dovecot, kafka, tmp_path):
    url = dovecot.fill("ida", map(receipt, range(3)))
    assert "Sent 3 mails" in call("produce", url, "--state", tmp_path / "state", *kafka.flags).stderr
    with dovecot.client("ida") as client:
        client.append("INBOX", receipt(3))
        client.append("INBOX", receipt(4), [r"\Deleted"])
    assert "Sent 1 mail" in call("produce", url, "--state", tmp_path / "state", *kafka.flags).stderr
    sent = sorted(record.value().replace(b"\r", b"") for record in kafka.read("raw", 4))
    assert sent == [receipt(number) for number in range(4)]
