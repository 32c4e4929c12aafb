"""Reads flights, journeys, stays and events from the text of a mail. docs/trips.md describes the method."""

from typing import Literal

from ....schemas.fields import Fields
from ..page import Find, Found, Page, by_forms
from ..vocabulary import CUES
from .clues import Clue, Sheet, read_line
from .events import read_events
from .flights import read_flights
from .journeys import read_car, read_journeys
from .stays import read_stays
from .words import find_words

__all__ = ["read_trips", "speaks_of_trip"]

OPENING = 12  # lines that say what a mail is about; offers of cars and hotels come later
FAINT = 5  # below this weight, words of travel in another kind of mail are chance
CLEAR = 7  # the weight of a mode that the subject or the sender names, or several lines of the opening
_Mode = Literal["air", "train", "bus", "ferry", "car", "lodging"]
_MODES: tuple[_Mode, ...] = ("air", "train", "bus", "ferry", "car", "lodging")
_TRIP_CUES = CUES["air"] | CUES["lodging"]
_BOOKED = CUES["booking"] | CUES["check-in"]


def read_trips(page: Page, category: str, fields: Fields) -> Found:
    """Fill in `flights`, `journeys`, `stays` and `events`. Returns the places of the flights' numbers.

    Outside `travel` and `event`, a mail is read only if its words speak of a booked trip, and only whole legs count.
    """
    is_travel = category == "travel"
    if not is_travel and category != "event" and not _may_be_trip(page, category):
        return {}
    sheet = Sheet(page)
    weights = _weights(sheet)
    mode = max(weights, key=weights.__getitem__) if any(weights.values()) else None
    if not is_travel and category != "event" and max(weights.values()) < FAINT and not _is_appointment(page):
        return {}
    numbers: list[Clue] = []
    if weights["air"] or (is_travel and mode not in ("train", "bus", "ferry")):
        flights, numbers = read_flights(sheet, whole_only=not is_travel or mode not in ("air", None))
        is_coded = any(flight.number and not flight.number.isdecimal() for flight in flights)
        if mode not in ("train", "bus", "ferry") or (is_coded and sheet.lists["flight"]):
            fields.flights = flights
    is_beside = bool(fields.flights) or not is_travel or mode not in ("lodging", None)  # lodging is not the topic
    if (weights["lodging"] and not is_beside) or (sheet.lists["check_out"] and (is_travel or weights["lodging"])):
        fields.stays = read_stays(sheet, labelled_only=is_beside)
    if weights["car"] and sheet.lists["pick_up"] and (is_travel or mode == "car"):
        fields.journeys = read_car(sheet)
    if not (fields.flights or fields.journeys or fields.stays):
        if mode in ("train", "bus", "ferry") and (is_travel or weights[mode] >= CLEAR):
            fields.journeys = read_journeys(sheet, mode)
        elif is_travel and mode is None and sheet.lists["station"]:
            fields.journeys = read_journeys(sheet, "train")
        if not fields.journeys and (category == "event" or (mode is None and _is_appointment(page))):
            fields.events = read_events(sheet)
    finds = [Find("flight", clue.line, (clue.start, clue.end), 0) for clue in numbers]
    return {"flights": finds} if fields.flights and finds else {}


def speaks_of_trip(text: str) -> bool:
    """Whether a short text names a way to travel, or lodging."""
    return any(not word.lists.isdisjoint(_MODES) for word in find_words(text))


def _may_be_trip(page: Page, category: str) -> bool:
    if category in ("marketing", "personal"):
        return bool(page.cues & _TRIP_CUES and page.forms[0].cues & _BOOKED)
    subject = read_line(page.forms[0].text)
    if not subject.lists.isdisjoint(_MODES) or _is_appointment(page):
        return True
    return bool(page.cues & _TRIP_CUES) and _dwells_on_trip(page)


@by_forms
def _dwells_on_trip(page: Page) -> bool:
    """One "terminal" or "guest" is chance. A trip has such words in several lines, and dates or times."""
    lines = sum(bool(form.cues & _TRIP_CUES) for form in page.forms)
    return lines >= 2 and (bool(page.cues & _BOOKED) or any("0:00" in form.text for form in page.forms))


def _is_appointment(page: Page) -> bool:
    """Whether the subject has words such as "your reservation at"."""
    return any(word.lists >= {"appointment", "named_after"} for word in read_line(page.forms[0].text).words)


def _weights(sheet: Sheet) -> dict[_Mode, int]:
    """How much a mail speaks of each way to travel, and of lodging. Its sender and its opening count most."""
    sender = read_line(sheet.page.shape.sender_name[:100]).lists
    return {mode: weight + 4 * (mode in sender) for mode, weight in sheet.once(_text_weights).items()}


def _text_weights(sheet: Sheet) -> dict[_Mode, int]:
    opening = [name for line in (sheet.lines[0], sheet.lines[0], *sheet.lines[:OPENING]) for name in line.lists]
    return {mode: min(sheet.lists[mode], 8) + 2 * opening.count(mode) for mode in _MODES}
