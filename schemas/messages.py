"""The messages that may change a sender domain's state. On Kafka, they all travel through `mail.shapes`."""

from msgspec import Struct

from .extraction import Lesson
from .feedback import Action, FieldLabel, Label
from .shape import Shape


class Notice(Struct, kw_only=True, omit_defaults=True, tag=True):
    """A message that is not a mail."""

    origin: str = ""
    time: int = 0  # as Mail.time
    domain: str | None = None  # the key of the sender domain that it is for; None goes to every partition


class Tick(Notice, kw_only=True):
    """Time has passed: expire what is due."""


class Forget(Notice, kw_only=True):
    """Remove all state of `domain`, or every trace of `recipient` (a keyed hash)."""

    recipient: str | None = None


class Labelled(Notice, kw_only=True):
    """A person has labelled a template."""

    label: Label


class Unlabelled(Notice, kw_only=True):
    """A person has taken back a template's label."""

    template: str


class FieldLabelled(Notice, kw_only=True):
    """A person has said which slot holds a field, or has accepted its loss."""

    label: FieldLabel


class Taught(Notice, kw_only=True):
    """A person has taught fields from a mail of `domain`. The mail does not travel."""

    lessons: list[Lesson]


class Untaught(Notice, kw_only=True):
    """Remove the lesson of `domain` that has this id."""

    lesson: str


class Acted(Notice, kw_only=True):
    """A recipient has acted on a mail."""

    action: Action


class PictureRead(Notice, kw_only=True):
    """The result of fetching and reading a picture that passed the gate of `domain`."""

    picture: str
    lines: list[str] = []  # none if it is blank, or could not be had
    until: int = 0  # mail after this time must ask again; 0 is never


Message = Shape | Tick | Forget | Labelled | Acted | PictureRead | FieldLabelled | Taught | Untaught | Unlabelled
