"""The records of the junk-row filter: tables in, verdicts and cleaned tables out, rules and models."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

Method = Literal["traits", "paper"]
Count = Annotated[int, Meta(ge=0)]


class Block(Struct, kw_only=True):
    """Consecutive rows of one table, judged together. Tables and rows are counted from 0."""

    origin: str
    table: int
    first_row: int = 0
    rows: list[list[str]]
    alone: bool = False  # the rows came one by one, and say nothing of each other
    labels: list[bool | None] = []  # for such rows: whether the input calls each junk


class Verdict(Struct, gc=False):
    """A line that `mailstencil tables` prints."""

    origin: str
    table: int
    row: int
    cells: list[str]
    junk: bool
    score: float  # 0 to 1; the higher, the more like junk


class CleanTable(Struct, kw_only=True):
    """The value of a `tables.clean` record: what is left of a table, or of a stretch of a long one."""

    schema: int = 1
    id: str  # the same on replay
    ref: str | None = None
    origin: str
    table: int
    first_row: int
    rows: list[list[str]]
    dropped: list[int]  # the numbers of the junk rows
    model: str


class RowRule(Struct, kw_only=True, forbid_unknown_fields=True):
    """Labels the rows that meet all its conditions. A row's text is its filled cells, joined by spaces."""

    name: str
    junk: bool = True
    longer_than: Count | None = None
    shorter_than: Count | None = None
    filled_at_most: Count | None = None
    only_first_filled: bool = False
    matches: str | None = None  # a regular expression, searched for without regard to case


class RowRules(Struct, kw_only=True, forbid_unknown_fields=True):
    """A file of labelling rules. The first rule that fits a row labels it."""

    rule: list[RowRule]
    otherwise: Literal["useful", "junk", "unlabelled"] = "useful"


class RowModel(Struct, kw_only=True):
    """Log-odds of junk, as a sum over features. Keys are the CRC-32 of a feature's name."""

    format: int = 1
    method: Method
    bias: float = 0.0
    weights: dict[int, float]
    unseen: float = 0.0  # the weight of any other feature
    fit: dict[int, float] = {}  # weights of how a row fits its table


class ClassMeasures(Struct, kw_only=True):
    """A column of the paper's table II."""

    tp_rate: float
    fp_rate: float
    precision: float
    recall: float
    f_measure: float
    mcc: float
    roc_area: float
    prc_area: float


class Evaluation(Struct, kw_only=True):
    """What `mailstencil train-tables` prints: the paper's tables I to III, with shares from 0 to 1."""

    instances: int
    correct: float
    incorrect: float
    kappa: float
    mean_absolute_error: float
    root_mean_squared_error: float
    relative_absolute_error: float
    root_relative_squared_error: float
    useful: ClassMeasures
    junk: ClassMeasures
    weighted: ClassMeasures
    confusion: list[list[int]]  # by actual class, then by predicted class; useful comes first


class InputOptions(Struct, frozen=True, kw_only=True):
    """What to assume of a file, where its name and content would mislead."""

    input_format: Annotated[
        Literal["auto", "html", "mail", "csv", "json"],
        Meta(description="What the input is. csv covers TSV; json covers JSON Lines and Web Data Commons."),
    ] = "auto"
    encoding: Annotated[
        str | None,
        Meta(description="The input's encoding, such as cp1251. [default: as it says, else UTF-8, else Windows-1252]"),
    ] = None
    delimiter: Annotated[
        str | None, Meta(description="The character between CSV cells, or `tab`. [default: the one that fits]")
    ] = None
