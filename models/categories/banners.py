"""Prepares the lines that OCR read from pictures for the phrase lists.

OCR confuses O with 0 and drops spaces, and a banner shows an offer in ways that running text does not: by one large
word, by an amount with a minus, or by an old price beside a lower one. Each of these is written as a percentage off,
which is an offer phrase in every language.
"""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

from ..languages import word_lists
from ..values.normalise import any_of

MOST_LINES = 40
HEADLINE_WORDS = 3  # in a longer line, a word such as "free" is part of a sentence
LOWEST_SHARE = 0.3  # of the old price; a much lower second price is another product's
PRICE_TAG_WORDS = 12  # with more, the picture may show several products
PERCENT_OFF = "-10%"

_WORDS = word_lists("banner")
_HEADLINE = re.compile(rf"(?<![\w-])(?:{any_of(_WORDS['headline'])})(?![\w-])", re.IGNORECASE)
_NOT_HEADLINE = re.compile(rf"\b(?:{any_of(_WORDS['no_offer'])})\b", re.IGNORECASE)
_JOINED = re.compile(rf"\b({any_of(_WORDS['first'])})({any_of(_WORDS['second'])})\b", re.IGNORECASE)
_LETTER_IN_NUMBER = re.compile(r"(?<=\d)[Oo](?=[Oo]? ?[%€$£])")
_DIGIT_IN_WORD = re.compile(r"(?<!\d)0(?=[A-Za-z]{2})|(?<=[A-Za-z]{2})0(?!\d)")
_SPACED_MINUS = re.compile(r"(?<![\d%] )(?<!\w)[-–−] ?(?=\d\d? ?%)")
_AMOUNT_OFF = re.compile(r"(?<![\d€$£] )(?<![\w€$£])[-–−] ?(?:[$€£] ?\d|\d{1,3}(?:[.,]\d\d)? ?(?:[$€£]|zł|kr\b|Kč))")
# A line through the old price often turns its currency sign into a digit.
_PRICE = re.compile(r"(?<![\d.,:/])(\d{1,4})[.,€](\d\d)\d?(?![\d.,:/%])")
_CURRENCY = re.compile(r"[$€£]")


def banner_text(lines: Sequence[str]) -> str:
    """The lines as one text, with OCR's usual slips mended, and each sign of an offer spelled out.

    >>> banner_text(["5O% 0FF", "FREESHIPPING"])
    '50% OFF FREE SHIPPING'
    """
    return _banner_text(tuple(lines[:MOST_LINES])) if lines else ""


@lru_cache(maxsize=1024)  # every mail of a campaign brings the same lines
def _banner_text(lines: tuple[str, ...]) -> str:
    mended = [_JOINED.sub(r"\1 \2", _DIGIT_IN_WORD.sub("O", _LETTER_IN_NUMBER.sub("0", line))) for line in lines]
    text = " ".join(mended)
    shown = any(map(_shows_offer, mended)) or _price_drops(text)
    return f"{PERCENT_OFF} {text}" if shown else text


def _shows_offer(line: str) -> bool:
    if _AMOUNT_OFF.search(line) or _SPACED_MINUS.search(line):
        return True
    return len(line.split()) <= HEADLINE_WORDS and bool(_HEADLINE.search(line)) and not _NOT_HEADLINE.search(line)


def _price_drops(text: str) -> bool:
    """Whether the picture is a price tag with just two prices, of which the second is somewhat lower."""
    prices = [float(".".join(parts)) for parts in _PRICE.findall(text)]
    tag = len(prices) == 2 and len(text.split()) <= PRICE_TAG_WORDS and _CURRENCY.search(text)
    return bool(tag) and all(LOWEST_SHARE * old <= new < old for old, new in pairwise(prices))
