"""What the receiving server says of the sender, in Authentication-Results (RFC 8601).

Servers add headers on top, so only the topmost server is heard: the sender can write any below it.
"""

import re

from ...schemas.event import SenderAuth
from .addresses import registrable_domain
from .headers import LONGEST
from .mime import Part

_NAME = "authentication-results"
_REMARK = re.compile(r"""\([^()]*+(?:\([^()]*+\)[^()]*+)*+\)|"[^"]*+\"""")
_RESULT = re.compile(r"(?:^|;)\s*+(dmarc|dkim|spf|arc|compauth)\s*=\s*(\w+)([^;]*)")
_DOMAIN = re.compile(r"(?:header\.(?:from|d|i)|smtp\.mailfrom)=(?:[^\s@]*+@)?([\w.-]{1,255})")
_SERVER = re.compile(r"\s*([\w.-]{1,255})[\s\d]*;")
_MOST_HEADERS = 8  # some servers write one for each method


def sender_auth(mail: Part, domain: str) -> SenderAuth:
    """Whether the mail comes from `domain`, the registrable domain of its From."""
    if _NAME not in mail.headers:
        return "unknown"
    later = [raw for name, raw in mail.repeats if name == _NAME]
    values = [raw[: 2 * LONGEST] for raw in (mail.headers[_NAME], *later)]
    heard = values[:1]
    if len(values) > 1 and (server := _server(values[0])):
        heard += (value for value in values[1:_MOST_HEADERS] if _server(value) == server)
    results = _results(";".join(heard))
    said = {method: verdict for method, verdict, _ in reversed(results)}
    if said.get("dmarc") == "fail" or said.get("compauth") == "fail":
        return _failed(heard[0])
    for method, verdict, properties in reversed(results):
        if verdict == "pass" and method in ("dmarc", "dkim", "spf"):
            named = _DOMAIN.search(properties)
            if registrable_domain(named[1]) == domain if named else method == "dmarc":
                return "pass"
    if said.get("spf") == "fail" or (said.get("spf") == "softfail" and said.get("dkim") == "fail"):
        return _failed(heard[0])
    return "unknown"


def _failed(topmost: str) -> SenderAuth:
    """A list or a forwarding server breaks DMARC and SPF on the way, and seals what it saw with ARC."""
    sealed = any(result[:2] == ("arc", "pass") for result in _results(topmost))
    return "unknown" if sealed else "fail"


def _results(text: str) -> list[tuple[str, str, str]]:
    return _RESULT.findall(_REMARK.sub(" ", text).lower())


def _server(value: str) -> str:
    found = _SERVER.match(value)
    return registrable_domain(found[1]) if found else ""
