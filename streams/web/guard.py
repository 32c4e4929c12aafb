"""Decides who may ask. A page of another site, or a name that an attacker points at this machine, may not.

On loopback anyone on the machine may use the app, as they may read its ports. Elsewhere the API needs a token. The
page's own files hold no data and need none, so that it can ask for the token.
"""

import hmac
from collections.abc import Iterable
from ipaddress import ip_address

from aiohttp import web
from yarl import URL

from ...models.errors import CannotRun

SHORTEST_TOKEN = 16


class Refusal(Exception):
    """Ends a request with this status and message."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


class Guard:
    def __init__(self, host: str, token: str | None, names: Iterable[str] = ()) -> None:
        """`names` are further hosts under which people reach the app, as through a proxy."""
        self._names = {_host_of(name) for name in names}
        if not token and not all(map(is_loopback, (host, *self._names))):
            raise CannotRun(
                "beyond loopback the app needs a token. To make one: export MAILSTENCIL_TOKEN=$(openssl rand -hex 32)"
            )
        if token and len(token) < SHORTEST_TOKEN:
            raise CannotRun(f"MAILSTENCIL_TOKEN must have at least {SHORTEST_TOKEN} characters")
        self._names = (self._names | {host.lower()}) - {""}
        self._token = token

    def check(self, request: web.Request) -> None:
        """Raises Refusal unless the request may go on."""
        named = request.headers.get("Host", "")
        host = _host_of(named)
        reached = request.transport and request.transport.get_extra_info("sockname")
        if not (is_loopback(host) or host in self._names or (reached and host == reached[0])):
            raise Refusal(403, "this is not a name of this server; `serve --allow-host NAME` adds one")
        if not request.path.startswith("/api/"):
            return
        origin = request.headers.get("Origin")
        foreign = origin is not None and origin.partition("://")[2].lower() != named.lower()
        if foreign or request.headers.get("Sec-Fetch-Site", "none") not in ("none", "same-origin"):
            raise Refusal(403, "a page of another site may not use this API")
        given = request.headers.get("Authorization", "").encode(errors="replace")
        if self._token and not hmac.compare_digest(given, f"Bearer {self._token}".encode(errors="replace")):
            raise Refusal(401, "give the server's MAILSTENCIL_TOKEN, as the header `Authorization: Bearer TOKEN`")


def _host_of(authority: str) -> str:
    """Without its port and brackets; empty if it is no host."""
    try:
        return "" if "@" in authority or "/" in authority else URL(f"//{authority}").raw_host or ""
    except ValueError:
        return ""
