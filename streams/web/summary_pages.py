"""Pages of one recipient's summary, each row with the mails behind it."""

from datetime import date
from heapq import nlargest

from msgspec import to_builtins

from ...models.summaries import EventIndex, is_withdrawn, rows_of
from ...models.summaries.totals import Total, by_merchant, by_month, overall
from ...schemas.summaries import Purchase
from ...schemas.web import MailBehind, Sum, SummaryPage, SummaryQuery

RECIPIENTS = 1000  # that are offered to choose from


def summary_page(index: EventIndex, table: str, query: SummaryQuery, today: date) -> SummaryPage:
    people = nlargest(RECIPIENTS, list(index.by_recipient), key=lambda person: len(index.by_recipient[person]))
    mailbox = index.mailbox(query.recipient or next(iter(people), None), today)
    rows = [row for row in rows_of(table, mailbox) if not is_withdrawn(row)]
    spent = [row for row in rows if isinstance(row, Purchase)]
    page = (rows[::-1] if spent else rows)[query.offset : query.offset + query.limit]
    named = {event for row in page for event in row.events}
    mails = {
        event: MailBehind(
            date=mail.sent,
            sender=mail.sender_name,
            subject=mail.subject,
            kind=mail.kind,
            total=mail.fields.total,
            currency=mail.fields.currency,
        )
        for mail in mailbox.mails
        for event in mail.ids
        if event in named
    }
    return SummaryPage(
        recipient=mailbox.recipient,
        recipients=sorted(filter(None, people)),
        total=len(rows),
        rows=to_builtins(page),
        mails=mails,
        by_merchant=_sums(by_merchant(spent)),
        by_month=_sums(by_month(spent) + overall(spent)),
    )


def _sums(totals: list[Total]) -> list[Sum]:
    return [Sum(name=one.name, currency=one.currency, purchases=one.purchases, net=f"{one.net:f}") for one in totals]
