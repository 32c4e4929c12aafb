"""The tables in the HTML body of a mail, or of each mail of an mbox."""

import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import IO

from ...models.errors import BadInput
from ...models.mail.letter import Letter
from ...models.mail.mime import parse
from ...schemas.mail import Rejected
from ...schemas.tables import Block
from .html_tables import read_html

LARGEST_MAIL = 50 << 20
_SEPARATOR = re.compile(rb"From \S+ .*\d:\d\d")


def _mails(file: IO[bytes]) -> Iterator[bytes]:
    """Each mail, cut off once it is too large."""
    mail = bytearray(file.readline(LARGEST_MAIL))
    mbox = mail.startswith(b"From ")
    while line := file.readline(LARGEST_MAIL):
        if mbox and _SEPARATOR.match(line):
            yield bytes(mail)
            mail.clear()
        if len(mail) <= LARGEST_MAIL:
            mail += line[1:] if mbox and line.startswith(b">From ") else line
    yield bytes(mail)


def read_mail(file: IO[bytes], origin: str) -> Iterator[Block | Rejected]:
    mails = _mails(file)
    first_two = list(islice(mails, 2))
    for number, raw in enumerate(chain(first_two, mails), 1):
        place = f"{origin}#{number}" if len(first_two) > 1 else origin
        try:
            if len(raw) > LARGEST_MAIL:
                raise BadInput(f"the mail is larger than {LARGEST_MAIL >> 20} MB")
            yield from read_html([Letter(parse(raw)).html], place)
        except BadInput as error:
            yield Rejected(origin=place, cause=str(error))
