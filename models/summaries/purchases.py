"""The table of purchases: each deal in which money was spent, net of what came back."""

from decimal import Decimal

from ...schemas.summaries import Purchase
from .alerts import join_deals
from .deals import ORDERS, Deal
from .mails import Mailbox, day_of, iso_day
from .names import Name


def purchases(mailbox: Mailbox) -> list[Purchase]:
    rows = purchases_by_deal(mailbox)
    for deal, row in rows.items():
        row.may_be_same_as = sorted({rows[other].id for other in deal.doubts if other in rows})
    return sorted(rows.values(), key=lambda row: row.date or "")


def purchases_by_deal(mailbox: Mailbox) -> dict[Deal, Purchase]:
    deals = join_deals(mailbox.mails)
    alerts = (alert for deal in deals for alert in deal.alerts if not deal.bills or alert.domain != deal.first.domain)
    banks = {alert.domain for alert in alerts if alert.merchant and alert.category == "finance"}
    lenders = {mail.sender for mail in mailbox.mails if mail.kind == "bill" and mail.domain in banks}
    spends = (deal for deal in deals if not _pays_off_card(deal, banks, lenders))
    return {deal: row for deal in spends if (row := _purchase(mailbox, deal))}


def _pays_off_card(deal: Deal, banks: set[str], lenders: set[Name]) -> bool:
    """What goes to a bank that reports the card's own payments has been counted with each of those."""
    first = deal.first
    if first.is_alert and first.merchant:
        return first.merchant in lenders
    return first.domain in banks and not deal.has(*ORDERS)


def _purchase(mailbox: Mailbox, deal: Deal) -> Purchase | None:
    first = deal.first
    if spend := deal.spend():
        paid, source = spend
        refunded = deal.refunded(paid, source) if deal.refunds or deal.cancellations else Decimal(0)
    elif deal.doubts and first.total and deal.refunds and first is deal.refunds[0][0]:
        paid, refunded, source = Decimal(0), first.total, first
    else:
        return None
    if paid == refunded:
        return None
    return Purchase(
        **mailbox.row(("purchase", first.key), deal.mails),
        date=iso_day(day_of(source.fields.paid_on) or source.day),
        merchant=first.shown_merchant or first.sender_name,
        net=format(paid - refunded, "f"),
        currency=deal.currency(source),
        refunded=format(refunded, "f") if refunded else None,
        order_ids=order_ids(deal),
        category=first.category,
    )


def order_ids(deal: Deal) -> list[str]:
    """The numbers that the deal's own mails give it, and not those of other orders that share a parcel."""
    own = deal.bills + deal.charges or [deal.first]
    numbers = (number for mail in own for number in mail.fields.order_ids or mail.fields.confirmation_codes)
    return list(dict.fromkeys(numbers))
