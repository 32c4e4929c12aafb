"""Splits text into the tokens and words that the sample counts and that templates are compared by."""

import re

__all__ = ["TOKEN", "tokens_of", "words_of"]

# Scripts without spaces between words: Thai, kana, Han. Each character is a token.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
TOKEN = re.compile(rf"[^\W_{_UNSPACED}]+|\S")


def plain_tokens_of(text: str, /) -> list[str]:
    """Each run of letters and digits, and each other character that is no space."""
    return TOKEN.findall(text)


def plain_words_of(text: str, /) -> list[str]:
    """The tokens that hold only letters."""
    return list(filter(str.isalpha, TOKEN.findall(text)))


try:
    from .token_scan import tokens_of, words_of
except ImportError:
    tokens_of, words_of = plain_tokens_of, plain_words_of
