"""The worker from outside, on real Kafka, with clients that are not ours."""

import json
import os
import shutil
import subprocess

import pytest
from msgspec import structs
from msgspec.json import encode

from mailstencil.models.tables.row_filter import RowFilter, starter
from mailstencil.streams.demo import generate
from tests.support import labelled_mail, make_mail, needs_shared, records, run


def headers(message):
    return {name: value and value.decode() for name, value in message.headers()}


@pytest.mark.mock_serves
def test_a_mail_becomes_an_event_with_its_key_and_ref(kafka):
    worker = kafka.worker()
    mail = make_mail("<p>Your order A-1001 has shipped</p>")
    kafka.send("raw", [mail], key=b"\xffkey", headers={"ref": "m-42", "recipient": "ann"}, partition=2)
    [message] = kafka.read("classified", 1)
    event = json.loads(message.value())
    assert message.key() == b"\xffkey"
    assert (event["ref"], event["origin"]) == ("m-42", f"{kafka.prefix}.raw/2/0")
    assert event["sender_domain"] == "shop.example"
    assert headers(message) == {
        "content-type": "application/json",
        "ce_specversion": "1.0",
        "ce_type": "mailstencil.mail.classified",
        "ce_source": f"/mailstencil/{kafka.prefix}",
        "ce_id": event["id"],
    }
    kafka.wait_for(lambda: worker.metric("mailstencil_mails_total") == 1)
    worker.stop()


@needs_shared
@pytest.mark.long
def test_real_mail_from_kcat_through_two_workers_matches_the_embedded_run(kafka):
    if not shutil.which("kcat") and not os.environ.get("CI"):
        pytest.skip("kcat is not installed")
    files = [str(row["file"]) for row in labelled_mail()]
    workers = kafka.worker(wait=False), kafka.worker(wait=False)
    embedded = records("classify", *files, env=kafka.env)
    kafka.shared_by(*workers)
    kcat = ["kcat", "-q", "-b", kafka.address]
    spread = ["-X", "sticky.partitioning.linger.ms=0", "-X", "message.max.bytes=50000000"]
    subprocess.run([*kcat, "-P", *spread, "-t", kafka.topic("raw"), *files], check=True)
    kafka.settle()
    lines = subprocess.run([*kcat, "-C", "-e", "-t", kafka.topic("classified")], capture_output=True, check=True).stdout

    def signatures(events):
        return sorted((event["id"], event["x_cluster"], event["stripped"]) for event in events)

    assert len(embedded) == len(files)
    assert signatures(map(json.loads, lines.splitlines())) == signatures(embedded)
    assert not kafka.read("dead-letters")
    for worker in workers:
        assert worker.metric("mailstencil_mails_total") > 0
        assert worker.metric("mailstencil_records_total", step="read") > 0


def test_both_shells_give_the_same_events_for_the_same_order_of_mail(kafka, tmp_path):
    mails = [mail.raw for mail in generate(600, recipients=40)]
    (tmp_path / "mail").mkdir()
    for number, mail in enumerate(mails):
        (tmp_path / f"mail/{number:04}.eml").write_bytes(mail)
    kafka.worker("--k", 5)
    kafka.send("raw", mails, partition=0)
    embedded = records("classify", tmp_path / "mail", "--k", 5, env=kafka.env)
    events = sorted(kafka.events(len(mails)), key=lambda event: int(event["origin"].rpartition("/")[2]))
    assert any(event["published"] for event in events)
    own = {"origin": "", "received_at": ""}  # on Kafka, a mail is received when the broker has it
    assert [event | own for event in events] == [event | own for event in embedded]


def test_produce_and_consume_need_no_worker_to_have_run(kafka, tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.eml").write_bytes(make_mail(f"<p>Hello {name}</p>"))
    assert "no topic" in run("consume", *kafka.flags, "--no-follow", status=2).stderr
    assert "Sent 2 mails" in run("produce", tmp_path / "a.eml", tmp_path / "b.eml", *kafka.flags).stderr
    kafka.worker(wait=False)
    events = records("consume", *kafka.flags, "--count", 2)
    assert len({event["id"] for event in events}) == 2
    assert len(records("consume", *kafka.flags, "--no-follow")) == 2
    assert "only 0 of 1" in run("consume", *kafka.flags, "--new", "--count", 1, "--timeout", 0.5, status=2).stderr


def test_a_label_reaches_its_template_and_bad_feedback_becomes_dead_letters(kafka):
    kafka.worker("--k", 2)
    kafka.send("raw", [make_mail("<p>Your order has shipped</p>", to=f"{name}@example.com") for name in "abc"])
    event = kafka.events(3)[-1]
    template = event["template"]
    kafka.send("labels", [b"{", {"template": "nonsense", "category": "travel"}, {"template": template}])
    kafka.send("labels", [{"template": template, "category": "travel"}])
    kafka.send("actions", [{"template": template, "id": event["id"], "action": verb} for verb in ("read", "p4ssw0rd")])
    kafka.settle()
    kafka.send("raw", [make_mail("<p>Your order has shipped</p>", to="d@example.com")], headers={"ref": "later"})
    [later] = [event for event in kafka.events(4) if event["ref"] == "later"]
    assert (later["category"], later["basis"]) == ("travel", "label")
    assert json.loads(kafka.compacted("templates")[template.encode()])["pinned"]
    causes = {
        headers(one)["mailstencil-origin"]: headers(one)["mailstencil-cause"] for one in kafka.read("dead-letters")
    }
    assert {origin.removeprefix(kafka.prefix): cause for origin, cause in causes.items()} == {
        ".labels/0/0": "not a valid label: Input data was truncated",
        ".labels/0/1": "no template has this id",
        ".labels/0/2": "not a valid label: Object missing required field `category`",
        ".actions/0/1": "not a valid action: Invalid enum value - at `$.action`",
    }


def test_a_worker_judges_tables_with_the_model_that_it_is_given(kafka, tmp_path):
    model = structs.replace(starter().model, unseen=0.125)
    (tmp_path / "model.json").write_bytes(encode(model))
    kafka.worker("--row-model", tmp_path / "model.json")
    kafka.send("tables.raw", [b"<table><tr><td>Kettle</td><td>12.00</td></tr></table>"])
    assert json.loads(kafka.read("tables.clean", 1)[0].value())["model"] == RowFilter(model).name != starter().name
