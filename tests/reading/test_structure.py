"""What a body becomes, by both ways of reading it."""

import json
from base64 import b64encode
from functools import partial
from hashlib import md5, sha256

import pytest

from mailstencil.models.mail.reader import Reader, parse_html
from mailstencil.schemas.event import Attachment
from mailstencil.schemas.mail import Mail
from mailstencil.schemas.settings import Settings
from mailstencil.schemas.shape import BOLD, CELL, GLUED, HIDDEN, INLINE, LARGE, LINE, QUOTED, RAISED, ROW, STRUCK, Image
from tests.reading import mails
from tests.reading.mails import HEAD, HTML, KEYS, LEAVES, TEXT, multipart, part, read


@pytest.fixture(params=[True, False], ids=["compiled", "plain"])
def read_html(request):
    return partial(mails.read_html, compiled=request.param)


def test_signatures_are_those_of_the_paper(read_html):
    shape = read_html(HTML)
    cells = ["tr[1]/td[1]", "tr[1]/td[2]", "tr[2]/td[1]/b", "tr[2]/td[2]"]
    xpaths = [f"/html/body/{path}" for path in ("h1", *(f"table/{cell}" for cell in cells), "p", "p/a", "p")]
    paths = [f"/html/body/{path}" for path in ("h1", "table/tr/td", "table/tr/td/b", "p", "p/a")]
    assert (shape.leaves, list(shape.layout.xpaths), list(shape.layout.paths)) == (LEAVES, xpaths, paths)
    assert shape.layout.x_cluster == md5("\n".join(["shop.example", *xpaths]).encode()).hexdigest()[-16:]
    assert shape.layout.stripped == md5("\n".join(["shop.example", *paths]).encode()).hexdigest()[-16:]
    assert list(shape.layout.breaks) == [LINE, ROW, CELL, ROW, CELL, ROW, INLINE, INLINE]
    assert shape.layout.tags["td"] == 4


def test_each_xpath_finds_its_leaf_in_the_public_tree(read_html):
    shape, root = read_html(HTML), parse_html(HTML)
    for xpath, leaf in zip(shape.layout.xpaths, shape.leaves, strict=True):
        assert leaf in [text.strip() for text in root.xpath(f"{xpath}/text()")]


def test_one_more_row_changes_the_x_cluster_and_not_the_stripped_structure(read_html):
    one, two = read_html(HTML).layout, read_html(HTML.replace("</table>", "<tr><td>Tea<td>2</table>")).layout
    assert one.x_cluster != two.x_cluster
    assert one.stripped == two.stripped


@pytest.mark.parametrize(
    ("html", "leaves"),
    [
        ("<td>&nbsp;</td><td>&zwnj; \u034f\u2800&#8203;</td><td>Gift</td>", ["Gift"]),
        ("<p>Ge&shy;schenk\u00a0\n 1<!-- a -->2</x>3</p>", ["Geschenk 123"]),
        ("<title>No</title><style>no</style><script>no</script><p>yes", ["yes"]),
        ("<!--[if mso]><p>Outlook</p><![endif]--><!--[if !mso]><!--><p>all</p><!--<![endif]-->", ["all"]),
        ("<html><body>one</body></html><p>a list's footer</p>", ["one", "a list's footer"]),
        ("<meta charset=utf-8><main>no body tag</main>", ["no body tag"]),
        ("<font>" * 1000 + "deep", ["deep"]),
        ("a\0b", ["ab"]),
    ],
)
def test_leaves(read_html, html, leaves):
    assert read_html(html).leaves == leaves


@pytest.mark.parametrize(
    ("html", "marks"),
    [
        ("$<b>12</b> each", [0, BOLD | GLUED, 0]),
        ("<s>a <b>b</b></s> <i style='text-decoration: line-through red'>c</i> d", [STRUCK, STRUCK | BOLD, STRUCK, 0]),
        ("<blockquote>a <small>1</small><sup>99</sup></blockquote>b", [QUOTED, QUOTED, QUOTED | RAISED | GLUED, 0]),
        ("<b>a</b>&nbsp;<i>b</i><br>c", [BOLD, 0, 0]),
        ("<h1>a <span style='FONT-WEIGHT: 400'>b</span></h1>", [BOLD | LARGE, LARGE]),
        ("<div style='font-size:24px'>a <p style='font-size:10pt !important'>b</div>", [LARGE, 0]),
        ("<p style='font: bold 1.5em/2 Arial'>a</p><font size=+2>b</font>", [BOLD | LARGE, LARGE]),
        ("<div style='display: none'><p>a</div><p hidden>b<p style='opacity:0.5'>c", [HIDDEN, HIDDEN, 0]),
        ("<td style='font-size:0'><div style='font-size:13px'>a column</div>", [0]),
    ],
)
def test_marks(read_html, html, marks):
    assert list(read_html(html).marks) == marks


def test_links_and_pictures(read_html):
    shape = read_html(
        """<a href=" https://a.example/?x=1&amp;y=2&copy=3 "><img src="//a.example/1.png" alt=" A&nbsp;b " width=600px
        style="max-width:9px;height:40px"></a><a href="#top"></a><a href="javascript:x"></a><img src="file.png">
        <a href="https://a.example/?x=1&y=2&copy=3"></a><td style="background:url('http://a.example/2.png')">"""
    )
    assert shape.leaves == []
    assert shape.links == ["https://a.example/?x=1&y=2&copy=3"]
    assert shape.images == [Image("https://a.example/1.png", "A b", 600, 40), Image("http://a.example/2.png")]


def test_inline_pictures_are_hashed_and_are_no_attachments():
    html = f"<img src='cid:logo%40x'><img src='cid:gone'><img src='data:image/gif;base64,{b64encode(b'GIF').decode()}'>"
    related = multipart("related", part(html), part(b64encode(b"PNG"), "image/png", "base64", "Content-ID: <logo@x>"))
    bill = part(
        b64encode(b"%PDF-1"), "application/PDF", "base64", "Content-Disposition: attachment; filename*=utf-8''%C3%A9"
    )
    mail = Mail(raw=HEAD + multipart("mixed", related, bill), origin="", time=0)
    shape, letter = Reader(Settings(), KEYS).open(mail)
    pictures = {f"inline:{sha256(content).hexdigest()}": content for content in (b"PNG", b"GIF")}
    assert [image.source for image in shape.images] == list(pictures)
    assert shape.attachments == [Attachment("application/pdf", 6, "é")]
    assert (letter.html, letter.text, letter.pictures) == (html, "", pictures)
    described = [(one.type, one.content_id, one.filename, one.content) for one in letter.parts]
    assert described == [("image/png", "logo@x", "", b"PNG"), ("application/pdf", None, "é", b"%PDF-1")]


def test_markup(read_html):
    shape = read_html(
        """<script type="application/ld+json">\r\n{"a": "<b>&amp;"} </script><script>{}</script>
        <div itemscope itemtype="http://schema.org/Order"><meta itemprop="orderNumber" content="A-1">
        <p itemprop="price">$<b>12</b> net</p><a itemprop="url" href="https://a.example/">x</a>
        <p itemprop="item" itemscope itemtype="https://schema.org/Product/"><i itemprop="name">Tea</i></p>
        <p itemprop="item" itemscope><time itemprop="on" datetime="2026-03-02">Monday</time></p></div>"""
    )
    assert shape.json_ld == ['{"a": "<b>&amp;"}']
    assert list(map(json.loads, shape.microdata)) == [
        {
            "@context": "https://schema.org",
            "@type": "Order",
            "orderNumber": "A-1",
            "price": "$12 net",
            "url": "https://a.example/",
            "item": [{"@type": "Product", "name": "Tea"}, {"on": "2026-03-02"}],
        }
    ]


def test_an_invitation_holds_its_calendar_once():
    calendar = "BEGIN:VCALENDAR\r\nEND:VCALENDAR"
    body = multipart("alternative", part(HTML), part(calendar, "text/calendar"))
    shape = read(HEAD + multipart("mixed", body, part(calendar, "application/octet-stream; name=a.ICS")))
    assert shape.calendars == ["BEGIN:VCALENDAR\nEND:VCALENDAR"]
    assert shape.attachments == [Attachment("application/octet-stream", len(calendar), "a.ICS")]


def test_text_takes_its_structure_from_its_lines():
    shape, other, prose = (
        read(HEAD + part(text, "text/plain"))
        for text in (TEXT, TEXT.replace("Zoë", "Mr Jones").replace("42", "7"), "Hello Zoë,\n\nhow are you?\n")
    )
    assert shape.leaves == ["Hello Zoë,", "Order: 42", "Total: 8,40 €", "https://shop.example/order?id=42"]
    assert shape.links == shape.leaves[-1:]
    assert list(shape.layout.breaks) == [ROW, ROW, LINE, ROW]
    assert not shape.layout.html
    assert shape.layout == other.layout
    assert shape.layout.stripped != prose.layout.stripped
