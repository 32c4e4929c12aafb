"""Builds the catalogue entry of a template from its stored records, and counts its mails by day."""

from collections.abc import Sequence
from datetime import UTC, datetime
from functools import lru_cache
from typing import cast

from ...schemas.catalogue import Entry, Status
from ...schemas.mail import DAY
from ...schemas.shape import Shape
from ...schemas.templates import Audience, Head, MaskedSample, Members, Traffic
from ..facet import Context, Facet, template_key
from ..privacy import gate
from ..state import State
from .records import head_of, m_clusters

TRAFFIC_DAYS = 300
EARLIEST = "1990"  # an earlier Date is a clock that was never set


def entry(context: Context, facets: Sequence[Facet], template: str) -> Entry | None:
    """Return a template's entry, or None if it is not in the catalogue. Changes no state."""
    state = context.state
    head = head_of(state, template)
    if not head or not head.past_k:
        return None
    if any(facet.withholds(head.merged_into or template) for facet in facets):
        return None
    masked = state.load(template_key(template, "face"), MaskedSample)
    members = state.load(template_key(template, "members"), Members)
    traffic = traffic_of(state, template, head)
    found = Entry(
        template=template,
        domain=masked.domain,
        sender=masked.sender,
        sender_name=masked.sender_name,
        subject=masked.subject,
        sample=list(masked.sample),
        mails=head.mails,
        reach=min(head.mails, gate.reach(state.load(template_key(template, "audience"), Audience), head.recipients)),
        first_seen=_moment(head.first_seen),
        last_seen=_moment(head.last_seen),
        first_sent=traffic.first,
        last_sent=max(traffic.days, default=""),
        traffic=dict(sorted(traffic.days.items())),
        status="merged" if head.merged_into else cast(Status, masked.status),
        merged_into=head.merged_into,
        split_from=masked.split_from,
        redesign_of=masked.redesign_of,
        m_clusters=m_clusters(state, template),
        stripped_count=len(members.stripped),
        x_cluster_count=len(members.x_clusters),
    )
    if not head.merged_into:
        for facet in facets:
            facet.describe(found)
    return found


def count_day(state: State, template: str, head: Head, shape: Shape) -> None:
    """Count a mail under the day of its Date header, but not after its arrival. Undated mail is left out."""
    if not shape.date or shape.date < EARLIEST:
        return
    day = min(shape.date[:10], _day(shape.time // DAY))
    if day != head.day:
        if head.day_mails:
            add_traffic(state.edit(template_key(template, "traffic"), Traffic), {head.day: head.day_mails}, head.day)
        head.day, head.day_mails = day, 0
    head.day_mails += 1


def add_traffic(traffic: Traffic, days: dict[str, int], first: str) -> None:
    """Add daily mail counts. Days before the latest TRAFFIC_DAYS are summed by month, which bounds the record."""
    traffic.first = min(traffic.first or first, first or traffic.first)
    for day, mails in days.items():
        traffic.days[day] = traffic.days.get(day, 0) + mails
    if len(traffic.days) > TRAFFIC_DAYS:
        for day in sorted(traffic.days)[:-TRAFFIC_DAYS]:
            if not day.endswith("-01"):
                month = f"{day[:8]}01"
                traffic.days[month] = traffic.days.get(month, 0) + traffic.days.pop(day)


def sent_before(state: State, template: str, head: Head, time: int) -> bool:
    """Whether a mail of the template is dated earlier than the day of `time`."""
    return "" < traffic_of(state, template, head).first < _day(time // DAY)


def traffic_of(state: State, template: str, head: Head) -> Traffic:
    """Return a template's daily mail counts, including those that are still buffered in its head."""
    stored = state.load(template_key(template, "traffic"), Traffic)
    traffic = Traffic(days=dict(stored.days), first=stored.first)
    if head.day_mails:
        add_traffic(traffic, {head.day: head.day_mails}, head.day)
    return traffic


@lru_cache(maxsize=64)
def _day(number: int) -> str:
    return _moment(number * DAY)[:10]


def _moment(time: int) -> str:
    # A producer may stamp a record with any number; the year 9999 is as far as a date goes.
    return datetime.fromtimestamp(min(max(time // 1000, 0), 253_402_300_799), UTC).isoformat()
