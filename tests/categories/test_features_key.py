"""`features_key` stands for a mail in a cache of scores, so equal keys must mean equal features."""

from msgspec import structs

from mailstencil.models.categories.mail_features import features_key, read_mail
from mailstencil.models.categories.phrases import shipped_phrases
from mailstencil.models.mail.reader import Reader
from mailstencil.models.privacy.keys import Keys
from mailstencil.schemas import Settings
from mailstencil.schemas.mail import Mail
from mailstencil.streams.demo import generate
from tests.support import SECRET

OTHER_DIGITS = str.maketrans("0123456789", "7350918264")


def shapes(count):
    reader = Reader(Settings(), Keys(SECRET))
    return [reader.read(Mail(raw=mail.raw, origin="test", time=0)) for mail in generate(count)]


def test_other_digits_change_neither_the_key_nor_the_features():
    for shape in shapes(60):
        leaves = [leaf.translate(OTHER_DIGITS) for leaf in shape.leaves]
        other = structs.replace(shape, subject=shape.subject.translate(OTHER_DIGITS), leaves=leaves)
        assert features_key(other, ()) == features_key(shape, ())
        assert read_mail(other, shipped_phrases()).features == read_mail(shape, shipped_phrases()).features


def test_all_else_that_is_a_feature_changes_the_key():
    shape = next(shape for shape in shapes(20) if shape.links)
    changes = [
        {"subject": "Re: hello"},
        {"leaves": ["Sale", *shape.leaves[1:]]},
        {"links": []},
        {"headers": {"list-post": "yes"}},
        {"calendars": ["BEGIN:VCALENDAR"]},
        {"json_ld": ['{"@type": "FlightReservation"}']},
    ]
    keys = {features_key(structs.replace(shape, **change), ()) for change in changes}
    assert len(keys | {features_key(shape, ()), features_key(shape, ["50% off"])}) == len(changes) + 2
