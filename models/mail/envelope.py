"""Finds the sender, date, subject and body of a mail. For a forward or relayed mail, they are the original's."""

from datetime import datetime, tzinfo
from functools import lru_cache

from msgspec import Struct

from ...schemas.event import SenderAuth
from ..errors import BadInput
from . import mime
from .addresses import Mailbox, first_mailbox, registrable_domain
from .authentication import sender_auth
from .body_parts import BodyParts
from .dates import header_date, quoted_date
from .forwards import attached_original, unwrap_inline
from .headers import LONGEST, text_of, unfold
from .relays import behind_relay, remove_banner
from .rewrites import behind_rewrite

MAX_FORWARDS = 5  # forwards of forwards that are unwrapped
_MAILBOX_HEADERS = ("x-gmail-labels",)
_KEPT_HEADERS = frozenset(
    """auto-submitted feedback-id in-reply-to list-id list-post list-unsubscribe list-unsubscribe-post precedence
    mailing-list references reply-to sender user-agent x-auto-response-suppress x-mailer""".split()  # noqa: SIM905
).union(_MAILBOX_HEADERS)
_LONGEST_KEPT = 500  # characters of each kept header


class Envelope(Struct):
    body_parts: BodyParts
    sender: Mailbox
    subject: str
    date: str | None
    message_id: str | None
    headers: dict[str, str]
    auth: SenderAuth
    forwarded: bool = False
    quoted: bool = False  # an inline forward or a group's copy: it was edited on the way, and anyone can write one


def open_envelope(mail: mime.Part, forwards: int = MAX_FORWARDS) -> Envelope:
    """The envelope of the innermost original, after unwrapping at most `forwards` forwards."""
    envelope = _own_envelope(mail)
    attached = forwards and envelope.body_parts.parts and attached_original(mail, envelope.body_parts, envelope.sender)
    if attached and (original := _parse_attached(attached)):
        inner = open_envelope(original, forwards - 1)
        return _forwarded(envelope, inner) if any(inner.sender) else envelope
    for _ in range(forwards):
        quoted = unwrap_inline(envelope.body_parts, envelope.subject, from_list="list-id" in envelope.headers)
        if not quoted:
            break
        date = quoted_date(quoted.date, _forwarder_zone(mail, envelope.date))
        if sender := behind_relay(quoted.sender, {}):
            remove_banner(envelope.body_parts)
        sender = sender or quoted.sender
        inner = Envelope(
            envelope.body_parts, sender, quoted.subject, date, envelope.message_id, {}, "unknown", quoted=True
        )
        envelope = _forwarded(envelope, inner)
    return envelope


def _forwarder_zone(forward: mime.Part, date: str | None) -> tzinfo | None:
    """The forwarder's zone, in which mail programs write the original's time. Exchange dates all mail in UTC."""
    if not date or (date.endswith("+00:00") and "x-ms-has-attach" in forward.headers):
        return None
    return datetime.fromisoformat(date).tzinfo


def sender_of(mail: mime.Part) -> Mailbox:
    """The From mailbox. Where it has no address, that of Sender, Reply-To or Return-Path."""
    sender = _mailbox(mail.headers.get("from", "")[:LONGEST], _charset(mail))
    if sender.address:
        return sender
    others = (first_mailbox(unfold(mail.headers.get(name, ""))) for name in ("sender", "reply-to", "return-path"))
    return Mailbox(sender.name, next((other.address for other in others if other.address), ""))


def _charset(mail: mime.Part) -> str:
    """Raw 8-bit headers are most likely in the charset of the body."""
    return (mail.children[0] if mail.children else mail).parameters.get("charset", "")[:40]


def _own_envelope(mail: mime.Part) -> Envelope:
    headers, sender = mail.headers, sender_of(mail)
    relayed = behind_relay(sender, headers)
    body_parts = BodyParts(mail)
    if relayed:
        remove_banner(body_parts)
    envelope = Envelope(
        body_parts,
        relayed or sender,
        text_of(headers.get("subject", ""), _charset(mail)),
        header_date(unfold(headers.get("date", ""))),
        unfold(headers.get("message-id", "")) or None,
        {name: text_of(raw)[:_LONGEST_KEPT] for name, raw in headers.items() if name in _KEPT_HEADERS},
        sender_auth(mail, registrable_domain(sender.address)),
        forwarded=relayed is not None,
    )
    if not relayed and (author := behind_rewrite(sender, headers)):
        envelope.sender, envelope.forwarded, envelope.quoted = author, True, True
        envelope.auth = "fail" if envelope.auth == "fail" else "unknown"  # our server judged the group
    return envelope


@lru_cache(maxsize=4096)
def _mailbox(raw: str, charset: str) -> Mailbox:
    return first_mailbox(unfold(raw, charset))


def _parse_attached(raw: bytes) -> mime.Part | None:
    try:
        return mime.parse(raw)
    except BadInput:
        return None  # it stays an attachment of a mail that can be read


def _forwarded(outer: Envelope, inner: Envelope) -> Envelope:
    inner.forwarded = True
    # Our server vouches for the forwarder at most, and the forwarder could have written the original's results.
    inner.auth = "fail" if "fail" in (outer.auth, inner.auth) else "unknown"
    inner.headers |= {name: outer.headers[name] for name in _MAILBOX_HEADERS if name in outer.headers}
    return inner
