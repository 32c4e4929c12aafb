"""The table of coupons: each code that a shop offered, with its latest end, and whether an order has used it."""

from collections import defaultdict
from typing import Literal

from ...schemas.summaries import Coupon
from .deals import ORDERS
from .mails import Mailbox, Notification, day_of, reference, same_shop


def coupons(mailbox: Mailbox) -> list[Coupon]:
    offers: defaultdict[str, list[list[Notification]]] = defaultdict(list)  # by code, and then by shop
    orders: defaultdict[str, list[Notification]] = defaultdict(list)
    for mail in mailbox.mails:
        for code in mail.fields.coupons_used:
            orders[reference(code)].append(mail)
        for code in dict.fromkeys(map(reference, mail.fields.coupon_codes)):
            if (mails := next((mails for mails in offers[code] if same_shop(mails[0], mail)), None)) is None:
                offers[code].append(mails := [])
            # An order that repeats a code which was on offer has used it, unless it says until when the code holds.
            redeems = mails and mails[0].kind is None and mail.kind in ORDERS and not mail.fields.offer_expires
            (orders[code] if redeems else mails).append(mail)
    rows = [_coupon(mailbox, code, mails, orders[code]) for code, shops in offers.items() for mails in shops]
    return sorted(rows, key=lambda row: (row.expires is None, row.expires))


def _coupon(mailbox: Mailbox, code: str, offers: list[Notification], orders: list[Notification]) -> Coupon:
    first, last = offers[0], offers[-1]
    expires = next((mail.fields.offer_expires for mail in offers[::-1] if day_of(mail.fields.offer_expires)), None)
    end = day_of(expires)
    if end and end < last.day and not last.fields.offer_expires:
        expires = end = None  # the code was offered anew after its end
    used = [order for order in orders if order.time >= first.time and same_shop(order, first)]
    status: Literal["valid", "used", "expired"] = "expired" if end and end < mailbox.today.toordinal() else "valid"
    return Coupon(
        **mailbox.row(("coupon", code, first.domain, first.sender), offers + used),
        merchant=last.fields.merchant or last.sender_name,
        code=next(one for one in last.fields.coupon_codes if reference(one) == code),
        expires=expires,
        offer_text=next((mail.fields.offer_text for mail in offers[::-1] if mail.fields.offer_text), None),
        status="used" if used else status,
    )
