"""Finds the few words that tell two scripts apart where nearly all else is equal, or that mark a mailing.

A wallet's "you paid" and "paid you" differ in less than two of its receipts do, and so do two shops on one platform.
"""

import re
from urllib.parse import urlsplit

from ...schemas.shape import Shape
from ..languages import meanings, word_lists
from ..values.money import find_prices
from ..values.normalise import any_of

# A notice says what happened in its first sentences, or in a short cell of its details. A later sentence is a remark.
OPENING_LEAVES, DETAIL_LEAVES = 6, 20
OPENING_CHARACTERS, CELL_CHARACTERS = 300, 25
PRICED_LEAVES = 80
FOOTER_CHARACTERS = 2500
HEADER_LEAVES = 3

_PAYMENT_WORDS = meanings("payment")
_EDGE = "[a-zà-žа-я]"  # the letters of languages that part words with spaces
_PAYMENT = re.compile(rf"(?<!{_EDGE})(?:{any_of(_PAYMENT_WORDS)})(?!{_EDGE})")
_LEAVE = re.compile(any_of(word_lists("mailing")["leave"]))
_NUMBERED = re.compile(r"#\s?[A-Z]{0,4}-?\d{3}")
_NOT_LETTERS = re.compile(r"[\W_]+")


def payment_state(shape: Shape) -> str:
    """What the subject and the opening say of a payment: `pending`, `requested`, `in`, `out`, `paid` or nothing.

    The first direction counts, since "debited from your account and credited to the shop" is money going out.
    """
    opening = " ".join(leaf[:OPENING_CHARACTERS] for leaf in shape.leaves[:OPENING_LEAVES])[:OPENING_CHARACTERS]
    cells = [leaf for leaf in shape.leaves[OPENING_LEAVES:DETAIL_LEAVES] if len(leaf) <= CELL_CHARACTERS]
    text = "\n".join([shape.subject[:OPENING_CHARACTERS], opening, *cells]).lower().replace("’", "'")
    states = [_PAYMENT_WORDS[words] for words in _PAYMENT.findall(text)]
    return min(states, key=lambda state: (state not in ("pending", "requested"), state == "paid"), default="")


def is_transaction(shape: Shape) -> bool:
    """Whether the mail names an amount of money, or its subject a number such as an order's."""
    if _NUMBERED.search(shape.subject):
        return True
    texts = (shape.subject, *shape.leaves[:PRICED_LEAVES])
    text = " ".join(text[:OPENING_CHARACTERS] for text in texts)
    return any(price.sign for price in find_prices(text))


def is_mailing(shape: Shape) -> bool:
    """Whether the mail ends by telling how to unsubscribe."""
    footer = " ".join(leaf[-FOOTER_CHARACTERS:] for leaf in shape.leaves[-40:])[-FOOTER_CHARACTERS:]
    return _LEAVE.search(footer.lower()) is not None


def brand(shape: Shape) -> str:
    """The name in the mail's masthead, if its first link leads to a host of that name, as a shop's logo does."""
    try:
        host = urlsplit(shape.links[0]).hostname if shape.links and shape.layout.html else None
    except ValueError:
        return ""
    header = [*shape.leaves[:HEADER_LEAVES], *(image.alt for image in shape.images[:1])]
    names = {_NOT_LETTERS.sub("", text[:80].lower()) for text in header}
    labels = [label.replace("-", "") for label in (host or "").split(".")[:-1]]
    return next((label for label in labels if len(label) > 3 and any(name.startswith(label) for name in names)), "")
