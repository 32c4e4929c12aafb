"""Training examples, model weights and explanations, including the values of `mail.examples` and `mail.models`.

A feature's id is the CRC-32 of its name. That hash is unkeyed, so these records hold only features of text past k.
"""

from typing import Literal

from msgspec import Struct

from .event import Basis

LabelSource = Literal["person", "markup", "rule"]
# An example is `queued` until the learner sees it. Then it is `waiting` for support, or `fresh`: learned, but in no
# version yet. A version makes it `learned` or `held`. A rollback leaves only its index entry, as `undone`.
Status = Literal["queued", "waiting", "fresh", "learned", "held", "undone"]


class Vector(Struct, frozen=True, array_like=True):
    """A sparse vector of hashed features."""

    ids: bytes = b""  # little-endian uint32
    values: bytes = b""  # little-endian float16, one for each id


class Example(Struct, kw_only=True, omit_defaults=True, tag="example"):
    """A template to learn from. It replaces any earlier example of that template; one without mails withdraws it."""

    template: str
    time: int = 0  # as Mail.time
    category: str | None = None  # None: unlabelled, and only counted for idf
    offer: bool | None = None
    source: LabelSource | None = None
    mails: list[Vector] = []  # level one: a few of its mails
    traits: Vector = Vector()  # level two: the template as a whole
    declared: bool = False  # the label meant its category as a new one


class Remembered(Struct, array_like=True):
    """The index entry of one stored example."""

    kind: str  # person, weak or unlabelled
    category: str | None
    time: int
    number: int = 0  # its place in the order of arrival
    status: Status = "learned"
    declared: bool = False  # as in the example
    promoted: bool = False  # an operator vouched for it, so it needs no support
    repeated: bool = False  # an earlier example of the template had the same label


class SenderExamples(Struct, kw_only=True):
    """The index of one sender domain's stored examples."""

    templates: dict[str, Remembered] = {}


class Memory(Struct, kw_only=True):
    """What the learn stage has still to do, and how well it has predicted."""

    templates: dict[str, Remembered] = {}  # release 0.1.0 kept its whole index here, the oldest first
    news: dict[str, int] = {}  # changes since the last version, by kind
    published: int = 0  # as Mail.time
    examples: int = 0  # taken so far, which numbers them
    discarded: int = 0  # weak labels that were learned, and then deleted to make room
    refit: bool = False  # the weights hold something that was taken back
    taken_back: int = 0  # when that last happened, as Mail.time
    confusion: dict[str, dict[str, int]] = {}  # people's labels, counted by what was predicted before each was learned


class Layer(Struct, frozen=True, kw_only=True):
    """The weights of several logistic models over the same features."""

    ids: bytes = b""  # little-endian uint32, ascending
    weights: bytes = b""  # little-endian float16: a row for each id, a column for each model


class Weights(Struct, frozen=True, kw_only=True):
    """One version of the models. Each feature's idf is already multiplied into its weights."""

    schema: int = 1
    version: str  # derived from the content
    parent: str | None = None  # the version that training started from
    time: int = 0  # as Mail.time
    examples: int = 0  # labelled templates learned on top of the parent
    categories: tuple[str, ...]
    mail: Layer  # level one: a column for each category, then one for `offer`
    template: Layer  # level two: a column for each category
    temperature: float = 1.0  # divides the log-odds, which calibrates scores and confidence
    refines: tuple[tuple[str, str], ...] = ()  # each category that labels brought, with the one that it is a part of
    follows: tuple[str, ...] = ()  # the latest versions before it that had learned the same labels from people


class Unpublished(Struct, kw_only=True):
    """The weights that learning has changed since the version in use. SGD has no other state."""

    refines: tuple[tuple[str, str], ...]
    mail: Layer
    template: Layer


class Reason(Struct, frozen=True, kw_only=True):
    """One feature's part in a label."""

    feature: str
    level: Literal["mail", "template"]
    weight: float  # log-odds added to the category, or taken from it if negative


class Explanation(Struct, kw_only=True):
    """Why a mail, taken alone, gets its label. It quotes word stems, so it is as private as the mail."""

    model: str
    category: str
    confidence: float
    scores: dict[str, float]
    about: str  # the category that `reasons` speak for or against
    reasons: list[Reason]  # the strongest first
    phrases: dict[str, list[str]]  # the stems of the listed phrases that were found, by category or `offer`
    offer: float
    offer_reasons: list[Reason]


class RankedValue(Struct, kw_only=True):
    """A candidate for a field, with the features that counted most for and against it."""

    value: str
    score: float  # a probability
    line: int  # of the mail's text; 0 is the subject
    reasons: list[Reason]  # the strongest first


class FieldChoice(Struct, kw_only=True):
    """What the ranker makes of one field in a mail taken alone."""

    field: str
    values: list[RankedValue]  # empty where the field is left out
    runner_up: RankedValue | None  # the best candidate that was not taken


class Explained(Struct, kw_only=True):
    """A line that `mailstencil explain` prints. The label is as the mail's event would have it."""

    schema: int = 1
    origin: str
    subject: str
    template: str | None  # None where the mail was judged alone
    category: str
    confidence: float
    offer: bool
    basis: Basis
    template_reasons: list[str]  # as in the catalogue, if the template is there
    alone: Explanation
    fields: list[FieldChoice] = []
