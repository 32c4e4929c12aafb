"""Every record that crosses a boundary or is stored. Only the names listed here are public."""

from .catalogue import Entry
from .event import Attachment, Event
from .feedback import Action, Label
from .fields import Fields, Flight, Item, Occasion, Stay
from .mail import Rejected
from .settings import Settings

__all__ = [
    "Action",
    "Attachment",
    "Entry",
    "Event",
    "Fields",
    "Flight",
    "Item",
    "Label",
    "Occasion",
    "Rejected",
    "Settings",
    "Stay",
]
