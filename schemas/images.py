"""The settings for pictures, the messages of the picture queue, and the records that count and cache pictures.

A picture's name is the keyed hash of its `Image.source`. A picture has *passed the gate* once enough people have
received it, and only then may a record hold its source or its text. Times are in milliseconds.
"""

# ruff: noqa: RUF012 (msgspec copies mutable defaults)

from typing import Annotated, Literal, get_args

from msgspec import Meta, Struct

from .stamp import Extensible

# How a request ended. `read`, `blank` and `cached` had the picture in hand; `small` and `robots` are skips.
Ending = Literal[
    "read",
    "blank",
    "cached",
    "small",
    "robots",
    "forbidden",
    "missing",
    "redirects",
    "huge",
    "slow",
    "corrupt",
    "unreachable",
    "overload",
]
FAILURES: frozenset[Ending] = frozenset(get_args(Ending)) - {"read", "blank", "cached", "small", "robots"}


class ImageSettings(Struct, frozen=True, kw_only=True):
    """Whether and how pictures are read. Each field is also a flag, a MAILSTENCIL_* variable and a TOML key."""

    ocr: Annotated[bool, Meta(description="Read the text in pictures that k people received.")] = True
    fetch_images: Annotated[
        bool, Meta(description="Download pictures whose URL k people, and at least 3, received.")
    ] = False
    fetch_allow: Annotated[
        tuple[str, ...],
        Meta(description="An internal host name, address or network to fetch pictures from. May be repeated."),
    ] = ()
    max_image_mb: Annotated[int, Meta(ge=1, le=100, description="Give up on a picture larger than this.")] = 5


class PictureWanted(Extensible, kw_only=True, tag=True):
    """A picture has passed the gate of a sender domain. A value of `mail.images`."""

    picture: str
    source: str
    domain: str  # its key
    mail: str = ""  # the id of the mail that asked
    origin: str = ""  # of that mail, for an inline picture, whose bytes it holds


class PicturesForgotten(Extensible, kw_only=True, tag=True):
    """Drop all that the queue holds for this sender domain alone. A value of `mail.images`."""

    domain: str


Request = PictureWanted | PicturesForgotten


class PictureIndex(Extensible):
    """The pictures of one sender domain that two or more people received, with the day that each was last seen."""

    counting: dict[str, int] = {}
    passed: dict[str, int] = {}
    queued: str = ""  # its key in the queue of indexes to sweep


class Singleton(Struct, frozen=True, array_like=True):
    """The only recipient so far of a picture, and the template that carried it."""

    recipient: str
    template: str  # the end of its id


class Singletons(Extensible):
    """The latest pictures of one sender domain that only one person received, the oldest first."""

    seen: dict[str, Singleton] = {}
    day: int = 0  # of the latest


class Carrier(Struct, array_like=True):
    """How much of a template's mail carries a picture."""

    before: int  # the template's mails before the first that did
    mails: int = 0


class Picture(Extensible):
    """A picture that several people received: who they are until it passes the gate, and then its text."""

    recipients: list[str] = []  # until it passes
    carriers: dict[str, Carrier] = {}  # by template, until it is read
    lines: list[str] = []
    answered: bool = False
    until: int = 0  # mail after this time asks again, and does not get `lines`; 0 is never


class Job(Extensible, kw_only=True):
    """A picture in the queue."""

    url: str  # where the redirects so far have led, or an inline picture's source
    origin: str = ""
    domains: list[str] = []
    sized: bool = False  # HEAD has been asked
    redirects: int = 0
    failures: int = 0
    since: int = 0
    due: int = 0


class Kept(Extensible):
    """A record that the queue drops at `until`."""

    until: int = 0


class Answer(Kept):
    """The cached outcome of a picture's job, stored under the picture's name."""

    content: str = ""  # the keyed hash of its bytes, if they were read


class Text(Kept):
    """The text that OCR read, stored under the keyed hash of the picture's bytes."""

    lines: list[str] = []


class Host(Kept):
    """The request schedule of one web host."""

    free: int = 0  # when it may be asked again
    backoff: int = 0


class Robots(Kept):
    """The robots.txt of one origin, or how far the fetching of it has come."""

    text: str | None = None
    url: str = ""
    redirects: int = 0
