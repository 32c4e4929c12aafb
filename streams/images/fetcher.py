"""Makes one HTTP request, within caps.

Invariants:
- A name is resolved once, and the connection goes to an address from that answer that the check permits. So a name
  that changes its answer gains nothing. For the same reason no proxy is used.
- No redirect is followed here: each comes back as a new call, and is checked as the first was.
- From the first connection, a call ends within its time, however slowly the server sends.
- Nothing is sent but the URL and our name: no cookie, referrer or credential.
"""

import socket
import ssl
import threading
from contextlib import closing, suppress
from email.utils import mktime_tz, parsedate_tz
from functools import cached_property
from http.client import HTTPConnection, HTTPException, HTTPResponse
from importlib.metadata import version
from urllib.parse import quote, urljoin, urlsplit

from ...models.images.politeness import AGENT, ROBOTS_BYTES, Site, site_of
from ...models.images.tasks import Call, Reply
from ..clock import now
from .addresses import AddressCheck

CALL_SECONDS = 20.0  # 5 MB at 2 Mbit/s
CONNECT_SECONDS = 5.0
ADDRESSES_TRIED = 3
_URL_SIGNS = "%/:=&?~+!$,;'@()*[]"


class Fetcher:
    """`call` blocks, may run on several threads at once, and turns every fault of the other side into a Reply."""

    def __init__(self, check: AddressCheck, most_bytes: int, seconds: float = CALL_SECONDS) -> None:
        self._check = check
        self._most_bytes = most_bytes
        self._seconds = seconds
        self._agent = f"{AGENT}/{version('mailstencil')}"

    @cached_property
    def _tls(self) -> ssl.SSLContext:
        return ssl.create_default_context()

    def call(self, call: Call) -> Reply:
        site = site_of(call.url)
        try:
            plain = self._connect(site) if site else None
        except (OSError, UnicodeError):
            return Reply("unreachable")
        if site is None or plain is None:
            return Reply("forbidden")
        late = threading.Event()
        # A socket's own timeout is for each read, so a timer cuts the line, through a handle that TLS leaves alone.
        with plain, plain.dup() as handle:
            timer = threading.Timer(self._seconds, _cut, (handle, late))
            timer.daemon = True
            timer.start()
            answered = False
            try:
                line = self._tls.wrap_socket(plain, server_hostname=site.host) if site.secure else plain
                with line, closing(self._ask(site, line, call)) as response:
                    answered = True
                    reply = self._read(call, response)
            except (OSError, HTTPException, ValueError):
                reply = Reply("unreachable")
            finally:
                timer.cancel()
                timer.join()
        # Silence may pass. A body that never ends would only cost as much again.
        return Reply("slow" if answered else "unreachable") if late.is_set() else reply

    def _connect(self, site: Site) -> socket.socket | None:
        """None if the host has no address that is permitted."""
        found = socket.getaddrinfo(site.host, site.port, type=socket.SOCK_STREAM)
        permitted = [entry for entry in found if self._check.permits(site.host, str(entry[4][0]), site.port)]
        failure = None
        for family, kind, protocol, _, address in permitted[:ADDRESSES_TRIED]:
            line = socket.socket(family, kind, protocol)
            try:
                line.settimeout(CONNECT_SECONDS)
                line.connect(address)
                line.settimeout(None)
                return line
            except OSError as error:
                line.close()
                failure = error
        if failure:
            raise failure
        return None

    def _ask(self, site: Site, line: socket.socket, call: Call) -> HTTPResponse:
        connection = HTTPConnection(site.host, site.port)
        connection.sock, connection.auto_open, connection.default_port = line, 0, 443 if site.secure else 80
        parts = urlsplit(call.url)
        target = quote((parts.path or "/") + (f"?{parts.query}" if parts.query else ""), _URL_SIGNS)
        accept = "text/plain" if call.robots else "image/png,image/jpeg,image/gif,image/webp"
        headers = {"User-Agent": self._agent, "Accept": f"{accept},*/*;q=0.1", "Connection": "close"}
        connection.request(call.method, target, headers=headers)
        response = HTTPResponse(line, method=call.method)
        try:
            response.begin()
        except BaseException:
            response.close()
            raise
        return response

    def _read(self, call: Call, response: HTTPResponse) -> Reply:
        status, length = response.status, _number(response.getheader("Content-Length", ""))
        if not 200 <= status < 300:
            location = response.getheader("Location", "").encode("latin-1", errors="replace")
            return Reply(
                status=status,
                location=_absolute(call.url, quote(location, _URL_SIGNS + "#")) if location else "",
                retry_after=_retry_after(response.getheader("Retry-After", "")),
            )
        most = ROBOTS_BYTES if call.robots else self._most_bytes
        if length > most and not call.robots:
            return Reply("huge")
        body = response.read(most + 1)
        if len(body) > most and not call.robots:
            return Reply("huge")
        if call.method == "GET" and len(body) < min(length, most):
            return Reply("unreachable")  # the line broke
        return Reply(status=status, body=body, length=length)


def _cut(line: socket.socket, late: threading.Event) -> None:
    late.set()
    with suppress(OSError):
        line.shutdown(socket.SHUT_RDWR)


def _number(text: str) -> int:
    text = text.strip()
    return int(text[:15]) if text.isascii() and text.isdigit() else 0


def _absolute(base: str, location: str) -> str:
    try:
        return urljoin(base, location)
    except ValueError:
        return ""


def _retry_after(value: str) -> int:
    """Milliseconds, from seconds or a date."""
    with suppress(ValueError, OverflowError):
        if date := parsedate_tz(value):
            return max(0, 1000 * mktime_tz(date) - now())
    return 1000 * _number(value)
