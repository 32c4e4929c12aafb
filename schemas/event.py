"""The value of a `mail.classified` record, and of each line that `mailstencil classify` prints."""

from typing import Literal

from msgspec import UNSET, Struct, UnsetType, field

from .fields import Fields, FieldSource, Kind, Slot

SenderAuth = Literal["pass", "fail", "unknown"]
Basis = Literal["message", "template", "label"]
CATEGORIES = ("purchase", "finance", "travel", "service", "event", "marketing", "personal", "other")


class Attachment(Struct, frozen=True):
    """An attached file: its media type, its decoded size in bytes, and its name if it has one."""

    type: str
    size: int
    name: str = ""


class Event(Struct, kw_only=True):
    """One mail, labelled. As private as the mail itself. The last event for an id wins."""

    schema: int = 1
    id: str
    ref: str | None = None
    origin: str
    message_id: str | None = None
    date: str | None = None
    sender_domain: str
    sender_name: str = ""
    subject: str = ""
    forwarded: bool = False
    sender_auth: SenderAuth = "unknown"
    attachments: list[Attachment] = []
    x_cluster: str
    stripped: str
    m_cluster: str
    template: str
    published: bool = False
    category: str = "other"
    kind: Kind | None = None
    confidence: float = 0.0
    scores: dict[str, float] = {}
    offer: bool = False
    basis: Basis = "message"
    model: str = ""
    fields: Fields = field(default_factory=Fields)
    field_sources: dict[str, FieldSource] = {}
    recipient: str | None = None  # the caller's id for the recipient, else the delivery address
    received_at: str | None = None
    sender_address: str = ""
    slots: list[Slot] | UnsetType = UNSET  # only with the setting `slots`
