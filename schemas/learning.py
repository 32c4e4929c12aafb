"""Training examples, model weights and explanations, including the values of `mail.examples` and `mail.models`.

A feature's id is the CRC-32 of its name. That hash is unkeyed, so these records hold only features of text past k.
"""

from typing import Literal

from msgspec import Struct

from .event import Basis

LabelSource = Literal["person", "markup", "rule"]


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


class Remembered(Struct, frozen=True, array_like=True):
    """The index entry of one stored example."""

    kind: str  # person, weak or unlabelled
    category: str | None
    time: int


class Memory(Struct, kw_only=True):
    """The learn stage's index of the examples that it holds."""

    templates: dict[str, Remembered] = {}  # the oldest first
    news: dict[str, int] = {}  # changes since the last version, by kind
    published: int = 0  # as Mail.time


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
