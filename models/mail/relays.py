"""Privacy relays, which send mail on under their own domain and spell the real sender into the From or a header."""

import re
from functools import lru_cache
from typing import cast

from lxml import etree

from ..structure.parsing import parse_html
from .addresses import Mailbox, first_mailbox, has_known_suffix
from .body_parts import BodyParts
from .headers import unfold

# By the end of the From address. The headers are believed only on mail from a relay, since anyone can write them.
_RELAY = re.compile(
    r"[@.](?:privaterelay\.appleid\.com|icloud\.com|duck\.com|mozmail\.com|relay\.firefox\.com|addy\.io"
    r"|(?:anonaddy|addymail)\.(?:com|me)|simplelogin\.(?:co|com|fr|io)|(?:aleeas|slmails?|silomails)\.(?:com|me)"
    r"|pass(?:mail|inbox|fwd)\.(?:com|net))$"
)
_HEADERS = (
    "duck-original-from",
    "x-simplelogin-original-from",
    "x-anonaddy-original-from-header",
    "x-anonaddy-original-sender",
)
_HIDDEN_SENDER = re.compile(r"(?:^|;) ?s=([^;\s]+@[^;\s]+)")
_IN_NAME = re.compile(
    r"""(?:^|[ '"(<]+|\ -\ )([\w.+-]+)(?:@|\ at\ |\(a\))([\w-]+(?:\.[\w-]+)+)[')>]*(?:\ \[via .*)?$"""
)
_WITH_EQUALS = re.compile(r"\+([^=]+)=([\w.-]+)@")
_WITH_AT = re.compile(r"(.+?)_at_([\w.-]+)@")
_VIA = re.compile(r" ?[\[(]via [^\])]*[\])]$")
# DuckDuckGo puts a banner and a preview above the body. Firefox Relay puts the body in a table, between two others.
_BANNERS = etree.XPath("//*[@data-email-protection or @id='relay-email-header' or @id='relay-email-footer']")
_WRAPPED = etree.XPath("(//*[@id='relay-email-body']//td)[1]")
_TEXT_BANNER = re.compile(r"\A.{0,1000}?---Begin Email---\n", re.DOTALL)


def behind_relay(sender: Mailbox, headers: dict[str, str]) -> Mailbox | None:
    """The real sender, if a relay sent this mail on."""
    if not _is_relay(sender.address):
        return None
    in_name = _IN_NAME.search(sender.name)
    name = _VIA.sub("", sender.name[: in_name.start()] if in_name else sender.name).strip(" -'\"")
    for header in _HEADERS:
        if (original := first_mailbox(unfold(headers.get(header, "")))).address:
            return Mailbox(original.name or name, original.address)
    if hidden := _HIDDEN_SENDER.search(unfold(headers.get("x-icloud-hme", ""))):
        return Mailbox(name, hidden[1].lower()[:320])
    if in_name and not sender.address.endswith("@icloud.com"):  # people have mailboxes there too
        return Mailbox(name, f"{in_name[1]}@{in_name[2]}".lower())
    spelled = _WITH_EQUALS.search(sender.address) or _WITH_AT.match(sender.address)
    host = _host(spelled[2]) if spelled else None
    return Mailbox(name, f"{spelled[1]}@{host}") if spelled and host else None


def remove_banner(body_parts: BodyParts) -> None:
    """Take off what a relay added to the bodies, where the relay marks it."""
    markup = body_parts.markup
    if b"data-email-protection" in markup or b"relay-email-" in markup:
        root = parse_html(markup)
        for banner in cast("list[etree._Element]", _BANNERS(root)):
            banner.tag = "title"
        etree.strip_elements(root, "title", with_tail=False)  # and the original's, which may now be in the body
        for cell in cast("list[etree._Element]", _WRAPPED(root)):
            root, cell.tag, cell.tail = cell, "body", None
        markup = etree.tostring(root, method="html", encoding="unicode").encode()
    body_parts.replace_bodies(markup, _TEXT_BANNER.sub("", body_parts.text, count=1))


@lru_cache(maxsize=4096)
def _is_relay(address: str) -> bool:
    return _RELAY.search(address) is not None


def _host(spelled: str) -> str | None:
    """`shop.example_alias`, or `news_shop_example_x7k2_91bc`: the host ends at the last known suffix."""
    labels = spelled.split("_")
    if "." in labels[0]:
        return labels[0]
    hosts = (".".join(labels[:count]) for count in range(len(labels) - 1, 1, -1))
    return next(filter(has_known_suffix, hosts), None)
