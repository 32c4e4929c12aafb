"""Joins the mail of shops and carriers into deals: by order number within a shop, booking code and tracking number."""

import re
from collections import defaultdict
from decimal import Decimal

from .deals import MOST, ORDERS, SHIPMENTS, Deal, Timeline, due_day, same_currency, same_money
from .mails import Notification, day_of, reference, same_shop

RECEIPT_DAYS = 3  # between an order and a receipt that has no number in common with it
BILL_DAYS = 90  # for which a bill can be reminded of or paid
REFUND_DAYS = 120  # for which a purchase can be refunded without its number
REPORT_DAYS = 21  # within which two mails can report one refund
SHIPPING_DAYS = 30  # between an order and a notice or invoice that has no number in common with it
FEE = Decimal("0.1")  # the share of a bill that paying by card, or late, may add to it
MONTH = 25  # the fewest days between two periods' bills or payments
ANY = "any"  # the key under which every deal is filed
_NUMBER = re.compile(r"[\w-]{5,}")


class Deals:
    """One recipient's deals, with the indexes that find them."""

    def __init__(self) -> None:
        self.all: list[Deal] = []
        self.timeline = Timeline()  # by amount, by sender domain and under ANY, on each day when money may move
        self._by_reference: defaultdict[str, list[Deal]] = defaultdict(list)
        self._by_tracking: defaultdict[str, list[Deal]] = defaultdict(list)

    def open(self, mail: Notification) -> Deal:
        self.all.append(deal := Deal(mail))
        return deal

    def attach(self, deal: Deal, mail: Notification) -> None:
        deal.mails.append(mail)
        fields = mail.fields
        for index, numbers in ((self._by_reference, mail.references), (self._by_tracking, fields.tracking_numbers)):
            for number in map(reference, numbers):
                if deal not in index[number][-MOST:]:
                    index[number].append(deal)
        days = {mail.day}
        if fields.due_date or fields.renews_on or fields.stays:
            days.update(filter(None, (due_day(mail), *(day_of(stay.check_out) for stay in fields.stays))))
        for key in {ANY, deal.first.domain, deal.first.total, mail.total} - {None}:
            for day in days:
                self.timeline.file(key, day, deal)

    def referred_to(self, mail: Notification) -> list[Deal]:
        """The deals whose number the mail gives. Shops reuse each other's numbers; airlines share a booking code."""
        codes = {code for code in map(reference, mail.fields.confirmation_codes) if is_record_locator(code)}
        # The subject may give the order's number where the fields missed it, or have only an invoice's.
        in_subject = [reference(word) for word in _NUMBER.findall(mail.subject) if not word.isalpha()]
        found = (
            deal
            for number in sorted(mail.references) + in_subject
            for deal in self._by_reference.get(number, [])[-MOST:]
            if number in codes or same_shop(mail, deal.first) or (mail.is_alert and deal.paid_to(mail))
        )
        return list(dict.fromkeys(found))

    def tracked(self, mail: Notification) -> list[Deal]:
        numbers = map(reference, mail.fields.tracking_numbers)
        return list(dict.fromkeys(deal for number in numbers for deal in self._by_tracking.get(number, [])[-MOST:]))

    def of_shop(self, mail: Notification, days: int, key: object = None) -> list[Deal]:
        """The shop's deals of the last days, oldest first; with `key`, only those of that amount."""
        filed = self.timeline.between(key or mail.domain, mail.day - days, mail.day + 1)
        return [deal for deal in filed if same_shop(mail, deal.first)]


def is_record_locator(code: str) -> bool:
    """A booking code with letters is as good as unique among one person's trips; a mere number is not."""
    return len(code) >= 5 and not code.isdigit()


def join_shop_mail(mails: list[Notification]) -> Deals:
    """The deals in all mail but the alerts. Mail that can open a deal goes first, as clocks disagree."""
    deals = Deals()
    later = []
    for mail in mails:
        if mail.is_alert:
            continue
        if mail.fields.direction == "in" or mail.kind not in (*ORDERS, "payment", "bill"):
            later.append(mail)
        elif mail.kind == "bill":
            _add_bill(deals, mail)
        else:
            _add_charge(deals, mail)
    # A shop's notice ties a tracking number to an order, and only then can the carrier's notices follow.
    for mail in sorted(later, key=lambda mail: not mail.references):
        if mail.kind not in ("refund", "cancellation"):
            _add_notice(deals, mail)
    for mail in later:
        if mail.kind == "refund" or (mail.kind == "cancellation" and mail.fields.direction == "in" and mail.total):
            add_refund(deals, mail, deals.referred_to(mail), deals.of_shop(mail, REFUND_DAYS))
        elif mail.kind == "cancellation":
            _add_cancellation(deals, mail)
    return deals


def _add_charge(deals: Deals, mail: Notification) -> None:
    alike = deals.of_shop(mail, BILL_DAYS, mail.total) if mail.total else []
    deal = next((deal for deal in deals.referred_to(mail)[::-1] if not _is_next_period(deal, mail)), None)
    if deal is None and mail.kind != "booking":
        deal = bill_paid_by(mail, [other for other in alike if mail.kind == "payment" or not other.charges])
    if deal is None and mail.kind == "payment" and not alike:
        deal = _bill_nearly_paid_by(mail, deals.of_shop(mail, BILL_DAYS))
    recent = [other for other in alike if other.charges and mail.day - other.charges[-1].day <= RECEIPT_DAYS]
    recent = [other for other in recent if same_money(other.charges[-1], mail)]
    if deal is None:
        # An order and the receipt of its payment often carry different numbers.
        halves = (other for other in recent[::-1] if other.has("payment") != other.has(*ORDERS))
        deal = next((other for other in halves if other.has("payment") != (mail.kind == "payment")), None)
    if deal is None:
        deal = deals.open(mail)
        for other in recent[-1:]:
            if not (mail.references and other.first.references):
                deal.doubt(other)
    deal.charges.append(mail)
    deals.attach(deal, mail)


def _is_next_period(deal: Deal, mail: Notification) -> bool:
    """A subscription's receipts may all give the number of its first order."""
    payments = [earlier for earlier in deal.charges if earlier.kind == "payment"]
    if mail.kind not in ("payment", "bill") or not payments or mail.day - payments[-1].day < MONTH:
        return False
    return not deal.has(*ORDERS) or payments[-1].total == deal.first.total


def bill_paid_by(payment: Notification, candidates: list[Deal]) -> Deal | None:
    """Of the open bills for this amount, the one that falls due nearest to the payment."""
    owed = [deal for deal in candidates if deal.bills and not deal.payment()]
    owed = [deal for deal in owed if any(same_money(bill, payment) for bill in deal.bills)]
    return min(owed, key=lambda deal: abs((due_day(deal.bills[0]) or deal.first.day) - payment.day), default=None)


def _bill_nearly_paid_by(payment: Notification, candidates: list[Deal]) -> Deal | None:
    """The shop's only open bill, if the payment adds a small fee to it or either has no amount."""
    owed = [deal for deal in candidates if deal.bills and not deal.payment()]
    if len(owed) != 1:
        return None
    billed, paid = owed[0].bills[-1].total, payment.total
    return owed[0] if not billed or not paid or 0 < paid - billed <= FEE * billed else None


def _add_bill(deals: Deals, mail: Notification) -> None:
    deal = next((deal for deal in deals.referred_to(mail)[::-1] if not _is_next_bill(deal, mail)), None)
    if deal is None:
        deal = next((deal for deal in deals.of_shop(mail, BILL_DAYS)[::-1] if _reminds_of(deal, mail)), None)
    if deal is None and mail.total:
        alike = deals.of_shop(mail, SHIPPING_DAYS, mail.total)
        deal = next((deal for deal in alike[::-1] if _invoices(deal, mail)), None)
    deal = deal or deals.open(mail)
    deal.bills.append(mail)
    deals.attach(deal, mail)


def _invoices(deal: Deal, mail: Notification) -> bool:
    """An invoice has a number of its own, and may follow an order by weeks or a payment by days."""
    days = MONTH - 1 if deal.has(*ORDERS) else RECEIPT_DAYS
    return not deal.bills and same_money(deal.first, mail) and mail.day - deal.first.day <= days


def _is_next_bill(deal: Deal, mail: Notification) -> bool:
    """What was read as a bill's number may be the account's, which every month's bill repeats."""
    if not deal.bills:
        return _is_next_period(deal, mail)
    earlier, due = due_day(deal.bills[-1]), due_day(mail)
    return bool(earlier and due and due - earlier >= MONTH and (deal.payment() or due - mail.day > 14))


def _reminds_of(deal: Deal, mail: Notification) -> bool:
    if not deal.bills:
        return False
    bill = deal.bills[-1]
    if bill.references and mail.references:
        return False  # each has a number of its own
    earlier, due = due_day(bill), due_day(mail)
    if earlier and earlier == due:
        return same_money(bill, mail) or not (bill.total and mail.total)
    if not same_money(bill, mail) or deal.payment():
        return False
    return (due or mail.day) - (earlier if earlier and due else bill.day) < MONTH or bool(earlier and not due)


def _add_notice(deals: Deals, mail: Notification) -> None:
    """A shipping notice, a check-in or the like. One may speak of several orders, which stay apart."""
    found = deals.referred_to(mail) or deals.tracked(mail)
    if not found and (mail.kind in SHIPMENTS or mail.fields.tracking_numbers):
        found = _only_order_for(mail, deals.of_shop(mail, SHIPPING_DAYS)) or [deals.open(mail)]
    for deal in found:
        deals.attach(deal, mail)


def _only_order_for(mail: Notification, candidates: list[Deal]) -> list[Deal]:
    """The one unshipped order that a mail can mean, where their numbers are missing or were read differently."""
    placed = [deal for deal in candidates if deal.has(*ORDERS) and not deal.cancellations]
    placed = [deal for deal in placed if not any(other.kind in SHIPMENTS for other in deal.mails)]
    unnumbered = [deal for deal in placed if not (mail.references and deal.first.references)]
    found = [deal for deal in placed if same_money(deal.first, mail)] or unnumbered
    return found if len(found) == 1 else []


def _add_cancellation(deals: Deals, mail: Notification) -> None:
    found = [deal for deal in deals.referred_to(mail) if deal.has(*ORDERS) or deal.bills or deal.first.total]
    if not found:
        found = _only_order_for(mail, deals.of_shop(mail, REFUND_DAYS))
        found = [deal for deal in found if deal.first.category == mail.category and deal.first.time <= mail.time]
    for deal in found:
        if deal.has(*ORDERS) or not deal.has("payment"):  # ending a subscription takes back none of its payments
            deal.cancellations.append(mail)
        deals.attach(deal, mail)


def add_refund(deals: Deals, mail: Notification, referred: list[Deal], of_shop: list[Deal]) -> None:
    """Give a refund to the purchase that it names, or to the only one that fits. Else it stands alone, in doubt."""
    candidates = referred or of_shop
    for deal in candidates:
        for reports in deal.refunds:
            if _reports_again(reports, mail):
                reports.append(mail)
                deals.attach(deal, mail)
                return
    if not mail.total:
        for deal in referred:
            deals.attach(deal, mail)
        return
    fitting = referred[-1:] or _refundable(mail, candidates)
    if not fitting:
        return  # the purchase is older than the mail that we have
    deal = fitting[0] if len(fitting) == 1 else deals.open(mail)
    for other in fitting if len(fitting) > 1 else ():
        deal.doubt(other)
    deal.refunds.append([mail])
    deals.attach(deal, mail)


def _reports_again(reports: list[Notification], mail: Notification) -> bool:
    """A shop may announce a refund and then confirm it, and the bank reports it too. The same subject twice is two."""
    first = reports[0]
    own = [report for report in reports if report.domain == mail.domain]
    if abs(mail.day - first.day) > REPORT_DAYS or any(mail.is_alert or mail.subject == one.subject for one in own):
        return False
    return same_money(first, mail) or (mail.is_alert and not same_currency(first, mail))


def _refundable(mail: Notification, candidates: list[Deal]) -> list[Deal]:
    """The earlier purchases that are large enough, narrowed down by amount and by item where that helps."""
    fitting = []
    for deal in candidates:
        if (spend := deal.spend()) and deal.first.time <= mail.time and mail.total:
            paid, source = spend
            left = paid - deal.refunded(paid, source) if deal.refunds else paid
            if left >= mail.total if same_currency(source, mail) else bool(deal.alerts):
                fitting.append(deal)
    if whole := [deal for deal in fitting if any(same_money(other, mail) for other in deal.mails)]:
        return whole[-1:]
    items = {item.name for item in mail.fields.items} | {mail.fields.total}
    bought = [
        deal for deal in fitting if any(item.name in items or item.amount in items for item in deal.first.fields.items)
    ]
    return bought or fitting
