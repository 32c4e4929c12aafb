"""Reads files and IMAP accounts in *rounds*, and with `watch` goes on to read the mail that arrives.

The caller finishes with all of a round's mail before it asks for the next round. Only then does a cursor move.
"""

import signal
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from itertools import groupby, takewhile
from pathlib import Path
from typing import TYPE_CHECKING, Self, TypeVar

from ...models.errors import CannotRun
from ...models.mail.deliveries import is_before
from ...schemas.mail import Mail, Rejected
from ...schemas.settings import Settings
from ...schemas.sources import SourceOptions
from . import imap_url, maildir
from .cursors import Cursors
from .formats import Found
from .paths import as_mails, read_with, total_bytes

if TYPE_CHECKING:
    from .imap import Account

Round = Iterable[Mail | Rejected]
Result = TypeVar("Result")
PAUSE_SECONDS = 0.5  # between looks for new mail


class Sources:
    """Checks every path and connects to every account at once. Use it in a `with`.

    Where it follows a mailbox, SIGINT and SIGTERM wait for the mail in hand, so that the next run repeats none.
    """

    def __init__(
        self, paths: Sequence[str], settings: Settings, options: SourceOptions, say: Callable[[str], None]
    ) -> None:
        self._settings, self._options = settings, options
        self._paths = list(paths)
        files = [path for path in paths if not imap_url.is_imap(path)]
        urls = {path: imap_url.parse(path) for path in paths if imap_url.is_imap(path)}
        self.follows = options.watch or bool(urls)  # rounds may be many, and small
        size = total_bytes(files)
        self.size = None if self.follows else size  # what `progress` will add up to, if that is known
        for path in files if options.watch else ():
            if not maildir.mail_folders(path):
                raise CannotRun(f"{path} is no Maildir, and --watch follows only Maildirs and imaps:// addresses")
        self._watched = {path: maildir.Watched(path) for path in files if options.watch}
        self._accounts: dict[str, Account] = {}
        self._stopping = self._waiting = False
        with ExitStack() as stack:
            for path, url in urls.items():
                from . import imap  # IMAPClient is slow to import

                self._accounts[path] = imap.Account(url, options, settings.max_mail_mb << 20, say)
                stack.callback(self._accounts[path].close)
            if self.follows and threading.current_thread() is threading.main_thread():
                for number in (signal.SIGINT, signal.SIGTERM):
                    stack.callback(signal.signal, number, signal.signal(number, self._on_signal))
            self._resources = stack.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._resources.close()

    def rounds(self, cursors: Cursors, progress: Callable[[int], None] | None = None) -> Iterator[Round | None]:
        """None says that all the mail there is has been read, and that more is being waited for."""
        try:
            yield from self._look(cursors, progress)
            while self._options.watch:
                yield None
                self._wait(lambda: time.sleep(PAUSE_SECONDS))
                yield from self._look(cursors, progress)
        except KeyboardInterrupt:
            if not self._options.watch:  # which has no other end
                raise

    def _look(self, cursors: Cursors, progress: Callable[[int], None] | None) -> Iterator[Round]:
        for account, paths in groupby(self._paths, self._accounts.get):
            if account:
                yield from self._read_account(account, cursors, progress)
            elif self._options.watch:
                for watched in map(self._watched.__getitem__, paths):
                    if files := list(watched.new_files()):
                        yield self._mails(self._read_new(watched, files, progress))
            else:
                yield self._mails(
                    takewhile(lambda _: not self._stopping, read_with(list(paths), self._settings, progress))
                )
                self._wait(lambda: None)

    def _read_account(
        self, account: "Account", cursors: Cursors, progress: Callable[[int], None] | None
    ) -> Iterator[Round]:
        while True:
            chunks = account.chunks(cursors)
            while chunk := self._wait(partial(next, chunks, None)):
                found, done = chunk
                if progress:
                    progress(sum(len(one.raw) for one in found if isinstance(one, Found)))
                yield self._mails(found)
                done()
            if self._options.watch or not account.away:
                return
            self._wait(lambda: time.sleep(PAUSE_SECONDS))

    def _read_new(
        self, watched: maildir.Watched, files: list[str], progress: Callable[[int], None] | None
    ) -> Iterator[Found | Rejected]:
        for path in takewhile(lambda _: not self._stopping, files):
            try:
                found = list(read_with([path], self._settings, progress))
            except CannotRun:  # it has moved, and comes again under its new name
                continue
            if all(isinstance(one, Found) for one in found) or Path(path).exists():
                watched.done(path)
                yield from found

    def _mails(self, found: Iterable[Found | Rejected]) -> Round:
        mails, since = as_mails(found, self._settings, self._options.recipient), self._options.since
        return (one for one in mails if isinstance(one, Rejected) or not is_before(one, since)) if since else mails

    def _wait(self, call: Callable[[], Result]) -> Result:
        """Make a call that may take long, and that a signal may cut short."""
        self._waiting = True
        try:
            if self._stopping:
                raise KeyboardInterrupt
            return call()
        finally:
            self._waiting = False

    def _on_signal(self, *_: object) -> None:
        again, self._stopping = self._stopping, True
        if self._waiting or again:
            raise KeyboardInterrupt
