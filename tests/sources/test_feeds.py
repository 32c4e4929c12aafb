"""Mail that comes wrapped: in JSON, or in Exchange's journal report. And set-ups that go wrong."""

import gzip
import json
from base64 import b64encode, encodebytes, urlsafe_b64encode

import pytest

from mailstencil.models.errors import CannotRun
from mailstencil.streams.api import Stencil
from tests.reading.mails import HEAD, HTML, LEAVES, multipart, part, read
from tests.sources.running import receipt
from tests.sources.test_deliveries import delivered, mail
from tests.support import call, lines, printed, write_mbox

FIELDS = ["--json-mail", "message.raw", "--json-recipient", "to", "--json-ref", "id"]
RAW = receipt(1, Subject="Zoë ??? ~~~")
ENCODINGS = [RAW, b64encode(RAW), encodebytes(RAW), urlsafe_b64encode(RAW).rstrip(b"=")]
OBJECTS = [{"id": number, "to": "ann", "message": {"raw": raw.decode()}} for number, raw in enumerate(ENCODINGS)]
LINES = "".join(json.dumps(one, ensure_ascii=False) + "\n" for one in OBJECTS)


@pytest.mark.parametrize(
    "content",
    [
        LINES.encode(),
        gzip.compress(LINES.encode()),
        LINES.replace("\n", "\r\n\r\n").encode("utf-8-sig"),
        LINES.encode("utf-16"),
        LINES.replace("\n", "\r").replace('"id": 1', '"id": 1.0').encode(),
        json.dumps(OBJECTS).encode(),
        json.dumps(OBJECTS, indent=2).encode(),
    ],
    ids=["lines", "gzip", "Notepad", "PowerShell", "CR and 1.0", "an array", "indented"],
)
def test_a_file_of_json(content):
    events = lines("classify", "-", *FIELDS, input=content)
    assert [(event["ref"], event["recipient"], event["subject"]) for event in events] == [
        (str(number), "ann", "Zoë ??? ~~~") for number in range(4)
    ]


def test_bad_json_is_named_and_the_rest_is_read():
    bad = ['{"message": {}}', '{"message.raw": "?"}', "{cut", "7", json.dumps(OBJECTS[0] | {"to": {"a": 1}})]
    done = call("classify", "-", *FIELDS, input="\n".join([*bad, json.dumps(OBJECTS[0] | {"to": ["a", 7]})]), status=1)
    assert [event["recipient"] for event in printed(done)] == ["a", "7"]
    causes = "no text in the field `message.raw`", "nor base64", "not a valid JSON", "not a JSON", "--json-recipient"
    for number, (line, cause) in enumerate(zip(done.stderr.splitlines(), causes, strict=True), 1):
        assert line.startswith(f"-#{number}: ") and cause in line
    assert len(lines("classify", "-", *FIELDS, input=json.dumps(OBJECTS[0], indent=1))) == 1
    assert len(lines("classify", "-", *FIELDS, input='{"cut\n' + LINES, status=1)) == 4
    assert "name that with --json-mail" in call("classify", "-", input=LINES, status=1).stderr


def report(*listed):
    head = "From: Ann <ann@firm.example>\nTo: journal@firm.example\nSubject: FW: x\nX-MS-Journal-Report:\n"
    envelope = "\r\n".join(["Sender: mail@shop.example", "Subject: To: a@b.example", "Message-Id: <1@x>", *listed])
    return head.encode() + multipart("mixed", part(envelope, "text/plain"), part(HEAD + part(HTML), "message/rfc822"))


REPORT = report("To: Ann@firm.example", "Cc: bob@firm.example, Expanded: all@firm.example", "Bcc: c@firm.example")
PEOPLE = ["ann@firm.example", "bob@firm.example", "c@firm.example"]


@pytest.mark.parametrize(
    ("given", "settings", "recipients"),
    [
        (None, {}, PEOPLE),
        (None, {"journal_mailbox": "journal@firm.example"}, PEOPLE),
        ("Journal@firm.example", {"journal_mailbox": "journal@firm.example", "header_recipients": False}, PEOPLE),
        ("dora", {"journal_mailbox": "journal@firm.example"}, ["dora"]),
        ("dora", {}, ["dora"]),
        (None, {"header_recipients": False}, [None]),
    ],
)
def test_a_journal_report_is_believed_where_its_recipients_can_be(given, settings, recipients):
    events = delivered(mail(REPORT, recipient=given), k=3, **settings)
    believed = recipients == PEOPLE
    assert [event.recipient for event in events] == recipients
    assert (events[-1].sender_domain, events[-1].forwarded, events[-1].published) == (
        "shop.example",
        not believed,
        believed,
    )


def test_the_api_gives_a_journal_reports_first_event():
    assert read(REPORT).leaves == LEAVES
    with Stencil() as stencil:
        assert stencil.classify(REPORT).recipient == PEOPLE[0]


def test_only_authenticated_mail_teaches_with_that_setting():
    passed = b"Authentication-Results: mx.example; dmarc=pass\n"
    original, relayed = HEAD + part(HTML), b"From: mail_at_shop.example_ann@duck.com\n" + part(HTML)
    attached = b"From: eve@other.example\n" + multipart("mixed", part(passed + original, "message/rfc822"))
    mails = passed + original, original, passed + attached, passed + relayed
    assert [read(raw).teaches for raw in mails] == [True] * 4
    assert [read(raw, authenticated_only=True).teaches for raw in mails] == [True, False, False, False]


def test_a_piped_run_says_why_nothing_reaches_k(tmp_path):
    box = write_mbox(tmp_path / "box", map(receipt, range(100)))
    assert "went to one person" in call("classify", box).stderr
    assert call("classify", box, "--k", 1).stderr == ""


def test_on_kafka(kafka):
    worker = kafka.worker(*FIELDS)
    kafka.send("raw", [*OBJECTS, {"message": "secret"}, REPORT])
    assert sorted((event["recipient"], event["ref"]) for event in kafka.events(7)) == [
        *(("ann", str(number)) for number in range(4)),
        *((person, None) for person in PEOPLE),
    ]
    assert b"no text in the field" in dict(kafka.read("dead-letters", 1)[0].headers())["mailstencil-cause"]
    assert worker.metric("mailstencil_top_recipient_ratio") == 0
    kafka.send("raw", [receipt(number) for number in range(193)], headers={"recipient": "archive@example.com"})
    kafka.wait_for(lambda: worker.metric("mailstencil_top_recipient_ratio") == 193 / 200, "the ratio to show it")
    assert worker.log.count("always_bcc") == 1
    assert "archive@" not in worker.log


def test_produce_tells_piped_mails_apart(kafka):
    call("produce", "-", *kafka.flags, input=receipt(0))
    call("produce", "-", *kafka.flags, input=receipt(1))
    call("produce", "-", "--ref", "m-2", *kafka.flags, input=receipt(2))
    call("produce", "-", *FIELDS, *kafka.flags, input=json.dumps(OBJECTS[1] | {"to": ["a", "b"]}))
    with pytest.raises(CannotRun, match="there are several"):
        call("produce", "-", "--ref", "m-3", *FIELDS, *kafka.flags, input=LINES)
    sent = {record.key(): (record.value(), dict(record.headers() or ())) for record in kafka.read("raw", 4)}
    assert len(sent) == 4
    assert sent[b"m-2"] == (receipt(2), {"ref": b"m-2"})
    assert sent[b"1"] == (RAW, {"ref": b"1", "recipients": b'["a","b"]'})
