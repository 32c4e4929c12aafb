"""The table of bills: each demand for payment, and whether a later mail shows it as paid."""

from ...schemas.summaries import Bill
from .alerts import join_deals
from .deals import ORDERS, Deal, due_day
from .mails import Mailbox, day_of, iso_day


def bills(mailbox: Mailbox) -> list[Bill]:
    if not any(mail.kind == "bill" for mail in mailbox.mails):
        return []
    rows = [_bill(mailbox, deal) for deal in join_deals(mailbox.mails) if _is_owed(deal)]
    return sorted(rows, key=lambda row: row.due_date or "")


def _is_owed(deal: Deal) -> bool:
    """Without a due date, an order's invoice is only its record, and a bill with no direction is in credit."""
    if not deal.bills or deal.cancellations or all(bill.total == 0 for bill in deal.bills):
        return False
    if any(map(due_day, deal.bills)):
        return True
    return not deal.has(*ORDERS) and any(bill.total and bill.fields.direction == "out" for bill in deal.bills)


def _bill(mailbox: Mailbox, deal: Deal) -> Bill:
    latest = deal.bills[::-1]  # a reminder may add a fee, or set a new date
    priced = next((bill for bill in latest if bill.total), latest[0])
    payment = deal.payment()
    return Bill(
        **mailbox.row(("bill", deal.bills[0].key), deal.mails),
        merchant=deal.bills[0].shown_merchant,
        amount=format(priced.total, "f") if priced.total else None,
        currency=deal.currency(priced),
        due_date=iso_day(next(filter(None, map(due_day, latest)), None)),
        status="paid" if payment else "due",
        paid_on=iso_day(day_of(payment.fields.paid_on) or payment.day) if payment else None,
    )
