"""Chooses the versions of the models to keep, so that a burst of labels does not flush those from before it."""

from collections.abc import Sequence
from itertools import pairwise

from ...schemas.mail import DAY
from ...schemas.versions import Version

# Each takes one to three megabytes.
LATEST = 12
IN_LAST_DAY = 24  # more, spread over that day
DAYS = 30


def kept_versions(versions: Sequence[Version], current: str | None, now: int) -> list[Version]:
    """The latest versions, some of the last day, the last of each day for a month, the one in use, and their bases."""
    older = [one for one in versions[:-LATEST] if not one.held]
    recent = [one for one in older if now - one.time <= DAY]
    while len(recent) > IN_LAST_DAY:  # drop the one that served for the shortest time, but never the first
        del recent[min(range(1, len(recent) - 1), key=lambda at: (recent[at + 1].time - recent[at].time, -at))]
    # A version's age counts from when the next replaced it: one that served for months is worth going back to.
    served = [one for one in versions if not one.held]
    ends = {one.version: after.time for one, after in pairwise(served)}
    daily = {one.time // DAY: one for one in older if now - ends.get(one.version, now) <= DAYS * DAY}
    kept = [*versions[-LATEST:], *recent, *daily.values(), *(one for one in versions if one.version == current)]
    names = {name for one in kept for name in (one.version, one.base)}
    return [one for one in versions if one.version in names]
