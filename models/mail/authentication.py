"""What the receiving server says of the sender, in Authentication-Results (RFC 8601).

Servers add headers on top, so only those of the topmost server are trusted: the sender can write any below them.
"""

import re

from ...schemas.event import SenderAuth
from .addresses import registrable_domain
from .headers import LONGEST
from .mime import Part

_NAME = "authentication-results"
_COMMENT = re.compile(r"""\([^()]*+(?:\([^()]*+\)[^()]*+)*+\)|"(?:[^"\\]|\\.)*+\"""")
_QUOTED_DOMAIN = re.compile(r'"(?:.*@)?([\w.-]+)"')
_RESULT = re.compile(r"(?:^|;)\s*+(dmarc|dkim|spf|arc|compauth)\s*=\s*(\w+)([^;]*)")
_DOMAIN = re.compile(r"(?:header\.(?:from|d|i)|smtp\.mailfrom)\s*=\s*(?:[^\s@]*+@)?([\w.-]{1,255})")
# These two as Gmail writes them.
_NOT_ENFORCED = re.compile(r"dmarc=fail\s+\(p=(?:REJECT|QUARANTINE)\s+sp=\w+\s+dis=NONE\b")
_PASSED_EARLIER = re.compile(r"arc=pass\s+\([^()]*\sdmarc=pass\s+fromdomain=([\w.-]{1,255})")
_SEALER = re.compile(r"(?:^|;)\s*+d\s*+=\s*+([\w.-]{1,255})")
_SERVER = re.compile(r"\s*([\w.-]{1,255})[\s\d]*;")
_MOST_HEADERS = 8  # some servers write one for each method


def sender_auth(mail: Part, domain: str) -> SenderAuth:
    """Whether the mail comes from `domain`, the registrable domain of its From."""
    if _NAME not in mail.headers:
        return "unknown"
    later = [raw for name, raw in mail.repeats if name == _NAME]
    values = [raw[: 2 * LONGEST] for raw in (mail.headers[_NAME], *later)]
    trusted = values[:1]
    if len(values) > 1 and (server := _server(values[0])):
        trusted += (value for value in values[1:_MOST_HEADERS] if _server(value) == server)
    results = _results(";".join(trusted))
    verdicts = {method: verdict for method, verdict, _ in reversed(results)}
    if verdicts.get("dmarc") == "fail" or verdicts.get("compauth") == "fail":
        return _failed(mail, trusted[0], domain)
    for method, verdict, properties in reversed(results):
        if verdict == "pass" and method in ("dmarc", "dkim", "spf"):
            named = _DOMAIN.search(properties)
            if registrable_domain(named[1]) == domain if named else method == "dmarc":
                return "pass"
    if verdicts.get("spf") == "fail" or (verdicts.get("spf") == "softfail" and verdicts.get("dkim") == "fail"):
        return _failed(mail, trusted[0], domain)
    return "unknown"


def _failed(mail: Part, topmost: str, domain: str) -> SenderAuth:
    """A list or a forwarding server breaks DMARC and SPF on the way, and seals what it saw with ARC.

    A forger can seal too. So a seal counts only if our server overruled the failure, or made every seal itself.
    """
    verdicts = {result[:2] for result in _results(topmost)}
    if ("arc", "pass") not in verdicts:
        return "fail"
    if ("compauth", "pass") in verdicts or _NOT_ENFORCED.search(topmost):
        return "unknown"
    seals = [mail.headers.get("arc-seal", ""), *(raw for name, raw in mail.repeats if name == "arc-seal")]
    sealers = {registrable_domain(found[1]) if (found := _SEALER.search(seal)) else None for seal in seals}
    passed = _PASSED_EARLIER.search(topmost)
    sealed_here = sealers == {_server(topmost)} and passed and registrable_domain(passed[1]) == domain
    return "unknown" if sealed_here else "fail"


def _results(text: str) -> list[tuple[str, str, str]]:
    return _RESULT.findall(_COMMENT.sub(_unquoted, text).lower())


def _unquoted(found: re.Match[str]) -> str:
    """Of a comment nothing counts, and of a quoted value only its domain: the sender chooses the rest."""
    if found[0][0] == "(":
        return " "
    value = _QUOTED_DOMAIN.fullmatch(found[0])
    return f"@{value[1]}" if value and not found.string.startswith("@", found.end()) else "-"


def _server(value: str) -> str:
    found = _SERVER.match(value)
    return registrable_domain(found[1]) if found else ""
