"""The table of parcels: each tracking number, with the latest state that the carrier or the shop reported."""

from collections import defaultdict

from ...schemas.fields import ParcelStatus
from ...schemas.summaries import Parcel
from .deals import SHIPMENTS, Deal
from .joining import join_shop_mail
from .mails import Mailbox, Notification, chronological, reference
from .purchases import order_ids


def parcels(mailbox: Mailbox) -> list[Parcel]:
    notices: defaultdict[str, list[Notification]] = defaultdict(list)
    for mail in mailbox.mails:
        if mail.kind not in ("refund", "cancellation"):
            for number in dict.fromkeys(map(reference, mail.fields.tracking_numbers)):
                notices[number].append(mail)
    orders: defaultdict[str, list[Deal]] = defaultdict(list)
    for deal in join_shop_mail(mailbox.mails).all if notices else ():
        numbers = {reference(number) for mail in deal.mails for number in mail.fields.tracking_numbers} & notices.keys()
        for number in numbers:
            orders[number].append(deal)
        for mail in sorted(deal.mails, key=chronological):
            # A notice that gives only the order's number speaks of a parcel if just one is still under way.
            if mail.kind in SHIPMENTS and not mail.fields.tracking_numbers:
                earlier = {number: [m for m in notices[number] if m.time <= mail.time] for number in numbers}
                moving = [number for number, mails in earlier.items() if mails and _status(mails) != "delivered"]
                if len(moving) == 1:
                    notices[moving[0]] = sorted([*notices[moving[0]], mail], key=chronological)
    return [_parcel(mailbox, number, mails, orders[number]) for number, mails in notices.items()]


def _status(mails: list[Notification]) -> ParcelStatus:
    """The latest word counts, but a shop's late "on its way" undoes neither a delivery nor the carrier's news."""
    status: ParcelStatus = "in_transit"
    said_by = ""
    for mail in mails:
        said = mail.fields.parcel_status or ("delivered" if mail.kind == "delivery" else "in_transit")
        if said != "in_transit" or (status != "delivered" and mail.domain == said_by and mail.kind in SHIPMENTS):
            status, said_by = said, mail.domain
    return status


def _parcel(mailbox: Mailbox, number: str, mails: list[Notification], deals: list[Deal]) -> Parcel:
    status = _status(mails)
    shops = [deal.first for deal in deals if deal.first.references]
    carriers = [mail.fields.carrier for mail in mails]
    carriers += [mail.sender_name for mail in mails if not mail.references and not mail.fields.merchant]
    expected = (mail.fields.expected_delivery for mail in mails[::-1] if status == "in_transit")
    return Parcel(
        **mailbox.row(("parcel", number), mails),
        tracking_number=next(one for m in mails for one in m.fields.tracking_numbers if reference(one) == number),
        carrier=next(filter(None, carriers), None),
        status=status,
        expected_delivery=next(filter(None, expected), None),
        merchant=shops[0].shown_merchant if shops else None,
        order_ids=[one for deal in deals for one in order_ids(deal)],
    )
