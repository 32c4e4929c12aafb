"""Words of which random HTML and MIME are made: each is a place where two parsers could part ways."""

TAGS = """html head body p div span a area img b i u strong h1 h4 big small font br hr table tr td th tbody ul li dl dt
center form select option title textarea xmp iframe noembed noframes noscript style script meta link frame
section main o:p v:rect svg template pre object a@b.c TD Div SCRIPT x<y frameset plaintext é a[1]""".split()  # noqa: SIM905
NAMES = """style style style href src alt width height background size type hidden itemscope itemprop itemtype content
datetime value class STYLE Href = e i m " é""".split()  # noqa: SIM905
VALUES = [
    *(
        "",
        "x",
        "a b",
        "12",
        "12px",
        "50%",
        "+2",
        "1",
        " 5\n",
        ">",
        "/",
        "'",
        '"',
        "&",
        "é",
        "\r\n",
        "application/LD+json",
    ),
    *("http://a.example/?a=1&copy=2&amp;b&lt", " HTTPS://b.example/\r\nc ", "mailto:a@b", "//c.example/i.png", "#top"),
    *("cid:logo", "data:image/gif;base64,R0lG", "https://schema.org/Order", "name price", "&#13;&#x41;&nbsp;&notit;"),
    *("font-weight:bold", "font-weight: normal;font-size:20px", "display:\r\nnone", "font: 700 9pt/1 x", "width:3px"),
    *("background:url(http://d.example/b.png)", "background:url('https://d.example/\r\nb')", "max-height:0"),
]
TEXTS = [
    *(
        "a",
        "word",
        "two words",
        "a sentence of more than sixteen bytes,  twice  over",
        "$",
        "x",
        "é",
        "日本",
        "😀",
        "\ufffe",
    ),
    *(" ", " ", "\n", "\r\n", "\t", "\f", "\x0b", "\x1c", " " * 20, "\xa0", "\u2003", "\u2800", "\x85", "\u2028"),
    *("\u200c", "\ufeff", "\xad", "\x01", "\x7f", "\0", "&nbsp;", "&nbsp", "&zwnj;", "&amp;", "&amp", "&AMP;", "&lt"),
    *(
        "&notit;",
        "&notin;",
        "&nGt;",
        "&fjlig;",
        "&Tab;",
        "&NewLine;",
        "&ThickSpace;",
        "&",
        "&;",
        "&x",
        "&#",
        "&#x",
        "&#32;",
    ),
    *("&#0;", "&#13;", "&#160", "&#128;", "&#x81;", "&#xD800;", "&#x110000;", "&#99999999999999;", "&#X41", "&#12;"),
    *(
        "&CounterClockwiseContourIntegral;",
        "<",
        "<<",
        "< ",
        "</",
        "</>",
        "</ ",
        ">",
        "/>",
        "=",
        '"',
        "'",
        "-",
        "--",
        "!",
        "]]>",
    ),
    *(
        "<!--",
        "-->",
        "--!>",
        "<!-->",
        "<!--->",
        "<!-- c -->",
        "<!--[if mso]>",
        "<![endif]-->",
        "<![if !mso]>",
        "<!",
        "<?",
    ),
    *("<![CDATA[", "<!DOCTYPE html>", '<!doctype a PUBLIC "b>', "<?xml encoding='latin1'?>", '{"@type": "Order"}'),
    "<meta charset=koi8-r>",
]
MIME = [
    *(
        b"\n",
        b"\n",
        b"\n\n",
        b"\r\n",
        b"\r",
        b" ",
        b"\0",
        b"\xff",
        b"\xe9",
        b"\xc3\xa9",
        b"\xed\xa0\x80",
        b"\x1b$B",
        b"\x1b(",
    ),
    *(
        b"\nFrom: ",
        b"\nTo: ",
        b"\nDate: ",
        b"\nSubject: ",
        b"\nSubject: Fwd: ",
        b"\nContent-ID: ",
        b"a@b.example",
        b"<",
        b">",
    ),
    *(
        b'"',
        b"(",
        b")",
        b"\\",
        b",",
        b":",
        b";",
        b"*",
        b"'",
        b"%",
        b"=",
        b"=3D",
        b"=C3",
        b"=\n",
        b"= \r\n",
        b"QUJD",
        b"QQ==",
    ),
    *(b"2 Mar 2026", b" 10:00", b":60 +9999", b" PM", b"99999", b"31.02.26", b"=?utf-8?b?", b"=?utf-7?q?+2AA-", b"?="),
    *(b"\nContent-Type: ", b"text/html", b"text/calendar", b"message/rfc822", b"; format=flowed", b"; name*0*="),
    *(b"multipart/mixed; boundary=b", b"multipart/alternative; boundary=b", b"\n--b\n", b"\n--b--\n", b"; charset="),
    *(
        b"utf-16",
        b"utf-7",
        b"iso-2022-jp",
        b"hz",
        b"gbk",
        b"idna",
        b"\xff\xfe",
        b"\nContent-Transfer-Encoding: ",
        b"base64",
    ),
    *(b"quoted-printable", b"x-uuencode", b"\nAuthentication-Results: x; dmarc=", b"pass", b"a_at_b_com_c@duck.com"),
    *(
        b"<div>From: a@b.example<br>Date: 1 May 2026</div>",
        b"<img src=cid:a>",
        b"<img src='data:;base64,%'>",
        b"</html>",
    ),
]


def random_html(chance):
    pieces = []
    for _ in range(chance.choice((3, 8, 25, 80))):
        dice = chance.random()
        tag = chance.choice(TAGS[:-4] if dice > 0.01 else TAGS)  # the last four are left to lxml
        if dice < 0.35:
            pieces.append(f"<{tag}{_attributes(chance)}{chance.choice(('>', '>', '>', '>', ' >', '/>', ' / >', ''))}")
            if dice > 0.2 or tag.lower() in "title textarea xmp iframe noembed noframes style script":
                pieces += [
                    *chance.choices(TEXTS, k=chance.randrange(3)),
                    f"</{tag}{chance.choice(('>', '>', ' x>', '/>'))}",
                ]
        else:
            pieces.append(f"</{tag}>" if dice < 0.5 else chance.choice(TEXTS))
    html = "".join(pieces)
    return (html.replace("\0", "") if chance.random() < 0.97 else html).encode()


def _attributes(chance):
    written = ""
    for _ in range(chance.choice((0, 0, 1, 1, 2, 5))):
        quote = chance.choice(('"', '"', '"', "'", ""))
        value = chance.choice(("=", "=", "=", " = ")) + quote + chance.choice(VALUES) + quote
        written += (
            chance.choice((" ", " ", " ", "\n", "/", "")) + chance.choice(NAMES) + chance.choice((value, value, ""))
        )
    return written


def random_mime(chance):
    return b"From: " + b"".join(chance.choices(MIME, k=chance.choice((5, 20, 60))))


def mutate(chance, data, words):
    """A few cuts, copies and insertions."""
    for _ in range(chance.randint(1, 6)):
        at = chance.randrange(len(data) + 1)
        other = chance.randrange(len(data) + 1)
        inserted = chance.choice((b"", chance.choice(words), chance.choice(words), data[other : other + 40]))
        data = data[:at] + inserted + data[at + chance.choice((0, 0, 1, 9, 300)) :]
    return data
