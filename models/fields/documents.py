"""Adds what a mail's attachments say to its shape: the text of PDFs, and the fields of e-invoices and wallet passes.

It runs in the read stage, since no later stage has their bytes. A file is known by its content, whatever its declared
type, and one that cannot be read adds nothing.
"""

import re
from collections.abc import Callable
from datetime import date

from ...schemas.fields import Fields
from ...schemas.shape import Shape
from ..mail.body_parts import BodyParts
from ..structure.folding import fold
from ..values.money import find_prices
from .invoices import read_invoice
from .passes import read_passes
from .trips import speaks_of_trip

# A bill or a ticket is a small file that says what matters on its first pages.
DOCUMENTS = 2
LARGEST = 2_000_000  # bytes
LINES = 400
CHARACTERS = 8_000  # of the body, searched for an amount
FILES = 8  # XML and zip files of one mail
LEADING = 1024  # bytes that PDF readers allow before the signature
_XML = re.compile(rb"(?:\xef\xbb\xbf)?\s{0,100}<|\xff\xfe<|\xfe\xff\0<")
_EMBEDS_INVOICE = re.compile(rb"factur-x|zugferd|xrechnung", re.IGNORECASE)  # in a PDF/A's metadata, which is plain

# The text of a PDF file, or "" if it cannot be read. Each XML file that it embeds follows after a NUL.
PdfText = Callable[[bytes], str]


def attach_documents(shape: Shape, body_parts: BodyParts, text_of: PdfText | None) -> None:
    """Fill `shape.documents`, `shape.attached` and `shape.attached_kind`."""
    files = [part.content for part in body_parts.parts if not part.type.startswith("image/")]
    invoices = [file for file in files if _XML.match(file)]
    pdfs = [file[at:] for file in files if len(file) <= LARGEST and (at := file.find(b"%PDF-", 0, LEADING)) >= 0]
    if pdfs and text_of:
        is_wanted = _wants_text(shape)
        for file in pdfs[:DOCUMENTS]:
            if is_wanted or _EMBEDS_INVOICE.search(file):
                text, *embedded = text_of(file).split("\0")
                invoices += [one.encode(errors="replace") for one in embedded]
                shape.documents += filter(None, map(fold, text.splitlines())) if is_wanted else ()
        del shape.documents[LINES:]
    fields = Fields()
    if invoice := next(filter(None, map(read_invoice, invoices[:FILES])), None):
        fields, shape.attached_kind = invoice
    for file in [file for file in files if file.startswith(b"PK\x03\x04")][:FILES]:
        read_passes(file, fields, date.fromisoformat(shape.date[:10]) if shape.date else None)
    shape.attached = fields if fields != Fields() else None


def _wants_text(shape: Shape) -> bool:
    """A PDF is slow to open. It is worth it where the body shows no amount, or where it may be a ticket."""
    body = " ".join(shape.leaves)[:CHARACTERS]
    return not any(price.sign for price in find_prices(body)) or speaks_of_trip(f"{shape.subject} {body[:300]}")
