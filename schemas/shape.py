"""The parsed form of a mail, called its *shape*. Later stages see only this, and never the raw mail."""

from msgspec import Struct

from .event import Attachment, SenderAuth
from .fields import Fields, Kind
from .rules import RuleReading

# Layout.breaks: what lies between a leaf and the one before it.
INLINE, LINE, CELL, ROW = range(4)
# Shape.marks, as bits. GLUED: no white space parts this leaf from the one before, as in `$<b>12</b>`.
BOLD, LARGE, HIDDEN, GLUED = 1, 2, 4, 8
STRUCK, RAISED, QUOTED = 32, 64, 128  # struck out, in superscript, in a block quote


class Layout(Struct, frozen=True, array_like=True):
    """The structure of a body. Mails with one skeleton share one of these objects."""

    x_cluster: str  # 16 hex digits; scoped to the sender's domain, not keyed
    stripped: str
    xpaths: tuple[str, ...]  # one for each leaf, with indices
    paths: tuple[str, ...]  # the stripped list: no indices, no repeats
    breaks: bytes  # one for each leaf
    tags: dict[str, int]  # how many of each element
    html: bool  # False where the structure comes from the lines of a text-only mail


NO_LAYOUT = Layout("", "", (), (), b"", {}, False)  # stands in where layouts travel apart from their shapes


class Image(Struct, frozen=True, array_like=True, cache_hash=True, gc=False):
    """A reference to a picture, never its bytes."""

    source: str  # an http(s) URL, or `inline:` and the SHA-256 of a `cid:` or `data:` picture, in hex
    alt: str = ""
    width: int | None = None  # pixels, as the markup says
    height: int | None = None


class Delivery(Struct, frozen=True, array_like=True, gc=False):
    """One recipient's copy of a mail: the fields of a shape that differ from one recipient to the next."""

    id: str
    recipient: str | None
    delivered_to: str | None


class Shape(Struct, kw_only=True, omit_defaults=True, tag="shape"):
    """One parsed mail: its headers, structure and text. It is as private as the mail itself."""

    id: str
    origin: str
    time: int
    ref: str | None = None
    recipient: str | None = None  # a keyed hash; None counts as nobody
    delivered_to: str | None = None  # that recipient in plain text. It is for the event, and must reach no state
    others: list[Delivery] = []  # further recipients; `each_delivery` gives each a shape before the templates stage
    received_at: str | None = None
    passed: tuple[tuple[str, bytes | None], ...] = ()  # as in `Mail`
    message_id: str | None = None
    date: str | None = None
    sender_domain: str  # the registrable domain, or "" where the mail names no sender
    sender_address: str = ""
    sender_name: str = ""
    subject: str = ""
    forwarded: bool = False
    sender_auth: SenderAuth = "unknown"
    teaches: bool = True  # False for a replay, an inline forward or a forgery: labelled, but changes no state
    headers: dict[str, str] = {}  # a few telling ones, such as list-unsubscribe, by lower-case name
    attachments: list[Attachment] = []
    layout: Layout
    leaves: list[str]  # the text at each XPath, with white space folded
    marks: bytes  # one for each leaf
    links: list[str] = []
    images: list[Image] = []
    json_ld: list[str] = []  # the text of each JSON-LD script
    microdata: list[str] = []  # each top-level item, written as JSON-LD
    calendars: list[str] = []  # the text of each calendar part
    documents: list[str] = []  # the lines of the text layer of attached PDFs, where they may add to the body
    region: str = ""  # the country of the setting `region`, in lower case
    attached: Fields | None = None  # what attached e-invoices and wallet passes say
    attached_kind: Kind | None = None  # what an attached e-invoice is
    readings: list[RuleReading] = []  # one for each of the users' rules for this domain
