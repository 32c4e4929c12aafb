"""The records that the labeller stores for each template.

They hold only numbers and keyed hashes, except for `SharedFeatures`, which come from text that k people received.
"""

from msgspec import Struct, field

from .learning import LabelSource, Vector


class SendTimes(Struct, array_like=True):
    """When a template's mails were sent, by their Date headers."""

    hours: list[int] = field(default_factory=lambda: [0] * 24)
    weekdays: list[int] = field(default_factory=lambda: [0] * 7)
    first_day: int = 0  # proleptic Gregorian ordinals
    last_day: int = 0
    last_hour: int = 0  # day * 24 + hour of the latest mail
    in_burst: int = 0  # mails sent in the same hour as the one before


class CachedLabel(Struct, kw_only=True, omit_defaults=True):
    """A template's current label, with the counters that every mail reads or changes."""

    model: str = ""  # the version that made the label
    category: str = "other"
    confidence: float = 0.0
    scores: dict[str, float] = {}
    wanted: int = 0  # mails still to be scored before the label is taken from here
    due: bool = False  # there is evidence that the label has not taken in
    pinned: str | None = None
    pinned_offer: bool | None = None
    pinned_time: int = 0  # as Mail.time
    pinned_by: str | None = None  # the label's author
    pinned_as_new: bool = False  # the label declared its category
    mails: int = 0
    sampled: int = 0
    past_k: int = 0  # sampled mails since the template reached k
    offers: dict[bytes, float] = {}  # the offer score of recent contents, by keyed hash
    offer_model: int = 0  # the checksum of the offer model that gave them
    offer_mean: float = 0.0  # the share of its recent mails that are offers
    traffic: SendTimes = field(default_factory=SendTimes)


class Spread(Struct, array_like=True):
    """A running summary of one measure."""

    count: int
    total: float
    least: float
    most: float


class LabelProfile(Struct, kw_only=True, omit_defaults=True):
    """Running summaries of a template's scored mails, from which level two's features are made."""

    scored: int = 0  # mails in `odds`
    odds: list[float] = []  # mean level-one log-odds, in the order of the model's categories
    measures: dict[str, Spread] = {}
    markup: list[str] = []  # schema.org types, from a fixed list
    chunks: list[bytes] = []  # keyed hashes of the last scored mail's chunks
    reasons: list[str] = []


class Behaviour(Struct, kw_only=True, omit_defaults=True):
    """What recipients did. Each value is a HyperLogLog sketch of event ids, so a replay counts nothing twice."""

    actions: dict[str, bytes] = {}  # by action, and `any`
    folders: dict[str, bytes] = {}  # by the keyed hash of the folder's name
    topics: dict[str, bytes] = {}  # by the category that the folder's name suggests


class SharedFeatures(Struct, kw_only=True, omit_defaults=True):
    """Features of text that k people received, kept so that a later label can train the models without a mail."""

    k: int = 0  # what they were held to
    mails: list[Vector] = []
    address: Vector = Vector()
    category: str | None = None  # the weak label
    source: LabelSource | None = None
    complete: bool = False  # they can stand in for the mail: release 0.1.0 kept fewer features than the models read
