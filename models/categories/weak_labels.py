"""Derives training labels without a person, from schema.org markup and from rules that are seldom wrong."""

from collections import Counter

from ...schemas.learning import LabelSource
from ...schemas.shape import Shape
from .mail_features import MailFeatures
from .phrases import Found
from .symbols import MARKUP

LEAST_PHRASES = 3
RULED = ("purchase", "finance", "travel", "service", "event", "marketing", "other")


def weak_label(shape: Shape, extracted: MailFeatures) -> tuple[str, LabelSource] | None:
    """Return a category and its source, or None if the mail gives no clear evidence."""
    marked = {MARKUP[name] for name in extracted.markup}
    if len(marked) == 1:
        return marked.pop(), "markup"
    if marked or "in-reply-to" in shape.headers:
        return None
    subject = _strong(extracted.phrases["subject"])
    body = _strong(extracted.phrases["body"])
    if any("METHOD:REQUEST" in calendar for calendar in shape.calendars) and set(subject + body) <= {"event"}:
        return "event", "rule"
    # The subject names one category, and the body agrees at length and names no other.
    if len(subject) == 1 and set(body) == set(subject) and body.total() >= LEAST_PHRASES:
        return next(iter(subject)), "rule"
    return None


def _strong(phrases: Found) -> Counter[str]:
    return Counter(topic for names in phrases.values() for topic in RULED if f"{topic} strong" in names)
