"""Every record that crosses a boundary or is stored. Only the names listed here are public."""

from .catalogue import Entry
from .event import Attachment, Event
from .feedback import Action, Label
from .fields import Fields, Flight, Item, Journey, Occasion, Slot, Stay
from .images import ImageSettings
from .mail import Rejected
from .settings import Settings

__all__ = [
    "Action",
    "Attachment",
    "Entry",
    "Event",
    "Fields",
    "Flight",
    "ImageSettings",
    "Item",
    "Journey",
    "Label",
    "Occasion",
    "Rejected",
    "Settings",
    "Slot",
    "Stay",
]
