"""`mailstencil classify`, used from the outside."""

import csv
import json
import mailbox
import os
import stat
import subprocess
import sys

import pytest

from mailstencil.models.categories.labeller import Labeller
from mailstencil.schemas.messages import Acted
from mailstencil.streams.api import Stencil
from mailstencil.streams.demo import generate
from tests.support import COMMAND, ROOT, SECRET, make_mail, on_terminal, records, run, write_mbox

KEYED = os.environ | {"MAILSTENCIL_SECRET": SECRET}


def receipt(number, **more):
    html = f"<h1>Thanks for your order</h1><p>Order number: A-{1000 + number}</p><p>Total: USD 1{number}.50</p>"
    return make_mail(html, **{"subject": "Your order is confirmed", "to": f"p{number}@example.com"} | more)


@pytest.fixture
def inbox(tmp_path):
    return write_mbox(tmp_path / "inbox.mbox", map(receipt, range(5)))


def test_files_folders_mbox_maildir_and_standard_input_in_order(tmp_path, inbox):
    (tmp_path / "folder").mkdir()
    for name in ("b.eml", "a.eml"):
        (tmp_path / "folder" / name).write_bytes(receipt(7))
    key = mailbox.Maildir(tmp_path / "maildir").add(receipt(8))
    events = records("classify", "folder", inbox.name, "maildir", "-", cwd=tmp_path, input=receipt(9).decode())
    assert [event["origin"] for event in events] == [
        "folder/a.eml",
        "folder/b.eml",
        *(f"inbox.mbox#{n}" for n in range(1, 6)),
        f"maildir/new/{key}",
        "-",
    ]
    assert {event["category"] for event in events} == {"purchase"}
    assert len({event["template"] for event in events}) == 1
    assert sorted(path.name for path in tmp_path.iterdir()) == ["folder", "inbox.mbox", "maildir"]


def test_a_second_run_counts_nothing_twice(tmp_path, inbox):
    state = tmp_path / "state"
    first = records("classify", inbox, inbox, "--state", state, "--k", 3)
    second = records("classify", inbox, "--state", state, "--k", 3)
    assert [event["published"] for event in first[:5]] == [False, False, True, True, True]
    for name in ("id", "x_cluster", "m_cluster", "template"):
        assert [event[name] for event in second] == [event[name] for event in first[:5]]
    assert [entry["mails"] for entry in records("templates", "--state", state)] == [5]
    assert stat.S_IMODE((state / "secret").stat().st_mode) == 0o600


def test_bad_input_is_named_and_holds_nothing_up(tmp_path):
    files = {"1.eml": b"", "2.eml": bytes(range(256)) * 9, "3.eml": receipt(1) + b"x" * 2**20, "4.eml": receipt(2)}
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    done = run("classify", ".", "--max-mail-mb", 1, status=1, cwd=tmp_path)
    assert json.loads(done.stdout)["origin"].endswith("4.eml")
    empty, binary, large = done.stderr.splitlines()
    assert "1.eml" in empty and "empty" in empty
    assert "2.eml" in binary and "not" in binary
    assert "3.eml" in large and "1 MB" in large


@pytest.mark.parametrize(
    ("arguments", "variables", "message"),
    [
        (["--k", 4], {}, "made with --k 3, not 4"),
        (["--k", 3, "--distance", 1], {}, "made with --distance 2, not 1"),
        (["--k", 3], {"MAILSTENCIL_SECRET": SECRET}, "another secret"),
        (["--k", 3, "-o", "out.xlsx"], {}, ".jsonl, .csv or .parquet"),
        (["--k", 3, "missing.eml"], {}, "missing.eml"),
    ],
)
def test_a_run_that_cannot_work_says_why(tmp_path, inbox, arguments, variables, message):
    run("classify", inbox, "--state", "state", "--k", 3, cwd=tmp_path)
    done = run("classify", inbox, "--state", "state", *arguments, status=2, cwd=tmp_path, env=os.environ | variables)
    assert message in done.stderr
    assert not done.stdout


def test_a_flag_beats_a_variable_which_beats_the_file(tmp_path, inbox):
    config = tmp_path / "settings.toml"
    config.write_text('k = 2\nbroker = "a key of another command"\n')

    def k(*flags, **variables):
        events = records("classify", inbox, "--config", config, *flags, env=os.environ | variables)
        return 1 + [event["published"] for event in events].index(True)

    assert (k(), k(MAILSTENCIL_K="3"), k("--k", 4, MAILSTENCIL_K="3")) == (2, 3, 4)
    config.write_text("kay = 2\n")
    assert "no such setting: kay" in run("classify", inbox, "--config", config, status=2).stderr


def test_a_spreadsheet_of_purchases(tmp_path):
    mails = [receipt(1, subject="=SUM(A1) order confirmed"), make_mail(text="Hi Bo, lunch tomorrow?", subject="Re: hi")]
    sheet = tmp_path / "purchases.csv"
    run("classify", write_mbox(tmp_path / "in.mbox", mails), "--category", "purchase", "--kind", "order", "-o", sheet)
    with sheet.open(encoding="utf-8-sig", newline="") as file:
        assert list(csv.reader(file)) == [
            ["date", "merchant", "subject", "kind", "total", "currency", "ids"],
            ["2026-03-02", "Shop", "'=SUM(A1) order confirmed", "order", "11.50", "USD", "A-1001"],
        ]


def test_rules_given_to_a_run_hold_for_that_run_alone(tmp_path, inbox):
    rule = tmp_path / "shop.toml"
    rule.write_text('schema = 1\nname = "shop"\ndomain = "shop.example"\n[fields.merchant]\nxpath = "//h1"\n')
    flags = [inbox, "--state", tmp_path / "state"]
    events = records("classify", *flags, "--rules", rule, "--jobs", 2)
    assert {(e["fields"]["merchant"], e["field_sources"]["merchant"]) for e in events} == {
        ("Thanks for your order", "rule")
    }
    assert {event["fields"]["merchant"] for event in records("classify", *flags)} == {"Shop"}
    rule.write_text("schema = 1\nname =\n")
    assert "shop.toml:2" in run("classify", *flags, "--rules", rule, status=2).stderr


def test_takeout_spam_and_trash_are_skipped(tmp_path):
    labels = ["Inbox,Opened", "Spam", "Archived,Trash", '"Spam, eggs",Starred']
    box = write_mbox(tmp_path / "All mail.mbox", [receipt(n, X_Gmail_Labels=one) for n, one in enumerate(labels)])
    assert [event["origin"][-1] for event in records("classify", box)] == ["1", "4"]
    assert len(records("classify", box, "--keep-spam")) == 4


def test_takeout_labels_become_actions_once(monkeypatch):
    heard = []
    monkeypatch.setattr(Labeller, "on_notice", lambda _, notice: heard.append(notice))
    mail = receipt(1, X_Gmail_Labels='Posteingang,Geöffnet,Category Updates,Starred,"Trips, 2026"')
    with Stencil() as stencil:
        event, _ = stencil.classify(mail), stencil.classify(mail)
    actions = [notice.action for notice in heard if isinstance(notice, Acted)]
    assert [(one.action, one.folder) for one in actions] == [("read", None), ("flag", None), ("move", "Trips, 2026")]
    assert {(one.template, one.id) for one in actions} == {(event.template, event.id)}


def test_a_terminal_gets_a_summary_and_advice(inbox):
    shown = on_terminal("classify", inbox, "--recipient", "me")
    for words in ("Labelled 5 mails", "purchase", "add --k 1", "add -o", "add --state"):
        assert words in shown
    assert '"id"' not in shown


def test_several_processes_give_the_same_events(tmp_path):
    box = write_mbox(tmp_path / "in.mbox", (mail.raw for mail in generate(1100)))
    assert records("classify", box, "--jobs", 2, env=KEYED) == records("classify", box, "--jobs", 1, env=KEYED)


def test_plain_python_gives_the_same_events_as_the_compiled_modules(tmp_path):
    names = [".".join(file.relative_to(ROOT).with_suffix("").parts) for file in (ROOT / "models").rglob("*.pyx")]
    assert names
    blocked = {f"mailstencil.{name}": None for name in names}
    (tmp_path / "sitecustomize.py").write_text(f"import sys\nsys.modules.update({blocked})\n")
    plain = KEYED | {"PYTHONPATH": os.pathsep.join([str(tmp_path), *sys.path[1:]])}
    probe = "from mailstencil.models.structure.skeletons import COMPILED; assert not COMPILED"
    subprocess.run([sys.executable, "-c", probe], env=plain, check=True)
    box = write_mbox(tmp_path / "in.mbox", (mail.raw for mail in generate(500)))
    assert records("classify", box, "--k", 3, env=plain) == records("classify", box, "--k", 3, env=KEYED)


def test_a_closed_pipe_ends_the_run_quietly(tmp_path):
    box = write_mbox(tmp_path / "in.mbox", map(receipt, range(1200)))
    with subprocess.Popen([*COMMAND, "classify", box], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert json.loads(process.stdout.readline())["category"] == "purchase"
        process.stdout.close()
        assert process.stderr.read() == b""
    assert process.returncode == 141  # as if by SIGPIPE; 1 would say that input was rejected
