"""The tasks that the picture queue gives its caller, and the replies that come back. None of them is stored."""

from dataclasses import dataclass
from typing import Literal

from ...schemas.images import Ending


@dataclass(frozen=True, slots=True)
class Call:
    """Make one HTTP request, and follow no redirect."""

    picture: str
    method: Literal["HEAD", "GET"]
    url: str
    wanted: str  # the picture's own URL, whose host waits for this call
    robots: bool = False  # `url` is the robots.txt that rules `wanted`


@dataclass(frozen=True, slots=True)
class Extract:
    """Get an inline picture's bytes from the mail at `origin`."""

    picture: str
    source: str
    origin: str


@dataclass(frozen=True, slots=True)
class Recognise:
    """Read the text in a picture's bytes."""

    picture: str
    content: bytes


@dataclass(frozen=True, slots=True)
class Reply:
    """The result of any task."""

    failure: Ending | None = None  # with one, nothing else is set
    status: int = 200
    body: bytes = b""
    length: int = 0  # Content-Length, where there is one
    location: str = ""  # absolute
    retry_after: int = 0  # milliseconds
    lines: tuple[str, ...] = ()

    @property
    def is_redirect(self) -> bool:
        return self.status in (301, 302, 303, 307, 308) and bool(self.location)

    @property
    def is_transient(self) -> bool:
        """Whether the status reports a temporary failure, which is worth a retry."""
        return self.status in (408, 429) or self.status >= 500


Task = Call | Extract | Recognise
