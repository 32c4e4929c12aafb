"""The parameters and answers of the web app's API, from which its OpenAPI document is made."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct


class Filters(Struct, frozen=True, kw_only=True):
    q: Annotated[str, Meta(max_length=500, description="Words of the sender, subject or sample, or a subject.")] = ""
    domain: str = ""
    category: str = ""
    status: str = ""
    offers: bool = False
    sort: Annotated[Literal["", "mails", "confidence", "health"], Meta(description="Default: the best match.")] = ""


class ListQuery(Filters, frozen=True, kw_only=True):
    offset: Annotated[int, Meta(ge=0)] = 0
    limit: Annotated[int, Meta(ge=1, le=5000)] = 200


class ReviewQuery(Struct, kw_only=True):
    limit: Annotated[int, Meta(ge=1, le=1000)] = 50


class MailQuery(Struct, kw_only=True):
    count: Annotated[bool, Meta(description="Also learn from the mail, as from any other of the stream.")] = False
    recipient: str | None = None
    ref: str | None = None


class TeachQuery(Struct, kw_only=True):
    field: Annotated[str, Meta(max_length=100)]
    value: Annotated[str, Meta(max_length=500, description="As the mail shows it, or normalised.")]


class SummaryQuery(Struct, kw_only=True):
    recipient: Annotated[str | None, Meta(description="Default: the one with the most mail.")] = None
    offset: Annotated[int, Meta(ge=0)] = 0
    limit: Annotated[int, Meta(ge=1, le=5000)] = 500


class Info(Struct, kw_only=True):
    """What the server works on."""

    queued: bool  # changes go to the workers on Kafka, and show a moment later
    k: int | None
    categories: list[str]
    fields: list[str]  # the names that a slot can be bound to; any other name makes a custom field
    summaries: bool
    problem: str | None  # why the catalogue may be out of date


class Overview(Struct, kw_only=True):
    """Sums over the templates that pass the filters."""

    catalogue: int  # all templates, filtered or not
    all_categories: list[str]
    templates: int
    domains: int
    x_clusters: int
    stripped: int
    m_clusters: int
    categories: dict[str, int]  # mails
    traffic: dict[str, dict[str, int]]  # mails by category and day


class Accepted(Struct, kw_only=True):
    """A change was made, or is `queued` for the workers."""

    queued: bool


class Problem(Struct):
    """Why a request failed."""

    error: str


class ModelChoice(Struct, kw_only=True):
    """The version of the models to use: an earlier one, one that is held, or `starter`."""

    version: str


class MailBehind(Struct, kw_only=True):
    """One of the mails that a row of a summary came from."""

    date: str | None
    sender: str
    subject: str
    kind: str | None
    total: str | None
    currency: str | None


class Sum(Struct, kw_only=True):
    name: str
    currency: str
    purchases: int
    net: str


class SummaryPage(Struct, kw_only=True):
    """Some rows of one recipient's summary, as `mailstencil summarize` gives them, the latest purchases first."""

    recipient: str | None
    recipients: list[str]  # the first 1,000
    total: int
    rows: list[dict[str, Any]]
    mails: dict[str, MailBehind]  # by event id
    by_merchant: list[Sum] = []  # of all rows
    by_month: list[Sum] = []
