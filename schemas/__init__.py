"""Every record that crosses a boundary or is stored. Only the names listed here are public."""

from .event import Attachment, Event
from .feedback import Action, Label
from .fields import Fields
from .settings import Settings

__all__ = ["Action", "Attachment", "Event", "Fields", "Label", "Settings"]
