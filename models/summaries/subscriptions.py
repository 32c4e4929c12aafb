"""The table of subscriptions: purchases that come back at even intervals, or that announce their renewal."""

from calendar import monthrange
from collections import defaultdict
from datetime import MAXYEAR, date
from decimal import Decimal
from itertools import pairwise
from typing import Literal, NamedTuple

from ...schemas.summaries import Period, Purchase, Subscription
from .deals import SHIPMENTS, Deal
from .mails import Mailbox, Notification, day_of, iso_day, same_shop
from .names import Name
from .purchases import purchases_by_deal

# Each period's months, and the fewest and most days between two charges: months differ, and banks rest at weekends.
PERIODS: dict[Period, tuple[int, int, int]] = {
    "weekly": (0, 6, 8),
    "monthly": (1, 26, 35),
    "quarterly": (3, 86, 96),
    "half-yearly": (6, 176, 189),
    "yearly": (12, 358, 373),
}
PRICE_RISE = Decimal("1.35")  # a charge that is larger by more than this is for something else
GRACE_DAYS = 10  # after which a charge that never came makes a subscription lapsed
SERIES = 20  # of one shop's latest runs of charges, to which a new charge is compared


class _Charge(NamedTuple):
    day: int
    amount: Decimal
    deal: Deal
    row: Purchase

    @property
    def renews(self) -> int | None:
        return next(filter(None, (day_of(mail.fields.renews_on) for mail in self.deal.charges)), None)


def subscriptions(mailbox: Mailbox) -> list[Subscription]:
    by_shop: defaultdict[tuple[Name, str | None], list[_Charge]] = defaultdict(list)
    for deal, row in purchases_by_deal(mailbox).items():
        if (day := day_of(row.date)) and deal.first.merchant and not row.refunded:
            by_shop[deal.first.merchant[:2], row.currency].append(_Charge(day, Decimal(row.net), deal, row))
    notices = [mail for mail in mailbox.mails if mail.kind == "cancellation" or mail.fields.renews_on]
    runs = [run for charges in by_shop.values() for run in _runs(charges) if _recurs(run)]
    rows = [_subscription(mailbox, run, notices) for run in runs]
    # A renewal may be announced although its first charge is older than the mail that we have.
    announced = {mail.merchant: mail for mail in notices if mail.kind == "bill" and mail.total}
    for mail in announced.values():
        if not any(same_shop(mail, run[-1].deal.first) for run in runs):
            rows.append(_announced(mailbox, mail, notices))
    return sorted(rows, key=lambda row: row.next_date or "")


def _period(days: int) -> Period | None:
    return next((period for period, (_, fewest, most) in PERIODS.items() if fewest <= days <= most), None)


def _runs(charges: list[_Charge]) -> list[list[_Charge]]:
    """Parts one shop's charges into runs with one period, since it may sell several plans and single things too."""
    runs: list[list[_Charge]] = []
    for charge in sorted(charges, key=lambda charge: charge.day):
        fitting = [run for run in runs[-SERIES:] if _continues(run, charge)]
        if run := min(fitting, key=lambda run: abs(run[-1].amount - charge.amount), default=None):
            run.append(charge)
        else:
            runs.append([charge])
    return runs


def _continues(run: list[_Charge], charge: _Charge) -> bool:
    last = run[-1]
    period = _period(charge.day - last.day)
    if period is None or (len(run) > 1 and period != _period(last.day - run[-2].day)):
        return False
    settled = last.renews or (len(run) > 1 and last.amount == run[-2].amount)
    similar = max(last.amount, charge.amount) <= PRICE_RISE * min(last.amount, charge.amount)
    return last.amount == charge.amount or bool(settled and similar)


def _recurs(run: list[_Charge]) -> bool:
    """Two like orders a month apart may be chance. Two like payments for which nothing is shipped hardly are."""
    if run[-1].renews:
        return True
    if len(run) < 2:
        return False
    goods = any(mail.kind in ("order", "booking", *SHIPMENTS) for charge in run for mail in charge.deal.mails)
    return len(run) >= (4 if _period(run[1].day - run[0].day) == "weekly" else 3 if goods else 2)


def _next_day(run: list[_Charge], period: Period) -> int:
    """On the same day of the month; a run that began on the 31st returns to it after February."""
    last = date.fromordinal(run[-1].day)
    year, month = divmod(last.year * 12 + last.month - 1 + PERIODS[period][0], 12)
    if period == "weekly" or year > MAXYEAR:
        return min(run[-1].day + 7, date.max.toordinal())
    at_month_end = last.day == monthrange(last.year, last.month)[1]
    day = max(date.fromordinal(charge.day).day for charge in run[-2:]) if at_month_end else last.day
    return date(year, month + 1, min(day, monthrange(year, month + 1)[1])).toordinal()


def _subscription(mailbox: Mailbox, run: list[_Charge], notices: list[Notification]) -> Subscription:
    last = run[-1]
    gaps = [later.day - earlier.day for earlier, later in pairwise(run)] or [(last.renews or 0) - last.day]
    period = _period(gaps[-1])
    later = [mail for mail in notices if mail.time > last.deal.first.time and same_shop(mail, last.deal.first)]
    announced = [day for mail in later if (day := day_of(mail.fields.renews_on)) and day > last.day]
    next_day = announced[-1] if announced else last.renews or (_next_day(run, period) if period else None)
    status = _status(mailbox, next_day, later)
    mails = [mail for charge in run for mail in charge.deal.mails] + later
    return Subscription(
        **mailbox.row(("subscription", run[0].deal.first.key), mails),
        merchant=last.row.merchant,
        amount=last.row.net,
        currency=last.row.currency,
        period=period,
        next_date=None if status == "cancelled" else iso_day(next_day),
        status=status,
    )


def _announced(mailbox: Mailbox, mail: Notification, notices: list[Notification]) -> Subscription:
    later = [other for other in notices if other.time > mail.time and same_shop(other, mail)]
    return Subscription(
        **mailbox.row(("subscription", mail.merchant), [mail, *later]),
        merchant=mail.shown_merchant,
        amount=format(mail.total, "f"),
        currency=mail.fields.currency,
        period=None,
        next_date=mail.fields.renews_on,
        status=_status(mailbox, day_of(mail.fields.renews_on), later),
    )


def _status(mailbox: Mailbox, due: int | None, later: list[Notification]) -> Literal["active", "lapsed", "cancelled"]:
    if any((mail.kind == "cancellation" and mail.category != "purchase") or _ends_plan(mail) for mail in later):
        return "cancelled"
    return "lapsed" if due and due + GRACE_DAYS < mailbox.today.toordinal() else "active"


def _ends_plan(mail: Notification) -> bool:
    """A shop that also sells goods gives the number of an order that it cancels."""
    return mail.kind == "cancellation" and not mail.fields.order_ids
