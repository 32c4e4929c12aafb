"""A worker's log. It never holds mail: libraries that print records at DEBUG are not let near that level."""

import logging
import re
import sys
from time import monotonic

WINDOW_SECONDS = 10
OUR_LINES, LIBRARY_LINES = 20, 1  # of one kind in a window; a library repeats itself at each retry
# What a new cluster or an ordinary rebalance makes aiokafka call an error.
HARMLESS = re.compile("GroupCoordinatorNotAvailable|RebalanceInProgress|Unclosed AIOKafkaConnection")


class RateLimit(logging.Filter):
    """Limits the lines of each kind, and drops the messages of exceptions.

    A flood of dead letters, or a broker that is away, must not fill the disk.
    """

    def __init__(self) -> None:
        super().__init__()
        self._counts: dict[tuple[str, int], int] = {}
        self._since = monotonic()

    def filter(self, record: logging.LogRecord) -> bool:
        ours = record.name == "mailstencil"
        if not ours and HARMLESS.search(record.getMessage()):
            return False
        if monotonic() - self._since > WINDOW_SECONDS:
            self._counts, self._since = {}, monotonic()
        kind = record.pathname, record.lineno
        self._counts[kind] = self._counts.get(kind, 0) + 1
        if record.exc_info and record.exc_info[0]:  # an exception's message may quote what it was working on
            first_line = "".join(record.getMessage().splitlines()[:1])
            record.msg, record.args = f"{first_line} ({record.exc_info[0].__name__})", ()
            record.exc_info = record.exc_text = None
        return self._counts[kind] <= (OUR_LINES if ours else LIBRARY_LINES)


def set_up(level: str) -> None:
    """The log of `mailstencil worker`: our lines at this level, and the errors of libraries."""
    logging.basicConfig(handlers=[_handler()], level=logging.ERROR)
    _set_our_level(level)


def set_up_beside_faust(level: str) -> None:
    """The log of `faust worker`: Faust's own at any level but DEBUG, and our lines as in `set_up`."""
    for library in ("aiokafka", "faust", "mode"):
        logging.getLogger(library).setLevel(max(logging.INFO, logging.getLogger().getEffectiveLevel()))
    logging.getLogger("mode.timers").setLevel(logging.ERROR)  # it remarks on each timer that a batch has delayed
    logging.getLogger("mailstencil").addHandler(_handler())
    logging.getLogger("mailstencil").propagate = False
    _set_our_level(level)


def _handler() -> logging.Handler:
    handler = logging.StreamHandler(sys.__stderr__)
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
    handler.addFilter(RateLimit())
    return handler


def _set_our_level(level: str) -> None:
    logging.getLogger("mailstencil").setLevel(level.upper())
    logging.getLogger(__package__).setLevel(logging.ERROR)  # Faust's services log under the module of their class
