"""Every record that crosses a boundary or is stored. Only the names listed here are public."""

from .catalogue import Entry, SlotEntry
from .event import Attachment, Event
from .feedback import Action, FieldLabel, Label, LabelRemoval, ListedLabel, ListedLesson
from .fields import Fields, Flight, Item, Journey, Occasion, Slot, Stay
from .images import ImageSettings
from .mail import Rejected
from .settings import Settings
from .summaries import Bill, Coupon, Parcel, Purchase, Subscription, Trip

__all__ = [
    "Action",
    "Attachment",
    "Bill",
    "Coupon",
    "Entry",
    "Event",
    "FieldLabel",
    "Fields",
    "Flight",
    "ImageSettings",
    "Item",
    "Journey",
    "Label",
    "LabelRemoval",
    "ListedLabel",
    "ListedLesson",
    "Occasion",
    "Parcel",
    "Purchase",
    "Rejected",
    "Settings",
    "Slot",
    "SlotEntry",
    "Stay",
    "Subscription",
    "Trip",
]
