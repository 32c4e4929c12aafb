"""Turns each written text into a whole mail, with the true values of its fields."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, time
from email.header import Header
from email.mime.text import MIMEText
from email.utils import format_datetime, formataddr
from random import Random

import msgspec

from ....schemas.fields import Fields
from .layouts import as_html, as_text, unmarked
from .material import Parts, Text, read_texts
from .values import Values

_ALTERNATIVES = re.compile(r"\[([^\[\]]*)\]")
_MAILBOXES = ("no-reply", "noreply", "info", "hello", "service", "mail", "notifications", "support")


@dataclass(frozen=True, slots=True)
class AnnotatedMail:
    """A mail and its true fields. An empty field is one that the mail lacks.

    Only those fields are annotated that have a placeholder, and `currency`, `direction` and `parcel_status`.
    `merchant` is a payee, a shipper or a venue that the text names, never the sender.
    """

    name: str  # of the text; keep its renderings on one side of a split into training and test mails
    language: str
    category: str
    kind: str | None
    raw: bytes
    truth: Fields
    shown: dict[str, list[str]]  # how the mail writes each true value, by field


def _worded(lines: list[str], parts: Parts, random: Random) -> Iterator[str]:
    """The lines with one of each set of `[this|that]`, and with a part in place of each `+name`."""
    for line in lines:
        while _ALTERNATIVES.search(line):
            line = _ALTERNATIVES.sub(lambda match: random.choice(match[1].split("|")), line)
        for piece in filter(None, map(str.strip, line.split(";;"))):
            if re.fullmatch(r"\+[a-z]+", piece):
                yield from _worded([random.choice(parts[piece[1:]])], parts, random)
            else:
                yield piece


def _surrounded(text: Text, random: Random) -> list[str]:
    """The subject and the body, amid what senders put around it."""
    subject, *body = text.lines
    if text.category == "personal":
        return text.lines

    def some(part: str, most: int, mark: str = "") -> list[str]:
        count = random.randint(0, min(most, len(text.parts[part])))
        return [mark + line for line in random.sample(text.parts[part], count)]

    if "plain" in text.flags or random.random() < 0.12:
        return [subject, *some("hello", 1), *body, *some("legal", 2)]
    above = some("preheader", 1, "! ") + some("menu", 1, "@ ") + some("offer", random.random() < 0.3) + some("hello", 1)
    below = some("help", 3) + some("offer", 3) + some("menu", 2, "@ ") + some("legal", 6, "~ ")
    return [subject, *above, *body, *below]


def _truth(text: Text, values: Values) -> Fields:
    truth = values.truth | {"parcel_status": text.parcel_status}
    if "total" in truth:
        truth["currency"] = values.currency
        if text.kind not in (None, "cancellation") and "failed" not in text.flags:
            truth["direction"] = "in" if "in" in text.flags or text.kind == "refund" else "out"
    if "courier" in text.flags:
        truth["carrier"] = values.sender
    return msgspec.convert(truth, Fields)


def _render(text: Text, random: Random) -> AnnotatedMail:
    worded = list(_worded(_surrounded(text, random), text.parts, random))
    values = Values(text, worded, random)
    subject, *lines = (line for written in worded for line in values.fill(written).split("\n"))
    site = values.fill("{site}")
    link = f"https://www.{site}/c/{random.getrandbits(48):x}"
    if random.random() < (0.5 if "plain" in text.flags or text.category == "personal" else 0.18):
        message = MIMEText(as_text(lines, random, link), "plain", "utf-8")
    else:
        message = MIMEText(as_html(lines, random, link, unmarked(values.fill("{same}"))), "html", "utf-8")
    sender = values.fill("{name2}") if text.category == "personal" else values.sender
    mailbox = f"user{random.randrange(999)}" if text.category == "personal" else random.choice(_MAILBOXES)
    message["From"] = formataddr((sender, f"{mailbox}@{site}"))
    message["To"] = f"reader{random.randrange(10**6)}@example.org"
    message["Subject"] = Header(unmarked(subject), "utf-8").encode()
    message["Date"] = format_datetime(datetime.combine(values.today, time(12, random.randrange(60)), UTC))
    message["Message-ID"] = f"<{random.getrandbits(64):x}@{site}>"
    truth = _truth(text, values)
    return AnnotatedMail(text.name, text.language, text.category, text.kind, message.as_bytes(), truth, values.shown)


def annotated_mails(seed: int = 0, language: str | None = None) -> Iterator[AnnotatedMail]:
    """One rendering of each text. Another seed gives other wordings, values and layouts."""
    for text in read_texts():
        if language in (None, text.language):
            yield _render(text, Random(f"{seed} {text.name}"))
