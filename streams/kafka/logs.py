"""A worker's log. It never holds mail: libraries that print records at DEBUG are not let near that level."""

import logging
import re
import sys
from time import monotonic

WINDOW_SECONDS = 10
LINES = {True: 20, False: 1}  # of one kind in a window: ours, and a library's, which repeats itself at each retry
# What a new cluster or an ordinary rebalance makes aiokafka call an error.
HARMLESS = re.compile("GroupCoordinatorNotAvailable|RebalanceInProgress|Unclosed AIOKafkaConnection")


class Sparing(logging.Filter):
    """A flood of dead letters, or a broker that is away, must not fill the disk."""

    def __init__(self) -> None:
        super().__init__()
        self._counts: dict[tuple[str, int], int] = {}
        self._since = monotonic()

    def filter(self, record: logging.LogRecord) -> bool:
        if not record.name.startswith("mailstencil") and HARMLESS.search(record.getMessage()):
            return False
        if monotonic() - self._since > WINDOW_SECONDS:
            self._counts, self._since = {}, monotonic()
        kind = record.pathname, record.lineno
        self._counts[kind] = self._counts.get(kind, 0) + 1
        if record.exc_info and record.exc_info[0]:  # an exception's message may quote what it was working on
            record.msg, record.args = f"{record.getMessage().splitlines()[0]} ({record.exc_info[0].__name__})", ()
            record.exc_info = record.exc_text = None
        return self._counts[kind] <= LINES[record.name.startswith("mailstencil")]


def set_up(level: str) -> None:
    handler = logging.StreamHandler(sys.stderr)
    handler.addFilter(Sparing())
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", handlers=[handler], level=logging.ERROR)
    logging.getLogger("mailstencil").setLevel(level.upper())
    logging.getLogger(f"{__package__}.app").setLevel(logging.ERROR)  # Faust's services log under their class's module
