"""Reads the bytes of a mail into a `Shape`: the sender, subject, structure and text that later stages work on."""

from functools import lru_cache

from ...schemas.mail import Mail
from ...schemas.settings import Settings
from ...schemas.shape import Shape
from ..errors import BadInput, too_large
from ..privacy.keys import Keys
from ..structure import limits
from ..structure.body import Body
from ..structure.lines import read_lines
from ..structure.parsing import parse_html
from ..structure.skeletons import CacheCounts, Skeletons
from . import attachments, mime
from .addresses import registrable_domain
from .body_parts import BodyParts
from .envelope import open_envelope
from .headers import LONGEST
from .recipients import OWNER, named_recipient, recipient_key

__all__ = ["BodyParts", "Reader", "parse_html", "too_large"]

LONGEST_REF = 1024  # characters


class Reader:
    """Reads mail. It keeps nothing but caches, which change no answer. `compiled=False` leaves all HTML to lxml."""

    def __init__(self, settings: Settings, keys: Keys, *, compiled: bool = True) -> None:
        self._settings = settings
        self._keys = keys
        self._skeletons = Skeletons(compiled=compiled)
        self._recipient = lru_cache(maxsize=64)(self._find_recipient)  # a mailbox has few

    @property
    def counts(self) -> CacheCounts:
        """The skeleton cache's `hits`, `misses` and `fallbacks` so far."""
        return self._skeletons.counts

    def read(self, mail: Mail) -> Shape:
        """Raises BadInput for what is empty, no mail, or past a limit."""
        return self.open(mail)[0]

    def open(self, mail: Mail) -> tuple[Shape, BodyParts]:
        """As `read`, with the bodies and parts that the shape leaves out."""
        if len(mail.raw) > self._settings.max_mail_mb << 20:
            raise BadInput(too_large(self._settings.max_mail_mb << 20))
        if mail.ref and len(mail.ref) > LONGEST_REF:
            raise BadInput(f"the ref is longer than {LONGEST_REF:,} characters")
        root = mime.parse(mail.raw)
        envelope = open_envelope(root)
        body_parts = envelope.body_parts
        domain = registrable_domain(envelope.sender.address)
        body = self._read_body(body_parts, domain)
        images, shown = attachments.pictures(body.images, body_parts)
        # Of the delivery itself: a forward counts for whoever received the forward.
        delivered_to, to = root.headers.get("delivered-to", "")[:LONGEST], root.headers.get("to", "")[:LONGEST]
        key, key_in_id = self._recipient(mail.recipient, delivered_to, to)
        ref = mail.ref and _encodable(mail.ref)
        shape = Shape(
            id=self._keys.mail(key_in_id, ref.encode() if ref else mail.raw),
            origin=_encodable(mail.origin),
            time=mail.time,
            ref=ref,
            recipient=key,
            message_id=envelope.message_id,
            date=envelope.date,
            sender_domain=domain,
            sender_address=envelope.sender.address,
            sender_name=envelope.sender.name,
            subject=envelope.subject,
            forwarded=envelope.forwarded,
            sender_auth=envelope.auth,
            teaches=not envelope.quoted and envelope.auth != "fail",
            headers=envelope.headers,
            layout=body.layout,
            leaves=limits.cut_to_fit(body.leaves, limits.KEPT_TEXT_BYTES),
            marks=body.marks,
            links=limits.within(body.links[: limits.KEPT_REFERENCES], limits.KEPT_LINK_BYTES),
            images=images,
            json_ld=limits.those_that_fit(body.json_ld, limits.KEPT_MARKUP_BYTES),
            microdata=limits.those_that_fit(body.microdata, limits.KEPT_MARKUP_BYTES),
        )
        if body_parts.parts:
            shape.attachments, shape.calendars = (
                attachments.files(body_parts, shown),
                attachments.calendars(body_parts),
            )
        return shape, body_parts

    def _read_body(self, body_parts: BodyParts, domain: str) -> Body:
        if not body_parts.markup:
            return read_lines(body_parts.text, domain)
        body = self._skeletons.read(body_parts.markup, domain)
        if body.leaves or any(image.width not in (0, 1) for image in body.images) or not body_parts.text.strip():
            return body
        text = read_lines(body_parts.text, domain)  # the HTML is an empty shell, or holds only a tracking pixel
        text.json_ld, text.microdata = body.json_ld, body.microdata
        return text

    def _find_recipient(self, given: str | None, delivered_to: str, to: str) -> tuple[str | None, str]:
        """The key that the mail counts for, and the one that goes into its id."""
        recipient = (given or "").strip()
        if not recipient and self._settings.header_recipients:
            recipient = named_recipient({"delivered-to": delivered_to, "to": to})
        if not recipient and self._settings.k > 1:
            return None, ""
        key = recipient_key(self._keys, recipient or OWNER)
        # The owner stands in at k = 1 only, and an id must not change with k.
        return key, "" if recipient in ("", OWNER) else key


def _encodable(text: str) -> str:
    """A file's name may hold bytes that are not UTF-8, which Python keeps as lone surrogates."""
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()
