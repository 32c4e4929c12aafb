"""The records that the templates stage stores. `models.templates` defines the terms.

Every name, and every integer that stands for text, is a keyed hash. Only `MaskedSample` and `Domain.name` hold
readable text, and only text that k people received. Times are the broker's, in milliseconds.
"""

# ruff: noqa: RUF012 (msgspec copies mutable defaults)

from msgspec import field

from .stamp import Extensible


class Bag(Extensible):
    """A multiset of hashes: sorted little-endian uint64 values, and for each a uint16 count of mails."""

    hashes: bytes = b""
    counts: bytes = b""


class Head(Extensible):
    """A template's counts, times and flags. This small record is the one that changes with every mail."""

    mails: int = 0
    first_seen: int = 0
    last_seen: int = 0
    past_k: bool = False
    recipients: list[str] = []  # not yet added to the Audience
    day: str = ""  # of the latest mail
    day_mails: int = 0  # not yet added to Traffic
    sample_size: int = 0
    sampled_mails: int = 0  # `mails` when the sample last took one
    sampled_time: int = 0
    published: bool = False
    sent_mails: int = 0  # `mails` when its entry was last due
    queued: str = ""  # its key in the queue of templates to look at again
    queued_mails: int = 0
    merged_into: str | None = None


class Audience(Extensible):
    """A template's recipients: an exact set while they are few, and then only a HyperLogLog sketch."""

    exact: list[str] = []
    sketch: bytes = b""


class Traffic(Extensible):
    """A template's mail counts by day, for the catalogue."""

    days: dict[str, int] = {}
    first: str = ""  # the earliest day, which `days` may have folded into its month


class Profile(Extensible):
    """The counted features of a template's recent mails, with which a new mail is compared."""

    mails: int = 0
    sets: dict[str, Bag] = {}  # by the names in IdentityFeatures.sets
    latest: list[int] = []  # the ids of the last mails that it learned from, for replays


class Pattern(Extensible):
    """The features that nearly all of a template's mails have. A mail that has them needs no full comparison."""

    voices: list[int] = []  # senders, of which a mail must have one; an empty list allows any
    subject: list[int] = []
    varies: bool = False  # whether its subjects have had other words too
    stages: list[int] = []  # the statuses, such as shipped, that its subjects have named
    payments: list[int] = []  # the states of a payment, such as pending, that its mails have reported
    leaves: list[int] = []
    usable: bool = False
    forks: dict[int, str] = {}  # mail with this subject word or sender has split off, to that template once it is made


class Sample(Extensible):
    """The index of a template's rolling sample. `slots` numbers the sampled mails from the oldest to the newest."""

    taken: int = 0  # ever; names the next slot
    slots: dict[int, str] = {}  # the recipient of each
    terms: Bag = field(default_factory=Bag)


class SampledMail(Extensible):
    """One sampled mail, as packed hashes."""

    tokens: bytes = b""  # in order; a zero ends each piece of text
    pieces: bytes = b""  # of each whole piece
    marks: list[int] = []  # its subject's words and its sender
    prose: bytes = b""  # as in a Profile


class MaskedSample(Extensible):
    """What the catalogue shows of a template past k."""

    domain: str | None = None
    sender: str | None = None
    sender_name: str | None = None
    subject: str = ""
    sample: list[str] = []
    status: str = "new"
    split_from: str | None = None
    redesign_of: str | None = None


class Members(Extensible):
    """The clusters that a template's mail fell in, oldest first, and the templates merged into it."""

    x_clusters: list[str] = []
    stripped: dict[str, str] = {}  # with the m-cluster of each
    unlisted_mails: int = 0  # of x-clusters that the cap has pushed out
    merged: list[str] = []
    split_from: str | None = None


class XCluster(Extensible):
    """The mail counts of one x-cluster."""

    mails: dict[str, int] = {}  # by template


class Stripped(Extensible):
    """A stripped structure, with its m-cluster and the templates that have mail of it."""

    m_cluster: str
    paths: bytes = b""
    arrival: int = 0  # how many mails the partition had taken before it
    templates: dict[str, int] = {}  # with the one sender of each, or 0 for several


class Pivot(Extensible):
    """The structure at the centre of an m-cluster, and how many structures the cluster has."""

    paths: bytes = b""
    members: int = 0


class Pivots(Extensible):
    """The pivots of a domain that a new structure is compared with, oldest first, with a few paths of each."""

    probes: dict[str, bytes] = {}


class TemplateIndex(Extensible):
    """The templates of a domain in order of eviction, each with a few hashes that find it as a candidate."""

    cues: dict[str, bytes] = {}


class Domain(Extensible):
    """The counts of one sender domain. It has a name only once one of its templates has been published."""

    name: str | None = None
    mails: int = 0  # of the templates that it still has
    templates: int = 0
    past_k: int = 0
    x_clusters: int = 0
    stripped: int = 0
    m_clusters: int = 0


class PartitionCounts(Extensible):
    """Exact counts of one partition. The first group is of what it holds now; the second only grows."""

    domains: int = 0
    x_clusters: int = 0
    stripped: int = 0
    m_clusters: int = 0
    templates: int = 0
    past_k: int = 0
    published: int = 0
    sizes: dict[int, int] = {}  # templates by their mails, rounded down to a power of two
    largest: dict[str, int] = {}  # the keys of the published domains with the most x-clusters, and how many

    mails: int = 0
    made: int = 0
    expired: int = 0
    evicted: int = 0
    forgotten: int = 0
    merged: int = 0
    split: int = 0
    dropped_ids: int = 0  # of merged templates, which no longer resolve
    queued: int = 0  # orders the queue among equal times
    # Before a restore gave this partition its domains. They keep the two numbers below from ever going back.
    mails_elsewhere: int = 0
    removed_elsewhere: int = 0

    @property
    def arrivals(self) -> int:
        """Orders new structures."""
        return self.mails + self.mails_elsewhere

    @property
    def removals(self) -> int:
        """Keeps the id of a removed template from being used again."""
        return self.expired + self.evicted + self.forgotten + self.dropped_ids + self.removed_elsewhere

    @property
    def below_k(self) -> int:
        return self.templates - self.past_k
