"""mailstencil in your own program, without Kafka.

>>> from mailstencil.streams.api import Stencil
>>> mail = b"From: shop@shop.example\\nSubject: Your order has shipped\\n\\nYour parcel is on its way."
>>> with Stencil() as stencil:
...     stencil.classify(mail).category
'purchase'
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from datetime import date
from email.message import Message
from os import PathLike, fspath
from pathlib import Path
from typing import Any, Self, TypeVar

from msgspec import ValidationError, convert, to_builtins

from ..models.errors import BadInput, CannotRun
from ..schemas import (
    Entry,
    Event,
    FieldLabel,
    ImageSettings,
    Label,
    LabelRemoval,
    ListedLabel,
    ListedLesson,
    Rejected,
    Settings,
)
from ..schemas.mail import Mail
from ..schemas.summaries import ROW_TYPES, SummaryRow
from .backends.folder import labels_of
from .clock import now
from .embedded.runner import Runner
from .embedded.state_folder import StateFolder
from .jobs import teaching
from .outputs.columns import event_columns, row_columns
from .sources import mails_at

__all__ = ["BadInput", "CannotRun", "Stencil", "summarize", "to_arrow"]
_Settings = TypeVar("_Settings", Settings, ImageSettings)


class Stencil:
    """The stages of `mailstencil classify`, for one thread at a time. Close it, or use `with`.

    What it learns is kept in the folder `state`, if one is given. Any method raises CannotRun if that folder is
    locked, was made with other settings, or cannot be written; after that, only `close` is of use.
    """

    def __init__(
        self,
        state: str | PathLike[str] | None = None,
        settings: Settings | None = None,
        images: ImageSettings | None = None,
    ) -> None:
        settings, images = _checked(settings or Settings()), _checked(images or ImageSettings())
        self._folder = StateFolder(None if state is None else Path(state), settings)
        try:
            self._runner = Runner(self._folder, images)
        except BaseException:
            self._folder.close()
            raise
        self._open = True
        self._walk: object = None  # stands for the latest iterator of `classify_paths`

    def classify(self, mail: bytes | Message, *, recipient: str | None = None, ref: str | None = None) -> Event:
        """Label one mail, given as RFC 5322 bytes or as a parsed message. Raises BadInput if it cannot be read.

        Of a journal report it gives the first recipient's event, and `classify_paths` gives all.
        """
        if isinstance(mail, Message):
            mail = _as_bytes(mail)
        if not isinstance(mail, bytes | bytearray | memoryview):
            raise TypeError(f"a mail is bytes or a Message, not {type(mail).__name__}: use classify_paths for a file")
        delivery = Mail(raw=bytes(mail), origin=ref or "", time=now(), recipient=recipient, ref=ref)
        # Only the first batch is ours: any other is one that `classify_paths` holds back for its pictures.
        [result, *_] = next(self._runner.classify([delivery], keep_spam=True, wait=False))
        if isinstance(result, Rejected):
            raise BadInput(result.cause)
        return result

    def classify_paths(self, *paths: str | PathLike[str], recipient: str | None = None) -> Iterator[Event | Rejected]:
        """Label the mail in files, folders, mbox or Maildir: a result for each mail, in order.

        Starting one such iterator ends the one before, which raises RuntimeError if it is used again.
        """
        self._walk = walk = object()
        for _ in self._runner.pictures.rest():
            pass  # results that an unfinished iterator held back for their pictures
        mails = mails_at([fspath(path) for path in paths], self._folder.settings, recipient)
        for results in self._runner.classify(mails):
            yield from results
            if self._walk is not walk:
                raise RuntimeError("classify_paths was called again before this iterator had ended")

    def label(
        self,
        template: str,
        category: str,
        *,
        offer: bool | None = None,
        author: str | None = None,
        new_category: bool = False,
    ) -> None:
        """Pin a template's category, and learn from it. Raises BadInput if there is no such template.

        A category of your own spreads once `new_category` declares it, or three templates have it.
        """
        offer = None if offer is None else bool(offer)
        label = Label(template=template, category=category, offer=offer, author=author, new_category=new_category)
        _accepted(self._runner.give_feedback([("", label)]))

    def labels(self) -> list[ListedLabel]:
        """The labels in force, the oldest first."""
        return labels_of(self._runner)

    def remove_label(self, template: str) -> None:
        """Take back a template's label, and what was learned from it. Raises BadInput if it has none."""
        _accepted(self._runner.give_feedback([("", LabelRemoval(template=template, remove=True))]))

    def teach(self, mail: bytes, values: Mapping[str, object] | None = None, /, **named: object) -> list[str]:
        """Say that in this mail each name has its value, as in `teach(mail, ticket="TT-4711")`.

        Returns the ids of the lessons. Raises BadInput, with what was found, if a value is absent or ambiguous.
        """
        pairs = [(name, str(value)) for name, value in {**(values or {}), **named}.items()]
        notice, _ = teaching.lessons_from(Mail(raw=bytes(mail), origin="", time=now()), pairs, self._folder.keys)
        _accepted(self._runner.notify([notice]))
        return [lesson.id for lesson in notice.lessons]

    def teach_slot(self, template: str, slot: str, field: str) -> None:
        """Say that a template's slot holds a field. Raises BadInput if there is no such slot."""
        _accepted(self._runner.give_feedback([("", FieldLabel(template=template, slot=slot, field=field))]))

    def accept_loss(self, template: str, field: str) -> None:
        """Stop expecting a field that a template's mails no longer have."""
        _accepted(self._runner.give_feedback([("", FieldLabel(template=template, field=field, lost=True))]))

    def lessons(self) -> list[ListedLesson]:
        """What has been taught, the oldest first."""
        store = self._folder.templates()
        return teaching.listed((key, store.get(key) or b"") for key in store.scan("d/", "", 2**62) if "/t/" not in key)

    def remove_lesson(self, lesson: str) -> None:
        """Remove a lesson by its id. Raises BadInput if there is none."""
        _accepted(self._runner.notify([teaching.removal(self.lessons(), lesson)]))

    def templates(self) -> list[Entry]:
        """The catalogue: the templates that k people received."""
        return list(self._runner.stage.registry.entries())

    def close(self) -> None:
        """Finish pending work, and release the state folder."""
        self._end(finish=True)

    def _end(self, *, finish: bool) -> None:
        was_open, self._open = self._open, False
        with self._folder, closing(self._runner.pictures):
            if was_open and finish:
                self._runner.finish()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        self._end(finish=error is None)


class _Summary(list[Any]):
    """Rows that know their type, so that `to_arrow` gives an empty summary its columns."""

    row_type: type[SummaryRow]


def summarize(
    table: str, events: Iterable[Event | Rejected], *, today: date | None = None, withdrawn: bool = False
) -> list[Any]:
    """Join each recipient's events into purchases, parcels, bills, subscriptions, trips or coupons.

    The rows are `Purchase`, `Parcel` and so on, of `mailstencil.schemas`. `withdrawn` keeps what was cancelled, was
    used or has expired by `today`. A `Rejected` among the events is passed over.
    """
    from ..models.summaries import EventIndex, summary_rows

    if table not in ROW_TYPES:
        raise ValueError(f"there is no table {table!r}: choose from {', '.join(ROW_TYPES)}")
    index = EventIndex()
    index.add(event for event in events if not isinstance(event, Rejected))
    rows = _Summary(summary_rows(table, index, today or date.today(), withdrawn=withdrawn))
    rows.row_type = ROW_TYPES[table]
    return rows


def to_arrow(records: Iterable[Event | Rejected | SummaryRow], columns: Sequence[str] | None = None) -> Any:
    """Events, or the rows of one summary, as a typed `pyarrow.Table`. Needs the extra `parquet`.

    `columns` are named as for `--columns`; the default is all of them. A `Rejected` is passed over.
    """
    from .outputs.arrow import arrow_table

    rows = [record for record in records if not isinstance(record, Rejected)]
    kind: type = type(rows[0]) if rows else getattr(records, "row_type", Event)
    if issubclass(kind, SummaryRow):
        return arrow_table(rows, row_columns(kind)).select(columns or [column.name for column in row_columns(kind)])
    return arrow_table(rows, event_columns(columns or ["all"]))


def _as_bytes(message: Message) -> bytes:
    """`as_bytes` refuses a message that was parsed from text and has letters outside ASCII."""
    try:
        return message.as_bytes()
    except UnicodeEncodeError:
        return message.as_string().encode(errors="surrogateescape")


def _accepted(refusals: list[Rejected]) -> None:
    for refused in refusals:
        raise BadInput(refused.cause)


def _checked(settings: _Settings) -> _Settings:
    """A Struct checks its bounds only when it is decoded."""
    try:
        return convert(to_builtins(settings), type(settings))
    except ValidationError as error:
        raise CannotRun(f"a setting is wrong: {error}") from None
