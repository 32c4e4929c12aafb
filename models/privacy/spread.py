"""Notices that nearly all mail has one recipient, or none, so that nothing can reach k.

That happens where a mail server copies all mail to one address, as Postfix's `always_bcc` does.
"""

from collections import Counter, deque
from collections.abc import Iterable

LATEST_MAILS = 1000
LEAST_MAILS = 100  # fewer may well be one person's
TOO_MUCH = 0.9  # "nearly all"; the alert has the same threshold


class RecipientSpread:
    """Holds the keyed hashes of the latest mails' recipients, in memory only."""

    def __init__(self) -> None:
        self._latest: deque[str | None] = deque(maxlen=LATEST_MAILS)

    def add(self, recipients: Iterable[str | None]) -> None:
        self._latest.extend(recipients)

    def largest(self) -> tuple[float, bool]:
        """The commonest recipient's share, which is 0 until there is enough mail, and whether that is nobody."""
        if len(self._latest) < LEAST_MAILS:
            return 0.0, False
        [(recipient, count)] = Counter(self._latest).most_common(1)
        return count / len(self._latest), recipient is None
