"""Bytes to text, where the charset may be wrong or missing.

The evidence, strongest first: a byte order mark; being valid UTF-8, which other text hardly ever is by chance; the
declared charset; a `<meta>` tag; a guess. Nothing here raises, or gives a lone surrogate or a NUL.
"""

import codecs
import re
from encodings.aliases import aliases

# Mail that names a charset is often written in its superset, as the WHATWG Encoding Standard has it.
_WIDER = {"ascii": "cp1252", "latin_1": "cp1252", "iso8859_9": "cp1254", "iso8859_11": "cp874", "tis_620": "cp874"}
_WIDER |= {"gb2312": "gb18030", "gbk": "gb18030", "euc_kr": "cp949", "shift_jis": "cp932", "big5": "cp950"}
_WIDER |= {"iso2022_jp": "iso2022_jp_ext"}
# A closed list: the codec registry also holds zlib and punycode, and remembers every name that it is asked for.
_CHARSET = re.compile(r"ascii|latin_1|utf_(7|8|16|32)|cp\d|iso\d|koi|mac_|euc_|gb|big5|shift_jis|tis_620|hz")
_CODECS = {
    name.replace("_", ""): _WIDER.get(codec, codec)
    for alias, codec in (aliases | {"koi8u": "koi8_u", "windows874": "cp874", "iso88598i": "iso8859_8"}).items()
    for name in (alias, codec)
    if _CHARSET.match(codec)
}
_SEVEN_BIT = frozenset(("utf_7", "hz", "iso2022_kr"))
_MARKS = (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
# The narrow sets, since nearly any bytes are valid in the wide ones.
_GUESSES = ["cp1251", "koi8_r", "cp1253", "cp1255", "cp1256", "cp874", "cp932", "euc_jp", "euc_kr", "gb2312", "big5"]
_SAMPLE = 20_000  # bytes that a guess looks at

_META = re.compile(rb"""<meta\b[^>]{0,200}?charset\s*=\s*["']?([\w-]{1,40})""", re.IGNORECASE)
_HIGH = re.compile(rb"[\x80-\xff]+")
_HIGH_WORDS = re.compile(rb"[\x80-\xff][^<>\n]*")
_UTF8_LETTER = re.compile(rb"[\xc2-\xdf][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2}|[\xf0-\xf4][\x80-\xbf]{3}")
_NOT_CHINESE = re.compile("[\\u3040-\\u30ff\\ufffd]")  # kana, or damage
_STRAYS = {0xDC00 + code: bytes([code]).decode("cp1252", "replace") for code in range(128, 256)}


def plain_is_utf8(data: bytes) -> bool:
    try:
        data.decode()
    except UnicodeDecodeError:
        return False
    return True


try:
    from .transfer import is_utf8
except ImportError:
    is_utf8 = plain_is_utf8


def decode(data: bytes, declared: str = "") -> str:
    """The text of a part or a header."""
    return to_utf8(data, declared).decode()


def to_utf8(data: bytes, declared: str = "") -> bytes:
    """The same text as `decode`, in UTF-8: most mail is so already, and is not copied."""
    codec = "utf_8" if declared in ("utf-8", "UTF-8") else codec_of(declared)
    if 0 in data or 0x1B in data or codec in _SEVEN_BIT or not is_utf8(data):
        data = _transcode(data, codec).replace("\0", "").encode(errors="replace")
    return data.removeprefix(codecs.BOM_UTF8)


def codec_of(name: str) -> str:
    """The codec for a declared charset, or "" if it is unknown."""
    name = name.lower().replace("-", "").replace("_", "")
    return _CODECS.get(name) or _CODECS.get(name.removeprefix("x"), "")


def _transcode(data: bytes, codec: str) -> str:
    if data.startswith(_MARKS):
        return data.decode("utf_32" if data.startswith(_MARKS[:2]) else "utf_16", "replace")
    even, odd = data[:400:2].count(0), data[1:400:2].count(0)
    if abs(even - odd) > max(3, min(len(data), 400) // 4) or (codec.startswith("utf_16") and even + odd):
        return data.decode("utf_16_be" if even > odd else "utf_16_le", "replace")
    if data.isascii():
        if codec in _SEVEN_BIT or codec.startswith("iso2022"):
            return _forgiving(data, codec)
        return _forgiving(data, "iso2022_jp_ext") if b"\x1b$B" in data else data.decode()
    start = _first_high(data)
    high = b" ".join(_HIGH.findall(data, start, start + _SAMPLE))
    count = len(high) - high.count(b" ")
    if sum(map(len, _UTF8_LETTER.findall(high))) > 0.6 * count:  # UTF-8, with a footer or a name pasted in as it came
        return data.decode(errors="surrogateescape").translate(_STRAYS)
    meta = _META.search(data, 0, 4096)
    for candidate in (codec, codec_of(meta[1].decode()) if meta else ""):
        if candidate and candidate != "cp1252" and not candidate.startswith(("utf", "iso2022", "hz")):
            text = _forgiving(data, candidate)
            if text.count("\ufffd") <= max(1, len(text) // 200):
                return text
    # Accents stand alone among ASCII letters; other scripts come in runs. So does padding, but of one or two bytes.
    variety = [len(set(run)) for run in high.split()]
    in_runs = count >= 8 and 2 * sum(size for size in variety if size > 2) > sum(variety) and len(set(high)) > 6
    return data.decode(_guess(data) if in_runs else "cp1252", "replace")


def _first_high(data: bytes) -> int:
    found = _HIGH.search(data)
    return found.start() if found else 0


def _forgiving(data: bytes, codec: str) -> str:
    try:
        return data.decode(codec, "replace")
    except (RuntimeError, ValueError):  # the ISO 2022 codecs raise on some escapes, whatever the handler
        return data.decode("cp1252", "replace")


def _guess(data: bytes) -> str:
    from charset_normalizer import from_bytes

    start = _first_high(data)
    stop = max(data.rfind(b"\n", start, start + _SAMPLE), start + _SAMPLE // 2) if len(data) > _SAMPLE else len(data)
    sample = b" ".join(_HIGH_WORDS.findall(data, start, stop))
    # A short Chinese text passes for Korean or Thai, so its commonest words are looked for first.
    as_chinese = sample.decode("gb18030", "replace")
    if sum(map(as_chinese.count, "的您请")) >= 2 and not _NOT_CHINESE.search(as_chinese):
        return "gb18030"
    best = from_bytes(sample, cp_isolation=_GUESSES).best()
    return _WIDER.get(best.encoding, best.encoding) if best else "cp1252"
