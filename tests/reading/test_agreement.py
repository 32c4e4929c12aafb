"""The compiled reader gives what the plain one gives, whatever its caches hold."""

import base64
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mailstencil.models.mail.encodings import decode_transfer
from mailstencil.models.mail.reader import Reader
from mailstencil.models.structure import skeletons
from mailstencil.models.structure.skeletons import CacheCounts, Skeletons
from mailstencil.schemas.mail import Mail
from mailstencil.schemas.settings import Settings
from tests.reading import soup
from tests.reading.mails import HTML, KEYS, LEAVES
from tests.support import ROOT, labelled_mail, needs_shared

if not skeletons.COMPILED:
    pytest.skip("the scanner is not built", allow_module_level=True)

from tests.reading import fuzz

# What the fuzzer found, and then what reading libxml2 suggested.
FINDINGS = [
    b"<frameset><",
    b"<p>a<body background=http://a.example/b.png itemscope>b",
    b"<script><!--<script></script>a</script>b",
    b"<style/><b>a</b><title/>b<textarea><b>&amp;</textarea><xmp>&amp;</xmp>",
    b"<head>&#32;<meta>&nbsp;<meta>a",
    b"a<!--b--!>c<!-->d<!--->e<!--!>f-->g<!--",
    b"<html/>a<p>b</html><p>c",
    b"\xef\xbb\xbf<title>a</title>",
    b"<p>a<b c='d",
    pytest.param("<p> a\u200b\xa0 b\n".encode() + "c \xad\t".encode() * 40_000, id="a long leaf"),
]

attributes = st.lists(
    st.builds(" {}='{}'".format, st.sampled_from(soup.NAMES), st.sampled_from(soup.VALUES)), max_size=3
)
tags = st.sampled_from(soup.TAGS)
words = st.one_of(
    st.builds("<{}{}{}>".format, tags, attributes.map("".join), st.sampled_from(("", "", "/"))),
    tags.map("</{}>".format),
    st.sampled_from(soup.TEXTS),
    st.text(max_size=4),
)
mime_soup = st.lists(st.sampled_from(soup.MIME) | st.binary(max_size=3), max_size=40).map(b"".join)


@pytest.mark.parametrize("html", FINDINGS)
def test_findings(html):
    fuzz.check_html(html)


@settings(max_examples=300, deadline=None)
@given(st.lists(words, max_size=30))
def test_any_html_reads_alike(pieces):
    fuzz.check_html("".join(pieces).encode())


@settings(max_examples=300, deadline=None)
@given(*[st.lists(words, max_size=12).map("".join)] * 4)
def test_a_scan_finds_the_same_beside_a_like_mail(start, old, new, end):
    fuzz.check_pair(f"{start}{old}{end}".encode() + b"\xff" + f"{start}{new}{end}".encode())


@pytest.mark.parametrize("name", ["style", "title", "textarea", "noframes"])
def test_an_end_tag_that_only_starts_alike_ends_nothing(name):
    fuzz.check_pair(
        f"<p><{name}>a</{name}>b</{name}>".encode() + b"\xff" + f"<p><{name}>a</{name}s>b</{name}>".encode()
    )


@pytest.mark.parametrize("rows", [3, 1, 9])
def test_only_what_differs_from_a_like_mail_is_scanned(rows):
    def page(name, rows):
        fixed = "".join(f"<p style='margin:{number}px'>Fixed text {number}</p>" for number in range(100))
        return f"{fixed}<h1>Dear {name}</h1>{fixed}{'<tr><td>Tea</td></tr>' * rows}{fixed}".encode()

    like = fuzz.SCANNER.scan(page("Ann", 3))
    found = fuzz.SCANNER.scan(html := page("Bartholomew", rows), like)
    assert like.compared == 0
    assert 0.95 * len(html) < found.compared < len(html)
    assert found.pieces == fuzz.SCANNER.scan(html).pieces


@settings(max_examples=200, deadline=None)
@given(mime_soup)
def test_any_bytes_give_a_shape_that_can_be_sent_or_a_refusal(data):
    fuzz.check_mail(b"From: " + data)
    fuzz.check_bytes(data)


@given(st.binary(max_size=200), st.sampled_from((b"\n", b"\r\n")))
def test_base64_comes_back(content, line_end):
    encoded = base64.encodebytes(content).replace(b"\n", line_end)
    assert decode_transfer(encoded, 0, len(encoded), "base64") == content


def test_a_short_fuzz_finds_nothing():
    assert not fuzz.fuzz(seconds=2, seed=1, folder=None)


@needs_shared
def test_real_mail_reads_alike_on_a_miss_and_on_a_hit():
    quick, plain = Reader(Settings(), KEYS), Reader(Settings(), KEYS, compiled=False)
    for row in labelled_mail():
        mail = Mail(raw=row["file"].read_bytes(), origin=row["path"], time=0)
        assert quick.read(mail) == quick.read(mail) == plain.read(mail), row["path"]
    assert quick.counts.hits > quick.counts.misses > 50 * quick.counts.fallbacks


def test_the_cache_is_hit_by_new_values_only():
    cache = Skeletons()
    first = cache.read(HTML.encode(), "a.example")
    again = cache.read(HTML.replace("8,40", "1 200,00").replace("id=42", "id=7").encode(), "a.example")
    assert again.layout is first.layout
    assert again.leaves == [leaf.replace("8,40", "1 200,00") for leaf in LEAVES]
    assert cache.read(HTML.encode(), "b.example").layout.x_cluster != first.layout.x_cluster
    assert len(cache.read(HTML.replace("Total", "&nbsp;").encode(), "a.example").leaves) == len(LEAVES) - 1
    cache.read(b"<plaintext>", "a.example")
    assert cache.counts == CacheCounts(hits=1, misses=3, fallbacks=1)


def test_the_cache_drops_what_was_least_recently_used():
    cache = Skeletons(cache_bytes=20_000)
    for number in range(50):
        cache.read(HTML.encode(), "busy.example")
        cache.read(HTML.encode(), f"{number}.example")
    cache.read(HTML.encode(), "0.example")
    assert cache.counts == CacheCounts(hits=49, misses=52)


def test_mail_is_read_without_the_compiled_modules():
    script = """
import quopri, sys
for name in ("mail.transfer", "structure.scanner", "structure.outline"):
    sys.modules["mailstencil.models." + name] = None
from mailstencil.models.structure.skeletons import COMPILED
from tests.reading.mails import *
raw = HEAD + multipart("mixed", part(quopri.encodestring(HTML.encode()), encoding="quoted-printable"))
assert not COMPILED and read(raw).leaves == LEAVES
"""
    subprocess.run([sys.executable, "-c", script], cwd=ROOT, check=True)
