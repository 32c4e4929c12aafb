"""Generates the stream: chooses the template, recipient and time of each mail."""

import re
import time
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from functools import lru_cache
from itertools import accumulate
from random import Random
from typing import Any, BinaryIO

from msgspec import Struct, structs

from ...schemas.fields import Fields, Kind
from .contents import CONTENT_MAKERS, MailContext
from .envelope import assemble, header_text
from .markup import json_ld
from .senders import compiled, scripts, world

START = datetime(2026, 3, 2, tzinfo=UTC)


class Generated(Struct, kw_only=True):
    """One delivery, and the truth about it."""

    raw: bytes
    recipient: str  # the address in Delivered-To
    time: int  # the Date header, in milliseconds
    template: str  # a name; each personal mail has its own
    category: str
    offer: bool
    kind: Kind | None
    fields: Fields  # all but `offer_text`, which has no one right wording


@lru_cache(maxsize=4096)
def _person(number: int) -> dict[str, Any]:
    words, rng = world().words, Random(number)
    first, last = rng.choice(words["first"]), rng.choice(words["last"])
    return {
        "first": first,
        "name": f"{first} {last}",
        "email": f"{first}.{last}{number}@{rng.choice(words['providers'])}".lower(),
        "street": f"{rng.randint(1, 480)} {rng.choice(words['streets'])}",
        "town": rng.choice(words["towns"]),
        "card": str(rng.randint(1000, 9999)),
        "account": str(rng.randint(10**7, 10**8 - 1)),
    }


def _mail(rng: Random, name: str, person: dict[str, Any], sent: datetime) -> Generated:
    script = scripts()[name]
    sender = world().senders[script.sender]
    locale, token, today = world().locales[sender.locale], f"{rng.getrandbits(80):020x}", sent.date()
    shown = person | {"token": token, "today": locale.day(today)}
    # Three blocks come and go on their own, which gives a template up to eight structures.
    shown.update(often=rng.random() < 0.6, sometimes=rng.random() < 0.3, seldom=rng.random() < 0.12)
    personal = script.category == "personal"
    if personal:
        writer = _person(1_000_000 + rng.randrange(500))
        sender, shown["writer"] = structs.replace(sender, name=writer["name"], address=writer["email"]), writer["first"]
    fields = CONTENT_MAKERS[script.story](MailContext(rng, script, sender, locale, today, shown))
    if script.markup:
        shown["json_ld"] = json_ld(fields)
    subject, parts = compiled(name)
    host = sender.host
    headers = (
        f"Delivered-To: {person['email']}\n"
        f"Authentication-Results: mx.inbox.example; dkim=pass header.d={host};\n"
        f" spf=pass smtp.mailfrom={host}; dmarc=pass header.from={host}\n"
        f"From: {header_text(sender.name)} <{sender.address}>\n"
        f"To: {person['name']} <{person['email']}>\n"
        f"Subject: {header_text(subject(shown))}\n"
        f"Date: {format_datetime(sent)}\n"
        f"Message-ID: <{token}@{host}>\n"
    )
    if script.category == "marketing":
        headers += f"List-Unsubscribe: <https://{host}/leave/{token}>\nPrecedence: bulk\n"
    return Generated(
        raw=assemble(headers, {kind: render(shown) for kind, render in parts.items()}, sender.encoding, token),
        recipient=person["email"],
        time=int(sent.timestamp()) * 1000,
        template=f"{name}-{token}" if personal else name,
        category=script.category,
        offer=bool(fields.coupon_codes),
        kind=script.kind,
        fields=fields,
    )


def generate(
    count: int, seed: int = 0, recipients: int = 1000, start: datetime = START, days: float = 28
) -> Iterator[Generated]:
    """`count` mails to at most `recipients` people, evenly spread over `days`. Equal arguments give equal bytes.

    Of 3,000 mails, all but three templates reach 25 people. A `start` without a zone is taken as UTC.
    """
    rng, names = Random(seed), list(scripts())
    weights = list(accumulate(script.weight for script in scripts().values()))
    start = start if start.tzinfo else start.replace(tzinfo=UTC)
    for index in range(count):
        sent = start + timedelta(seconds=int(index * days * 86_400 / count))
        yield _mail(rng, rng.choices(names, cum_weights=weights)[0], _person(rng.randrange(recipients)), sent)


def write_mbox(file: BinaryIO, mails: Iterable[Generated]) -> None:
    """The standard library's mbox writer needs a file that can seek, and this one may be a pipe."""
    for mail in mails:
        file.write(f"From MAILER-DAEMON {time.asctime(time.gmtime(mail.time // 1000))}\n".encode())
        file.write(re.sub(rb"\n(>*From )", rb"\n>\1", mail.raw) + b"\n")
    file.flush()
