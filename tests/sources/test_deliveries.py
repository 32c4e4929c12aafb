"""To whom a mail went and when: the fields by which events are joined, and mail with several recipients."""

import json

import pytest

from mailstencil.models.errors import BadInput
from mailstencil.models.mail.recipients import MAX_RECIPIENTS, decode_recipients
from mailstencil.schemas import Settings
from mailstencil.schemas.mail import Mail
from mailstencil.streams.api import Stencil
from mailstencil.streams.embedded.runner import Runner
from mailstencil.streams.embedded.state_folder import StateFolder
from tests.support import make_mail

RECEIPT = "<h1>Thank you for your order</h1><p>Order number: A-1001</p><p>Total: 84.90 EUR</p>"
STAMP = "from mx.shop.example by mx.example.com; Mon, 2 Mar 2026 05:07:09 -0500 (EST)"


def delivered(*mails, processes=1, **settings):
    with StateFolder(None, Settings(**settings)) as folder:
        return [result for batch in Runner(folder).classify(mails, processes=processes) for result in batch]


def mail(raw=None, **more):
    return Mail(raw=raw or make_mail(RECEIPT), origin="test", time=1, **more)


def test_an_event_says_who_got_the_mail_from_whom():
    raw = make_mail(RECEIPT, sender="Shop <Orders@News.Shop.example>", to="Ann <Ann+shop@example.com>")
    with Stencil() as stencil:
        event, named = stencil.classify(raw), stencil.classify(raw, recipient="Customer-7")
    assert (event.recipient, event.sender_address) == ("ann+shop@example.com", "orders@news.shop.example")
    assert named.recipient == "Customer-7"
    assert delivered(mail(raw), header_recipients=False, k=1)[0].recipient is None


@pytest.mark.parametrize(
    ("headers", "received", "expected"),
    [
        ({"Received": STAMP}, 86_400_000, "2026-03-02T10:07:09+00:00"),
        ({"Received": "by mx.example.com; soon"}, 86_400_000, "1970-01-02T00:00:00+00:00"),
        ({}, None, "2026-03-02T09:00:00+00:00"),
        ({"Date": None}, None, None),
        ({"Date": "31 Dec 9999 23:30:00 -0100"}, None, None),
    ],
)
def test_the_time_of_delivery(headers, received, expected):
    assert delivered(mail(make_mail(RECEIPT, **headers), received=received))[0].received_at == expected


@pytest.mark.parametrize("processes", [1, 2])
def test_each_recipient_gets_an_event_and_counts_towards_k(processes):
    people = ("ann@example.com", "ANN+again@example.com", "bob", " ", "carl")
    many, one = mail(recipients=people), mail(recipient="bob")
    events = delivered(many, mail(b"?"), one, k=3, processes=processes)
    assert [(event.recipient, event.published) for event in events[:3]] == [
        ("ann@example.com", False),
        ("bob", False),
        ("carl", True),
    ]
    assert len({event.id for event in events[:3]}) == 3
    assert events[3].cause.startswith("not a mail")
    assert events[4].id == events[1].id


def test_the_most_recipients():
    [refused] = delivered(mail(recipients=tuple(map(str, range(MAX_RECIPIENTS + 1)))))
    assert refused.cause == "the mail has more than 10,000 recipients"
    assert len({event.id for event in delivered(mail(recipients=tuple(map(str, range(1200)))))}) == 1200


@pytest.mark.parametrize("header", ["ann,bob", '"ann"', '{"ann": 1}', "[null]", '[["ann"]]', "[" * 5000])
def test_a_list_of_recipients_that_is_none(header):
    with pytest.raises(BadInput, match="not a JSON array of ids"):
        decode_recipients(header)


def test_spellings_of_a_gmail_address_are_one_person():
    spellings = ["annlee@gmail.com", "ann.lee@gmail.com", "A.n.n.Lee+x@googlemail.com"]
    assert not any(event.published for event in delivered(*(mail(recipient=one) for one in spellings), k=2))
    assert delivered(mail(recipient="annlee@example.com"), mail(recipient="ann.lee@example.com"), k=2)[1].published


def test_on_kafka(kafka):
    worker = kafka.worker("--k", 3, "--pass-headers", "tenant,traceparent")
    headers = {"recipients": '["ann", "bob", 7]', "ref": "m-1", "tenant": "acme", "traceparent": "00-1", "other": "x"}
    kafka.send("raw", [(make_mail(RECEIPT), {"key": "c", "headers": headers})])
    kafka.send("raw", [(make_mail(RECEIPT), {"headers": {"recipients": "ann,bob"}})])
    records = kafka.read("classified", 3)
    events = [json.loads(record.value()) for record in records]
    assert [(event["recipient"], event["published"]) for event in events] == [
        ("ann", False),
        ("bob", False),
        ("7", True),
    ]
    for record, event in zip(records, events, strict=True):
        passed = {name: value for name, value in record.headers() if not name.startswith(("ce_", "content-"))}
        assert passed == {"tenant": b"acme", "traceparent": b"00-1"}
        assert (record.key(), event["ref"], event["received_at"][-6:]) == (b"c", "m-1", "+00:00")
    [letter] = kafka.read("dead-letters", 1)
    assert b"not a JSON array" in dict(letter.headers())["mailstencil-cause"]
    assert worker.metric("mailstencil_html_bodies_total") == 1
