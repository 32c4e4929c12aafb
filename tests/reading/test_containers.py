"""Mail inside a `winmail.dat`, an opaque signature or a `.msg` file gives the shape of the plain mail."""

import random
import struct
import subprocess
from base64 import encodebytes

import compressed_rtf
import pytest

from mailstencil.models.errors import BadInput
from mailstencil.models.mail import mapi
from mailstencil.schemas.event import Attachment
from tests.reading.mails import HEAD, HTML, LEAVES, TEXT, multipart, part, read, without
from tests.reading.outlook import IMESSAGE, compound_file, msg, properties, streams, tnef
from tests.support import lines, program

CLEAN = read(HEAD + part(HTML))
WRAPPED_HTML = rb"""{\rtf1\ansi\ansicpg1252\fromhtml1 \deff0{\fonttbl
{\f0\fswiss Arial;}}{\colortbl\red0\green0\blue0;}\uc1\pard\plain\deftab360 \f0\fs24
{\*\htmltag19 <html>}{\*\htmltag241 <style>p \{margin:0\}</style>}{\*\htmltag50 <body>}\htmlrtf \lang1033 \htmlrtf0
{\*\htmltag64 <p>}\htmlrtf {\htmlrtf0 Caf\'e9 \u-10179?\u-8704?{\*\htmltag84 &amp;}\htmlrtf &\htmlrtf0 co\htmlrtf\par}
\htmlrtf0 {\*\htmltag72 </p>}{\*\htmltag84 <a href="https://shop.example/">}\htmlrtf {\field{\*\fldinst{HYPERLINK
"https://shop.example/"}}{\fldrslt\cf1\ul \htmlrtf0 8,40 \'80\htmlrtf }\htmlrtf0 \htmlrtf }\htmlrtf0
{\*\htmltag92 </a>}}
"""


def attached(data, kind="application/ms-tnef"):
    return part(encodebytes(data), kind, "base64")


@pytest.mark.parametrize("kind", ["application/ms-tnef", "application/octet-stream; name=WINMAIL.DAT"])
def test_the_body_in_a_winmail_dat(kind):
    data = tnef({mapi.HTML: HTML.encode("cp1252"), mapi.HTML_CODEPAGE: 1252})
    assert without(read(HEAD + attached(data, kind))) == without(CLEAN)
    assert read(HEAD + multipart("mixed", part(TEXT, "text/plain"), attached(data, kind))).leaves == LEAVES


def test_a_body_in_rtf():
    shape = read(HEAD + attached(tnef({mapi.RTF: compressed_rtf.compress(WRAPPED_HTML)})))
    assert (shape.leaves, shape.links) == (["Café 😀&co", "8,40 €"], ["https://shop.example/"])
    plain = attached(tnef({mapi.RTF: compressed_rtf.compress(rb"{\rtf1\ansi Order: 42\par Total: 8,40 \'80}")}))
    assert read(HEAD + plain).leaves == ["Order: 42", "Total: 8,40 €"]
    assert read(HEAD + multipart("mixed", part("Order: 42", "text/plain"), plain)).leaves == ["Order: 42"]


def test_the_files_in_a_winmail_dat():
    files = (b"RECHNU~1.PDF", b"%PDF-\0\0", {0x3707: "Rechnung März.pdf"}), (b"caf\xe9.ics", b"BEGIN:VCALENDAR", {})
    shape = read(HEAD + multipart("mixed", part(HTML), attached(tnef({}, *files))))
    assert shape.attachments[0] == Attachment("application/pdf", 7, "Rechnung März.pdf")
    assert (shape.attachments[1].name, shape.calendars, shape.leaves) == ("café.ics", ["BEGIN:VCALENDAR"], LEAVES)


def test_a_forward_in_a_winmail_dat():
    original = tnef({mapi.SUBJECT: "Receipt", 0x0C1A: "Shop", 0x5D01: "a@till.example", mapi.HTML: HTML.encode()})
    shape = read(HEAD + attached(tnef({}, (b"Receipt", b"", {mapi.CONTENT: IMESSAGE + original}))))
    assert (shape.forwarded, shape.sender_domain, shape.leaves) == (True, "till.example", LEAVES)


@pytest.mark.parametrize(
    "data",
    [
        b"no TNEF",
        tnef(struct.pack("<I", 2**32 - 1) + bytes(8)),
        tnef(struct.pack("<IHHI", 1, 0x1003, 1, 2**32 - 1)),
        tnef(properties({})) + struct.pack("<BHHIH", 1, 1, 6, 0, 0) * 30_000,
    ],
    ids=["another file", "endless properties", "endless values", "too many attributes"],
)
def test_a_winmail_dat_that_cannot_be_read_stays_an_attachment(data):
    shape = read(HEAD + multipart("mixed", part(HTML), attached(data)))
    assert (shape.leaves, shape.attachments) == (LEAVES, [Attachment("application/ms-tnef", len(data))])


@pytest.fixture(scope="module")
def cms(tmp_path_factory):
    """Runs `openssl cms` on some bytes, with a certificate made for the tests."""
    openssl, pem = program("openssl"), tmp_path_factory.mktemp("signer") / "signer.pem"
    new = ["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=shop.example", "-keyout", pem, "-out", pem]
    subprocess.run([openssl, *new], check=True, capture_output=True)

    def run(content, *flags):
        flags = [*flags, pem] if "-encrypt" in flags else ["-sign", "-nodetach", *flags, "-signer", pem]
        return subprocess.run(
            [openssl, "cms", "-binary", *flags], input=content, check=True, capture_output=True
        ).stdout

    return run


@pytest.mark.parametrize("flags", [(), ("-stream",), ("-keyid",)])
def test_an_opaque_signature(cms, flags):
    body = multipart("mixed", part(HTML), part(bytes(300_000), "application/pdf"))
    assert without(read(HEAD + cms(body, *flags))) == without(read(HEAD + body))


def test_a_signed_file_and_encrypted_mail(cms):
    signed = attached(cms(b"<Invoice/>", "-outform", "DER"), "application/pkcs7-mime; name=bill.xml.p7m")
    assert read(HEAD + multipart("mixed", part(HTML), signed)).attachments == [Attachment("text/xml", 10, "bill.xml")]
    shape = read(HEAD + cms(part(HTML), "-encrypt"))
    assert (shape.leaves, [one.name for one in shape.attachments]) == ([], ["smime.p7m"])


def test_a_signature_in_countless_pieces_stays_an_attachment(cms):
    whole = cms(part(HTML), "-stream", "-outform", "DER")
    data = whole.replace(b"\x24\x80", b"\x24\x80" + b"\x04\x00" * 500_000, 1)
    assert read(HEAD + attached(whole, "application/pkcs7-mime")).leaves == LEAVES
    assert read(HEAD + attached(data, "application/pkcs7-mime")).attachments[0].size == len(data)


def test_a_msg_file():
    message = msg(cc=[("bob@example.com", "Bob")], subject="Your\r\nreceipt")
    message.attach_bytes("Rechnung März.pdf", b"%PDF-\r\n")
    shape = read(message.as_bytes())
    assert without(shape, "date", "attachments") == without(CLEAN, "date", "attachments")
    assert shape.date == "2026-03-02T09:00:00+00:00"
    assert shape.attachments == [Attachment("application/pdf", 7, "Rechnung März.pdf")]


def test_a_msg_file_keeps_the_headers_that_it_arrived_with():
    stored = (
        f"Microsoft Mail Internet Headers Version 2.0\n{HEAD.decode()}Content-Type: multipart/mixed;\n boundary=x\n\n"
    )
    values = {mapi.HEADERS: stored.replace("\n", "\r\n"), 0x0C1F: "/O=SHOP/CN=MAIL", mapi.HTML: HTML}
    assert without(read(compound_file(streams(values)))) == without(CLEAN)


def test_a_msg_file_in_a_codepage_and_as_a_forward():
    values = {mapi.CODEPAGE: 1251, mapi.SUBJECT: "Заказ".encode("cp1251"), mapi.TEXT: "Итого".encode("cp1251")}
    inner = streams(values | {0x0C1F: b"a@till.example"}, header=24)
    outer = streams({mapi.SUBJECT: "FW"}) | {"__attach_version1.0_#00000000": {"__substg1.0_3701000D": inner}}
    shape = read(compound_file(outer))
    assert (shape.forwarded, shape.sender_domain, shape.subject, shape.leaves) == (
        True,
        "till.example",
        "Заказ",
        ["Итого"],
    )
    shape = read(HEAD + multipart("mixed", part("See", "text/plain"), attached(msg().as_bytes(), "x/y; name=a.MSG")))
    assert (shape.forwarded, shape.leaves) == (True, LEAVES)


def test_a_damaged_msg_file_is_refused_or_read():
    data, chance = msg().as_bytes(), random.Random(0)
    with pytest.raises(BadInput, match="an office document"):
        read(compound_file({"WordDocument": b"..."}))
    with pytest.raises(BadInput, match="damaged or cut short"):
        read(data[: len(data) // 2])
    causes = set()
    for _ in range(300):
        damaged = bytearray(data)
        for _ in range(8):
            at = chance.randrange(8, len(data) - 4) // 4 * 4
            damaged[at : at + 4] = chance.choice([b"\xff\xff\xff\x7f", bytes(4), b"\1\0\0\0"])
        try:
            read(bytes(damaged))
        except BadInput as error:
            causes.add(str(error))
    assert "the Outlook .msg file is damaged or cut short" in causes


def test_classify_reads_a_msg_file(tmp_path):
    msg().save(tmp_path / "Receipt.MSG")
    [event] = lines("classify", tmp_path)
    assert (event["sender_domain"], event["recipient"]) == ("shop.example", "ann@example.com")
    assert event["fields"]["total"] == "8.40"
