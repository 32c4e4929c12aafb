"""Notices that nearly all mail has one recipient, or none, so that nothing can reach k.

That happens where a mail server copies all mail to one address, as Postfix's `always_bcc` does.
"""

import logging
from collections import Counter, deque
from collections.abc import Sequence
from math import inf
from time import monotonic

from ...schemas.messages import Message
from ...schemas.shape import Shape
from . import declared
from .registry import Registry

log = logging.getLogger("mailstencil")
LATEST_MAILS = 1000
LEAST_MAILS = 100  # fewer may well be one person's
NEARLY_ALL = 0.9  # the alert has the same threshold
WARN_SECONDS = 3600
_ONE = "went to one recipient", "If a mail server copies mail to one address (always_bcc), pass the true recipients on"
_NONE = "name no recipient", "Set the header `recipient` or `recipients` on each record"


class RecipientWatch:
    """Holds the keyed hashes of the latest mails' recipients, in memory only."""

    def __init__(self, registry: Registry) -> None:
        self._gauge = registry.series(declared.TOP_RECIPIENT)
        self._latest: deque[str | None] = deque(maxlen=LATEST_MAILS)
        self._warned = -inf

    def take(self, messages: Sequence[Message], k: int) -> None:
        self._latest.extend(message.recipient for message in messages if isinstance(message, Shape))
        if len(self._latest) < LEAST_MAILS:
            return
        [(recipient, count)] = Counter(self._latest).most_common(1)
        self._gauge.set(share := count / len(self._latest))
        if share >= NEARLY_ALL and monotonic() - self._warned > WARN_SECONDS:
            self._warned, (what, cure) = monotonic(), _ONE if recipient else _NONE
            message = "%d of the last %d mails %s, so no template can reach k = %d. %s. For one mailbox, use --k 1"
            log.warning(message, count, len(self._latest), what, k, cure)
