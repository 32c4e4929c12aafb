"""Reads the bytes of a mail into a `Shape`: the sender, subject, structure and text that later stages work on."""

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
from .deliveries import Deliveries, encodable, received_at
from .envelope import Envelope, open_envelope
from .feeds import from_json, is_json
from .journals import JOURNAL_HEADER, journaled

__all__ = ["LABELS", "BodyParts", "Reader", "parse_html", "too_large"]

LABELS = "x-gmail-labels"
LONGEST_REF = 1024  # characters


class Reader:
    """Reads mail. It keeps nothing but caches, which change no answer. `compiled=False` leaves all HTML to lxml."""

    def __init__(self, settings: Settings, keys: Keys, *, compiled: bool = True) -> None:
        self._settings = settings
        self._skeletons = Skeletons(compiled=compiled)
        self._deliveries = Deliveries(settings, keys)

    @property
    def counts(self) -> CacheCounts:
        """The skeleton cache's `hits`, `misses` and `fallbacks` so far."""
        return self._skeletons.counts

    def read(self, mail: Mail) -> Shape:
        """Raises BadInput for what is empty, no mail, or past a limit."""
        return self.open(mail)[0]

    def open(self, mail: Mail) -> tuple[Shape, BodyParts]:
        """As `read`, with the bodies and parts that the shape leaves out."""
        mail, root = self._parse(mail)
        envelope = open_envelope(root)
        if mail.labels:
            envelope.headers[LABELS] = _with_labels(mail, envelope.headers.get(LABELS))
        body_parts = envelope.body_parts
        domain = registrable_domain(envelope.sender.address)
        body = self._read_body(body_parts, domain)
        images, shown = attachments.pictures(body.images, body_parts)
        first, *others = self._deliveries.of(mail, root)
        shape = Shape(
            id=first.id,
            origin=encodable(mail.origin),
            time=mail.time,
            ref=mail.ref and encodable(mail.ref),
            recipient=first.recipient,
            delivered_to=first.delivered_to,
            others=others,
            received_at=received_at(mail, root, None if envelope.forwarded else envelope.date),
            passed=mail.passed,
            message_id=envelope.message_id,
            date=envelope.date,
            sender_domain=domain,
            sender_address=envelope.sender.address,
            sender_name=envelope.sender.name,
            subject=envelope.subject,
            forwarded=envelope.forwarded,
            sender_auth=envelope.auth,
            teaches=self._teaches(envelope),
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

    def _parse(self, mail: Mail) -> tuple[Mail, mime.Part]:
        """The mail itself, out of any JSON or journal report around it, and its parts."""
        max_bytes = self._settings.max_mail_mb << 20
        if is_json(mail.raw):
            mail = from_json(mail, self._settings)
        if len(mail.raw) > max_bytes:
            raise BadInput(too_large(max_bytes))
        if mail.ref and len(mail.ref) > LONGEST_REF:
            raise BadInput(f"the ref is longer than {LONGEST_REF:,} characters")
        root = mime.parse(mail.raw)
        if JOURNAL_HEADER in root.headers and (original := journaled(mail, root, self._settings)):
            return original, mime.parse(original.raw)
        return mail, root

    def _teaches(self, envelope: Envelope) -> bool:
        if self._settings.authenticated_only:  # what passed for a relayed mail is the relay
            return envelope.auth == "pass" and not envelope.forwarded
        return not envelope.quoted and envelope.auth != "fail"

    def _read_body(self, body_parts: BodyParts, domain: str) -> Body:
        if not body_parts.markup:
            return read_lines(body_parts.text, domain)
        body = self._skeletons.read(body_parts.markup, domain)
        if body.leaves or any(image.width not in (0, 1) for image in body.images) or not body_parts.text.strip():
            return body
        text = read_lines(body_parts.text, domain)  # the HTML is an empty shell, or holds only a tracking pixel
        text.json_ld, text.microdata = body.json_ld, body.microdata
        return text


def _with_labels(mail: Mail, written: str | None) -> str:
    """The header of labels, as Takeout writes it. A file may be from Takeout; on a server, a sender wrote it."""
    quoted = ['"{}"'.format(label.replace('"', '""')) for label in mail.labels]
    return ",".join([*quoted, written] if written and mail.received is None else quoted)
