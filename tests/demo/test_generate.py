import json
import mailbox
import re
from collections import defaultdict
from email import message_from_bytes, policy
from urllib.parse import urlsplit

import lxml.html
import pytest

from mailstencil.schemas.event import CATEGORIES
from mailstencil.streams.demo import generate
from tests.support import run


@pytest.fixture(scope="module")
def stream():
    return list(generate(3000))


@pytest.fixture(scope="module")
def samples(stream):
    """A few mails of each template, parsed."""
    groups = defaultdict(list)
    for mail in stream:
        groups[mail.template if mail.category != "personal" else ""].append(mail)
    mails = [mail for group in groups.values() for mail in group[:4]]
    return [(mail, message_from_bytes(mail.raw, policy=policy.default)) for mail in mails]


def test_a_seed_fixes_the_stream():
    assert list(generate(40, seed=1)) == list(generate(40, seed=1)) != list(generate(40, seed=2))


def test_every_category_comes_and_three_templates_stay_under_k(stream):
    people = defaultdict(set)
    for mail in stream:
        if mail.category != "personal":
            people[mail.template].add(mail.recipient)
    assert {mail.category for mail in stream} == set(CATEGORIES)
    assert len(people) >= 25
    assert sum(len(group) < 25 for group in people.values()) == 3


def test_mail_is_well_formed_and_points_only_to_example_hosts(samples):
    for mail, message in samples:
        assert message["Delivered-To"] == mail.recipient
        assert message["Date"].datetime.timestamp() * 1000 == mail.time
        assert not any(part.defects for part in message.walk())
        assert max(map(len, mail.raw.splitlines())) <= 998
        body = message.get_body().get_content()
        assert not re.search(r"\{\{|\{%|\[\[|\[%", body)
        for url in re.findall(r"https?://[^\s\"<]+", body):
            assert url == "https://schema.org" or urlsplit(url).hostname.endswith(".example")


def test_the_truth_is_visible_in_the_mail(samples):
    for mail, message in samples:
        text, fields = message.get_body().get_content(), mail.fields
        if message.get_body().get_content_subtype() == "html":
            tree = lxml.html.fromstring(text)
            text = tree.body.text_content()
            assert all(json.loads(script.text) for script in tree.iter("script"))
        codes = fields.order_ids + fields.confirmation_codes + fields.tracking_numbers + fields.coupon_codes
        names = [thing.name for thing in fields.items + fields.stays + fields.events]
        for value in codes + names + [flight.number for flight in fields.flights]:
            assert value in text, mail.template
        if fields.total:
            assert fields.total.replace(".", "") in re.sub("[.,\u202f]", "", text), mail.template


def test_a_coupon_lasts_one_week(stream):
    weeks = {(*m.fields.coupon_codes, m.fields.offer_expires) for m in stream if m.template == "mosaic-campaign"}
    assert len(weeks) == len(dict(weeks)) == len({expires for _, expires in weeks}) == 4


def test_the_command_writes_the_same_mails_as_an_mbox(tmp_path):
    run("generate", "--count", 12, "--seed", 5, "-o", tmp_path / "demo.mbox")
    box = mailbox.mbox(tmp_path / "demo.mbox")
    assert [box.get_bytes(key) for key in box.iterkeys()] == [mail.raw for mail in generate(12, seed=5)]
    box.close()
