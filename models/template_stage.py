"""The templates stage: shapes and notices in, events and changed state out.

Invariants:
- Answers depend on the order of messages, never on where a batch ends.
- A message that is bad, or that makes our code raise or stall, is rejected and changes no state.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from typing import TypeVar

from msgspec import Struct, structs

from ..schemas.catalogue import Entry
from ..schemas.event import Event
from ..schemas.mail import Rejected
from ..schemas.messages import Message, Notice
from ..schemas.settings import Settings
from ..schemas.shape import Shape
from .errors import Abandoned, BadInput, CannotRun, describe_bug
from .facet import Context, Facet, Sighting
from .guard import Guard, unguarded
from .privacy.keys import Keys
from .state import Changes, State, Store
from .templates.registry import Registry

Routed = TypeVar("Routed")


@dataclass(slots=True)
class Outcome:
    """All that one batch caused. The caller must keep all of it or none."""

    results: list[Event | Rejected | None] = field(default_factory=list)  # one for each message; None for a notice
    outbox: list[Struct] = field(default_factory=list)
    entries: dict[str, Entry | None] = field(default_factory=dict)  # by template; None leaves the catalogue
    changes: Changes = field(default_factory=dict)

    def route(self, routes: Mapping[type[Struct], Callable[..., Routed]]) -> list[Routed]:
        """Call the function for its type on each outbox record. Raises CannotRun rather than drop a record."""
        if unrouted := {type(record).__name__ for record in self.outbox if type(record) not in routes}:
            raise CannotRun(f"a bug in mailstencil: no stage takes records of type {', '.join(sorted(unrouted))}")
        return [routes[type(record)](record) for record in self.outbox]


@dataclass
class _Failure(Exception):
    at: int  # the position of the message
    error: Exception


class TemplateStage:
    """Owns the clusters, counts, labels and rules of one partition's sender domains."""

    def __init__(
        self,
        store: Store,
        settings: Settings,
        keys: Keys,
        facets: Callable[[Context], Sequence[Facet]],
        guard: Guard = unguarded,
    ) -> None:
        self._guard = guard
        self.context = Context(State(store), settings, keys)
        self._facets = facets(self.context)
        self.registry = Registry(self.context, self._facets)

    def process(self, messages: Sequence[Message]) -> Outcome:
        """Take a batch. Apply the outcome's changes to the store before the next call.

        Records change in place, so a failure undoes the whole run and the messages before it are taken again.
        That keeps copying off the path of good mail.
        """
        context, outcome = self.context, Outcome()
        stale: set[str] = set()
        errors: dict[int, Exception] = {}  # by position
        while (start := len(outcome.results)) < len(messages):
            if start in errors:
                outcome.results += _rejections(messages[start:], errors[start])
                continue
            end = min((at for at in errors if at > start), default=len(messages))
            try:
                outcome.results += self._take_all(messages[start:end], ahead=not errors)
            except _Failure as failure:
                errors[start + failure.at] = failure.error
                context.state.rollback()
            else:
                context.state.checkpoint()
                outcome.outbox += context.outbox
                stale |= context.stale
            context.outbox.clear()
            context.stale.clear()
        outcome.entries = self.registry.updates(stale)
        outcome.changes = self.context.state.take_changes()
        return outcome

    def relabel(self, mails: Sequence[tuple[Event, Shape]]) -> Outcome:
        """Renew, in place, the offer and fields of events whose pictures have since been read. Nothing is learned."""
        outcome = self.process([structs.replace(shape, teaches=False) for _, shape in mails])
        for (event, _), new in zip(mails, outcome.results, strict=True):
            if isinstance(new, Event):
                event.offer, event.fields, event.field_sources = new.offer, new.fields, new.field_sources
        return outcome

    def count_again(self, mails: Iterable[tuple[Event, Shape]]) -> Outcome:
        """Show the facets mail that an earlier run has counted, perhaps with fetching off or without OCR."""
        for event, shape in mails:
            for facet in self._facets:
                facet.count_again(shape, event.template)
        outbox, self.context.outbox = self.context.outbox, []
        return Outcome(outbox=outbox, changes=self.context.state.take_changes())

    def _take_all(self, messages: Sequence[Message], *, ahead: bool) -> list[Event | None]:
        """Raises _Failure for the first message that fails.

        With `ahead`, a sender's routine mails are taken before their turn, right after its mail before them. Its
        records are then still in the processor's cache, which saves about a sixth of the time.
        """
        following = _following(messages) if ahead and self.registry.has_room(len(messages)) else {}
        taken: dict[int, Event] = {}
        results: list[Event | None] = []
        try:
            for turn, message in enumerate(messages):
                at = turn
                if not isinstance(message, Shape):  # no guard, since a tick may have all templates to visit
                    self._take_notice(message)
                    results.append(None)
                    continue
                if turn not in taken:
                    taken[turn] = self._guard(message.origin, self._take, message)
                    while at in following:
                        at, shape = following[at]
                        if (event := self._guard(shape.origin, self._take_if_routine, shape)) is None:
                            break
                        taken[at] = event
                self.registry.end_turn(message)
                results.append(taken[turn])
        except CannotRun:
            raise
        except Exception as error:
            raise _Failure(at, error) from None
        return results

    def _take_notice(self, notice: Notice) -> None:
        self.registry.on_notice(notice)
        for facet in self._facets:
            facet.on_notice(notice)

    def _take(self, shape: Shape) -> Event:
        return self._event(self.registry.place(shape))

    def _take_if_routine(self, shape: Shape) -> Event | None:
        sighting = self.registry.place_if_routine(shape)
        return None if sighting is None else self._event(sighting)

    def _event(self, sighting: Sighting) -> Event:
        shape = sighting.shape
        event = Event(
            id=shape.id,
            ref=shape.ref,
            origin=shape.origin,
            message_id=shape.message_id,
            date=shape.date,
            sender_domain=shape.sender_domain,
            sender_name=shape.sender_name,
            subject=shape.subject,
            forwarded=shape.forwarded,
            sender_auth=shape.sender_auth,
            attachments=shape.attachments,
            x_cluster=shape.layout.x_cluster,
            stripped=shape.layout.stripped,
            m_cluster=sighting.m_cluster,
            template=sighting.template,
            recipient=shape.delivered_to,
            received_at=shape.received_at,
            sender_address=shape.sender_address,
        )
        for facet in self._facets:
            facet.on_mail(sighting, event)
        event.category = sighting.own_category or event.category
        event.published = self.registry.publish(sighting)
        return event


def _following(messages: Sequence[Message]) -> dict[int, tuple[int, Shape]]:
    """For the position of each mail, its sender domain's next mail and its position, unless a notice comes first."""
    following: dict[int, tuple[int, Shape]] = {}
    latest: dict[str, int] = {}
    for at, message in enumerate(messages):
        if not isinstance(message, Shape):
            latest.clear()
            continue
        if message.sender_domain in latest:
            following[latest[message.sender_domain]] = at, message
        latest[message.sender_domain] = at
    return following


def _rejections(messages: Sequence[Message], error: Exception) -> list[Rejected]:
    """For the first of the messages, which raised the error."""
    bug = not isinstance(error, BadInput)
    rejected = Rejected(origin=messages[0].origin, cause=describe_bug(error) if bug else str(error), bug=bug)
    if not isinstance(error, Abandoned):
        return [rejected]
    # The copies for its other recipients would each take as long.
    return [rejected for _ in takewhile(lambda message: message.origin == rejected.origin, messages)]
