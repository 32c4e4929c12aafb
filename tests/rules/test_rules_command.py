"""`mailstencil rules`, from a draft to `forget`, on a state folder and on Kafka."""

import json
import re
import signal
import subprocess
import tomllib

from click.testing import CliRunner

from mailstencil.streams.cli.main import mailstencil
from tests.support import COMMAND, make_mail, records, run

MARK = {"schema": 1, "name": "mark", "domain": "shop.example", "custom": {"mark": {"value": "yes"}}}


def order(number):
    rows = "".join(
        f"<tr><td>Quillwort {'xyz'[at]}vase</td><td>1</td><td>€4.00</td></tr>" for at in range(number % 3 + 1)
    )
    return make_mail(
        f"<h1>Thank you for your order</h1><p>Zebedee{'abcdefghij'[number]}, your order number: A-100{number}</p>"
        f"<table><tr><th>Item</th><th>Qty</th><th>Price</th></tr>{rows}"
        f"<tr><td colspan=2>Order total</td><td>€{4 * (number % 3 + 1)}.00</td></tr></table>",
        to=f"person{number}@example.com",
        subject="Your order confirmation",
    )


def call(*args, status=0):
    done = CliRunner().invoke(mailstencil, list(map(str, args)), catch_exceptions=False)
    assert done.exit_code == status, done.stderr
    return done


def lines(*args, **options):
    return [json.loads(line) for line in call(*args, **options).stdout.splitlines()]


def inbox(folder):
    (folder / "mail").mkdir()
    for number in range(10):
        (folder / f"mail/{number}.eml").write_bytes(order(number))
    return folder / "mail"


def test_from_a_learned_rule_to_forget(tmp_path):
    mail, state, file = inbox(tmp_path), ("--state", tmp_path / "state"), tmp_path / "rule.toml"
    before = lines("classify", mail, "--k", 5, "--jobs", 1, *state)
    draft = call("rules", "draft", before[-1]["template"][-8:], *state).stdout
    assert tomllib.loads(draft)["fields"].keys() == {"order_ids", "total"}
    assert not re.search(r"(?i)zebedee|quillwort|person|A-100|\d\.00", draft)  # none of it reached k people
    file.write_text(draft)
    checked = call("rules", "check", file, mail, *state)
    assert "10 of 10 mails, a success ratio of 100.0%" in checked.stderr
    for attempt, event in zip(map(json.loads, checked.stdout.splitlines()), before, strict=True):
        assert attempt["fields"] == {name: event["fields"][name] for name in ("order_ids", "total", "currency")}

    call("rules", "add", file, *state)
    with subprocess.Popen([*COMMAND, "classify", "-", "--k", "5", *state], stdin=subprocess.PIPE) as killed:
        killed.stdin.write(order(0) + b"more\n" * 50_000)  # past the pipe's buffer, so it has the state open
        killed.kill()
    assert killed.returncode == -signal.SIGKILL
    (tmp_path / "new.eml").write_bytes(order(1).replace(b"person1", b"someone"))
    [event] = lines("classify", tmp_path / "new.eml", "--k", 5, *state)
    assert event["field_sources"]["total"] == "rule"
    [listed] = lines("rules", "list", *state)
    assert listed["serves"] == [{"template": event["template"], "success": 1.0, "failing": False}]
    assert tomllib.loads(call("rules", "show", listed["rule"]["name"], *state).stdout) == tomllib.loads(draft)
    assert not any(b"zebedee" in path.read_bytes().lower() for path in (tmp_path / "state").iterdir())

    (tmp_path / "other.json").write_text(json.dumps(MARK | {"domain": "other.example"}))
    call("rules", "add", tmp_path / "other.json", *state)
    call("forget", "--sender", "shop.example", *state)
    assert [one["rule"]["name"] for one in lines("rules", "list", *state)] == ["mark"]
    call("rules", "remove", "mark", *state)
    assert lines("rules", "list", *state) == []


def test_a_draft_from_one_mail_reads_the_items_of_others(tmp_path):
    mail, file = inbox(tmp_path), tmp_path / "rule.toml"
    file.write_text(call("rules", "draft", "--mail", mail / "1.eml").stdout)
    assert not re.search("(?i)zebedee|quillwort", file.read_text())
    (mail / "x.eml").write_bytes(make_mail("<p>Our news</p>"))
    *good, bad = lines("rules", "check", file, mail, status=1)
    assert [len(one["fields"]["items"]) for one in good] == [number % 3 + 1 for number in range(10)]
    assert re.search(r"rule.toml:6: fields.order_ids: not found", bad["cause"])


def test_rules_on_kafka_outlive_bad_records_a_kill_and_a_wiped_folder(kafka, tmp_path):
    worker = kafka.worker("--k", 2)
    (tmp_path / "mark.json").write_text(json.dumps(MARK))
    run("rules", "add", tmp_path / "mark.json", *kafka.flags)
    kafka.send("rules", [MARK | {"anchor": "//*[//*]"}, b"{"], key=b"mark")
    kafka.send("rules", [MARK], key=b"misnamed")
    causes = [dict(letter.headers())["mailstencil-cause"].decode() for letter in kafka.read("dead-letters", 3)]
    assert all(word in cause for word, cause in zip(("runaway", "JSON", "key"), causes, strict=True))
    written_again = kafka.read("rules", 5)[-1]  # so compaction keeps the good one
    assert (written_again.key(), json.loads(written_again.value())) == (b"mark", MARK)

    worker.kill()
    kafka.send("raw", [order(0)])
    kafka.worker("--k", 2, state=tmp_path / "empty")
    assert kafka.events(1)[0]["fields"]["custom"] == {"mark": "yes"}
    assert [one["rule"] for one in records("rules", "list", *kafka.flags)] == [MARK]
    run("forget", "--sender", "shop.example", *kafka.flags, env=kafka.env)
    assert records("rules", "list", *kafka.flags) == []
