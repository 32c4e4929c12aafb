"""The address of an IMAP folder or account: `imaps://user@host[:port][/FOLDER]`."""

import re
from typing import NamedTuple
from urllib.parse import quote, unquote

from ...models.errors import CannotRun

_SCHEME = re.compile(r"imaps?://", re.IGNORECASE)
# The user is often an address, and people do not escape its `@`.
_URL = re.compile(r"imaps://([^/]+)@([\w.-]+|\[[\da-f:]+\])(?::(\d{1,5}))?(?:/(.*?)/*)?", re.IGNORECASE)


class ImapUrl(NamedTuple):
    user: str
    host: str
    port: int
    folder: str  # empty for the whole account

    def of(self, folder: str) -> str:
        """The URL of a folder of this account."""
        host = f"[{self.host}]" if ":" in self.host else self.host
        port = "" if self.port == 993 else f":{self.port}"
        return f"imaps://{quote(self.user, safe='')}@{host}{port}/{quote(folder)}"


def is_imap(path: str) -> bool:
    return _SCHEME.match(path) is not None


def parse(text: str) -> ImapUrl:
    """No message repeats the text, which may hold a password."""
    if not text.lower().startswith("imaps:"):
        raise CannotRun("imap:// is not encrypted: use imaps://user@host/FOLDER")
    if ":" in text[len("imaps://") :].rpartition("@")[0].partition("/")[0]:
        raise CannotRun("a password in an imaps:// address shows in process lists: set MAILSTENCIL_IMAP_PASSWORD")
    found = _URL.fullmatch(text)
    if not found or int(found[3] or 0) > 65535 or not unquote(text).isprintable():
        raise CannotRun("an IMAP address has the form imaps://user@host/FOLDER, or imaps://user@host:PORT/FOLDER")
    return ImapUrl(unquote(found[1]), found[2].strip("[]").lower(), int(found[3] or 993), unquote(found[4] or ""))
