"""Past a limit the refusal is clear; below it, a shape fits in a Kafka record."""

import msgspec
import pytest

from mailstencil.models.errors import BadInput
from mailstencil.models.mail.mime import MAX_NESTING, MAX_PARTS
from mailstencil.models.structure import limits
from tests.reading.mails import HEAD, multipart, part, read, read_html


def nested(depth):
    body = part("secret")
    for level in range(depth):
        body = multipart("mixed", body, boundary=f"b{level}")
    return HEAD + body


REFUSED = {
    "is empty": lambda: b" \r\n",
    "not a mail": lambda: b"secret: a note\n\nof some kind",
    "larger than 2 MB; --max-mail-mb": lambda: HEAD + b"\nsecret" * 300_000,
    "headers are longer than 1 MB": lambda: HEAD + b"secret: a\n" * 110_000,
    "more than 1,000 MIME parts": lambda: HEAD + multipart("mixed", *[part("secret")] * (MAX_PARTS + 1)),
    "nested more than 30 deep": lambda: nested(MAX_NESTING + 1),
    "more than 2,048 elements deep": lambda: HEAD + part("<b>secret" * 2100),
    "more than 500,000 tags": lambda: HEAD + part("<i>" * 500_001),
    "more than 1,000 attributes": lambda: HEAD + part(f"<p {' '.join(f'secret{n}' for n in range(30_000))}>"),
    "more than 100,000 pieces": lambda: HEAD + part("secret\n" * 100_001, "text/plain"),
    "too deep for its length": lambda: HEAD + part("<blockquote>" * 2000 + "secret<br>" * 4000),
}


@pytest.mark.parametrize("compiled", [True, False])
@pytest.mark.parametrize("cause", REFUSED)
def test_refusal(cause, compiled):
    with pytest.raises(BadInput, match=cause) as refusal:
        read(REFUSED[cause](), max_mail_mb=2, compiled=compiled)
    assert "secret" not in str(refusal.value)


def test_mail_at_the_limits_is_read():
    assert read(nested(MAX_NESTING)).leaves == ["secret"]
    assert len(read(HEAD + multipart("mixed", *[part("<p>a")] * MAX_PARTS)).leaves) == MAX_PARTS
    assert read_html("<b>" * (limits.MAX_DEPTH - 2) + "a").leaves == ["a"]


def test_too_many_leaves_of_html():
    with pytest.raises(BadInput, match="more than 100,000 pieces"):
        read_html("a<br>" * 100_001)


def test_a_long_body_is_cut_and_signed_whole():
    one, other = (read_html("<p>a</p>" * 5000 + end) for end in ("<p>b", "<div>b"))
    assert len(one.leaves) == len(one.marks) == len(one.layout.xpaths) == len(one.layout.breaks) == limits.KEPT_LEAVES
    assert one.layout.xpaths == other.layout.xpaths
    assert one.layout.x_cluster != other.layout.x_cluster


def test_one_long_leaf_does_not_crowd_out_the_rest():
    leaves = read_html(f"<p>{'é' * 200_000}<p>Total: 12").leaves
    assert leaves[1] == "Total: 12"
    assert set(leaves[0]) == {"é"}


def test_the_largest_shape_fits_in_a_record():
    wide, tail = "😀" * 60, "y" * 30
    row = f"""<x{{0}}{tail}><a href="http://a.example/{wide}{{0}}">{wide}</a>
    <img alt={wide} src=http://a.example/{{0}}>
    <script type=application/ld+json>"{wide}"</script>
    <i itemscope><meta itemprop=a content={wide}></i></x{{0}}{tail}>"""
    names = "From Subject Message-ID List-ID List-Post References In-Reply-To Reply-To Sender X-Mailer Precedence"
    head = "".join(f"{name}: {wide * 100}\n" for name in names.split()).encode()
    files = [part(f"{number}{wide}", "text/calendar") for number in range(400)]
    files += [part("", f"{'a' * 50}/{'b' * 200}; name=a"), *[part("", f"{'a' * 30}/{'b' * 200}")] * 400]
    shape = read(head + multipart("mixed", part("".join(map(row.format, range(5000)))), *files), ref=wide * 17)
    assert 500_000 < len(msgspec.msgpack.encode(shape)) < 750_000
