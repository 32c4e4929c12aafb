import re
from pathlib import Path

import pytest
from msgspec.structs import astuple

from mailstencil.models.fields.page import Page
from mailstencil.models.fields.trips import read_trips
from mailstencil.models.mail.reader import Reader
from mailstencil.models.privacy.keys import Keys
from mailstencil.schemas.fields import Fields
from mailstencil.schemas.mail import Mail
from mailstencil.schemas.settings import Settings
from tests.support import SECRET

READER = Reader(Settings(), Keys(SECRET))
MAILS = Path(__file__).with_name("itineraries.txt").read_text(encoding="utf-8").split("\n=== ")[1:]


def trips_of(subject, lines, category="travel"):
    """Each leg, stay and event of a mail, as a line of its values."""
    kind, body = "plain", "\n".join(lines)
    if " | " in body:
        rows = ("<tr><td>" + line.replace(" | ", "</td><td>").replace(" / ", "<br>") + "</td></tr>" for line in lines)
        kind, body = "html", f"<table>{''.join(rows)}</table>"
    head = f"From: desk@carrier.example\nDate: Mon, 02 Mar 2026 10:00:00 +0000\nSubject: {subject}\n"
    raw = f"{head}Content-Type: text/{kind}; charset=utf-8\n\n{body}".encode()
    fields = Fields()
    read_trips(Page(READER.read(Mail(raw=raw, origin="test", time=0))), category, fields)
    found = [*map(astuple, fields.flights + fields.journeys + fields.stays), *(astuple(e)[:3] for e in fields.events)]
    return [re.sub(r"(T\d\d:\d\d):00", r"\1", " ".join(value or "-" for value in one)) for one in found]


@pytest.mark.parametrize("mail", MAILS, ids=lambda mail: mail.split()[0])
def test_itinerary(mail):
    head, *lines = mail.strip().split("\n")
    _, category, subject = head.split(" | ")
    expected = [line.removeprefix(">>> ") for line in lines if line.startswith(">>> ")]
    assert trips_of(subject, [line for line in lines if not line.startswith(">>> ")], category) == expected
