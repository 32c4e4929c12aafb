"""Configures Beautiful Soup's `UnicodeDammit`, which decodes text whose declared charset may be wrong or missing.

It takes the first of these that fits all the bytes: a byte order mark, UTF-8, the declared charset, a `<meta>` tag,
chardet's guess, Windows-1252.
"""

import codecs
import logging
import re

import chardet
from bs4.dammit import UnicodeDammit

from .charset_names import BEFORE_UTF8, codec_of

# chardet takes short Windows-1252 text for other Latin charsets (`£3` as `Ł3`), so its guess of those is ignored.
_GUESSABLE = re.compile(r"utf|cp(125[12356]|874|9..)$|koi|euc|gb|iso2022|iso8859_[5-8]")
_ERAS = chardet.EncodingEra.MODERN_WEB | chardet.EncodingEra.LEGACY_ISO  # not DOS, Mac and mainframes: twice as fast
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
        codec = codec_of(declared)
        codec = codec or "iso2022_jp_ext"  # the one charset that extends ASCII and announces itself
        order = [codec, "utf_8"] if codec.startswith(BEFORE_UTF8) else ["utf_8", codec]
        self._last_known = order[-1]
        super().__init__(data, user_encodings=order, is_html=len(data) <= _LONGEST_SEARCHED)
        self.text = (self.unicode_markup or "").replace("\0", "")

    def _to_unicode(self, data: bytes, encoding: str, errors: str = "strict") -> str:
        """The library's hook for one attempt. It takes no options for chardet, but does take a guess that is made."""
        try:
            return str(data, encoding, _AS_WINDOWS if encoding == "iso2022_jp_ext" and data.isascii() else errors)
        except UnicodeError:
            if encoding == self._last_known and self.detector.chardet_encoding is None:
                self.detector.chardet_encoding = chardet.detect(data, encoding_era=_ERAS)["encoding"] or "utf-8"
            raise

    def find_codec(self, charset: str) -> str | None:
        """The library's hook: the codec to try for a charset, or None to pass it over."""
        codec = codec_of(charset)
        guessed = charset == self.detector.chardet_encoding and charset != self.detector.declared_encoding
        return None if codec and guessed and not _GUESSABLE.match(codec) else codec
