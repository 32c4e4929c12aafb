"""What extraction stores: a template's slots, their bindings to fields, and people's lessons.

Every integer that stands for text is a keyed hash. The only readable text is our own names, and what a person typed
as the name of a field or as a value that the taught mail did not show.
"""

# ruff: noqa: RUF012 (msgspec copies mutable defaults)

from typing import Literal

from msgspec import Struct, field

from .fields import Kind, SlotType
from .stamp import Extensible
from .templates import Bag

LessonType = Literal["amount", "date", "time", "moment", "id", "number", "text", "constant"]


class Surroundings(Struct, frozen=True, kw_only=True, omit_defaults=True, cache_hash=True):
    """The words around a value, the nearest first. `models.slots.surroundings` defines the numbers below 3."""

    label: tuple[int, ...] = ()  # before it in its line, or else in the line or cell before
    after: tuple[int, ...] = ()  # in its line
    above: tuple[int, ...] = ()  # the end of the line before its label
    below: tuple[int, ...] = ()  # the start of the next line
    head: int = 0  # of its column, if it stands in the first row
    row: int = 0  # the words in the other cells of its row, and its column, if the row has several values
    captioned: bool = False  # the label is set off from it, as by a colon or a cell, and is not prose


class Wording(Extensible):
    """In how many of a template's studied mails each word stood. That tells fixed text from values."""

    mails: int = 0
    terms: Bag = field(default_factory=Bag)


class StoredSlot(Struct, frozen=True, kw_only=True, omit_defaults=True, cache_hash=True):
    """A place where a template's mails differ."""

    id: str
    type: SlotType
    around: Surroundings
    landmarks: tuple[int, ...] = ()  # fixed lines before and after it, each hashed with the count of values between
    path: int = 0  # its stripped XPath
    repeated: bool = False


class Likeness(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Enough of a mail's wording to know other mail of its kind."""

    sender: int = 0
    subject: tuple[int, ...] = ()
    statuses: tuple[int, ...] = ()
    pairs: tuple[int, ...] = ()  # of adjacent words, from the top of the body


class SlotTable(Extensible):
    """A template's slots, in the order in which they were found."""

    slots: list[StoredSlot] = []
    likeness: Likeness = Likeness()


class Votes(Extensible):
    """The evidence that one slot holds one field."""

    stated: int = 0  # mails whose markup, or a user's rule, gave the slot's value for the field
    ranked: int = 0  # mails in which the ranker chose it
    against: int = 0  # mails that had the slot, and another value for the field


class Binding(Struct, frozen=True, kw_only=True, omit_defaults=True, cache_hash=True):
    """A slot that holds a field, with all that is needed to find it in a mail."""

    field: str
    slot: str
    type: SlotType
    around: Surroundings
    stated: bool = False  # by markup or a rule, so that it outweighs the ranker
    sure: bool = False  # it also serves in a mail where the ranker finds nothing


class LearnedRule(Extensible):
    """How a template's fields are read, and how well that has served."""

    mails: int = field(default=0, name="studied")
    studies: int = 0  # mails that it was learned from
    studied_at: int = 0  # `mails` at the latest of them
    category: str = ""  # the template's label then
    votes: dict[str, dict[str, Votes]] = {}  # by field, and by slot
    bindings: tuple[Binding, ...] = ()  # of each field, the best first
    agreed: dict[str, int] = {}  # by field: the latest studies in a row in which lookup and ranker gave the same
    phrases: set[int] = set()  # the numbers of the phrases of our vocabulary that its mails have had
    numbered_lines: int = 0  # the most lines with digits in one of its mails
    kind: Kind | None = None  # that markup or a rule has given,
    kind_votes: int = 0  # in so many more mails than it gave another
    items: bool = False  # its mails list items
    trips: bool = False  # some have had a flight, a journey, a stay or an event
    links: bool = False  # some have had a number in a link alone
    rows: dict[str, tuple[int, int]] = {}  # by the build of an item row: how many the junk filter kept, and dropped
    day_first: bool | None = None

    fields: list[str] = []  # that any mail has yielded
    expected: list[str] = []  # that nearly every mail has yielded
    found: dict[str, int] = {}  # by field that is not yet expected: the latest mails in a row that had it
    missed: dict[str, int] = {}  # by expected field: a bit for each of the latest mails that lacked it
    lost: list[str] = []
    attempts: int = 0
    latest: int = 0  # a bit for each of the latest attempts, set where an expected field was missing

    # Written by release 0.1.0, and read only to draft a rule until the template has bindings.
    anchors: dict[str, int] = {}  # by field: twice the number of its label's phrase, plus one if that stood apart
    offsets: dict[int, int] = {}  # by anchor: the lines from the label to its value, or -1 if that varied


class Example(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One place at which a taught mail had the value."""

    around: Surroundings
    nth: int = 0  # among the places of that mail that fitted as well
    in_subject: bool = False
    opens: bool = False  # of text: nothing stands before it in its line
    stop: int = 0  # of text: the punctuation mark that ends it
    typed: tuple[str, ...] = ()  # of text that opens and ends with a date, a time or an amount: the types of all


class Lesson(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A person's example of where a sender's mail of one kind has a field."""

    id: str
    field: str
    type: LessonType
    time: int = 0
    likeness: Likeness = Likeness()
    examples: tuple[Example, ...] = ()
    form: int = 0  # of an identifier unlike all others in its subject or body: its letters and marks
    day_first: bool | None = None
    constant: str | None = None  # a value that the mail did not show, such as its kind
    words: tuple[int, ...] = ()  # of a merchant's name that the mail showed, by which to know it again
    template: str | None = None  # of a lesson by slot
    slot: str | None = None


class Lessons(Extensible):
    """The lessons for one sender domain, the oldest first."""

    lessons: list[Lesson] = []


class SlottedTemplates(Extensible):
    """The templates of a domain whose slots a redesign may take over, the latest last."""

    templates: list[str] = []


class SenderCurrencies(Struct, kw_only=True, omit_defaults=True):
    """How often a sender's totals showed each currency."""

    counts: dict[str, int] = {}  # by ISO 4217 code; "" for a total that showed none
