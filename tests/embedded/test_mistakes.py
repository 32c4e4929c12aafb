"""Ordinary slips and mishaps cost nothing, and each is named."""

import os
import signal
import stat
import subprocess
import sys
from functools import partial
from pathlib import Path

import click
import pytest

from mailstencil.models.errors import CannotRun
from mailstencil.schemas import Settings
from mailstencil.streams.api import Stencil
from mailstencil.streams.backends.folder import FolderBackend
from mailstencil.streams.cli import classify, main
from mailstencil.streams.embedded import reading
from mailstencil.streams.embedded.database import Database
from mailstencil.streams.embedded.state_folder import StateFolder
from tests.images.support import OFFER, banner, campaign, needs_ocr
from tests.support import COMMAND, SECRET, call, make_mail, records, run, write_mbox

MAIL = make_mail("<h1>Thanks for your order</h1><p>Order number: A-1001</p>", subject="Your order is confirmed")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "1.eml").write_bytes(MAIL)
    return tmp_path


def parsed(name, *args):
    command = main.mailstencil.get_command(None, name)
    return command.make_context(name, list(args), parent=click.Context(main.mailstencil)).params


@pytest.mark.parametrize("by_file", [False, True])
def test_a_setting_of_one_command_does_not_steer_another(folder, monkeypatch, by_file):
    settings = {"output": "purchases.csv", "category": "purchase", "recipient": "me", "state": "mine"}
    if by_file:
        (folder / "all.toml").write_text("".join(f'{key} = "{value}"\n' for key, value in settings.items()))
    for key, value in ({"config": "all.toml"} if by_file else settings).items():
        monkeypatch.setenv(f"MAILSTENCIL_{key.upper()}", value)
    own = parsed("classify", "1.eml")
    assert (own["output"].name, own["categories"], own["recipient"]) == ("purchases.csv", ("purchase",), "me")
    for name, *args in (["report"], ["generate"], ["forget"], ["templates"], ["tables", "1.eml"]):
        given = repr(parsed(name, *args))
        assert "purchase" not in given and "'me'" not in given, name
    assert parsed("report")["state"].name == "mine"


@pytest.mark.parametrize("by_file", [False, True])
def test_the_row_model_is_a_setting_of_all_that_clean_tables(folder, monkeypatch, by_file):
    (folder / "mine.json").touch()
    (folder / "all.toml").write_text('row-model = "mine.json"')
    monkeypatch.setenv(*(("MAILSTENCIL_CONFIG", "all.toml") if by_file else ("MAILSTENCIL_ROW_MODEL", "mine.json")))
    for given in (parsed("tables", "1.eml"), parsed("worker", "--state", "state")):
        assert given["row_model"] == Path("mine.json")


def test_a_rollback_is_never_a_setting(folder, monkeypatch):
    monkeypatch.setenv("MAILSTENCIL_ROLL_BACK", "starter")
    assert parsed("models")["roll_back"] is None


@pytest.mark.parametrize("line", ["k = 2.5", "k = true", "k = [3]", "state = {a = 1}"])
def test_a_value_in_the_file_is_checked_as_a_flag_is(folder, line):
    (folder / "a.toml").write_text(line)
    with pytest.raises((CannotRun, click.BadParameter)):
        parsed("classify", "1.eml", "--config", "a.toml")


def test_a_path_in_the_file_may_start_at_home(folder, monkeypatch):
    monkeypatch.setenv("HOME", str(folder))
    (folder / "a.toml").write_text('state = "~/mine"\nfrozen = true\nheader-recipients = false')
    given = parsed("classify", "1.eml", "--config", "a.toml")
    assert (given["state"], given["frozen"], given["header_recipients"]) == (folder / "mine", True, False)


def test_a_run_over_the_current_folder_passes_over_its_own_files():
    for _ in range(2):
        assert not call("classify", ".", "--state", "state", "-o", "out.csv").stderr


def test_a_wrong_category_or_output_is_refused_before_anything_is_touched(folder):
    (folder / "out.csv").write_text("an hour's work")
    with pytest.raises(CannotRun, match="no category is called 'purchases'"):
        call("classify", "1.eml", "--category", "purchases", "-o", "out.csv")
    assert (folder / "out.csv").read_text() == "an hour's work"
    with pytest.raises(CannotRun, match="must end in"):
        call("classify", "1.eml", "--state", "state", "-o", "out.xlsx")
    assert not (folder / "state").exists()
    assert '"category":"purchase"' in call("classify", "1.eml", "--category", "Purchase", "-o", "-").stdout


def test_a_category_that_is_only_pinned_can_be_asked_for():
    with Stencil("state") as stencil:
        stencil.label(stencil.classify(MAIL).template, "boats")
    assert '"category":"boats"' in call("classify", "1.eml", "--state", "state", "--category", "boats").stdout


def test_nothing_to_read_or_to_show_is_said(folder):
    (folder / "empty").mkdir()
    assert call("classify", "empty", "--state", "state").stderr == "No mail was found in empty.\n"
    assert "--k 1" in call("report", "--state", "state").stderr
    (folder / "none.jsonl").touch()
    assert "0 of 0" in call("label", "--file", "none.jsonl", "--state", "state").stderr


def test_advice_fits_the_run():
    said = call("classify", "1.eml", "--state", "my state", "-o", "out.csv").stdout
    assert "--k 1, with a new --state" in said and "--state 'my state'" in said
    said = call("classify", "1.eml", "--no-header-recipients", "-o", "out.csv").stdout
    assert "names no recipient" in said and "one person" not in said


def test_label_takes_no_half_request():
    with Stencil("state") as stencil:
        template = stencil.classify(MAIL).template
    call("label", "", "travel", "--state", "state", status=2)
    call("label", "--file", "1.eml", "--offer", "--state", "state", status=2)
    call("label", template, "Travel", "--state", "state")


def test_a_line_nested_too_deeply_is_rejected_alone(folder):
    Stencil("state").close()
    (folder / "deep.jsonl").write_text('{"template": ' + "[" * 100_000)
    assert "deep.jsonl:1: not a label" in call("label", "--file", "deep.jsonl", "--state", "state", status=1).stderr


@pytest.mark.parametrize("command", ["classify", "explain", "recluster", "tables"])
def test_the_name_of_a_rejected_file_cannot_steer_the_terminal(folder, command):
    (folder / "in").mkdir()
    (folder / "in/a\x1b]0;b\x07\n\u202ec.eml").touch()
    [line] = call(command, "in", status=1).stderr.splitlines()
    assert line.startswith("in/a ]0;b   c.eml: ")


def test_a_folder_that_was_there_keeps_its_secret_and_hides_the_state(folder):
    (folder / "secret").write_text(SECRET + "\n")
    Stencil(folder).close()
    assert (folder / "secret").read_text() == SECRET + "\n"
    assert stat.S_IMODE((folder / "state.sqlite").stat().st_mode) == 0o600


def test_a_folder_of_rules_may_hold_what_systems_and_editors_leave(folder):
    (folder / "rules/old.json").mkdir(parents=True)
    (folder / "rules/a.toml").write_text('schema = 1\nname = "a"\ndomain = "a.example"\ncustom.b.value = "c"')
    (folder / "rules/._a.toml").write_bytes(b"\0\5\x16\7\xff")
    (folder / "rules/.#a.toml").symlink_to("ann@laptop.1234")
    assert call("rules", "check", "rules").stderr == "a: valid.\n"


def test_a_stencil_that_cannot_open_leaves_the_folder_unlocked(folder):
    with StateFolder(folder / "state", Settings()) as state:
        state.database.store("rules").apply({"spoilt": b"{}"})
        state.database.commit()
    with pytest.raises(CannotRun, match="the stored rule spoilt") as _held:  # as in an `except` block that mends it
        Stencil("state")
    StateFolder(folder / "state").close()


def test_a_workers_secret_left_in_the_shell_is_named(monkeypatch):
    Stencil("state").close()
    monkeypatch.setenv("MAILSTENCIL_SECRET", SECRET)
    with pytest.raises(CannotRun, match="unset MAILSTENCIL_SECRET"):
        Stencil("state")


def test_a_read_only_folder_is_read_without_writing(folder, monkeypatch):
    state = folder / "100% #odd?"
    with Stencil(state, Settings(k=1)) as stencil:
        stencil.classify(MAIL)
    assert len(FolderBackend(state).catalogue()) == 1
    monkeypatch.setattr(os, "access", lambda *_: False)  # root may write anywhere
    database = Database(state / "state.sqlite", writable=False)
    assert database.store("meta").get("stamp")
    assert sorted(path.name for path in state.iterdir()) == ["lock", "secret", "state.sqlite"]
    database.close()


def test_frozen_changes_no_byte_of_the_state(folder):
    call("classify", "1.eml", "--k", "1", "--state", "state")
    before = (folder / "state/state.sqlite").read_bytes()
    (folder / "2.eml").write_bytes(make_mail("<p>Your flight</p>", sender="a@air.example", X_Gmail_Labels="Trips"))
    assert call("classify", ".", "--k", "1", "--state", "state", "--frozen").stdout.count("\n") == 2
    assert (folder / "state/state.sqlite").read_bytes() == before


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="no device that is always full")  # noqa: PTH110
def test_a_full_disk_names_the_output(folder):
    (folder / "out.csv").symlink_to("/dev/full")
    assert "out.csv: No space left" in run("classify", "1.eml", "-o", "out.csv", status=2).stderr


def test_ctrl_c_ends_every_process_and_a_rerun_counts_each_mail_once(folder):
    box = write_mbox(folder / "in.mbox", (MAIL.replace(b"1001", b"%d" % n) for n in range(1200)))
    arguments = ["classify", str(box), "--state", "state", "--k", "1", "--jobs", "2"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a background job inherits "ignore"
    with subprocess.Popen([*COMMAND, *arguments], start_new_session=True, preexec_fn=heed, **pipes) as process:
        process.stdout.readline()
        os.killpg(process.pid, signal.SIGINT)
        assert process.communicate()[1].strip() == b"mailstencil: interrupted"
    assert process.returncode == 130
    assert len(records(*arguments)) == sum(entry.mails for entry in FolderBackend(folder / "state").catalogue()) == 1200


def test_a_bug_of_ours_is_not_taken_for_rejected_input(monkeypatch):
    monkeypatch.setattr(classify, "Sources", lambda *_: 1 / 0)
    monkeypatch.setattr(sys, "argv", ["mailstencil", "classify", "1.eml"])
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")
    with pytest.raises(SystemExit) as ended:
        main.main()
    assert ended.value.code == 2


def test_the_api_checks_what_it_is_given():
    with pytest.raises(CannotRun, match=r"\$\.k"):
        Stencil(settings=Settings(k=0))
    with Stencil() as stencil:
        with pytest.raises(TypeError, match="classify_paths"):
            stencil.classify("1.eml")
        assert stencil.classify(bytearray(MAIL)).id == stencil.classify(MAIL).id


@needs_ocr
def test_results_held_for_a_picture_go_to_no_other_call(folder, monkeypatch):
    monkeypatch.setattr(reading, "BATCH_MAILS", 1)
    box = write_mbox(folder / "in.mbox", [campaign(n, banner(OFFER)) for n in range(4)])
    with Stencil(settings=Settings(k=1)) as stencil:
        unfinished = stencil.classify_paths(box)
        assert next(unfinished).offer
        assert stencil.classify(MAIL, ref="mine").ref == "mine"
        assert [event.origin for event in stencil.classify_paths("1.eml")] == ["1.eml"]
        with pytest.raises(RuntimeError, match="called again"):
            next(unfinished)
