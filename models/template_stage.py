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
from ..schemas.messages import Message
from ..schemas.settings import Settings
from ..schemas.shape import Shape
from .errors import Abandoned, BadInput, CannotRun, describe_bug
from .facet import Context, Facet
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
        """Take a batch. Apply the outcome's changes to the store before the next call."""
        outcome = Outcome()
        stale: set[str] = set()
        while len(outcome.results) < len(messages):
            self._advance(messages[len(outcome.results) :], outcome, stale)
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

    def _advance(self, messages: Sequence[Message], outcome: Outcome, stale: set[str]) -> None:
        """Take messages up to and including the first that fails.

        Records change in place, so a failure undoes the whole run and the messages before it are taken again.
        That keeps copying off the path of good mail.
        """
        context = self.context
        results: list[Event | Rejected | None] = []
        try:
            for message in messages:
                mail = isinstance(message, Shape)  # a notice, such as a tick, may have all templates to visit
                results.append(self._guard(message.origin, self._take, message) if mail else self._take(message))
        except CannotRun:
            raise
        except Exception as error:
            bug = not isinstance(error, BadInput)
            cause = describe_bug(error) if bug else str(error)
            context.state.rollback()
            context.outbox.clear()
            context.stale.clear()
            failed = len(results)
            results = [self._take(message) for message in messages[:failed]]
            results.append(rejected := Rejected(origin=messages[failed].origin, cause=cause, bug=bug))
            if isinstance(error, Abandoned):  # the copies for its other recipients would each take as long
                results += [rejected for _ in takewhile(lambda m: m.origin == rejected.origin, messages[failed + 1 :])]
        context.state.checkpoint()
        outcome.results += results
        outcome.outbox += context.outbox
        stale |= context.stale
        context.outbox.clear()
        context.stale.clear()

    def _take(self, message: Message) -> Event | None:
        if not isinstance(message, Shape):
            self.registry.on_notice(message)
            for facet in self._facets:
                facet.on_notice(message)
            return None
        sighting = self.registry.place(message)
        event = Event(
            id=message.id,
            ref=message.ref,
            origin=message.origin,
            message_id=message.message_id,
            date=message.date,
            sender_domain=message.sender_domain,
            sender_name=message.sender_name,
            subject=message.subject,
            forwarded=message.forwarded,
            sender_auth=message.sender_auth,
            attachments=message.attachments,
            x_cluster=message.layout.x_cluster,
            stripped=message.layout.stripped,
            m_cluster=sighting.m_cluster,
            template=sighting.template,
            recipient=message.delivered_to,
            received_at=message.received_at,
            sender_address=message.sender_address,
        )
        for facet in self._facets:
            facet.on_mail(sighting, event)
        event.category = sighting.own_category or event.category
        event.published = self.registry.publish(sighting)
        return event
