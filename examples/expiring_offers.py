"""An agent of your own: tells each person once about each offer that ends within three days.

MAILSTENCIL_SECRET=... MAILSTENCIL_STATE=worker-1 faust -A examples.expiring_offers worker
"""

from datetime import date, timedelta

import faust

from mailstencil.schemas import Event
from mailstencil.streams.app import app, classified

SOON = timedelta(days=3)
PREFIX = app.config.kafka.prefix

alerts = app.topic(f"{PREFIX}.offer-alerts", internal=True)
by_recipient = classified.derive(suffix="-by-recipient", internal=True)
alerted = app.Table("alerted", default=bool, help="The offers that each person has been told of.")


def recipient_of(event: Event) -> str:
    return event.recipient or ""


def ends_soon(event: Event) -> bool:
    ends = event.fields.offer_expires
    return ends is not None and timedelta(0) <= date.fromisoformat(ends[:10]) - date.today() <= SOON


@app.agent(classified)
async def expiring_offers(events: faust.StreamT[Event]) -> None:
    """Sends an alert for each offer that ends soon."""
    await alerts.maybe_declare()
    async for event in events.group_by(recipient_of, name="recipient", topic=by_recipient):
        offer = f"{event.recipient} {event.sender_domain} {event.fields.offer_expires}"
        if ends_soon(event) and not alerted[offer]:  # a reminder, or an event that comes twice, is no news
            alert = {
                "sender": event.sender_domain,
                "codes": event.fields.coupon_codes,
                "ends": event.fields.offer_expires,
            }
            await (await alerts.send(key=event.recipient, value=alert))  # the second await waits for the broker
            alerted[offer] = True
