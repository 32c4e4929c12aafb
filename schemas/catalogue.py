"""The value of a `mail.templates` record. It holds only text that k people received."""

from typing import Literal

from msgspec import Struct

from .fields import SlotType

Status = Literal["new", "active", "quiet", "merged"]


class SlotEntry(Struct, kw_only=True):
    """A place where a template's mails differ."""

    id: str  # as in events
    name: str  # its label in the masked sample, or else its type
    type: SlotType
    repeated: bool = False  # it is in a repeated block
    field: str | None = None  # that it is bound to
    line: int | None = None  # of `sample`, from 0; -1 for the subject; None if the sample does not show the slot
    placeholder: int | None = None  # which of that line's, from 0; None where the sample shows the value itself


class Entry(Struct, kw_only=True):
    """One published template."""

    schema: int = 1
    template: str
    domain: str | None = None
    sender: str | None = None  # the address, if k people had this template from the same one
    sender_name: str | None = None
    subject: str = ""  # a pattern, with `*` where it varies
    sample: list[str] = []  # lines of fixed text, with placeholders such as `{money}`; a tab parts table cells
    mails: int = 0
    reach: int = 0  # distinct recipients: exact for a few hundred, then an estimate
    first_seen: str = ""  # ISO 8601, by the broker's or the runner's clock
    last_seen: str = ""
    first_sent: str = ""  # a day, by the mails' own Date headers, so that an old mailbox shows its history
    last_sent: str = ""
    traffic: dict[str, int] = {}  # mails by such days; before the latest 300, by the first day of each month
    status: Status = "active"
    merged_into: str | None = None
    split_from: str | None = None
    redesign_of: str | None = None
    m_clusters: list[str] = []
    stripped_count: int = 0
    x_cluster_count: int = 0
    category: str = "other"
    confidence: float = 0.0
    offer: bool = False
    pinned: bool = False
    reasons: list[str] = []  # why it has its label
    fields: list[str] = []  # the names of the fields that its mails yield
    extraction: Literal["none", "learning", "learned", "failing"] = "none"  # `failing` while a field is lost
    extraction_success: float | None = None  # the share of its latest mails that had every expected field
    rule: str | None = None  # the name of the user's rule that serves it
    rule_success: float | None = None  # the share of its latest mails that this rule read
    rule_failing: bool = False
    lost_fields: list[str] = []  # that its mails used to yield, until they do again or a person accepts the loss
    slots: list[SlotEntry] = []
