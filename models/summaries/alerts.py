"""Matches the alerts of banks and wallets to the deals that they paid for, by amount, date and name."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from decimal import Decimal
from itertools import combinations

from .deals import ZERO, Deal, same_currency, same_money
from .joining import ANY, BILL_DAYS, REFUND_DAYS, Deals, add_refund, bill_paid_by, join_shop_mail
from .mails import Notification
from .names import describes, name_of
from .pending import earlier_reports

EARLY_DAYS, LATE_DAYS = 3, 7  # that an alert may come before a deal's mail, and after it
AT_ONCE = 15 / (24 * 60)  # in days; mails so close together that one of amount and name is enough to join them
ROUNDING = Decimal("0.05")  # by which instalments may miss their sum
PARTS = 8  # the most alerts among which the parts of one order's charge are looked for


def join_deals(mails: list[Notification]) -> list[Deal]:
    """All of one recipient's deals. An alert that no receipt explains is a deal of its own."""
    deals = join_shop_mail(mails)
    payments: defaultdict[str, list[Notification]] = defaultdict(list)
    for mail in mails:
        if mail.is_alert and mail.total and mail.fields.direction == "out" and mail.kind != "cancellation":
            payments[mail.domain].append(mail)
    # A wallet goes before the bank that names it as the payee, so that both end up with the shop's receipt.
    payees = {alert.merchant for alerts in payments.values() for alert in alerts}
    wallets = {domain for domain, sent in payments.items() if any(describes(name, sent[0].sender) for name in payees)}
    for domain in sorted(payments, key=lambda domain: (domain not in wallets, domain)):
        _add_payments(deals, payments[domain])
    for mail in mails:
        if mail.fields.direction != "in":
            continue
        # To the sender of a bill, its payment is money that comes in, and the mail may put it so.
        if mail.kind == "payment" and (bill := bill_paid_by(mail, _bills_of_sender(deals, mail))):
            _attach(deals, bill, mail)
        elif mail.is_alert and (mail.merchant or mail.kind == "refund"):
            _add_credit(deals, mail)
    return deals.all


def _bills_of_sender(deals: Deals, mail: Notification) -> list[Deal]:
    return deals.timeline.between(mail.domain, mail.day - BILL_DAYS, mail.day)


def _add_payments(deals: Deals, alerts: list[Notification]) -> None:
    """Takes the alerts of one sender. The surest matches are made first."""
    firsts = earlier_reports(alerts)
    superseded = set(firsts.values())
    left = {alert: None for alert in alerts if alert not in superseded}
    _match(deals, left, _of_same_amount)
    _match(deals, left, _in_other_currency)
    _join_parts(deals, left)
    _match(deals, left, _sent_at_once)
    for alert in left:
        if owing := _paid_in_part(deals, alert):
            _attach(deals, owing, alert)
            continue
        # A payment may be reported when it is made and again when it is booked, under one number.
        if same := [deal for deal in deals.referred_to(alert) if _has_amount(deal, alert)]:
            deals.attach(same[-1], alert)
            continue
        deal = deals.open(alert)
        for other in _near(deals, alert, ANY, 1):
            named, equal = other.paid_to(alert), _has_amount(other, alert)
            if (named and equal) if _alerted(other, alert) else (named or equal):
                deal.doubt(other)
        _attach(deals, deal, alert)
    for deal in deals.all if firsts else ():
        deal.mails += [firsts[alert] for alert in deal.mails if alert in firsts]


def _match(
    deals: Deals, left: dict[Notification, None], candidates: Callable[[Deals, Notification], Iterable[Deal]]
) -> None:
    """The nearest pairs go first. Of one sender, a deal takes one alert for each amount that its mails give."""
    pairs = [(alert, deal) for alert in left for deal in candidates(deals, alert)]
    for alert, deal in sorted(pairs, key=lambda pair: _distance(*pair)):
        taken = deal.reported_by(alert.domain)
        if alert in left and (not taken or (alert.total not in taken and _has_amount(deal, alert))):
            del left[alert]
            _attach(deals, deal, alert)


def _attach(deals: Deals, deal: Deal, alert: Notification) -> None:
    deal.alerts.append(alert)
    deals.attach(deal, alert)


def _alerted(deal: Deal, alert: Notification) -> bool:
    return bool(deal.reported_by(alert.domain))


def _has_amount(deal: Deal, alert: Notification) -> bool:
    return any(same_money(mail, alert) for mail in deal.mails if mail.fields.direction != "in")


def _distance(alert: Notification, deal: Deal) -> tuple[bool, float]:
    other_card = len({mail.fields.account for mail in (alert, deal.first)} - {None}) > 1
    return other_card, min(abs(mail.time - alert.time) for mail in deal.mails)


def _near(deals: Deals, alert: Notification, key: object, days: int = LATE_DAYS) -> list[Deal]:
    return deals.timeline.between(key, alert.day - days, alert.day + min(days, EARLY_DAYS))


def _of_same_amount(deals: Deals, alert: Notification) -> Iterator[Deal]:
    near = [deal for deal in _near(deals, alert, alert.total) if _has_amount(deal, alert)]
    if alert.merchant:
        yield from (deal for deal in near if deal.paid_to(alert) or _names_seller(deal, alert))
    elif len(near) == 1 and abs(near[0].first.time - alert.time) <= 1:
        yield near[0]
    earlier = deals.timeline.between(alert.total, alert.day - BILL_DAYS, alert.day)
    billed = [deal for deal in earlier if deal.bills and (deal.paid_to(alert) or _is_repayment(deal, alert))]
    if bill := bill_paid_by(alert, billed):
        yield bill


def _names_seller(deal: Deal, alert: Notification) -> bool:
    """A platform sends the receipt and names the seller in its subject, while the bank knows only the seller."""
    return any(describes(name_of(deal.first.subject), (word,)) for word in alert.merchant[:2] if len(word) > 4)


def _sent_at_once(deals: Deals, alert: Notification) -> Iterator[Deal]:
    """A shop may trade under another name. A tip, a gift card or a misread total may part the amounts."""
    for deal in _near(deals, alert, ANY, 1):
        at_once = any(abs(mail.time - alert.time) <= AT_ONCE for mail in deal.charges)
        if alert.day and at_once and (_has_amount(deal, alert) or deal.paid_to(alert)):
            yield deal


def _paid_in_part(deals: Deals, alert: Notification) -> Deal | None:
    """The order of which this is a further instalment, the rest, or what is left after items were struck."""
    for deal in deals.timeline.between(ANY, alert.day - REFUND_DAYS, alert.day)[::-1]:
        if not (deal.charges and (deal.alerts or deal.cancellations) and deal.paid_to(alert)):
            continue
        if not (spend := deal.spend()) or not same_currency(spend[1], alert):
            continue
        taken = deal.reported_by(alert.domain)
        rest = spend[0] - sum(taken, alert.total or ZERO)
        if taken and (abs(rest) <= ROUNDING or (rest > 0 and alert.total in taken)):
            return deal
        if not taken and rest > 0 and any(0 <= alert.time - mail.time <= LATE_DAYS for mail in deal.cancellations):
            return deal
    return None


def _is_repayment(deal: Deal, alert: Notification) -> bool:
    """A lender or insurer confirms the payment of its own bill."""
    return deal.first.domain == alert.domain


def _in_other_currency(deals: Deals, alert: Notification) -> list[Deal]:
    """With no rates of exchange, only a shop's single foreign receipt of those days is taken for the alert's."""
    near = [deal for deal in _near(deals, alert, ANY, EARLY_DAYS) if not same_currency(deal.first, alert)]
    near = [deal for deal in near if deal.first.total and deal.paid_to(alert) and not _alerted(deal, alert)]
    return near if len(near) == 1 else []


def _join_parts(deals: Deals, left: dict[Notification, None]) -> None:
    """A shop may charge each parcel of an order as it leaves."""
    parts: defaultdict[Deal, list[Notification]] = defaultdict(list)
    for alert in left:
        for deal in _near(deals, alert, ANY):
            if deal.charges and not deal.alerts and same_currency(deal.first, alert) and deal.paid_to(alert):
                parts[deal].append(alert)
    for deal, alerts in parts.items():
        free = [alert for alert in alerts if alert in left][:PARTS]
        choices = (chosen for count in range(2, len(free) + 1) for chosen in combinations(free, count))
        for alert in next((them for them in choices if sum(one.total or 0 for one in them) == deal.first.total), ()):
            del left[alert]
            _attach(deals, deal, alert)


def _add_credit(deals: Deals, alert: Notification) -> None:
    """Money from a shop that was paid before is a refund. Any other is income, and in no deal."""
    equal = deals.timeline.between(alert.total, alert.day - REFUND_DAYS, alert.day + EARLY_DAYS)
    if alert.merchant:
        earlier = equal + deals.timeline.between(ANY, alert.day - REFUND_DAYS, alert.day + EARLY_DAYS)
        candidates = [deal for deal in dict.fromkeys(earlier) if deal.paid_to(alert)]
    else:
        candidates = [deal for deal in equal if deal.refunds or _alerted(deal, alert)]
    add_refund(deals, alert, deals.referred_to(alert), candidates)
