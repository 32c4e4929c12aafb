"""The annotated mails that the field rankers are trained on."""

import re
from collections import Counter
from decimal import Decimal
from itertools import islice
from random import Random

import msgspec
import pytest

from mailstencil.models.fields.starter import annotated_mails, material
from mailstencil.models.fields.starter.layouts import unmarked
from mailstencil.models.fields.starter.material import read_texts
from mailstencil.models.fields.starter.shapes import tracking_number
from mailstencil.models.fields.starter.values import Values
from mailstencil.models.logic import Logic
from mailstencil.models.privacy.keys import Keys
from mailstencil.models.values.identifiers import is_parcel
from mailstencil.schemas.mail import Mail
from mailstencil.schemas.settings import Settings
from tests.support import SECRET


@pytest.fixture(scope="module")
def mails():
    return list(annotated_mails(0))


def squeezed(text):
    return re.sub(r"\s", "", text)


def test_there_are_many_distinct_texts_in_many_languages(mails):
    assert len({tuple(text.lines) for text in read_texts()}) == len({mail.name for mail in mails}) >= 600
    languages = Counter(mail.language for mail in mails)
    assert len(languages) >= 18
    assert min(languages.values()) >= 10
    assert sum(mail.kind is None for mail in mails) > len(mails) / 5


def test_each_field_has_examples(mails):
    counts = Counter(field for mail in mails for field in mail.shown)
    assert len(counts) == 13
    assert min(counts.values()) >= 15, counts


def test_a_seed_decides_the_mails(mails):
    assert list(annotated_mails(0)) == mails
    assert all(one.raw != other.raw for one, other in zip(mails, islice(annotated_mails(1), 50), strict=False))


def test_the_reader_finds_each_true_value_in_its_mail(mails):
    logic = Logic(Settings(), Keys(SECRET))
    for mail in mails:
        shape = logic.read(Mail(raw=mail.raw, origin=mail.name, time=0))
        text = squeezed(shape.subject + "".join(shape.leaves))
        assert not re.search(r"[{}\[\]\x02\x03]|;;|~~", text), mail.name
        assert squeezed(mail.truth.carrier or "") in text + squeezed(shape.sender_name), mail.name
        for field, writings in mail.shown.items():
            assert all(squeezed(written) in text for written in writings), (mail.name, field)


def test_the_truth_is_what_the_mail_shows(mails):
    for mail in mails:
        truth = msgspec.to_builtins(mail.truth)
        assert truth.keys() - mail.shown.keys() <= {"currency", "direction", "parcel_status", "carrier"}
        for field, writings in mail.shown.items():
            value = truth[field]
            if isinstance(value, list):
                assert set(value) == set(map(squeezed, writings)), mail.name
            elif field in ("total", "tax"):
                assert {int(re.sub(r"\D", "", written)) for written in writings} == {int(value.replace(".", ""))}
            elif re.fullmatch(r"\d{4}-\d\d-\d\d", value):
                assert int(value[8:]) in map(int, re.findall(r"\d+", writings[0])), mail.name
            else:
                assert set(writings) == {value}, mail.name


def test_every_alternative_has_only_known_placeholders():
    checked = set()
    for text in read_texts():
        values = Values(text, text.lines, Random(0))
        parts = [] if text.language in checked else [line for lines in text.parts.values() for line in lines]
        checked.add(text.language)
        for line in text.lines + parts:
            assert "{" not in values.fill(line), text.name


def test_the_charges_add_up_to_the_total():
    text = next(text for text in read_texts() if text.language == "en")
    line = "{subtotal.bare} {shipping.bare} {tax.bare} -{discount.bare} -{total.bare}"
    for seed in range(20):
        written = unmarked(Values(text, [line], Random(seed)).fill(line))
        assert sum(Decimal(amount.replace(",", "")) for amount in written.split()) == 0


def test_most_postal_check_digits_are_right():
    numbers = [tracking_number(Random(seed)).replace(" ", "") for seed in range(600)]
    right = [is_parcel(number) for number in numbers if re.fullmatch(r"[A-Z]{2}\d{9}[A-Z]{2}|9\d{21}", number)]
    assert 0.65 < sum(right) / len(right) < 0.95


@pytest.mark.parametrize("head", ["ordre: Thanks", "order XX: Thanks", "order"])
def test_a_mistyped_head_names_its_text(head):
    with pytest.raises(ValueError, match="en/shops:3 needs a category or a kind"):
        material._text("en/shops:3", "en", head, ["Body"], {"locales": ["en_US USD com 1"]})
