"""A worker's log. It never holds mail: libraries that print records at DEBUG are not let near that level."""

import logging
import re
import sys
from time import monotonic

WINDOW_SECONDS = 10
OUR_LINES, LIBRARY_LINES = 20, 1  # of one kind in a window; a library repeats itself at each retry
# What a new cluster or an ordinary rebalance makes aiokafka call an error.
HARMLESS = re.compile("GroupCoordinatorNotAvailable|RebalanceInProgress|Unclosed AIOKafkaConnection")


class Sparing(logging.Filter):
    """A flood of dead letters, or a broker that is away, must not fill the disk."""

    def __init__(self) -> None:
        super().__init__()
        self._counts: dict[tuple[str, int], int] = {}
        self._since = monotonic()

    def filter(self, record: logging.LogRecord) -> bool:
        ours = record.name.startswith("mailstencil")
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
    handler = logging.StreamHandler(sys.stderr)
    handler.addFilter(Sparing())
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", handlers=[handler], level=logging.ERROR)
    logging.getLogger("mailstencil").setLevel(level.upper())
    logging.getLogger(f"{__package__}.app").setLevel(logging.ERROR)  # Faust's services log under their class's module
