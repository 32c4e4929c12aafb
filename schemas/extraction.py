"""The stored rule by which a template's fields are found. It holds numbers and our own names, never mail text."""

from msgspec import Struct


class LearnedRule(Struct, kw_only=True, omit_defaults=True):
    """Where a template keeps its values, and how well that has served. An anchor names a phrase of our vocabulary."""

    offsets: dict[int, int] = {}  # by anchor: the lines from the label to its value
    anchors: dict[str, int] = {}  # by field: the label that last gave it
    items: bool = False  # its mails list items
    rows: dict[str, tuple[int, int]] = {}  # by the build of an item row: how many the junk filter kept, and dropped
    links: bool = False  # some number stands only in a link
    day_first: bool | None = None
    category: str = ""  # the template's label when it was last learned from
    studied: int = 0  # mails that it was learned from since it was begun
    fields: list[str] = []  # that any mail has yielded since
    expected: list[str] = []  # the main ones that each of its first mails yielded
    attempts: int = 0
    latest: int = 0  # a bit for each of the latest attempts, set where it failed
    failing: bool = False


class SenderCurrencies(Struct, kw_only=True, omit_defaults=True):
    """How often a sender's totals showed each currency."""

    counts: dict[str, int] = {}  # by ISO 4217 code; "" for a total that showed none
