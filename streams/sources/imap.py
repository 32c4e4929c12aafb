"""Reads an IMAP folder, or all of an account, and changes nothing there: folders are examined, and mail is peeked at.

Invariant: a folder's cursor moves only past mail that the caller has finished with. So a run that is cut off at any
point is taken up by the next without a gap.
"""

import re
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from functools import partial
from typing import Any, NamedTuple

from imapclient import IMAPClient
from imapclient.exceptions import IMAPClientAbortError, IMAPClientError
from imapclient.response_parser import parse_fetch_response

from ...models.errors import CannotRun, too_large
from ...schemas.mail import Rejected
from ...schemas.sources import Cursor, SourceOptions
from .cursors import Cursors
from .formats import Found
from .imap_connection import LOST, connect
from .imap_url import ImapUrl
from .maildir import DELETED

CHUNK_MAILS, CHUNK_BYTES = 200, 8 << 20  # fetched at once; a lost connection costs no more
PATIENCE_SECONDS = 120  # with a server that is away. With `watch` there is no end to it
LONGEST_PAUSE = 30  # seconds between attempts to connect
MOST_REFUSALS = 3  # of one mail, which is then passed over so that it does not hold up its folder
POLL_SECONDS = 30  # IDLE tells at once of new mail, but of one folder only, and not every server has it

# Flags and kinds of folder (RFC 6154), as the labels that Takeout would write.
_FLAGS = {b"\\seen": "Opened", b"\\flagged": "Starred", b"\\answered": "Answered", b"$forwarded": "Forwarded"}
_FLAGS |= {b"\\deleted": DELETED, b"$junk": "Spam", b"junk": "Spam"}
_USES = {b"\\junk": "Spam", b"\\trash": "Trash", b"\\sent": "Sent", b"\\drafts": "Drafts", b"\\archive": "Archived"}
_USES |= {b"\\all": "Archived", b"\\flagged": "Starred", b"\\important": "Important"}
_USUAL_NAMES = dict.fromkeys(("spam", "junk", "junk email", "junk e-mail", "bulk mail"), "Spam")
_USUAL_NAMES |= dict.fromkeys(("trash", "deleted items", "deleted messages"), "Trash")
_USUAL_NAMES |= {"sent items": "Sent", "sent messages": "Sent", "archive": "Archived"}
_PASSING = re.compile(r"socket error|\[(?:UNAVAILABLE|LIMIT|INUSE|THROTTLED)\]")  # no fault of any one mail


class _Folder(NamedTuple):
    name: str  # as the server spells it
    url: str
    label: str


class Account:
    """The folders that one address names. It connects at once, so that a slip shows before any work is done."""

    def __init__(self, url: ImapUrl, options: SourceOptions, max_bytes: int, say: Callable[[str], None]) -> None:
        self._url, self._options, self._max_bytes, self._say = url, options, max_bytes, say
        self._due = 0.0  # of the next look, by `time.monotonic`
        self._lost_at: float | None = None
        self._idling = False
        self._client: IMAPClient | None = None
        self._noted: set[str] = set()  # folders that have been looked at
        self._refusals: Counter[tuple[_Folder, int]] = Counter()  # by UID
        self._unreadable: set[str] = set()
        self._next_uids: dict[_Folder, int | None] = {}  # as of the last look
        try:
            self._client = connect(url, options.imap_ca)
            self._folders(self._client)
        except (*LOST, IMAPClientError) as error:
            raise CannotRun(f"cannot reach IMAP over TLS at {url.host}:{url.port}: {_reason(error)}") from None

    @property
    def away(self) -> bool:
        """Whether the connection was lost, and mail may be left to read."""
        return self._lost_at is not None

    def chunks(self, cursors: Cursors) -> Iterator[tuple[list[Found | Rejected], Callable[[], None]]]:
        """Each chunk, and what to call once it is done with. There is none if it is not yet time to look again."""
        try:
            if not self._is_due():
                return
            client = self._client = self._client or connect(self._url, self._options.imap_ca)
            folders, due = self._folders(client), time.monotonic() + POLL_SECONDS
            for folder in folders:
                for chunk in self._read(client, folder, cursors):
                    self._lost_at, due = None, 0.0  # the server may have told of more mail meanwhile
                    yield chunk
            self._lost_at, self._due = None, due
            if self._options.watch and folders and folders[0] in self._next_uids and client.has_capability("IDLE"):
                if client.select_folder(folders[0].name, readonly=True).get(b"UIDNEXT") != self._next_uids.get(
                    folders[0]
                ):
                    self._due = 0.0
                client.idle()
                self._idling = True
        except (*LOST, IMAPClientError) as error:
            self._on_loss(error)

    def close(self) -> None:
        if self._client:
            with suppress(*LOST):
                self._client.shutdown()
        self._client, self._idling = None, False

    def _is_due(self) -> bool:
        if self._client and self._idling:
            told = any(b"EXISTS" in line or b"BYE" in line for line in self._client.idle_check(timeout=0))
            if not told and time.monotonic() < self._due:
                return False
            self._idling, self._due = False, 0.0
            self._client.idle_done()
        return time.monotonic() >= self._due

    def _on_loss(self, error: Exception) -> None:
        self.close()
        now, host = time.monotonic(), self._url.host
        if self._lost_at is None:
            self._lost_at = now
            self._say(f"Lost the connection to {host} ({_reason(error)}). Connecting again.")
        elif now - self._lost_at > PATIENCE_SECONDS and not self._options.watch:
            raise CannotRun(f"{host} has failed for {PATIENCE_SECONDS} s: {_reason(error)}") from None
        self._due = now + min(now - self._lost_at, LONGEST_PAUSE)

    def _folders(self, client: IMAPClient) -> list[_Folder]:
        """The inbox first, and last any folder that only shows mail of the others."""
        listed, wanted = [], self._url.folder
        for flags, delimiter, name in client.list_folders():
            uses, path = {flag.lower() for flag in flags}, name.replace((delimiter or b"/").decode(), "/")
            if uses.isdisjoint((b"\\noselect", b"\\nonexistent")):
                plain = path.removeprefix("INBOX/")
                label = next((_USES[use] for use in _USES if use in uses), _USUAL_NAMES.get(plain.lower(), plain))
                listed.append((name != "INBOX", b"\\all" in uses, path, _Folder(name, self._url.of(path), label)))
        listed.sort()
        if not wanted:
            return [one for *_, one in listed if self._options.keep_spam or one.label not in ("Spam", "Trash")]
        for same in (str, str.casefold):
            if named := [one for *_, path, one in listed if same(wanted) in (same(path), same(one.name))]:
                if named[0].label in ("Spam", "Trash") and not self._options.keep_spam:
                    raise CannotRun(f"the folder {wanted} holds spam or deleted mail: add --keep-spam to read it")
                return named[:1]
        names = ", ".join(path for *_, path, _ in listed[:50])
        raise CannotRun(f"{self._url.user} has no folder {wanted} at {self._url.host}. There are: {names}")

    def _read(
        self, client: IMAPClient, folder: _Folder, cursors: Cursors
    ) -> Iterator[tuple[list[Found | Rejected], Callable[[], None]]]:
        try:
            status = client.select_folder(folder.name, readonly=True)
        except IMAPClientAbortError:
            raise
        except IMAPClientError:  # as a shared folder that may be listed but not read
            if folder.url not in self._unreadable:
                self._unreadable.add(folder.url)
                yield [Rejected(origin=folder.url, cause="the server refuses to open this folder")], lambda: None
            return
        self._next_uids[folder] = status.get(b"UIDNEXT")
        cursor = self._cursor(folder, status[b"UIDVALIDITY"], cursors)
        if not status[b"EXISTS"] or status.get(b"UIDNEXT") == cursor.uid + 1:
            return
        listed = _fetch(client, f"{cursor.uid + 1}:*", "RFC822.SIZE", "INTERNALDATE")
        waiting = deque(
            sorted(item for item in listed.items() if item[0] > cursor.uid)
        )  # `n:*` has the last in any case
        while waiting:
            sizes: dict[int, int] = {}
            while waiting and len(sizes) < CHUNK_MAILS and sum(sizes.values()) < CHUNK_BYTES:
                last, facts = waiting.popleft()
                if not self._too_old(facts.get(b"INTERNALDATE")):
                    sizes[last] = facts.get(b"RFC822.SIZE", 0)
                if self._refusals[folder, last]:  # one at a time, to find the one that the server cannot give
                    break
            cursor = Cursor(cursor.validity, last, cursor.since)
            yield self._mails(client, folder, cursor.validity, sizes), partial(cursors.put, folder.url, cursor)

    def _cursor(self, folder: _Folder, validity: int, cursors: Cursors) -> Cursor:
        """Where to go on. A cursor that passed over old mail is of no use to a run that wants that mail."""
        since = self._options.since.timestamp() if self._options.since else None
        kept, first_look = cursors.get(folder.url), folder.url not in self._noted
        self._noted.add(folder.url)
        if kept and kept.validity != validity:
            self._say(f"The server has renumbered {folder.url} (a new UIDVALIDITY), so it is read from its start.")
        elif kept and (kept.since is None or (since is not None and kept.since <= since)):
            if first_look:
                self._say(f"Resuming {folder.url} after UID {kept.uid}; --from-start reads it all.")
            return Cursor(validity, kept.uid, since)
        return Cursor(validity, 0, since)

    def _too_old(self, received: datetime | None) -> bool:
        """Only to spare the download. The day is for servers' clocks: `since` is applied to the mail itself."""
        since = self._options.since
        return bool(since and received and received + timedelta(days=1) < since)

    def _mails(
        self, client: IMAPClient, folder: _Folder, validity: int, sizes: dict[int, int]
    ) -> list[Found | Rejected]:
        broken = {uid for uid in sizes if self._refusals[folder, uid] >= MOST_REFUSALS}
        uids = [uid for uid, size in sizes.items() if size <= self._max_bytes and uid not in broken]
        try:
            fetched = _fetch(client, ",".join(map(str, uids)), "FLAGS", "INTERNALDATE", "BODY.PEEK[]") if uids else {}
        except IMAPClientError as error:
            if not _PASSING.search(str(error)):
                self._refusals.update((folder, uid) for uid in uids)
            raise
        mails: list[Found | Rejected] = []
        for uid, size in sizes.items():
            origin, facts = f"{folder.url};UIDVALIDITY={validity}/;UID={uid}", fetched.get(uid, {})  # RFC 5092
            if size > self._max_bytes:
                mails.append(Rejected(origin=origin, cause=too_large(self._max_bytes)))
            elif uid in broken:
                mails.append(Rejected(origin=origin, cause="the server refuses to give this mail"))
            elif raw := facts.get(b"BODY[]"):  # else it was removed meanwhile
                flags = (flag.lower() for flag in facts.get(b"FLAGS", ()) if isinstance(flag, bytes))
                labels = folder.label, *(_FLAGS[flag] for flag in flags if flag in _FLAGS)
                received = facts.get(b"INTERNALDATE")
                mails.append(Found(raw, origin, labels, received=received and int(received.timestamp() * 1000)))
        return mails


def _fetch(client: IMAPClient, uids: str, *items: str) -> dict[int, dict[bytes, Any]]:
    """The library's `fetch` takes no range. Servers add lines of their own, about flags that have changed."""
    kind, lines = client._imap.uid("FETCH", uids, f"({' '.join(items)})")
    if kind != "OK":
        raise IMAPClientError(f"it refused to give mail: {lines[0].decode(errors='replace')}")
    fetched = parse_fetch_response(lines, normalise_times=False, uid_is_key=True)
    return {uid: facts for uid, facts in fetched.items() if b"INTERNALDATE" in facts}


def _reason(error: Exception) -> str:
    return str(getattr(error, "strerror", None) or error).partition("\n")[0][:200]
