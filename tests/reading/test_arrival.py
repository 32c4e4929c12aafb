"""Mail as it arrives gives the same shape as its clean form."""

import binascii
import codecs
import json
from base64 import b64encode, encodebytes
from quopri import encodestring

import pytest

from mailstencil.models.mail import mime
from mailstencil.models.mail.dates import quoted_date
from mailstencil.models.mail.recipients import recipient_key
from tests.reading.mails import HEAD, HTML, KEYS, TEXT, headed, multipart, part, read, without
from tests.support import SHARED, needs_shared

UTF8 = HTML.encode()
CLEAN = HEAD + part(HTML)
BASE64 = encodebytes(UTF8)
PLAIN = part(TEXT, "text/plain; charset=utf-8")
BOTH = multipart("alternative", PLAIN, part(HTML))
UUENCODED = b"".join(binascii.b2a_uu(UTF8[at : at + 45]) for at in range(0, len(UTF8), 45))

BODIES = {
    "base64": part(BASE64, encoding="BASE64 "),
    "base64 on one line": part(b64encode(UTF8), encoding="base64"),
    "base64 without padding": part(b64encode(UTF8 + b" " * (4 - len(UTF8) % 3)).rstrip(b"="), encoding="base64"),
    "base64 with junk": part(BASE64.replace(b"\n", b" !\n"), encoding="base64"),
    "base64 with a footer": part(
        encodebytes(UTF8 + b" " * (4 - len(UTF8) % 3)) + b"\n______\nThe list\n", encoding="base64"
    ),
    "quoted-printable": part(encodestring(UTF8), encoding='"Quoted-Printable"'),
    "quoted-printable with trailing blanks": part(
        encodestring(UTF8).replace(b"=\n", b"= \t\n"), encoding="quoted-printable"
    ),
    "uuencode": part(b"begin 644 a\n" + UUENCODED + b"`\nend\n", encoding="x-uuencode"),
    "an unknown encoding": part(HTML, encoding="utf-8"),
    "windows-1252": part(HTML.encode("cp1252"), "text/html; charset=windows-1252"),
    "windows-1252 called latin-1": part(HTML.encode("cp1252"), "text/html; charset=ISO-8859-1"),
    "windows-1252 called UTF-8": part(HTML.encode("cp1252")),
    "windows-1252 undeclared": part(HTML.encode("cp1252"), "text/html"),
    "latin-9 in a meta tag": part(
        HTML.encode("latin9").replace(b"<title>", b"<!--<meta charset=latin9>--><title>"), "text/html"
    ),
    "UTF-8 called latin-1": part(HTML, "text/html; charset=latin1"),
    "UTF-8 called UTF-16": part(HTML, "text/html; charset=utf-16"),
    "UTF-8 called a codec": part(HTML, "text/html; charset=zlib"),
    "UTF-8 with a BOM": part(codecs.BOM_UTF8 + UTF8),
    "UTF-16 with a BOM": part(encodebytes(HTML.encode("utf-16")), encoding="base64"),
    "UTF-16 without": part(encodebytes(HTML.encode("utf-16-be")), "text/html; charset=utf-16", "base64"),
    "UTF-7": part(HTML.encode("utf-7"), "text/html; charset=utf-7"),
    "no content type": part(HTML, None),
    "HTML called text": part(HTML, "text/plain"),
    "HTML with a file name": part(HTML, "text/html; name=a.html"),
    "with text": BOTH,
    "text last": multipart("alternative", part(HTML), PLAIN),
    "with empty text": multipart("alternative", part("", "text/plain"), part(HTML)),
    "with AMP": multipart("alternative", PLAIN, part("<p>AMP", "text/x-amp-html"), part(HTML)),
    "nested": multipart("mixed", multipart("related", BOTH)),
    "one boundary starts another": multipart("mixed", multipart("related", BOTH, boundary="b--1"), boundary="b"),
    "no last boundary": BOTH.removesuffix(b"--=alternative--\n"),
    "a wrong boundary": BOTH.replace(b'"=alternative"', b"other"),
    "no blank line before a boundary": BOTH.replace(b'"\n\n--', b'"\n--'),
    "no blank line before the body": part(HTML).replace(b"\n\n", b"\n", 1),
    "a broken header line": b"X-Broken: one\ntwo, without its indent\n" + part(HTML),
    "conditional comments": part(HTML.replace("<h1>", "<!--[if mso]><table><tr><td>x<![endif]--><![if !mso]><h1>")),
    "invisible padding": part(HTML.replace("<table", "&nbsp;&zwnj;&#847;\u200b <table").replace("Total", "To\xadtal")),
}
FORMS = {name: HEAD + body for name, body in BODIES.items()} | {
    "CRLF": (HEAD + multipart("mixed", BODIES["quoted-printable"])).replace(b"\n", b"\r\n"),
    "CR": (HEAD + multipart("mixed", BODIES["quoted-printable"])).replace(b"\n", b"\r"),
    "CR twice": (HEAD + BOTH).replace(b"\n", b"\r\r\n"),
    "a BOM and blank lines": codecs.BOM_UTF8 + b"\n\n" + CLEAN,
    "saved as UTF-16": CLEAN.decode().encode("utf-16"),
    "an mbox line": b"From a@b.example Mon Mar  2 10:00:00 2026\n" + CLEAN,
    "odd header names": CLEAN.replace(b"From: ", b"FROM :").replace(b"Your receipt", b"\n Your\n\treceipt "),
}


@pytest.mark.parametrize("form", FORMS)
def test_same_as_clean(form):
    assert without(read(FORMS[form])) == without(read(CLEAN))


@pytest.mark.parametrize("html", ["", " \n", "<html><body><div>&nbsp;</div></body></html>"])
def test_text_stands_in_for_empty_html(html):
    assert without(read(HEAD + multipart("alternative", PLAIN, part(html)))) == without(read(HEAD + PLAIN))


def test_flowed_text_is_joined_again():
    flowed = part("One long \nline.\n> Quoted \n> too.\n-- \nAnn", "text/plain; format=flowed")
    assert read(HEAD + flowed).leaves == ["One long line.", "> Quoted too.", "--", "Ann"]


def test_an_html_footer_does_not_replace_a_text_body():
    text = part("The meeting has moved to Friday.\nBring the minutes.", "text/plain")
    leaves = ["The meeting has moved to Friday.", "Bring the minutes."]
    assert read(HEAD + multipart("mixed", text, part("<p>Leave this list</p>"))).leaves == leaves
    restated = read(HEAD + multipart("mixed", text, part("".join(f"<p>{leaf}</p>" for leaf in leaves))))
    assert restated.layout.html and restated.leaves == leaves


def test_a_body_cut_around_a_picture_is_whole():
    assert read(HEAD + multipart("mixed", part("<p>one"), part("x", "image/png"), part("<p>two"))).leaves == [
        "one",
        "two",
    ]


def test_headers_alone_are_a_mail():
    assert (read(HEAD).subject, read(HEAD).leaves) == ("Your receipt", [])


RUSSIAN = "Здравствуйте! Ваш заказ передан в службу доставки и скоро будет у вас. Спасибо за покупку."
JAPANESE = "ご注文ありがとうございます。商品を発送いたしました。お届けまでしばらくお待ちください。"


@pytest.mark.parametrize(
    ("text", "codec", "declared"),
    [
        (RUSSIAN, "koi8-r", "KOI8-R"),
        (RUSSIAN, "koi8-r", ""),
        ("Tea £3, cake £4", "cp1252", ""),
        ("Città di Forlì", "cp1252", "utf-8"),
        (RUSSIAN, "cp1251", "utf-8"),
        (JAPANESE, "iso-2022-jp", ""),
        (JAPANESE, "shift_jis", ""),
        (JAPANESE + "①", "cp932", "x-sjis"),
        ("您的订单已发货，請查收。", "gbk", "gb2312"),
        ("Příliš žluťoučký kůň", "iso8859-2", "iso-8859-2"),
    ],
)
def test_other_scripts(text, codec, declared):
    assert read(HEAD + part(text.encode(codec), f"text/plain; charset={declared}")).leaves == [text]


@pytest.mark.parametrize(
    ("written", "subject"),
    [
        ("Reçu n° 1", "Reçu n° 1"),
        ("Reçu n° 1".encode("latin-1"), "Reçu n° 1"),
        ("=?iso-8859-1?Q?Re=E7u_n=B0?= 1", "Reçu n° 1"),
        ("=?UTF-8?B?UmXD?=\n =?utf-8?b?p3U?= =?latin1?q?_n=B0_1?=", "Reçu n° 1"),
        ("=?nothing*fr?q?Re=C3=A7u?= =?broken", "Reçu =?broken"),
        ("New \u200c\u200c for 👩\u200d💻\u200b", "New for 👩\u200d💻"),
    ],
)
def test_subject(written, subject):
    assert headed(Subject=written).subject == subject


@pytest.mark.parametrize(
    ("written", "name", "address", "domain"),
    [
        ("A@Mail.Shop.CO.UK", "", "a@mail.shop.co.uk", "shop.co.uk"),
        ('"Shop, \\"The\\"" <a@shop.example>', 'Shop, "The', "a@shop.example", "shop.example"),
        ("Shop, Inc. <a@shop.example>, b@other.example", "Shop, Inc.", "a@shop.example", "shop.example"),
        ("a@shop.example (Shop)", "Shop", "a@shop.example", "shop.example"),
        ("Shop <a(me)@shop.example(host)>", "Shop", "a@shop.example", "shop.example"),
        ('"a@bank.example" <b@evil.example>', "a@bank.example", "b@evil.example", "evil.example"),
        ("a@bank.example <b@evil.example>", "", "b@evil.example", "evil.example"),
        ("=?utf-8?q?=3Ca=40bank.example=3E?= <b@evil.example>", "<a@bank.example>", "b@evil.example", "evil.example"),
        ("=?utf-8?q?Caf=C3=A9_=3Ca=40shop.example=3E?=", "Café", "a@shop.example", "shop.example"),
        ("Bücher <a@bücher.example>", "Bücher", "a@bücher.example", "xn--bcher-kva.example"),
        ("root@localhost", "", "root@localhost", "localhost"),
        ("a@[192.0.2.1]", "", "a@[192.0.2.1]", "[192.0.2.1]"),
        ("Nobody", "Nobody", "", ""),
        ("<>", "", "", ""),
    ],
)
def test_sender(written, name, address, domain):
    shape = headed(From=written)
    assert (shape.sender_name, shape.sender_address, shape.sender_domain) == (name, address, domain)


def test_another_header_stands_in_for_a_missing_from():
    assert headed(Return_Path="<bounce@mail.shop.example>").sender_domain == "shop.example"


@pytest.mark.parametrize(
    ("written", "date"),
    [
        ("2 Mar 2026 10:00:00 -0000 (UTC)", "2026-03-02T10:00:00+00:00"),
        ("Mon,  2 Mar 26 10:00 EST", "2026-03-02T10:00:00-05:00"),
        ("2 Mar 2026 10:00:00 +0530", "2026-03-02T10:00:00+05:30"),
        ("Mon Mar  2 10:00:00 2026", "2026-03-02T10:00:00"),
        ("02/03/2026 10:00", None),
        ("31 Feb 2026 10:00:00 +0000", None),
        ("2 Mar 2026 10:00:00 +9999", None),
        ("2 Mar 99999999999999999999 10:00:00 +0000", None),
        ("whenever", None),
    ],
)
def test_date(written, date):
    assert headed(Date=written).date == date


def test_one_delivery_counts_for_one_recipient():
    ann = recipient_key(KEYS, "ann@example.com")
    assert headed(To='"Bob, <bob@example.com>" <Ann+shop@Example.com>, carl@example.com').recipient == ann
    assert headed(To="friends: ann@example.com, bob@example.com;").recipient == ann
    assert headed(Delivered_To="ann@example.com", To="list@example.com").recipient == ann
    assert headed(To="undisclosed-recipients:;").recipient is None
    assert read(CLEAN, recipient="Ab+1").recipient == recipient_key(KEYS, "Ab+1") != recipient_key(KEYS, "ab")
    assert read(CLEAN, header_recipients=False).recipient is None
    assert read(CLEAN, header_recipients=False, k=1).recipient not in (None, ann)


def test_the_id_follows_the_recipient_and_the_ref_or_else_the_bytes():
    other = FORMS["base64"]
    assert read(CLEAN, ref="1").id == read(other, ref="1").id != read(CLEAN, ref="1", recipient="bob").id
    assert read(CLEAN).id == read(CLEAN, k=1).id != read(other).id
    assert read(part(HTML)).id == read(part(HTML), k=1).id


def test_only_telling_headers_are_kept():
    shape = headed(List_ID="<a.example>", X_Gmail_Labels="=?utf-8?q?Re=C3=A7us?=,Spam", Received="from a", To="a@b.c")
    assert shape.headers == {"list-id": "<a.example>", "x-gmail-labels": "Reçus,Spam"}


def leaves_of(tree):
    return [leaf for child in tree.children for leaf in leaves_of(child)] if tree.children else [tree]


@needs_shared
def test_public_mime_files_are_all_read():
    files = sorted((SHARED / "mime").rglob("*.eml"))
    assert len(files) > 60
    for file in files:
        lf = file.read_bytes().replace(b"\r\n", b"\n")
        crlf = lf if 0 in lf else lf.replace(b"\n", b"\r\n")  # a binary part has no lines
        assert read(lf).leaves == read(crlf).leaves, file


# Left out: parts that declare an encoding which their content does not have.
GUESSED_APART = {"rfc/000", "thirdparty/000", "thirdparty/002", "thirdparty/004", "thirdparty/005"}


@needs_shared
def test_well_formed_parts_are_those_that_another_parser_finds():
    folder = SHARED / "mime/stalwartlabs__mail-parser"
    files = [*folder.glob("rfc/*.eml"), *folder.glob("thirdparty/*.eml")]
    assert len(files) > 20
    for file in files:
        bodies = [one["body"] for one in json.loads(file.with_suffix(".json").read_bytes())["parts"]]
        expected = [body for body in bodies if "Multipart" not in body]
        found = leaves_of(mime.parse(file.read_bytes().replace(b"\r\n", b"\n")))
        assert len(found) == len(expected), file
        for ours, theirs in zip(found, expected, strict=True):
            ((kind, content),) = theirs.items()
            if kind != "Message" and f"{file.parent.name}/{file.stem}" not in GUESSED_APART:
                same = ours.utf8.decode() == content if kind in ("Text", "Html") else ours.content == bytes(content)
                assert same, file


@pytest.mark.parametrize("padding", ["\xa0" * 80, "·" * 70, "\xa0\xa0\xa0\xa0|" * 30, "\xa0\xad" * 60])
def test_padding_does_not_make_latin_text_another_script(padding):
    text = "Schöne Grüße, Ihre Bestätigung für Änderung © Öl é"
    html = f"<p>{padding}</p><p>{text}</p>".encode("latin-1")
    assert read(HEAD + part(html, "text/html; charset=iso-8859-1")).leaves[-1] == text


@pytest.mark.parametrize(
    ("text", "codec"),
    [("您的订单已发货，感谢您的购买", "gbk"), ("주문하신 상품이 발송되었습니다 감사합니다", "euc_kr")],
)
def test_short_chinese_and_korean_without_a_charset(text, codec):
    assert read(HEAD + part(text.encode(codec), "text/plain")).leaves == [text]


def test_a_vendor_character_in_iso_2022_jp():
    body = "合計".encode("iso-2022-jp") + b"\x1b$B-!\x1b(B 880"
    assert read(HEAD + part(body, "text/plain; charset=ISO-2022-JP")).leaves == ["合計① 880"]


def test_text_stands_in_for_html_that_is_only_a_tracking_pixel():
    pixel = part('<img src="https://shop.example/open.gif" width=1 height=1>')
    shape = read(HEAD + multipart("alternative", part(TEXT, "text/plain"), pixel))
    assert without(shape) == without(read(HEAD + part(TEXT, "text/plain")))


@pytest.mark.parametrize(
    ("written", "date"),
    [
        ("Mon, 02 Mar 2026 23:59:60 +0530", "2026-03-02T23:59:59+05:30"),
        ("2026-03-02T10:00:00.5Z", "2026-03-02T10:00:00+00:00"),
        ("mar. 3 févr. 2026 à 10:00", "2026-02-03T10:00:00"),
        ("02.03.2026", "2026-03-02"),
        ("2026年3月2日 下午3:00", "2026-03-02T15:00:00"),
        ("3/14/2026 12:05 AM", "2026-03-14T00:05:00"),
        ("02/03/2026 10:00", None),
        ("2 Mar 2026 10:00:00 +9999", None),
        ("den 2 maj 2026 10:00", "2026-05-02T10:00:00"),
        ("pon., 2 lut 2026 o 10:00", "2026-02-02T10:00:00"),
        ("2026年3月2日 上午12:10", "2026-03-02T00:10:00"),
        ("2 mars 2026 à 10:00:00 UTC\u22124", "2026-03-02T10:00:00-04:00"),
    ],
)
def test_dates_as_forwards_quote_them(written, date):
    assert quoted_date(written) == date
