"""People's labels and recipients' actions: the values of `mail.labels` and `mail.actions`."""

from typing import Literal

from msgspec import Struct

ActionName = Literal["read", "reply", "forward", "delete", "spam", "ham", "flag", "move"]


class Label(Struct, kw_only=True, omit_defaults=True):
    """A person's verdict on a template. It pins the template and trains the models."""

    template: str
    category: str
    offer: bool | None = None


class Action(Struct, kw_only=True, omit_defaults=True):
    """Something that a recipient did with the mail whose event has this `id`."""

    template: str
    id: str
    action: ActionName
    folder: str | None = None
