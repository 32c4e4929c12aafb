import pytest

from mailstencil.models.fields.calendars import read_calendars


def calendar(*event, zone="", method="REQUEST"):
    lines = ["BEGIN:VCALENDAR", f"METHOD:{method}", *zone.split(), "BEGIN:VEVENT", "SUMMARY:Rehearsal", *event]
    return "\r\n".join([*lines, "END:VEVENT", "END:VCALENDAR"])


def zone(winter="FREQ=YEARLY;BYDAY=-1SU;BYMONTH=10", summer="FREQ=YEARLY;BYDAY=-1SU;BYMONTH=3"):
    return f"""BEGIN:VTIMEZONE TZID:Ours
        BEGIN:STANDARD DTSTART:16010101T030000 TZOFFSETFROM:+0200 TZOFFSETTO:+0100 RRULE:{winter} END:STANDARD
        BEGIN:DAYLIGHT DTSTART:16010101T020000 TZOFFSETFROM:+0100 TZOFFSETTO:+0200 RRULE:{summer} END:DAYLIGHT
        END:VTIMEZONE"""


def event_of(*lines, **more):
    return read_calendars([calendar(*lines, **more)])[0].events[0]


@pytest.mark.parametrize(
    ("local", "offset"),
    [
        ("20260115T100000", "+01:00"),
        ("20260329T013000", "+01:00"),
        ("20260329T033000", "+02:00"),
        ("20261025T090000", "+01:00"),
    ],
)
@pytest.mark.parametrize(
    "summer",
    [
        "FREQ=YEARLY;BYDAY=-1SU;BYMONTH=3",
        "freq=yearly;byday=su;bymonth=3;bysetpos=-1",
        "FREQ=YEARLY;BYMONTH=3;BYDAY=SU;BYMONTHDAY=25,26,27,28,29,30,31",
    ],
)
def test_a_defined_zone_changes_its_clocks(local, offset, summer):
    assert event_of(f"DTSTART;TZID=Ours:{local}", zone=zone(summer=summer)).starts.endswith(offset)


def test_a_rule_ends():
    ended = zone(summer="FREQ=YEARLY;BYDAY=-1SU;BYMONTH=3;UNTIL=20100328T010000Z")
    assert event_of("DTSTART;TZID=Ours:20260701T100000", zone=ended).starts.endswith("+01:00")


@pytest.mark.parametrize(
    "rule",
    [
        "FREQ=SECONDLY",
        "FREQ=MINUTELY;COUNT=999999999999",
        "FREQ=DAILY;BYMONTH=2;BYMONTHDAY=30",
        "FREQ=YEARLY;BYMONTH=2;BYMONTHDAY=30",
        "FREQ=YEARLY;INTERVAL=0;BYMONTH=99999999999999999999",
        "FREQ=YEARLY;BYDAY=SU;BYSETPOS=-400;UNTIL=0000",
        "FREQ=YEARLY;BYSECOND=" + ",".join(map(str, range(60))),
    ],
)
def test_no_rule_is_expanded(rule):
    event = event_of("DTSTART;TZID=Ours:20260601T100000", f"RRULE:{rule}", zone=zone(winter=rule))
    assert event.starts == "2026-06-01T10:00:00+02:00"


def test_a_zone_stays_in_its_calendar():
    assert event_of("DTSTART;TZID=Ours:20260601T100000", zone=zone()).starts == "2026-06-01T10:00:00+02:00"
    assert event_of("DTSTART;TZID=Ours:20260601T100000").starts == "2026-06-01T10:00:00"
    other = zone().replace("+0200", "-0500")
    assert event_of("DTSTART;TZID=Ours:20260601T100000", zone=other).starts == "2026-06-01T10:00:00-05:00"


@pytest.mark.parametrize(
    ("name", "offset"),
    [
        ("Tokyo Standard Time", "+09:00"),
        ('"Pacific Standard Time"', "-07:00"),
        ("/vendor.example/2005_1/America/New_York", "-04:00"),
        ("europe/lisbon", "+01:00"),
        ("../../nowhere", ""),
    ],
)
def test_a_zone_by_name(name, offset):
    assert event_of(f"DTSTART;TZID={name}:20260601T100000").starts == "2026-06-01T10:00:00" + offset


@pytest.mark.parametrize(
    ("start", "end", "ends"),
    [
        ("DTSTART;VALUE=DATE:20260610", "DTEND;VALUE=DATE:20260613", "2026-06-12"),
        ("DTSTART;VALUE=DATE:20260610", "DTEND;VALUE=DATE:20260610", "2026-06-10"),
        ("DTSTART;VALUE=DATE:20260610", "DURATION:P1W", "2026-06-16"),
        ("dtstart:20260610t230000z", "duration:pt90m", "2026-06-11T00:30:00+00:00"),
        ("DTSTART;TZID=Ours:20260328T200000", "DURATION:P1D", "2026-03-29T20:00:00+02:00"),
        ("DTSTART;TZID=Ours:20260328T200000", "DURATION:PT24H", "2026-03-29T21:00:00+02:00"),
        ("DTSTART:20260610T100000", "DURATION:P99999999999W", None),
        ("DTSTART:20260610T100000", "DTEND:later", None),
    ],
)
def test_the_end(start, end, ends):
    assert event_of(start, end, zone=zone()).ends == ends


def test_an_alarm_lends_nothing_to_its_event():
    event = event_of("BEGIN:VALARM", "SUMMARY:Wake up", "DURATION:PT5M", "END:VALARM", "DTSTART:20260610T100000")
    assert (event.name, event.starts, event.ends) == ("Rehearsal", "2026-06-10T10:00:00", None)


def test_one_cancelled_date_of_a_series_cancels_nothing_else():
    off = ("END:VEVENT", "BEGIN:VEVENT", "DTSTART:20260617T100000", "STATUS:cancelled")
    fields, kind = read_calendars([calendar("DTSTART:20260610T100000", *off)])
    assert ([event.starts for event in fields.events], kind) == (["2026-06-10T10:00:00"], None)
    assert read_calendars([calendar(method="cancel")])[1] == "cancellation"
