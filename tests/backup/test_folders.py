"""A folder's backup gives the same folder, and what cannot be restored is refused before anything is written."""

import gzip
import os
import sys
from subprocess import run as run_program

import pytest

from mailstencil.models.errors import CannotRun
from mailstencil.streams import backup_file
from mailstencil.streams.embedded.state_folder import StateFolder
from mailstencil.streams.locks import lock
from tests.backup.states import KEYED, classify, move, restore, tables
from tests.support import SECRET, call, lines, on_terminal

DYING = """import os
from mailstencil.streams.cli.main import main
from mailstencil.streams.embedded.database import Database
Database.add_seen = lambda *_: os._exit(9)
main()"""


def test_every_record_arrives_and_no_mail_counts_again(pilot, mails, tmp_path):
    copy, file = tmp_path / "copy", tmp_path / "file"
    contents = move(["--state", pilot], ["--state", copy], file)
    assert tables(copy) == tables(pilot)
    assert tables(copy).keys() == {"templates", "learn", "rules", "pictures", "meta", "seen", "renamed"}
    catalogue = lines("templates", "--state", copy, env=KEYED)
    assert (contents["published"], contents["rules"], contents["mail_ids"]) == (len(catalogue), 1, 121)
    assert [path.stat().st_mode & 0o777 for path in (file, copy, copy / "state.sqlite")] == [0o600, 0o700, 0o600]
    classify(copy, mails[:120])
    assert [one["mails"] for one in lines("templates", "--state", copy, env=KEYED)] == [o["mails"] for o in catalogue]


def test_beside_a_writer_it_holds_the_last_commit(pilot, tmp_path, monkeypatch):
    monkeypatch.setenv("MAILSTENCIL_SECRET", SECRET)
    before = tables(pilot)
    with StateFolder(pilot) as writer:
        write = backup_file.write

        def commit_meanwhile(*args):
            writer.database.rows("DELETE FROM templates")
            writer.database.commit()
            write(*args)

        monkeypatch.setattr(backup_file, "write", commit_meanwhile)
        move(["--state", pilot], ["--state", tmp_path / "copy"], tmp_path / "file")
    assert tables(tmp_path / "copy") == before != tables(pilot)


def test_a_folder_s_own_secret_stays_out_of_the_backup(mails, tmp_path):
    own, copy, file = tmp_path / "own", tmp_path / "copy", tmp_path / "file"
    (tmp_path / "one.eml").write_bytes(mails[0])
    call("classify", tmp_path / "one.eml", "--state", own)
    assert f"keep a copy of {own / 'secret'}" in call("backup", "--state", own, "-o", file).stderr
    secret = (own / "secret").read_bytes()
    assert secret not in gzip.decompress(file.read_bytes())
    for env, cause in (({}, "does not hold its secret"), (KEYED, "made with another secret")):
        with pytest.raises(CannotRun, match=cause):
            restore(file, "--state", copy, env=env)
    assert not copy.exists()
    copy.mkdir()
    (copy / "secret").write_bytes(secret)
    restore(file, "--state", copy, env={})
    assert tables(copy) == tables(own)


def test_a_file_that_is_not_whole_is_refused(backup, tmp_path):
    whole = backup.read_bytes()
    plain, middle = gzip.decompress(whole), len(whole) // 2
    bad = {
        b"": "is empty",
        b"From me\n": "not a mailstencil backup",
        gzip.compress(b"From me\n"): "not a mailstencil backup",
        **{whole[:end]: "cut off" for end in (5, 200, middle, -9, -1)},
        gzip.compress(plain[:-4], 1): "cut off",
        whole[:middle] + bytes([whole[middle] ^ 1]) + whole[middle + 1 :]: "damaged|cut off",
        whole + whole: "damaged",
        gzip.compress(plain.replace(b"backup 1\n", b"backup 2\n", 1), 1): "a later mailstencil",
        gzip.compress(plain.replace(b"format\x01", b"format\x02", 1), 1): "a later mailstencil",
    }
    for content, cause in bad.items():
        backup.write_bytes(content)
        with pytest.raises(CannotRun, match=cause):
            restore(backup, "--state", tmp_path / "copy")
        assert not (tmp_path / "copy").exists()


def test_a_target_in_use_is_refused(backup, pilot, tmp_path):
    before = tables(pilot)
    (tmp_path / "worker/tables").mkdir(parents=True)
    (tmp_path / "busy").mkdir()
    causes = {"pilot": "a state already", "worker": "a worker's", "busy": "is writing", backup.name: "is a file"}
    with lock(tmp_path / "busy/lock", refusal=None):
        for name, cause in causes.items():
            with pytest.raises(CannotRun, match=cause):
                restore(backup, "--state", tmp_path / name)
    assert tables(pilot) == before
    assert "goes with --broker" in call("restore", backup, "--state", "x", "--partitions", 3, status=2).stderr


def test_only_a_whole_backup_replaces_a_file_and_only_a_backup(backup, pilot, tmp_path, monkeypatch):
    for name, cause in ((pilot / "state.sqlite", "not a backup"), (pilot, "to a file"), ("-", "to a file")):
        with pytest.raises(CannotRun, match=cause):
            call("backup", "--state", pilot, "-o", name, env=KEYED)
    first = backup.read_bytes()
    call("backup", "--state", pilot, "-o", backup, env=KEYED)
    second, names = backup.read_bytes(), set(tmp_path.iterdir())
    assert second != first

    def full(_):
        raise OSError("No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space"):
        call("backup", "--state", pilot, "-o", backup, env=KEYED)
    assert (backup.read_bytes(), set(tmp_path.iterdir())) == (second, names)


def test_a_restore_that_is_killed_leaves_no_state_and_can_be_run_again(backup, pilot, mails, tmp_path):
    copy = tmp_path / "copy"
    command = [sys.executable, "-c", DYING, "restore", backup, "--state", copy]
    assert run_program(command, env=os.environ | KEYED, check=False).returncode == 9
    with pytest.raises(CannotRun, match="has not finished"):
        classify(copy, mails[:1])
    restore(backup, "--state", copy)
    assert tables(copy) == tables(pilot)


def test_on_a_terminal(backup, tmp_path, monkeypatch):
    monkeypatch.setenv("MAILSTENCIL_SECRET", SECRET)
    monkeypatch.setenv("TERM", "xterm")
    shown = on_terminal("restore", backup, "--state", tmp_path / "copy")
    for words in ("Checking the backup", "1 rule and the ids of 121 mails", "--k 3 and --distance 2"):
        assert words in shown
