"""Replayed mail in the forms that a real stream has: forwards, markup, calendars, PDFs and plain text."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from email import message_from_bytes
from email.message import EmailMessage
from email.policy import default
from html import escape

from lxml import html

from benchmarks.baseline import Original, replay
from tests.fields.test_markup import pdf


def visible_text(markup: str) -> str:
    tree = html.fromstring(markup.encode())
    return "\n".join(filter(None, map(str.strip, tree.xpath("//body//text()[not(parent::style)]"))))


def _forwarded(mail: EmailMessage, markup: str, _number: int) -> None:
    block = [f"{name}: {mail[name]}" for name in ("From", "Date", "Subject", "To")]
    opening = "<br>".join(map(escape, ["---------- Forwarded message ---------", *block]))
    body = re.split(r"(?i)</body>", re.split(r"(?i)<body[^>]*>", markup)[-1])[0]
    mail.replace_header("From", mail["To"])
    mail.replace_header("Subject", f"Fwd: {mail['Subject']}")
    mail.set_content("\n".join([*block, "", visible_text(markup)]), cte="quoted-printable")
    quoted = f'<div class="gmail_quote"><div class="gmail_attr">{opening}<br></div><br><div>{body}</div></div>'
    mail.add_alternative(quoted, subtype="html", cte="quoted-printable")


def _with_markup(mail: EmailMessage, markup: str, number: int) -> None:
    order = {"@type": "Order", "orderNumber": f"A-{number}", "price": f"{number % 900}.50", "priceCurrency": "EUR"}
    script = f'<script type="application/ld+json">{json.dumps(order)}</script>'
    mail.set_content(markup + script, subtype="html", cte="quoted-printable")


def _as_text(mail: EmailMessage, markup: str, _number: int) -> None:
    mail.set_content(visible_text(markup), cte="quoted-printable")


def _with_calendar(mail: EmailMessage, _markup: str, number: int) -> None:
    event = [f"UID:{number}", "SUMMARY:Visit", f"DTSTART;TZID=Europe/Paris:202604{number % 28 + 1:02}T100000"]
    lines = ["BEGIN:VCALENDAR", "VERSION:2.0", "BEGIN:VEVENT", *event, "END:VEVENT", "END:VCALENDAR"]
    mail.add_attachment("\r\n".join(lines), subtype="calendar", filename="visit.ics")


def _with_pdf(mail: EmailMessage, _markup: str, number: int) -> None:
    mail.set_content("<p>Your invoice is attached.</p>", subtype="html")
    invoice = pdf(f"Invoice number: {number}", f"Total: {number % 900}.50 EUR")
    mail.add_attachment(invoice, "application", "pdf", filename="invoice.pdf")


# Of every thirty templates. The other twenty stay as they are.
FORMS: list[Callable[[EmailMessage, str, int], None]] = [
    *[_forwarded] * 3,
    *[_with_markup] * 3,
    *[_as_text] * 2,
    _with_calendar,
    _with_pdf,
]


def mixed(mails: Sequence[Original], copies: int) -> Iterator[bytes]:
    """As `replay` with new links. Each template keeps its form."""
    for number, raw in enumerate(replay(mails, copies, "links")):
        if (place := number % len(mails) % 30) >= len(FORMS):
            yield raw
            continue
        mail = message_from_bytes(raw, policy=default)
        FORMS[place](mail, mail.get_content(), 10_000 + number)
        yield mail.as_bytes()
