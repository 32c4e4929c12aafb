"""From the bytes of a mail to its shape."""

import email
import email.policy
from email.header import decode_header
from email.utils import parseaddr, parsedate_to_datetime

from publicsuffixlist import PublicSuffixList

from ...schemas.event import Attachment
from ...schemas.mail import Mail
from ...schemas.settings import Settings
from ...schemas.shape import Shape
from ..errors import BadInput
from ..privacy.keys import Keys
from ..structure.lines import read_lines
from ..structure.tree import parse_html, read_tree
from .charsets import decode
from .letter import Letter, Part
from .recipients import OWNER, recipient_key

__all__ = ["Letter", "Reader", "parse_html"]

_KEPT = "list-unsubscribe list-id in-reply-to references precedence auto-submitted x-mailer user-agent feedback-id"
_KEPT += " reply-to x-gmail-labels"


def _words(value: object) -> str:
    pieces = decode_header(value)  # type: ignore[arg-type]
    text = "".join(decode(piece, name or "") if isinstance(piece, bytes) else piece for piece, name in pieces)
    return " ".join(text.encode(errors="replace").decode().split())


class Reader:
    """Reads mail. It keeps nothing but a cache."""

    def __init__(self, settings: Settings, keys: Keys) -> None:
        self._settings, self._keys = settings, keys
        self._suffixes = PublicSuffixList(only_icann=True)

    def read(self, mail: Mail) -> Shape:
        return self.open(mail)[0]

    def open(self, mail: Mail) -> tuple[Shape, Letter]:
        if not mail.raw.strip():
            raise BadInput("the mail is empty")
        if len(mail.raw) > self._settings.max_mail_mb * 1_000_000:
            raise BadInput(f"the mail is larger than {self._settings.max_mail_mb} MB")
        message = email.message_from_bytes(mail.raw)
        if not message.keys():
            raise BadInput("not a mail: it has no headers")
        letter = Letter("", "", [])
        for part in message.walk():
            content, kind = part.get_payload(decode=True), part.get_content_type()
            if not isinstance(content, bytes):
                continue
            if kind == "text/html" and not letter.html:
                letter.html = decode(content, part.get_content_charset(""))
            elif kind == "text/plain" and not letter.text:
                letter.text = decode(content, part.get_content_charset(""))
            else:
                letter.parts.append(Part(kind, None, "", content))
        name, address = parseaddr(_words(message.get("from", "")))
        host = address.lower().rpartition("@")[2]
        domain = self._suffixes.privatesuffix(host) or host
        body = read_tree(letter.html.encode(), domain) if letter.html else read_lines(letter.text, domain)
        recipient = mail.recipient
        if not recipient and self._settings.header_recipients:
            recipient = parseaddr(_words(message.get("delivered-to") or message.get("to", "")))[1]
        recipient = recipient or (OWNER if self._settings.k == 1 else None)
        key = recipient_key(self._keys, recipient) if recipient else None
        try:
            date = parsedate_to_datetime(_words(message.get("date", ""))).isoformat()
        except ValueError:
            date = None
        shape = Shape(
            id=self._keys.mail(key or "", mail.ref.encode() if mail.ref else mail.raw),
            origin=mail.origin,
            time=mail.time,
            ref=mail.ref,
            recipient=key,
            message_id=_words(message.get("message-id", "")) or None,
            date=date,
            sender_domain=domain,
            sender_address=address.lower(),
            sender_name=name,
            subject=_words(message.get("subject", "")),
            headers={name: _words(message[name]) for name in _KEPT.split() if name in message},
            attachments=[Attachment(part.type, len(part.content)) for part in letter.parts],
            layout=body.layout,
            leaves=body.leaves,
            marks=body.marks,
            links=body.links,
            images=[image for image in body.images if image.source.startswith("http")],
            json_ld=body.json_ld,
            microdata=body.microdata,
            calendars=[decode(part.content) for part in letter.parts if part.type == "text/calendar"],
        )
        return shape, letter
