"""Forwards, relays and forgeries."""

import re
from base64 import encodebytes
from html import escape

import pytest

from mailstencil.models.mail.recipients import recipient_key
from tests.reading.mails import CONTENT, HEAD, HTML, KEYS, TEXT, headed, multipart, part, read, without

ORIGINAL = HEAD + part(HTML)
NOTE = part("See this!", "text/plain")
ADDRESS = '&lt;<a href="mailto:mail@news.shop.example">mail@news.shop.example</a>&gt;'


def forward(body, subject="Fwd: Your receipt", more=""):
    head = f"From: Ann <ann@example.com>\nTo: bob@example.com\nSubject: {subject}\nDate: 5 Mar 2026 08:00:00 +0100\n"
    return (head + more).encode() + body


def gmail(content):
    return f"""<div dir="ltr">Look!<br><br><div class="gmail_quote"><div dir="ltr" class="gmail_attr">
---------- Forwarded message ---------<br>From: <strong>Shop</strong> <span>{ADDRESS}</span><br>
Date: Mon, Mar 2, 2026 at 10:00\u202fAM<br>Subject: Your receipt<br>To: &lt;ann@example.com&gt;<br></div><br><br>
{content}</div><div class="gmail_signature">Ann</div></div>"""


APPLE_BLOCK = "<div>Begin forwarded message:</div><br>" + "".join(
    f"<div><span><b>{label}: </b></span><span>{value}<br></span></div>"
    for label, value in (
        ("From", f"Shop {ADDRESS}"),
        ("Subject", "Your receipt"),
        ("Date", "2 March 2026 at 10:00:00 CET"),
    )
)
OUTLOOK_BLOCK = f"""<b>From:</b> Shop {ADDRESS}<br><b>Sent:</b> Monday, March 2, 2026 10:00 AM<br>
<b>To:</b> Ann<br><b>Subject:</b> Your receipt"""
INLINE = {
    "Gmail": gmail(f"<u></u><div style='margin:0'>{CONTENT}</div>"),
    "Gmail, with a class": gmail(f"<div class='msg12'>{CONTENT}</div>"),
    "Gmail, bare": gmail(CONTENT),
    "Gmail, the whole document": gmail(HTML),
    "Outlook on the web": f"""<div>Look!</div><hr><div id="divRplyFwdMsg"><font>{OUTLOOK_BLOCK}</font><div>&nbsp;</div>
        </div><div>{CONTENT}</div>""",
    "Outlook on Windows": f"""<div class=WordSection1><p class=MsoNormal>Look!</p><div><div style="border-top:solid">
        <p class=MsoNormal>{OUTLOOK_BLOCK}<o:p></o:p></p></div></div><p class=MsoNormal><o:p>&nbsp;</o:p></p>
        {CONTENT}</div>""",
    "Outlook in German": f"""<hr><div><b>Von:</b> Shop {ADDRESS}<br><b>Gesendet:</b> Montag, 2. März 2026 10:00<br>
        <b>An:</b> Ann<br><b>Betreff:</b> Your receipt</div><div>{CONTENT}</div>""",
    "Apple Mail": f"Look!<div><br><blockquote type=cite>{APPLE_BLOCK}<br><div>{CONTENT}</div></blockquote></div>",
    "iOS": f"""<div dir=ltr>Look!<br>Begin forwarded message:<br></div><blockquote type=cite><div>
        {OUTLOOK_BLOCK}<br><br></div></blockquote>
        <blockquote type=cite><div dir=ltr>\ufeff{CONTENT}</div></blockquote>""",
    "Thunderbird": f"""<p>Look!</p><div class="moz-forward-container"><br>-------- Forwarded Message --------<table>
        <tr><th>Subject: </th><td>Your receipt</td></tr>
        <tr><th>Date: </th><td>Mon, 2 Mar 2026 10:00:00 +0100</td></tr>
        <tr><th>From: </th><td>Shop {ADDRESS}</td></tr></table><br><br>{CONTENT}</div>""",
}
IN_TEXT = {
    "Gmail": "Look!\n\n---------- Forwarded message ---------\nFrom: Shop <\nmail@news.shop.example>\n"
    f"Date: Mon, 2 Mar 2026 at 10:00\nSubject: Your receipt\nTo: <ann@example.com>\n\n\n{TEXT}",
    "Outlook": "-----Original Message-----\nFrom: Shop [mailto:mail@news.shop.example]\n"
    f"Sent: Monday, March 2, 2026 10:00 AM\nTo: Ann\nSubject: Your receipt\n\n{TEXT}",
    "Apple Mail": "Look!\n\n> Begin forwarded message:\n> \n> From: Shop <mail@news.shop.example <mailto:mail@news.shop"
    ".example>>\n> Subject: Your receipt\n> Date: March 2, 2026 at 10:00:00 AM GMT+1\n> \n> "
    + TEXT.replace("\n", "\n> "),
}


def assert_is_the_original(shape, original, *, teaches):
    clean = read(original)
    assert (shape.forwarded, shape.teaches) == (True, teaches)
    assert shape.recipient == recipient_key(KEYS, "bob@example.com")
    assert shape.layout.x_cluster == clean.layout.x_cluster
    apart = "forwarded", "teaches", "recipient", "delivered_to", "received_at", "layout"  # it counts empty tags too
    assert without(shape, *apart) == without(clean, *apart)


@pytest.mark.parametrize("program", INLINE)
def test_inline_forward(program):
    assert_is_the_original(read(forward(part(INLINE[program]))), ORIGINAL, teaches=False)


@pytest.mark.parametrize("program", IN_TEXT)
def test_inline_forward_of_text(program):
    shape = read(forward(part(IN_TEXT[program], "text/plain"), "[EXT] FW: Your receipt"))
    assert_is_the_original(shape, HEAD + part(TEXT, "text/plain"), teaches=False)


def test_text_that_a_program_dressed_as_html():
    html = gmail(TEXT.replace("\n", "<br>\n"))
    shape = read(forward(multipart("alternative", part(IN_TEXT["Gmail"], "text/plain"), part(html))))
    assert_is_the_original(shape, HEAD + part(TEXT, "text/plain"), teaches=False)


@pytest.mark.parametrize("program", ["Gmail", "Thunderbird"])
def test_a_forward_under_a_new_subject(program):
    assert_is_the_original(read(forward(part(INLINE[program]), "For the books")), ORIGINAL, teaches=False)


@pytest.mark.parametrize(
    ("prefix", "block"),
    [
        ("Fwd:", "Van: @|Onderwerp: #|Datum: 2 maart 2026 om 10:00:00 CET|Aan: Ann|Antwoord aan: help@shop.example"),
        ("Fwd:", "Sujet : #|Date : Mon, 2 Mar 2026 10:00:00 +0100|De : @|Répondre à : Help|Pour : Ann"),
        ("WG:", "Von: @|Gesendet: Montag, 2. März 2026 10:00|An: Ann|Kopie (CC): Bo|Betreff: #|Wichtigkeit: Hoch"),
        ("ENC:", "De: @|Enviada em: segunda-feira, 2 de março de 2026 10:00|Para: Ann|Cco: Bo|Assunto: #"),
        ("VS:", "Fra: @|Dato: man. 2. mar. 2026 kl. 10.00|Emne: #|Til: Ann"),
        ("TR :", "De : @|Envoyé : 2 mars 2026 10 h 00|À : Ann|Objet : #"),
        ("FW:", "보낸 사람: @|보낸 날짜: 2026년 3월 2일 월요일 오전 10:00|받는 사람: Ann|제목: #"),
        ("[EXT] [team] Fwd:", "От: @|Date: пн, 2 мар. 2026 г. в 10:00|Subject: #|To: Ann"),
        ("FW:", "From: b@bulk.example <b@bulk.example> on behalf of @|Sent: 2 March 2026 10:00|Subject: #"),
        ("FW:", "From: x [mailto:mail@news.shop.example] On Behalf Of Shop|Sent: 2 March 2026 10:00|Subject: #"),
    ],
)
def test_the_words_of_other_programs_and_languages(prefix, block):
    block = re.sub("(?<= )@", "Shop <mail@news.shop.example>", block).replace("#", "Your receipt")
    subject = f"{prefix} Your receipt"
    html = f"<div>{escape(block).replace('|', '<br>')}</div><div>{CONTENT}</div>"
    assert_is_the_original(read(forward(part(html), subject)), ORIGINAL, teaches=False)
    text = part(block.replace("|", "\n") + f"\n\n{TEXT}", "text/plain")
    assert_is_the_original(read(forward(text, subject)), HEAD + part(TEXT, "text/plain"), teaches=False)


def test_an_original_that_opens_like_the_block_keeps_its_first_line():
    assert read(forward(part(gmail("<p>To: Savings</p><p>Amount: 40 €</p>")))).leaves == ["To: Savings", "Amount: 40 €"]


@pytest.mark.parametrize(
    ("zone", "date"), [("", "2026-03-02T10:00:00"), (" (UTC-04:00) Santiago", "2026-03-02T10:00:00-04:00")]
)
def test_the_date_of_a_forward_from_exchange_says_nothing_of_the_zone(zone, date):
    body = part(INLINE["Outlook on the web"].replace("10:00 AM", f"10:00 AM{zone}"))
    assert read(forward(body, more="X-MS-Has-Attach:\n").replace(b"+0100", b"+0000")).date == date


def test_a_forward_of_a_forward():
    outer = (
        gmail(INLINE["Apple Mail"]).replace("Subject: Your", "Subject: Fwd: Your", 1).replace(ADDRESS, "c@d.example", 1)
    )
    assert_is_the_original(read(forward(part(outer))), ORIGINAL, teaches=False)


@pytest.mark.parametrize(
    "attached",
    [
        part(ORIGINAL, "message/rfc822"),
        part(encodebytes(ORIGINAL), "application/octet-stream; name=Receipt.EML", "base64"),
        part(forward(multipart("related", NOTE, part(ORIGINAL, "message/rfc822"))), "message/rfc822"),
    ],
)
def test_attached_forward(attached):
    assert_is_the_original(read(forward(multipart("mixed", NOTE, attached))), ORIGINAL, teaches=True)


@pytest.mark.parametrize(
    "raw",
    [
        forward(part(INLINE["Gmail"]), "RE: Your receipt"),
        forward(part("From: Oslo\nTo: Rome\nDate: 2 March 2026\n", "text/plain")),
        forward(multipart("report", NOTE, part(ORIGINAL, "message/rfc822"))),
        forward(multipart("mixed", NOTE, part(ORIGINAL, "message/rfc822"), part(ORIGINAL, "message/rfc822"))),
        forward(multipart("mixed", NOTE, part("no mail", "message/rfc822"))),
    ],
    ids=["a reply", "a ticket", "a bounce", "two mails", "a broken attachment"],
)
def test_what_is_no_forward(raw):
    shape = read(raw)
    assert (shape.forwarded, shape.teaches, shape.sender_domain) == (False, True, "example.com")


def test_a_forwarder_cannot_vouch_for_the_original():
    vouched = b"Authentication-Results: mx.example; dmarc=pass\n" + ORIGINAL
    body = multipart("mixed", NOTE, part(vouched, "message/rfc822"))
    assert read(forward(body, more="Authentication-Results: mx.example; dmarc=pass\n")).sender_auth == "unknown"
    assert not read(forward(body, more="Authentication-Results: mx.example; dmarc=fail\n")).teaches


@pytest.mark.parametrize(
    "headers",
    [
        {"From": "Shop <mail_at_news_shop_example_x7k2m9_91bc0a@privaterelay.appleid.com>"},
        {"From": "Shop <x1@icloud.com>", "X_ICLOUD_HME": "p=a@icloud.com; d=; r=to; s=mail@news.shop.example"},
        {"From": "Shop <mail_at_news.shop.example_alias@duck.com>"},
        {"From": "x1@duck.com", "Duck_Original_From": "Shop <mail@news.shop.example>"},
        {"From": '"Shop - mail at news.shop.example" <x1@simplelogin.co>'},
        {"From": '"Shop <mail@news.shop.example> [via Relay]" <x1@mozmail.com>'},
        {"From": "\"Shop 'mail at news.shop.example'\" <x1+mail=news.shop.example@ann.anonaddy.com>"},
    ],
)
def test_relay(headers):
    shape = headed(**headers)
    assert shape.forwarded
    assert without(shape, "forwarded") == without(headed(From="Shop <mail@news.shop.example>"), "forwarded")


@pytest.mark.parametrize(
    ("body", "clean"),
    [
        (part(HTML.replace("<body>", "<body><table data-email-protection=banner><td>2 trackers</table>")), part(HTML)),
        (
            part(
                f"<table id=relay-email-header><td>Your mask</table><table id=relay-email-body><tr><td>{HTML}</td></tr>"
                "</table><table id=relay-email-footer><td>Settings</table>"
            ),
            part(HTML),
        ),
        (part(f"[Sent to your mask.]\n---Begin Email---\n{TEXT}", "text/plain"), part(TEXT, "text/plain")),
    ],
    ids=["DuckDuckGo", "Firefox Relay", "Firefox Relay in text"],
)
def test_a_relays_banner_is_taken_off(body, clean):
    shape = read(HEAD.replace(b"mail@news.shop.example", b"mail_at_news.shop.example_x@duck.com") + body)
    original = read(HEAD + clean)
    assert (shape.leaves, shape.layout.x_cluster) == (original.leaves, original.layout.x_cluster)


def test_only_a_relay_is_believed():
    assert (
        headed(From="a_at_bank.example_b@evil.example", Duck_Original_From="a@bank.example").sender_domain
        == "evil.example"
    )
    assert not headed(From='"Ann at home.example" <ann@icloud.com>').forwarded


@pytest.mark.parametrize(
    ("results", "verdict"),
    [
        ([], "unknown"),
        (["mx.example; spf=fail; dmarc=pass (p=reject) header.from=shop.example"], "pass"),
        (["mx.example;\n dkim=pass header.i=@mail.shop.example"], "pass"),
        (["spf=pass (sender IP is 192.0.2.1) smtp.mailfrom=b@shop.example; dkim=none"], "pass"),
        (["mx.example; dkim=pass header.d=evil.example; spf=pass smtp.mailfrom=evil.example"], "unknown"),
        (["mx.example; dmarc=pass header.from=evil.example"], "unknown"),
        (["mx.example; dkim=pass header.d=evil.example; DMARC=Fail header.from=shop.example"], "fail"),
        (["mx.example; spf=fail (no; dmarc=pass) smtp.mailfrom=shop.example; dkim=none"], "fail"),
        (["mx.example; arc=pass (i=1 dmarc=pass fromdomain=shop.example); dmarc=fail"], "fail"),
        (["mx.example; arc=pass (i=1); dmarc=fail (p=NONE sp=NONE dis=NONE)"], "fail"),
        (["mx.example; arc=pass (i=1); dmarc=fail (p=REJECT sp=REJECT dis=QUARANTINE)"], "fail"),
        (["mx.example; arc=pass (i=2); dmarc=fail (p=REJECT sp=REJECT dis=NONE)"], "unknown"),
        (["spf=fail; dmarc=fail action=none; arc=pass; compauth=pass reason=130"], "unknown"),
        (["mx.example; dmarc=fail", "evil.example; dmarc=pass"], "fail"),
        (["mx.example; dmarc=fail", "mx.example; arc=pass; dmarc=pass"], "fail"),
        (["mx.example; none", "evil.example; dmarc=pass"], "unknown"),
        (["spf.mx.example; spf=none", "dmarc.mx.example; dmarc=fail"], "fail"),
    ],
)
def test_authentication_results(results, verdict):
    shape = read("".join(f"Authentication-Results: {result}\n" for result in results).encode() + ORIGINAL)
    assert (shape.sender_auth, shape.teaches) == (verdict, verdict != "fail")


@pytest.mark.parametrize(
    ("sealers", "passed_for", "verdict"),
    [
        (["host.example", "host.example"], "shop.example", "unknown"),
        (["host.example", "evil.example"], "shop.example", "fail"),
        (["host.example", "host.example"], "evil.example", "fail"),
    ],
)
def test_a_list_on_our_own_provider_is_no_forger(sealers, passed_for, verdict):
    head = f"Authentication-Results: mx.host.example; arc=pass (i=1 dmarc=pass fromdomain={passed_for}); dmarc=fail\n"
    head += "".join(f"ARC-Seal: a=rsa-sha256;\n d={sealer}; s=arc\n" for sealer in sealers)
    assert read(head.encode() + ORIGINAL).sender_auth == verdict


@pytest.mark.parametrize(
    "block",
    [
        "From: Shop\nSent: Monday, March 2, 2026 10:00 AM\nTo: Ann\nSubject: Your receipt",
        'Von: "Shop" </O=FIRM/OU=MAIL/CN=SHOP>\nGesendet: Montag, 2. März 2026 10:00\nBetreff: Your receipt',
        "From: Mailer On Behalf Of Shop\nTo: Ann\nSubject: Your receipt",
    ],
)
def test_a_forward_that_gives_only_the_senders_name(block):
    shape = read(forward(part(f"Look!\n\n{block}\n\n{TEXT}", "text/plain; charset=utf-8")))
    assert (shape.forwarded, shape.teaches, shape.sender_name, shape.sender_domain) == (True, False, "Shop", "")
    assert (shape.subject, shape.leaves[0]) == ("Your receipt", "Hello Zoë,")


GROUP, AUTHOR = "<team@firm.example>", "mail@news.shop.example"


@pytest.mark.parametrize(
    "headers",
    [
        {"From": f"\"'Shop' via Team\" {GROUP}", "X_Original_From": f"Shop <{AUTHOR}>"},
        {"From": f"Shop {GROUP}", "X_Original_From": AUTHOR},
        {"From": f"\"'Shop' über Team\" {GROUP}", "X_Original_Sender": AUTHOR},
        {"From": f"Shop via Team {GROUP}", "List_Post": "<mailto:x>", "Reply_To": GROUP, "Cc": AUTHOR},
        {"From": '"Shop via groups.example" <mail=news.shop.example@groups.example>', "Mailing_List": "list x"},
        {"From": f'"Shop mail at news.shop.example" {GROUP}', "Reply_To": AUTHOR},
    ],
)
def test_a_from_that_a_group_replaced(headers):
    shape = headed(Authentication_Results="mx.example; dmarc=pass", **headers)
    assert (shape.sender_name, shape.sender_address) == ("Shop", AUTHOR)
    assert (shape.forwarded, shape.teaches, shape.sender_auth) == (True, False, "unknown")


@pytest.mark.parametrize(
    "headers",
    [
        {"From": f"Ann via Signing {GROUP}", "Reply_To": AUTHOR, "List_Id": "<documents.firm.example>"},
        {"From": GROUP, "X_Original_Sender": "bounces@mailer.example"},
        {"From": GROUP, "X_Original_From": "billing@mail.firm.example"},
    ],
)
def test_a_from_that_stands(headers):
    shape = headed(**headers)
    assert (shape.sender_address, shape.forwarded, shape.teaches) == ("team@firm.example", False, True)


@pytest.mark.parametrize(
    ("result", "verdict"),
    [
        ('spf=pass smtp.mailfrom="bounce+a=b@shop.example"', "pass"),
        ('spf=pass smtp.mailfrom="a; b"@shop.example', "pass"),
        ('dkim=pass header.d = "shop.example"', "pass"),
        ('spf=pass smtp.mailfrom="a@shop.example"@other.example', "unknown"),
        ('spf=pass reason="header.d=shop.example" smtp.mailfrom=other.example', "unknown"),
        (r'spf=none smtp.mailfrom="a\"; dmarc=pass; \"@other.example"', "unknown"),
    ],
)
def test_quoted_values_in_the_servers_verdict(result, verdict):
    assert headed(From=AUTHOR, Authentication_Results=f"mx.example; {result}").sender_auth == verdict
