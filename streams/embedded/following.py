"""Takes an embedded run through a mailbox that is read in rounds, perhaps without end."""

from collections.abc import Iterable, Iterator
from functools import partial
from time import monotonic

from ...schemas.event import Event
from ...schemas.mail import Rejected
from ..sources.cursors import Cursors
from ..sources.rounds import Round
from .runner import Runner
from .state_folder import StateFolder

TIDY_SECONDS = 3600  # templates expire by the day, and learning takes seconds


def cursors_of(folder: StateFolder, *, from_start: bool) -> Cursors:
    """How far each IMAP folder has been read into this state, under a keyed hash of its URL."""
    commit = None if folder.settings.frozen else folder.database.commit
    return Cursors(folder.database.store("meta"), partial(folder.keys.name, "imap"), commit, from_start=from_start)


def classify_rounds(
    runner: Runner, rounds: Iterable[Round | None], processes: int, *, keep_spam: bool, new_only: bool
) -> Iterator[list[Event | Rejected]]:
    """Once it has caught up, only new mail is given out: a mail that is moved to another folder is none."""
    tidied = monotonic()
    for mails in rounds:
        if mails is not None:
            yield from runner.classify(mails, processes=processes, keep_spam=keep_spam, new_only=new_only)
            continue
        new_only = True
        if monotonic() - tidied > TIDY_SECONDS:
            runner.tidy()
            tidied = monotonic()
