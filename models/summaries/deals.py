"""A deal is all the mail about one order, booking, bill or payment. This module says what a deal came to."""

from bisect import bisect_left, bisect_right, insort
from collections import defaultdict
from collections.abc import Hashable
from decimal import Decimal
from operator import itemgetter

from .mails import Notification, chronological, day_of
from .names import describes

ORDERS = ("order", "booking")
SHIPMENTS = ("shipment", "delivery")
# A later total of at least this share of the first restates it: an amended order, a fare with a tip. A smaller one is
# a part of an order, or an extra to a booking. A choice, like the spans of days in this package, and not a measurement.
RESTATED = Decimal("0.6")
TIPPED = Decimal("1.35")  # a card that was charged up to this many times the receipt's total paid a tip or tax on top
ZERO = Decimal(0)


class Deal:
    """The mail about one order, booking, bill or payment."""

    __slots__ = ("alerts", "bills", "cancellations", "charges", "doubts", "first", "mails", "refunds")

    def __init__(self, first: Notification) -> None:
        self.first = first
        self.mails: list[Notification] = []  # all of them; the lists below say what part each plays
        self.charges: list[Notification] = []  # the shop's orders, bookings and receipts
        self.bills: list[Notification] = []
        self.alerts: list[Notification] = []  # of money going out
        self.cancellations: list[Notification] = []
        self.refunds: list[list[Notification]] = []  # each refund, with all the mails that report it
        self.doubts: list[Deal] = []  # deals that may be this one

    def doubt(self, other: "Deal") -> None:
        self.doubts.append(other)
        other.doubts.append(self)

    def has(self, *kinds: str) -> bool:
        return any(mail.kind in kinds for mail in self.charges)

    def reported_by(self, domain: str) -> list[Decimal]:
        """The amounts that one bank or wallet says were paid."""
        return [alert.total for alert in self.alerts if alert.total and alert.domain == domain]

    def payment(self) -> Notification | None:
        """The first mail that shows a bill as paid."""
        paid = [mail for mail in self.charges if mail.kind == "payment" or self._receipts_bill(mail)]
        return min(paid + self.alerts, key=chronological, default=None)

    def _receipts_bill(self, mail: Notification) -> bool:
        """What reads like an order, but comes days after a bill that opened the deal, is that bill's receipt."""
        return self.first.kind == "bill" and mail.time > self.first.time + 1 and same_money(mail, self.first)

    def paid_to(self, alert: Notification) -> bool:
        """Whether the alert's payee is this deal's shop, or the wallet that it was paid through."""
        payee = alert.merchant
        return any(
            describes(payee, mail.merchant)
            or describes(payee, mail.sender)
            or (mail.is_alert and describes(mail.merchant, payee))
            for mail in (self.first, *self.alerts)
        )

    def spend(self) -> tuple[Decimal, Notification] | None:
        """What was paid before any refund, and the mail that gives its day and currency. None if no money moved."""
        paid = [mail for mail in self.charges if mail.total and (mail.fields.direction == "out" or self._owed(mail))]
        if paid:
            # A lower total whose difference is refunded would count that refund twice.
            refunds = {reports[0].total for reports in self.refunds}
            total = paid[0].total or ZERO
            later = [mail for mail in paid[1:] if total - (mail.total or ZERO) not in refunds]
            return self._as_charged(_restated([paid[0], *later]), paid[0]), paid[0]
        if alerts := [mail for mail in self.alerts if mail.total and mail.domain == self.alerts[0].domain]:
            return sum(filter(None, (mail.total for mail in alerts)), ZERO), alerts[0]
        if self.bills:
            payment, billed = self.payment(), self.bills[-1].total
            return (billed, payment) if payment and billed else None
        # Without its order, a shipping notice is the only word of a purchase. Each repeats the total, or gives a part.
        notices = {mail.total: mail for mail in self.mails[::-1] if mail.kind in SHIPMENTS and mail.total}
        spent = [mail for mail in notices.values() if mail.fields.direction != "in" and len(mail.fields.order_ids) == 1]
        return (_restated(spent[::-1]), spent[-1]) if spent else None

    def _as_charged(self, total: Decimal, source: Notification) -> Decimal:
        """The card knows better where it paid somewhat more, or paid for a booking and again for its change."""
        if not self.alerts or not all(same_currency(alert, source) for alert in self.alerts):
            return total
        amounts = self.reported_by(self.alerts[0].domain)
        charged = sum(amounts, ZERO)
        tipped = len(amounts) == 1 and charged <= TIPPED * total
        return max(total, charged) if tipped or (len(amounts) > 1 and self.has("booking")) else total

    def _owed(self, mail: Notification) -> bool:
        """An order is a spend as soon as it is placed. A booking that is paid on arrival is none until it is paid."""
        return mail.kind == "order" or bool(self.alerts and mail.kind == "booking")

    def currency(self, source: Notification) -> str | None:
        """The source's currency, unless that is a guess and another mail with the same amount states one."""
        stating = (mail for mail in (source, *self.mails) if mail.total == source.total and not mail.currency_assumed)
        return next(stating, source).fields.currency

    def refunded(self, paid: Decimal, source: Notification) -> Decimal:
        """How much of what was paid came back, or was never taken because of a cancellation."""
        back = sum((self._worth(reports, paid, source) for reports in self.refunds), ZERO)
        latest = max((mail.time for mail in self.charges if mail.kind in ORDERS), default=0)
        for mail in self.cancellations:
            if mail.time < latest or any(one.time >= mail.time - 1 for reports in self.refunds for one in reports):
                continue  # it was booked anew, or a refund says what came back
            charged = [alert for alert in self.alerts if same_currency(alert, source)]
            if len(charged) == 1 and charged[0].time > mail.time and (kept := charged[0].total) and kept < paid:
                return min(back + paid - kept, paid)  # the card was charged for what was left
            if mail.fields.flights and len(mail.fields.flights) < len(self.first.fields.flights):
                continue  # the other legs stand
            if mail.total and mail.total < paid:
                if self.has("booking"):
                    return paid - mail.total  # the fee that was kept
                shipped = any(later.total == mail.total for later in self.mails if later.kind in SHIPMENTS)
                back += paid - mail.total if shipped else mail.total  # the new total, or the items that were struck
            elif not any(later.kind in SHIPMENTS and later.time > mail.time for later in self.mails):
                return paid
        return min(back, paid)

    def _worth(self, reports: list[Notification], paid: Decimal, source: Notification) -> Decimal:
        """A refund in the currency of the purchase. The card's own charge gives the rate for one in another."""
        for report in reports:
            if report.total and same_currency(report, source):
                return report.total
        for alert in self.alerts:
            if alert.total and reports[0].total and same_currency(alert, reports[0]):
                return (paid * reports[0].total / alert.total).quantize(paid)
        return ZERO


def _restated(mails: list[Notification]) -> Decimal:
    """What a deal's totals come to, where later mails repeat, amend or add to the first."""
    first = mails[0]
    later = [mail for mail in mails[1:] if mail.total != first.total and same_currency(mail, first)]
    amounts = list(dict.fromkeys(mail.total for mail in later if mail.total))
    total = first.total or ZERO
    if sum(amounts) == total:
        return total  # it was charged in parts
    for amount in amounts:
        if amount >= RESTATED * total:
            total = amount
        elif first.kind != "order":
            total += amount
    return total


def same_currency(one: Notification, other: Notification) -> bool:
    """A currency that is missing, or was guessed from a bare sign, gives way where the amounts are equal."""
    ours, theirs = one.fields.currency, other.fields.currency
    if ours == theirs or not ours or not theirs:
        return True
    return one.total == other.total and (one.currency_assumed or other.currency_assumed)


def same_money(one: Notification, other: Notification) -> bool:
    return bool(one.total) and one.total == other.total and same_currency(one, other)


def due_day(mail: Notification) -> int | None:
    return day_of(mail.fields.due_date or mail.fields.renews_on)


class Timeline:
    """Deals filed under a key and a day, so that a search looks only at its own few days."""

    def __init__(self) -> None:
        self._filed: defaultdict[Hashable, list[tuple[int, Deal]]] = defaultdict(list)

    def file(self, key: Hashable, day: int, deal: Deal) -> None:
        insort(self._filed[key], (day, deal), key=_day)

    def between(self, key: Hashable, first: int, last: int) -> list[Deal]:
        """The deals filed from the first day to the last, in that order, each once. At most the latest `MOST`."""
        if not (filed := self._filed.get(key)):
            return []
        start, end = bisect_left(filed, first, key=_day), bisect_right(filed, last, key=_day)
        return list(dict.fromkeys(deal for _, deal in filed[max(start, end - MOST) : end]))


MOST = 200  # keeps the work for one mail bounded where a recipient has thousands of like deals in a few days
_day = itemgetter(0)
