"""Finds the author of a mail whose From a group, a list or a forwarding service replaced, so as to pass DMARC."""

import re

from .addresses import Mailbox, first_mailbox, has_known_suffix, registrable_domain
from .headers import unfold

# These keep the whole From. Google Groups and many forwarders write the first; RFC 9057 has `Author`.
_KEPT_FROM = ("x-original-from", "original-from", "x-originalfrom", "x-forwarded-from", "x-original-author", "author")
# These say that a list sent the mail on. A bulk sender's own mail has List-Id and List-Unsubscribe, but none of these.
_OF_A_LIST = ("list-post", "mailing-list", "x-beenthere", "x-original-sender", "x-mailfrom", "x-google-group-id")
_TELLING = frozenset((*_KEPT_FROM, *_OF_A_LIST))
_VIA = re.compile(r" (?:via|über|ueber|per|vía|por|através de|tramite|через) (?!.* via )", re.IGNORECASE)
_SPELLED = re.compile(r"""[ '"(<-]*+([\w.+-]++)(?: at |\(at?\)|_at_)([\w-]++(?:\.[\w-]++)++)[')>]*+$""")
_WITH_EQUALS = re.compile(r"([^=]+)=([\w.-]+)@")  # groups.io


def behind_rewrite(sender: Mailbox, headers: dict[str, str]) -> Mailbox | None:
    """The author, if the mail names one other than its From."""
    if _TELLING.isdisjoint(headers) and not ("reply-to" in headers and (" at " in sender.name or "list-id" in headers)):
        return None
    via = _VIA.search(sender.name)
    name = sender.name[: via.start()] if via else sender.name
    author = _first_of(headers, *_KEPT_FROM)
    if not author and via and ("list-id" in headers or not headers.keys().isdisjoint(_OF_A_LIST)):
        spelled = _WITH_EQUALS.match(sender.address)
        if spelled and has_known_suffix(spelled[2]):
            author = Mailbox("", f"{spelled[1]}@{spelled[2]}")
        elif not headers.keys().isdisjoint(_OF_A_LIST) or headers.get("precedence", "").strip().lower() == "list":
            author = _first_of(headers, "x-original-sender", "x-mailfrom", "reply-to", "cc", but=sender.address)
    if not author and (spelled := _SPELLED.search(name)):  # `Shop orders at shop.example`, with that Reply-To
        reply = _first_of(headers, "reply-to")
        if reply and reply.address == f"{spelled[1]}@{spelled[2]}".lower():
            author, name = reply, name[: spelled.start()]
    if not author or author.address == sender.address:
        return None
    if not via and registrable_domain(author.address) == registrable_domain(sender.address):
        return None  # a sender's own server changed it
    return Mailbox(author.name or name.strip(" '\""), author.address)


def _first_of(headers: dict[str, str], *names: str, but: str = "") -> Mailbox | None:
    found = (first_mailbox(unfold(headers[name])) for name in names if name in headers)
    return next((one for one in found if one.address not in ("", but)), None)
