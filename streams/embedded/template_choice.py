"""Picks the events of the template that `classify --template` names."""

from ...models.errors import CannotRun
from ...models.state import State
from ...models.templates.records import resolve
from ...schemas.event import Event


class TemplateChoice:
    """`part` is a template's id or its end. A template is followed into the one that it is merged with."""

    def __init__(self, state: State, part: str) -> None:
        self._state, self._part = state, part.strip().lower()
        self._chosen = resolve(state, self._part)
        self._met = False

    def among(self, events: list[Event]) -> list[Event]:
        named = {event.template for event in events if event.template.endswith(self._part)}
        current = {self._current(one) for one in filter(None, (*named, self._chosen))}
        if len(current) > 1:
            raise CannotRun(f"several templates end in {self._part!r}: give more of the id")
        self._chosen = next(iter(current), None)
        wanted = [event for event in events if self._current(event.template) == self._chosen]
        self._met |= bool(wanted)
        return wanted

    def _current(self, template: str) -> str:
        return resolve(self._state, template) or template

    def check(self) -> None:
        """Raises CannotRun if the template is neither in the state nor in the mail."""
        if not self._met and not self._chosen:
            raise CannotRun(f"no mail has the template {self._part!r}. Use the --state that gave this id")
