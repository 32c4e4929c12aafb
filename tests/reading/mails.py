"""One receipt, and ways to read it."""

import msgspec

from mailstencil.models.mail.reader import Reader
from mailstencil.models.privacy.keys import Keys
from mailstencil.schemas.mail import Mail
from mailstencil.schemas.settings import Settings
from tests.support import SECRET

KEYS = Keys(SECRET)
CONTENT = """<h1>Merci, Zoë</h1>
<table width=100><tr><td>Café crème</td><td>8,40 €</td></tr>
<tr><td><b>Total</b></td><td>8,40 €</td></tr></table>
<p>Your order is on its way, and <a href="https://shop.example/order?id=42">this page</a> shows where it is now.</p>
"""
HTML = f"<html><head><title>Receipt</title></head><body>{CONTENT}</body></html>\n"
LEAVES = ["Merci, Zoë", "Café crème", "8,40 €", "Total", "8,40 €", "Your order is on its way, and", "this page"]
LEAVES += ["shows where it is now."]
TEXT = "Hello Zoë,\n\nOrder: 42\nTotal: 8,40 €\n\nhttps://shop.example/order?id=42\n"
HEAD = """From: Shop <mail@news.shop.example>
To: ann@example.com
Subject: Your receipt
Date: Mon, 02 Mar 2026 10:00:00 +0100
""".encode()  # noqa: UP012


def read(raw, *, recipient=None, ref=None, compiled=True, **settings):
    mail = Mail(raw=raw, origin="test", time=0, recipient=recipient, ref=ref)
    return Reader(Settings(**settings), KEYS, compiled=compiled).read(mail)


def part(content, kind="text/html; charset=utf-8", encoding=None, *more):
    lines = [kind and f"Content-Type: {kind}", encoding and f"Content-Transfer-Encoding: {encoding}", *more]
    head = "".join(f"{line}\n" for line in lines if line)
    return f"{head}\n".encode() + (content.encode() if isinstance(content, str) else content)


def multipart(kind, *parts, boundary=None):
    boundary = boundary or f"={kind}"
    body = b"".join(f"--{boundary}\n".encode() + one + b"\n" for one in parts) + f"--{boundary}--\n".encode()
    return part(body, f'multipart/{kind};\n boundary="{boundary}"')


def read_html(html, **options):
    return read(HEAD + part(html), **options)


def headed(**headers):
    """The shape of the receipt with other headers, which are taken as they are given."""
    lines = (name.replace("_", "-").encode() + b": " + _bytes(value) + b"\n" for name, value in headers.items())
    return read(b"".join(lines) + part(HTML))


def _bytes(value):
    return value.encode() if isinstance(value, str) else value


def without(shape, *names):
    """A shape's fields, but for its id, which hashes the bytes, and those named."""
    return {name: value for name, value in msgspec.structs.asdict(shape).items() if name not in ("id", *names)}
