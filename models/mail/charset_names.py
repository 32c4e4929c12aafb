"""The codec for each name that mail gives a charset."""

import re
from encodings.aliases import aliases
from functools import lru_cache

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
BEFORE_UTF8 = ("iso2022", "utf_7", "utf_16", "utf_32", "hz")  # text in these charsets often passes for UTF-8 too


@lru_cache(maxsize=256)
def codec_of(charset: str) -> str | None:
    name = charset.lower().replace("-", "").replace("_", "")
    return _CODECS.get(name) or _CODECS.get(name.removeprefix("x"))
