"""The tables in the HTML body of a mail, or of each mail of an mbox. A forward gives those of its original."""

from collections.abc import Iterator
from itertools import chain, islice
from typing import IO

from ...models.errors import BadInput
from ...models.mail.envelope import open_envelope
from ...models.mail.mime import parse
from ...schemas.mail import Rejected
from ...schemas.settings import Settings
from ...schemas.tables import Block
from ..sources import mbox
from ..sources.files import HEAD_BYTES
from .html_tables import read_html

LARGEST_MAIL = Settings().max_mail_mb << 20


def _mails(file: IO[bytes]) -> Iterator[bytes | None]:
    """Each mail, or None for one that is too large."""
    start = file.read(mbox.CHUNK)
    if mbox.is_mbox(start):
        yield from mbox.split(start, file.read, LARGEST_MAIL)
    else:
        raw = start + file.read(LARGEST_MAIL)
        yield raw if len(raw) <= LARGEST_MAIL else None


def read_mail(file: IO[bytes], origin: str) -> Iterator[Block | Rejected]:
    mails = _mails(file)
    first_two = list(islice(mails, 2))
    for number, raw in enumerate(chain(first_two, mails), 1):
        place = f"{origin}#{number}" if len(first_two) > 1 else origin
        try:
            if raw is None:
                raise BadInput(f"the mail is larger than {LARGEST_MAIL >> 20} MB")
            html = open_envelope(parse(raw)).body_parts.html
            yield from read_html((html[at : at + HEAD_BYTES] for at in range(0, len(html), HEAD_BYTES)), place)
        except BadInput as error:
            yield Rejected(origin=place, cause=str(error))
