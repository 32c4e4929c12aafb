"""A show, a table or an appointment: when it starts, what it is called, and where it is."""

from datetime import date, timedelta

from ....schemas.fields import Occasion
from ....schemas.shape import BOLD, LARGE
from .captions import labelled
from .clues import TIME, Clue, Sheet
from .days import dated
from .names import LONGEST, announced, in_subject, is_plain, labelled_text

OPENING = 30  # lines in which a mail says what it is about
NEAR = 3  # lines between a date and its time, or the title above them
UNLABELLED = 3  # days; a mail with more, none of them labelled, is a programme and no booking


def read_events(sheet: Sheet) -> list[Occasion]:
    clues = labelled(sheet, sheet.dates_and_times())
    times = [clue for clue in clues if clue.kind == TIME]
    days = [(clue, day) for clue, day in dated(sheet, clues) if not clue.labels & {"depart", "arrive", "check_out"}]
    sent = sheet.page.sent()

    def fit(entry: tuple[Clue, date]) -> float:
        clue, day = entry
        line, timed = sheet.lines[clue.line], _times_of(sheet, clue, times)
        is_new = "new" in line.lists or "new" in sheet.lines[clue.line - 1].lists
        score = 2 * ("when" in clue.labels) + 2 * bool(timed) + is_new - 2 * clue.old - (not clue.line) - clue.line / 50
        return score - 4 * bool(sent and day < sent - timedelta(days=1)) - (day == sent) - (len(line.text) > 200)

    if not days:
        return []
    clue, day = max(days, key=fit)
    if "when" not in clue.labels:
        is_booked = any("appointment" in line.lists for line in sheet.lines[:OPENING])
        if not is_booked or len({day for _, day in days}) > UNLABELLED or fit((clue, day)) < -2:
            return []
    own = _times_of(sheet, clue, times) or [one for one in times if "when" in one.labels]
    event = Occasion(name=_name(sheet, clue), starts=str(day), location=labelled_text(sheet, "venue"))
    if own:
        event.starts = f"{day}T{own[0].value}"
        following = times[times.index(own[0]) + 1 :][:1]
        if following and _is_end(sheet, own[0], following[0]):
            event.ends = f"{day + timedelta(days=following[0].value < own[0].value)}T{following[0].value}"
    return [event]


def _times_of(sheet: Sheet, day: Clue, times: list[Clue]) -> list[Clue]:
    """The times near a date, the likeliest start first. That of the doors serves only where there is no other."""
    near = [one for one in times if -1 <= one.line - day.line <= NEAR and bool(one.line) == bool(day.line)]
    near = [
        one for one in near if "issued" not in one.labels and (one.line == day.line or not sheet.lines[one.line].dates)
    ]
    return sorted(
        near,
        key=lambda one: ("side" in one.labels, one.line != day.line, "when" not in one.labels, one.line < day.line),
    )


def _is_end(sheet: Sheet, starts: Clue, other: Clue) -> bool:
    line = sheet.lines[starts.line]
    between = [word for word in line.words if starts.end <= word.start < other.start]
    is_until = (
        other.line == starts.line and other.start - starts.end < 8 and any("to" in word.lists for word in between)
    )
    return is_until or sheet.is_range(starts, other)


def _name(sheet: Sheet, day: Clue) -> str | None:
    """By its label, by words such as "your tickets for", or else a title above the date."""
    if name := labelled_text(sheet, "event"):
        return name
    spoken = next(announced(sheet, OPENING), None)
    for number in range(day.line - 1, max(day.line - NEAR - 1, 0), -1):
        line, text = sheet.lines[number], sheet.text(number)
        if spoken and text.startswith(spoken) and len(text) <= LONGEST and text[-1] not in ".!":
            return text
        is_title = sheet.page.marks(number) & (BOLD | LARGE) and 0 < len(text) <= LONGEST and text[-1] not in ".,:!"
        if not spoken and is_title and not is_plain(line) and not line.lists & {"appointment", "when"}:
            return text
    return spoken or in_subject(sheet)
