"""What each route of the API does. The first line of a handler's docstring is its summary in the OpenAPI document."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import date
from threading import Lock
from typing import Any

from msgspec import Struct, json, structs

from ...models.categories.names import check_category, usual_case
from ...models.errors import BadInput
from ...models.feedback import decode_label
from ...models.fields.marked_lines import MarkedLine, marked_lines
from ...models.fields.slot_values import TYPES
from ...models.fields.teaching import check_name
from ...models.summaries import EventIndex
from ...models.templates.records import LESSONS
from ...schemas.catalogue import Entry
from ...schemas.dead_letter import DeadLetter
from ...schemas.event import CATEGORIES, Event
from ...schemas.feedback import AnyLabel, FieldLabel, Label, ListedLesson
from ...schemas.mail import Mail, Rejected
from ...schemas.settings import Settings
from ...schemas.shape import Shape
from ...schemas.summaries import ROW_TYPES
from ...schemas.versions import ListedVersion
from ...schemas.web import (
    Accepted,
    Filters,
    Info,
    ListQuery,
    MailQuery,
    ModelChoice,
    Overview,
    ReviewQuery,
    SummaryPage,
    SummaryQuery,
    TeachQuery,
)
from ..backends import Backend, StateView
from ..catalogue import WHOLE_ID
from ..clock import now
from ..jobs import models, teaching
from .guard import Refusal
from .live_catalogue import LiveCatalogue
from .routes import Counted, route
from .summary_pages import summary_page

DEAD_LETTERS = 500  # that are listed


class Inspection(Struct, kw_only=True):
    """A mail's event beside its text. The first line is the subject, and places count Unicode code points."""

    event: Event
    lines: list[MarkedLine]


def decode_body(text: bytes, kind: Any) -> Any:
    """Decode a request's JSON. Labels need their own decoder, as no tag tells their sorts apart."""
    try:
        return decode_label(text) if kind == AnyLabel else json.decode(text, type=kind)
    except RecursionError:
        raise BadInput("the JSON is nested too deeply") from None


@dataclass(eq=False)
class Api:
    backend: Backend
    catalogue: LiveCatalogue
    settings: Settings
    events: Callable[[], EventIndex] | None = None  # that summaries are made of
    _writing: Lock = field(default_factory=Lock)  # a folder admits one writer

    @route("GET", "/api/info")
    def info(self) -> Info:
        """Say what the server works on."""
        declared = map(usual_case, self.settings.own_categories)
        return Info(
            queued=self.backend.queued,
            k=self.settings.k,
            categories=list(dict.fromkeys((*CATEGORIES, *declared, *self.catalogue.snapshot().categories()))),
            fields=sorted(TYPES),
            summaries=self.events is not None,
            problem=self.catalogue.problem,
        )

    @route("GET", "/api/templates")
    def list_templates(self, query: ListQuery) -> list[Entry]:
        """Search the catalogue.

        The header X-Total-Count says how many templates match.
        """
        found = self.catalogue.matching(Filters(**{name: getattr(query, name) for name in Filters.__struct_fields__}))
        page = Counted(found[query.offset : query.offset + query.limit])
        page.total = len(found)
        return page

    @route("GET", "/api/templates/{id}")
    def get_template(self, id: str) -> Entry:
        """Get one template, by its id or the end of it."""
        return self.catalogue.entry(id)

    @route("GET", "/api/overview")
    def overview(self, query: Filters) -> Overview:
        """Sum up the templates that match."""
        return self.catalogue.overview(query)

    @route("GET", "/api/review")
    def review_queue(self, query: ReviewQuery) -> list[Entry]:
        """List the templates whose label would help most."""
        return self.catalogue.snapshot().review()[: query.limit]

    @route("POST", "/api/labels")
    def give_label(self, body: AnyLabel) -> Accepted:
        """Give or remove a template's label, name one of its slots, or accept the loss of a field.

        The body is a value of mail.labels. What a worker refuses later becomes a dead letter.
        """
        if not body.template:
            raise BadInput("the label names no template")
        if not WHOLE_ID.fullmatch(body.template):
            body = structs.replace(body, template=self.catalogue.entry(body.template).template)
        if isinstance(body, Label):
            check_category(body.category)
        elif isinstance(body, FieldLabel):
            check_name(body.field)
        with self._changing(body.template):
            return self._accepted(self.backend.give_feedback([("web app", body)]))

    @route("POST", "/api/classify")
    def classify(self, query: MailQuery, body: bytes) -> Event:
        """Label one mail, and extract its data.

        The mail is neither kept nor counted, unless `count` is true.
        """
        mail = _mail(body, query.recipient, query.ref)
        with self.backend.view(self.settings) as view:
            _, event = _judge(view, mail)
        if query.count:
            with self._changing(event.template):
                return self.backend.deliver(mail, self.settings) or event
        return event

    @route("POST", "/api/inspect")
    def inspect(self, body: bytes) -> Inspection:
        """Give a mail's event, and its lines with the place of each value. The mail is not kept."""
        with self.backend.view(self.settings) as view:
            shape, event = _judge(view, _mail(body))
            return Inspection(event=event, lines=marked_lines(view.stage.context, shape, event))

    @route("POST", "/api/teach")
    def teach(self, query: TeachQuery, body: bytes) -> list[str]:
        """Teach that in this mail a field has this value.

        The mail is not kept. The answer has the lessons' ids.
        """
        with self._changing():
            taught = teaching.teach(self.backend, _mail(body), [(query.field, query.value)])
        return [one.lesson.id for one in taught]

    @route("GET", "/api/lessons")
    def list_lessons(self) -> list[ListedLesson]:
        """List what people have taught."""
        with self.backend.view(self.settings) as view:
            return teaching.listed(one for part in (LESSONS, "domain") for one in view.store.items(f"d/*/{part}"))

    @route("DELETE", "/api/lessons/{id}")
    def remove_lesson(self, id: str) -> Accepted:
        """Remove a lesson."""
        with self._changing():
            teaching.remove(self.backend, [id])
        return self._accepted()

    @route("GET", "/api/models")
    def list_models(self) -> list[ListedVersion]:
        """List the versions of the models, the oldest first."""
        return models.listed(self.backend)

    @route("POST", "/api/models/current")
    def choose_model(self, body: ModelChoice) -> Accepted:
        """Roll back to a version, or promote one that is held."""
        with self._changing():
            models.use(self.backend, body.version)
        return self._accepted()

    @route("GET", "/api/dead-letters")
    def list_dead_letters(self) -> list[DeadLetter]:
        """List the latest records that workers refused, with their causes. A state folder has none."""
        return self.backend.dead_letters(DEAD_LETTERS)

    @route("GET", "/api/summaries/{table}")
    def summary(self, table: str, query: SummaryQuery) -> SummaryPage:
        """Get a recipient's purchases, parcels, bills, subscriptions, trips or coupons."""
        if self.events is None:
            raise Refusal(404, "the server was given no events or mail to summarize")
        if table not in ROW_TYPES:
            raise Refusal(404, f"there is no such table: choose from {', '.join(ROW_TYPES)}")
        return summary_page(self.events(), table, query, date.today())

    @contextmanager
    def _changing(self, template: str | None = None) -> Iterator[None]:
        """In a folder, the changed template is read again at once; the rest of the catalogue follows."""
        with self._writing:
            yield
            if template and not self.backend.queued:
                with self.backend.view(self.settings) as view:
                    self.catalogue.replace(template, view.stage.registry.entry(template))

    def _accepted(self, refused: Sequence[Rejected] = ()) -> Accepted:
        for rejected in refused:
            raise BadInput(rejected.cause)
        return Accepted(queued=self.backend.queued)


def _mail(raw: bytes, recipient: str | None = None, ref: str | None = None) -> Mail:
    return Mail(raw=raw, origin="web app", time=now(), recipient=recipient, ref=ref)


def _judge(view: StateView, mail: Mail) -> tuple[Shape, Event]:
    """The mail's event, with nothing learned from it."""
    shape = view.logic.read(mail)
    if isinstance(shape, Rejected):
        raise BadInput(shape.cause)
    [event] = view.stage.process([structs.replace(shape, teaches=False)]).results
    if isinstance(event, Rejected):
        raise BadInput(event.cause)
    assert event is not None
    return shape, event
