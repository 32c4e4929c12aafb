"""Banners, mail that carries them, and a web server on loopback."""

import base64
import email
import email.policy
import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from io import BytesIO

import pytest

from mailstencil.streams.images import ocr
from tests.support import make_mail

OFFER = ["25% OFF EVERYTHING", "Use code SPRING25", "Valid through March 31, 2026"]
NEWS = ["MEET OUR GARDENERS", "Stories from the greenhouse"]
LOOPBACK = ["--fetch-images", "--fetch-allow", "127.0.0.1"]

needs_ocr = pytest.mark.skipif(not ocr.installed() and not os.environ.get("CI"), reason=f"needs {ocr.INSTALL}")


def picture(lines, font=None, size=(520, 200), ink="#202040", ground="#fdf0d5"):
    from PIL import Image, ImageDraw, ImageFont

    image = Image.new("RGBA", size, ground)
    face = ImageFont.truetype(font, 30) if font else ImageFont.load_default(30)
    for row, line in enumerate(lines):
        ImageDraw.Draw(image).text((24, 20 + 56 * row), line, font=face, fill=ink)
    return image


def encode(image, kind="PNG", **options):
    file = BytesIO()
    (image.convert("RGB") if kind == "JPEG" else image).save(file, kind, **options)
    return file.getvalue()


def banner(lines, kind="PNG", **options):
    return encode(picture(lines, **options), kind)


def campaign(number, *sources, domain="fern.example"):
    """A mail that says nothing of an offer. A source is a URL, bytes for a `data:` picture, or a whole tag."""
    tags = []
    for source in sources:
        if isinstance(source, bytes):
            source = f"data:image/png;base64,{base64.b64encode(source).decode()}"
        tags.append(source if source.startswith("<") else f'<img src="{source}" width="520">')
    html = f"<h1>Fern and Fig</h1><p>Hello reader {number},</p>{''.join(tags)}<p>Unsubscribe</p>"
    headers = {"to": f"p{number}@example.com", "List_Unsubscribe": f"<mailto:leave@{domain}>"}
    return make_mail(html, sender=f"Fern and Fig <news@{domain}>", subject="This week at Fern and Fig", **headers)


def with_attached(number, content):
    """A campaign whose picture is a `cid:` part."""
    message = email.message_from_bytes(campaign(number, f"cid:art{number}@fern"), policy=email.policy.default)
    message.add_related(content, "image", "png", cid=f"<art{number}@fern>")
    return message.as_bytes()


class Web(ThreadingHTTPServer):
    """`pages` has, by path: bytes, a status with headers, or a function that writes the answer. Others are 404."""

    def __init__(self, address="127.0.0.1", tls=None):
        super().__init__((address, 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://{address}:{self.server_port}"
        self.pages, self.requests, self.headers, self.connections = {}, [], [], 0
        self.closing = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def asked(self, path):
        return [method for method, asked in self.requests if asked == path]

    def verify_request(self, request, client_address):
        self.connections += 1
        return True

    def handle_error(self, request, client_address):
        pass  # the fetcher hangs up on purpose

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append((self.command, self.path))
        self.server.headers.append(self.headers)
        page = self.server.pages.get(self.path, (404, {}))
        if callable(page):
            return page(self)
        status, headers = (200, {"Content-Length": len(page)}) if isinstance(page, bytes) else page
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()
        if isinstance(page, bytes) and self.command == "GET":
            self.wfile.write(page)
        return None

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


def endless(piece, pause=0.0, head=b"HTTP/1.0 200 OK\r\n\r\n"):
    """A page that never ends."""

    def write(handler):
        handler.wfile.write(head)
        while handler.command == "GET" and not handler.server.closing.wait(pause):
            handler.wfile.write(piece)

    return write
