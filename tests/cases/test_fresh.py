"""Model-written mails with the traits of `cases.jsonl`, in other words, layouts and languages. Senders are invented.

In `fresh/`, a mail is `= path=value; …` (`-` for nothing), `sender | subject`, and its body: a calendar, plain text, or
HTML if it has a tag or a table row (cells between ` | `). All were sent on Tuesday, 10 March 2026.
"""

import re
from pathlib import Path

import pytest
from msgspec import to_builtins

from mailstencil.models.logic import Logic
from mailstencil.models.privacy.keys import Keys
from mailstencil.schemas.mail import Mail
from mailstencil.schemas.settings import Settings
from tests.cases.test_cases import agrees, at
from tests.support import SECRET, MemoryStore

MAILS = {
    f"{path.stem}-{number}": mail.splitlines()
    for path in sorted(Path(__file__).with_name("fresh").glob("*.txt"))
    for number, mail in enumerate(path.read_text("utf-8").split("\n\n"), 1)
}


def written(head, lines):
    sender, subject = head.split(" | ")
    kind, body = "plain", "\n".join(lines)
    if body.startswith("BEGIN:"):
        kind = "calendar"
    elif re.search(r" \| |</\w", body):
        rows = (f"<tr><td>{line.replace(' | ', '</td><td>')}</td></tr>" for line in lines)
        kind, body = "html", f"<table>{''.join(rows)}</table>"
    headers = f'From: "{sender}" <mail@sender.example>\nDate: Tue, 10 Mar 2026 10:00:00 +0000\nSubject: {subject}\n'
    return f"{headers}Content-Type: text/{kind}; charset=utf-8\n\n{body}\n".encode()


def expected(mail):
    return dict(pair.split("=") for pair in mail[0].removeprefix("= ").split("; "))


def misses(logic, mail):
    shape = logic.read(Mail(raw=written(mail[1], mail[2:]), origin="test", time=0))
    event = to_builtins(logic.templates(MemoryStore()).process([shape]).results[0])
    wrong = {}
    for path, value in expected(mail).items():
        where = path if path in ("kind", "category") else f"fields.{path}"
        answer = at(event, where)
        answer = ",".join(map(str, answer)) if isinstance(answer, list) else answer
        if not agrees(where, None if value == "-" else value, answer):
            wrong[path] = answer
    return wrong


@pytest.fixture(scope="module")
def logic():
    return Logic(Settings(), Keys(SECRET))


@pytest.mark.parametrize("name", MAILS)
def test_a_fresh_mail(logic, name):
    assert misses(logic, MAILS[name]) == {}, MAILS[name][:2]
