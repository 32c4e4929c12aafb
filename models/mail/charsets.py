"""Turns bytes into text, for mail and tables alike, where the declared charset may be wrong or missing.

Beautiful Soup's `UnicodeDammit` does the work. It takes the first of these that fits all the bytes: a byte order mark,
UTF-8, the declared charset, a `<meta>` tag, chardet's guess, Windows-1252. This module only configures it.
"""

import codecs
import logging
import re
from encodings.aliases import aliases
from functools import lru_cache

from bs4.dammit import UnicodeDammit

# Text that names a charset is often written in its superset, as the WHATWG Encoding Standard has it.
_WIDER = {"ascii": "cp1252", "latin_1": "cp1252", "iso8859_9": "cp1254", "iso8859_11": "cp874", "tis_620": "cp874"}
_WIDER |= {"gb2312": "gb18030", "gbk": "gb18030", "euc_kr": "cp949", "shift_jis": "cp932", "big5": "cp950"}
_WIDER |= {"iso2022_jp": "iso2022_jp_ext", "utf_16": "utf_16_be"}  # the last from RFC 2781, for text without a mark
# A closed list: the codec registry also holds zlib and punycode, and remembers every name that it is asked for.
_CHARSET = re.compile(r"ascii|latin_1|utf_(7|8|16|32)|cp\d|iso\d|koi|mac_|euc_|gb|big5|shift_jis|tis_620|hz")
_CODECS = {
    name.replace("_", ""): _WIDER.get(codec, codec)
    for alias, codec in (aliases | {"koi8u": "koi8_u", "windows874": "cp874", "iso88598i": "iso8859_8"}).items()
    for name in (alias, codec)
    if _CHARSET.match(codec)
}
_BEFORE_UTF8 = ("iso2022", "utf_7", "utf_16", "utf_32", "hz")  # text in these charsets often passes for UTF-8 too
# chardet takes short Windows-1252 text for other Latin charsets (`£3` as `Ł3`), so its guess of those is ignored.
_GUESSABLE = re.compile(r"utf|cp(125[12356]|874|9..)$|koi|euc|gb|iso2022|iso8859_[5-8]")
_LONGEST_SEARCHED = 1 << 19  # bytes; the library's search for a `<meta>` tag is quadratic, and takes 0.2 s at worst

logging.getLogger("bs4.dammit").setLevel(logging.ERROR)  # it warns of every empty input


def _as_windows(error: UnicodeError) -> tuple[str, int]:
    """Windows puts characters such as ① and 髙 into ISO-2022-JP. Python has them only in its Shift JIS, cp932."""
    assert isinstance(error, UnicodeDecodeError)
    row, cell = (byte - 0x21 for byte in error.object[error.start : error.end][:2].ljust(2))
    lead, trail = divmod(row * 94 + cell, 188)
    code = bytes((lead + (0x81 if lead < 0x1F else 0xC1), trail + (0x40 if trail < 0x3F else 0x41)))
    return (code.decode("cp932", "ignore")[:1] if min(row, cell) >= 0 else "") or "\ufffd", error.end


_AS_WINDOWS = "mailstencil-iso2022"
codecs.register_error(_AS_WINDOWS, _as_windows)


class Decoded(UnicodeDammit):
    """The `text` of some bytes, and the codec that was used, as `original_encoding`. It never raises."""

    def __init__(self, data: bytes, declared: str = "") -> None:
        codec = _codec(declared)
        codec = codec or "iso2022_jp_ext"  # the one charset that extends ASCII and announces itself
        order = [codec, "utf_8"] if codec.startswith(_BEFORE_UTF8) else ["utf_8", codec]
        super().__init__(data, user_encodings=order, is_html=len(data) <= _LONGEST_SEARCHED)
        self.text = (self.unicode_markup or "").replace("\0", "")

    def _to_unicode(self, data: bytes, encoding: str, errors: str = "strict") -> str:
        """The library's hook for one attempt."""
        return str(data, encoding, _AS_WINDOWS if encoding == "iso2022_jp_ext" and data.isascii() else errors)

    def find_codec(self, charset: str) -> str | None:
        """The library's hook: the codec to try for a charset, or None to pass it over."""
        codec = _codec(charset)
        return None if codec and charset == self.detector.chardet_encoding and not _GUESSABLE.match(codec) else codec


@lru_cache(maxsize=256)
def _codec(charset: str) -> str | None:
    name = charset.lower().replace("-", "").replace("_", "")
    return _CODECS.get(name) or _CODECS.get(name.removeprefix("x"))


def to_utf8(data: bytes, declared: str = "") -> bytes:
    """The text in valid UTF-8, without NULs or a byte order mark. Most mail is so already, and is not encoded again."""
    decoded = Decoded(data, declared)
    valid = decoded.original_encoding == "utf_8" and not decoded.contains_replacement_characters
    unchanged = valid and decoded.text is decoded.unicode_markup
    return decoded.markup if unchanged else decoded.text.encode(errors="replace")


def decode(data: bytes, declared: str = "") -> str:
    """The same text as `to_utf8`, as a string."""
    return to_utf8(data, declared).decode()
