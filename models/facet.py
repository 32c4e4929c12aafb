"""The interface of facets: the parts of the templates stage that each learn one thing about every template.

A facet keeps its own records under `template_key`, fills in its part of each event and catalogue entry, and follows
when templates merge or split. `logic.Facets` lists them in order. A facet object holds no state that could change an
answer: that lives in `Context.state`, so that restarts, rollbacks and batch boundaries change nothing.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache

from msgspec import Struct

from ..schemas.catalogue import Entry
from ..schemas.event import Event
from ..schemas.messages import Notice
from ..schemas.settings import Settings
from ..schemas.shape import Shape
from .privacy.keys import Keys
from .state import State


def domain_of(template: str) -> str:
    """A template's id is its domain's key, a hyphen, and a keyed hash."""
    return template.partition("-")[0]


@lru_cache(maxsize=8192)  # asked a dozen times for each mail, and a remembered string also keeps its hash
def template_key(template: str, part: str) -> str:
    """The key of a record that is deleted with its template. Every key of a domain starts with `d/<its key>/`."""
    return f"d/{domain_of(template)}/t/{template}/{part}"


@dataclass(slots=True)
class Context:
    """The state and settings of one partition, and what its current batch has to send on."""

    state: State
    settings: Settings
    keys: Keys
    stale: set[str] = field(default_factory=set)  # templates whose catalogue entry must be sent again, or removed
    outbox: list[Struct] = field(default_factory=list)  # records for other stages, such as training examples


class Sighting(Struct, kw_only=True):
    """One mail, placed in its template."""

    shape: Shape
    template: str
    m_cluster: str
    teaches: bool  # False: no state may change
    known: bool  # the template was there before this mail
    sampled: bool  # this mail entered the template's sample: the only mail to learn from, and worth slow work
    sample_size: int  # mails now in the sample
    sample_full: bool
    past_k: bool  # k people have received this template
    # Whether the sample proves that k people received this whole leaf, subject or single word, in any case.
    # Only such text, or an unkeyed hash of it, may be stored or sent on. Ask only of a sampled mail.
    shared: Callable[[str], bool]
    # In how many mails of the sample this whole leaf or single word stands. Ask only of a sampled mail.
    occurrences: Callable[[str], int]
    picture_text: list[str] = []  # lines read from the pictures that this very mail carries
    own_category: str | None = None  # the event's in the end. Until then it has a built-in one, which facets understand


class Facet:
    """Something learned per template. Override what applies."""

    def __init__(self, context: Context) -> None:
        self.context = context

    def on_mail(self, sighting: Sighting, event: Event) -> None:
        """Fill in the event, and learn from the mail if it teaches."""

    def count_again(self, shape: Shape, template: str) -> None:
        """Take a mail that an earlier run has counted, and do what that run left undone. Nobody may count twice."""

    def on_notice(self, notice: Notice) -> None:
        """Take a notice, if it is of a kind for this facet. BadInput rejects it."""

    def describe(self, entry: Entry) -> None:
        """Fill in a published template's catalogue entry. Changes no state."""

    def pins(self, template: str) -> bool:
        """Whether a person's work, such as a label, depends on this template, so that it is never evicted."""
        return False

    def withholds(self, template: str) -> bool:
        """Whether this template must stay out of the catalogue, however many received it."""
        return False

    def merge(self, source: str, target: str) -> None:
        """`source` becomes part of `target`. Its records are removed afterwards."""

    def split(self, source: str, target: str) -> None:
        """`target` is a new template that leaves `source`. It has not reached k."""
