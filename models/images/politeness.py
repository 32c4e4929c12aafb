"""Decides what may be requested from a web host and when: robots.txt (RFC 9309), pauses, and back-off."""

import posixpath
import re
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import urlsplit

from protego import Protego

from ...schemas.images import Host, Robots
from ...schemas.mail import DAY
from ..privacy.keys import Keys
from .tasks import Reply
from .ttl_store import TtlStore

AGENT = "mailstencil"
ROBOTS_BYTES = 500 << 10  # RFC 9309, 2.5
REDIRECTS = 5  # RFC 9309, 2.3.1.2, and as many for pictures
LONGEST_URL = 4096
# In milliseconds.
PAUSE = 250  # from a host's answer to its next request
FIRST_BACKOFF, LONGEST_BACKOFF = 2_000, 3_600_000
LONGEST_CRAWL_DELAY = 60_000
LONGEST_RETRY_AFTER = 6 * 3_600_000
_AGENT_LINE = re.compile(r"(?<![^\r\n])[ \t]*user[- ]?agent[ \t]*:[ \t]*([\w-]+)[^\r\n]*", re.IGNORECASE)


class Site(NamedTuple):
    """The scheme, host and port of a URL."""

    secure: bool
    host: str  # ASCII, in lower case
    port: int

    @property
    def origin(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{'https' if self.secure else 'http'}://{host}:{self.port}"


@lru_cache(maxsize=16_384)  # the queue asks for each of its jobs, again and again
def site_of(url: str) -> Site | None:
    """Return a URL's site, or None unless it is a well-formed http(s) URL without a user name or password."""
    try:
        parts = urlsplit(url)
        host, port = (parts.hostname or "").encode("idna").decode().lower().removesuffix("."), parts.port
    except ValueError:
        return None
    plain = all(character.isalnum() or character in ".-_:" for character in host)
    if parts.scheme not in ("http", "https") or not host or not plain or "@" in parts.netloc or len(url) > LONGEST_URL:
        return None
    secure = parts.scheme == "https"
    return Site(secure, host, (443 if secure else 80) if port is None else port)


@lru_cache(maxsize=32)
def _rules(robots: str) -> Protego:
    # Protego would give us the group of "mail", and not that of "mailstencil/1.0". RFC 9309, 2.2.1, wants the token.
    return Protego.parse(
        _AGENT_LINE.sub(lambda line: f"User-agent: {AGENT if line[1].lower() == AGENT else 'other'}", robots)
    )


def _as_served(url: str) -> str:
    """Resolve `.` and `..` in a URL's path, as a server does."""
    parts = urlsplit(url)
    path = re.sub("%2[eE]", ".", parts.path)
    return parts._replace(path=posixpath.normpath(path)).geturl() if "./" in path else url


class Politeness:
    """Stores each host's robots.txt and next permitted request time, under a keyed hash of its name."""

    def __init__(self, store: TtlStore, keys: Keys) -> None:
        self._store = store
        self._keys = keys

    def free_at(self, site: Site, time: int) -> int:
        return self._host(site, time).free

    def robots_wanted(self, site: Site, time: int) -> str | None:
        """The URL to get before anything else of this site, if its robots.txt is not in hand."""
        robots = self._robots(site, time)
        return robots.url or f"{site.origin}/robots.txt" if robots.text is None else None

    def allows(self, site: Site, url: str, time: int) -> bool:
        rules = _rules(self._robots(site, time).text or "")
        return all(rules.can_fetch(spelling, AGENT) for spelling in {url, _as_served(url)})

    def crawl_delay(self, site: Site, time: int) -> int:
        """Return the site's Crawl-delay in milliseconds. It is not in the RFC, but costs little to honour."""
        seconds = _rules(self._robots(site, time).text or "").crawl_delay(AGENT) or 0
        return int(min(1000 * seconds, LONGEST_CRAWL_DELAY))

    def take_robots(self, site: Site, reply: Reply, time: int) -> bool:
        """Store the reply to a request for robots.txt. Return False if the file was unreachable.

        An unreachable file allows nothing, and an unavailable one allows everything (RFC 9309, 2.3.1).
        """
        key, redirects = self._robots_key(site), self._robots(site, time).redirects
        if reply.failure or reply.is_transient:
            self._store.delete(key, Robots)
            return False
        if reply.is_redirect and redirects < REDIRECTS:
            robots = Robots(url=reply.location, redirects=redirects + 1)
        else:
            body = reply.body if 200 <= reply.status < 300 else b""
            if len(body) >= ROBOTS_BYTES:  # it may end within a rule, and half an Allow would allow too much
                body = body[:ROBOTS_BYTES].rpartition(b"\n")[0]
            robots = Robots(text=body.decode("utf-8-sig", errors="ignore"))
        self._store.put(key, robots, time + DAY)  # RFC 9309, 2.4
        return True

    def answered(self, site: Site, reply: Reply, time: int) -> None:
        """Record a host's reply, and set the time of its next request."""
        host = self._host(site, time)
        if reply.status in (429, 503) or reply.failure == "unreachable":
            host.backoff = min(max(2 * host.backoff, FIRST_BACKOFF), LONGEST_BACKOFF)
            asked = min(reply.retry_after, LONGEST_RETRY_AFTER)
        else:
            host.backoff //= 2
            asked = self.crawl_delay(site, time)
        host.free = time + max(PAUSE, host.backoff, asked)
        self._store.put(self._host_key(site), host, host.free + DAY)

    def _host_key(self, site: Site) -> str:
        return f"host/{self._keys.name('host', site.host)}"

    def _host(self, site: Site, time: int) -> Host:
        return self._store.get(self._host_key(site), Host, time) or Host()

    def _robots_key(self, site: Site) -> str:
        return f"robots/{self._keys.name('origin', site.origin)}"

    def _robots(self, site: Site, time: int) -> Robots:
        return self._store.get(self._robots_key(site), Robots, time) or Robots()
