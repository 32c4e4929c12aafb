"""People's labels and recipients' actions: the values of `mail.labels` and `mail.actions`."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

ActionName = Literal["read", "reply", "forward", "delete", "spam", "ham", "flag", "move"]
AUTHOR_LENGTH = 200


class Label(Struct, kw_only=True, omit_defaults=True):
    """A person's verdict on a template. It pins the template and trains the models."""

    template: str
    category: str
    offer: bool | None = None
    author: Annotated[str, Meta(max_length=AUTHOR_LENGTH)] | None = None  # who gave it, in any form that you like
    new_category: bool = False  # the category is meant as a new one, and is no typing error


class LabelRemoval(Struct, kw_only=True):
    """Takes back a template's label, and all that the models learned from it."""

    template: str
    remove: bool

    def __post_init__(self) -> None:
        if not self.remove:
            raise ValueError("`remove` must be true")


class ListedLabel(Struct, kw_only=True):
    """A label that is in force."""

    template: str
    category: str
    offer: bool | None = None
    time: str | None = None  # ISO 8601; None for a label that release 0.1.0 took
    author: str | None = None
    domain: str | None = None  # the sender's, if the catalogue shows the template
    subject: str | None = None  # masked, as there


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


AnyLabel = Label | LabelRemoval | FieldLabel  # the value of a `mail.labels` record
