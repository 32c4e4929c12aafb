"""Finds the alerts by which a bank reports one payment twice: when it is pending, and again when it is posted."""

import re

from ..languages import word_lists
from ..values.normalise import any_of, plain
from .deals import MOST, same_currency, same_money
from .mails import Notification
from .names import name_of, same_name

POSTED_DAYS = 7  # within which a pending payment is posted
_PENDING, _POSTED = (re.compile(any_of(map(plain, word_lists("summaries")[name]))) for name in ("pending", "posted"))


def earlier_reports(alerts: list[Notification]) -> dict[Notification, Notification]:
    """Takes one sender's alerts, oldest first. Gives, for each that reports a payment again, the first report."""
    firsts: dict[Notification, Notification] = {}
    single: list[Notification] = []
    for alert in alerts:
        single = [other for other in single[-MOST:] if alert.day - other.day <= POSTED_DAYS]
        found = [other for other in single if same_name(other.merchant, alert.merchant) and _repeats(other, alert)]
        if found:
            firsts[alert] = min(found, key=lambda other: other.total != alert.total)
            single.remove(firsts[alert])
        else:
            single.append(alert)
    return firsts


def _repeats(first: Notification, later: Notification) -> bool:
    """Two payments alike get the same subject. A tip, or the end of a hold, may change the amount that is posted."""
    if len({first.fields.account, later.fields.account} - {None}) > 1:
        return False
    if same_money(first, later):
        return _wording(first) != _wording(later)
    return same_currency(first, later) and _is_pending(first) and not _is_pending(later) and _says(_POSTED, later)


def _wording(alert: Notification) -> list[str]:
    return [word for word in name_of(alert.subject) if word.isalpha() and word not in alert.merchant]


def _is_pending(alert: Notification) -> bool:
    return _says(_PENDING, alert) and not _says(_POSTED, alert)


def _says(words: re.Pattern[str], alert: Notification) -> bool:
    return bool(words.search(" ".join(_wording(alert))))
