"""Turns bytes into text, for mail and tables alike, where the declared charset may be wrong or missing."""

from codecs import BOM_UTF8

from .charset_names import BEFORE_UTF8, codec_of


def to_utf8(data: bytes, declared: str = "") -> bytes:
    """The text in valid UTF-8, without NULs or a byte order mark. Most mail is so already, and is not encoded again."""
    plain = 0 not in data and 0x1B not in data and not (codec_of(declared) or "").startswith(BEFORE_UTF8)
    if plain and (data.isascii() or (not data.startswith(BOM_UTF8) and _is_utf8(data))):
        return data  # there is nothing to decode
    from .decoding import Decoded  # Beautiful Soup takes 0.15 s to import

    decoded = Decoded(data, declared)
    valid = decoded.original_encoding == "utf_8" and not decoded.contains_replacement_characters
    unchanged = valid and decoded.text is decoded.unicode_markup
    return decoded.markup if unchanged else decoded.text.encode(errors="replace")


def _is_utf8(data: bytes) -> bool:
    try:
        data.decode()
    except UnicodeDecodeError:
        return False
    return True


def decode(data: bytes, declared: str = "") -> str:
    """The same text as `to_utf8`, as a string."""
    return to_utf8(data, declared).decode()
