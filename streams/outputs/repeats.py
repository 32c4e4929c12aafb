"""Leaves out the second row of a mail that stands twice in the input, which a sum over a table would count twice."""

from ...schemas.event import Event


class OneRowEach:
    """Copies have one id, unless a program has rewritten one. Then their Message-ID and all that they say agree."""

    def __init__(self) -> None:
        self._given: set[int] = set()  # 64-bit hashes, which take less memory than what they stand for

    def __call__(self, events: list[Event]) -> list[Event]:
        return [event for event in events if self._is_first(event)]

    def _is_first(self, event: Event) -> bool:
        names = {hash(event.id)}
        if event.message_id:
            headers = event.message_id, event.recipient, event.sender_address, event.date, event.subject
            names.add(hash((*headers, event.fields.total, *event.fields.order_ids)))
        first = self._given.isdisjoint(names)
        self._given |= names
        return first
