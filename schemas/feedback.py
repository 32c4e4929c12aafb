"""People's labels and recipients' actions: the values of `mail.labels` and `mail.actions`."""

from typing import Literal

from msgspec import Struct

ActionName = Literal["read", "reply", "forward", "delete", "spam", "ham", "flag", "move"]


class Label(Struct, kw_only=True, omit_defaults=True):
    """A person's verdict on a template. It pins the template and trains the models."""

    template: str
    category: str
    offer: bool | None = None


class FieldLabel(Struct, kw_only=True, omit_defaults=True):
    """A person's word that a template's `slot` holds a field, or that the template has `lost` the field for good."""

    template: str
    field: str
    slot: str | None = None
    lost: bool = False


class ListedLesson(Struct, kw_only=True, omit_defaults=True):
    """What can be shown of something that a person taught."""

    id: str
    field: str
    type: str  # of its value
    value: str | None = None  # only one that the taught mail did not show
    taught: str  # ISO 8601
    domain: str | None = None  # the sender's, once the catalogue shows it
    domain_key: str  # with which the ids of the sender's templates start
    template: str | None = None  # of a lesson by slot
    slot: str | None = None


class Action(Struct, kw_only=True, omit_defaults=True):
    """Something that a recipient did with the mail whose event has this `id`."""

    template: str
    id: str
    action: ActionName
    folder: str | None = None
