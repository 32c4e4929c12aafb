"""The facet that fills in an event's fields and kind."""

from ...schemas.event import Event
from ..facet import Facet, Sighting
from .calendars import read_calendars
from .markup import read_markup


class Extractor(Facet):
    """Fills in an event's fields, their sources and its kind."""

    def see(self, sighting: Sighting, event: Event) -> None:
        shape = sighting.shape
        if shape.json_ld or shape.microdata:
            event.fields, event.kind = read_markup(shape.json_ld + shape.microdata)
        elif shape.calendars:
            event.fields, event.kind = read_calendars(shape.calendars)
        event.field_sources = {name: "markup" for name in event.fields.__struct_fields__ if getattr(event.fields, name)}
