"""Adds the text of attached PDFs to a shape. It runs in the read stage, since no later stage has their bytes."""

from collections.abc import Callable

from ...schemas.shape import Shape
from ..mail.body_parts import BodyParts
from ..structure.folding import fold
from ..values.money import find_prices

# A bill or a ticket is a small file that says what matters on its first pages.
DOCUMENTS = 2
LARGEST = 2_000_000  # bytes
LINES = 400
CHARACTERS = 8_000  # of the body, searched for an amount

PdfText = Callable[[bytes], str]  # the text of a PDF file, or "" if it cannot be read


def attach_documents(shape: Shape, body_parts: BodyParts, text_of: PdfText) -> None:
    """Fill `shape.documents`, unless the body shows an amount of its own. A PDF that cannot be read has no text."""
    files = [part.content for part in body_parts.parts if part.content[:5] == b"%PDF-" and len(part.content) <= LARGEST]
    if files and not any(price.sign for price in find_prices(" ".join(shape.leaves)[:CHARACTERS])):
        lines = (fold(line) for file in files[:DOCUMENTS] for line in text_of(file).splitlines())
        shape.documents = [line for line in lines if line][:LINES]
