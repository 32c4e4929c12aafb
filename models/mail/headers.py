"""The values of headers. A *raw* value is the header's bytes, held as Latin-1 so that none is lost."""

import re
from urllib.parse import unquote_to_bytes

from ..structure.folding import fold
from .charsets import decode
from .encodings import lenient_base64, quoted_printable

__all__ = ["LONGEST", "decode_words", "parameters", "split_head", "text_of", "unfold"]

LONGEST = 2000  # characters of one value that are read; RFC 5322 allows 998 a line

_HEADER = re.compile(rb"([!-9;-~]{1,100}+)[ \t]*+:[ \t]*+(.*+(?:\n[ \t].*+)*+)\n?")
_WORD = re.compile(r"=\?([^?\s*]*)(?:\*[^?\s]*)?\?([bBqQ])\?([^?]*)\?=")
_PARAMETER = re.compile(r"""[;\s]([\w-]{1,40})(?:\*(\d{1,3}))?(\*?)\s*=\s*(?:"((?:[^"\\]|\\.)*+)"?|([^;\r\n]*))""")
_JOINS = r"[\u0620-\u0dff\u2190-\u27bf\ufe0f\U0001f000-\U0001faff]"
_JOINER = re.compile(rf"(?<={_JOINS})[\u200c\u200d](?={_JOINS})")
_HIDE, _SHOW = {0x200C: 0xD800, 0x200D: 0xD801}, {0xD800: 0x200C, 0xD801: 0x200D}  # decoded text has no surrogates
_ESCAPED = re.compile(r"\\(.)")


def plain_split_head(data: bytes, start: int, stop: int) -> tuple[int, dict[str, str], list[tuple[str, str]]]:
    """Where a run of headers ends, the first raw value of each lower-case name, and the later ones."""
    first: dict[str, str] = {}
    repeats = []
    while header := _HEADER.match(data, start, stop):
        name, raw, start = header[1].decode().lower(), header[2].decode("latin-1"), header.end()
        if name in first:
            repeats.append((name, raw))
        else:
            first[name] = raw
    return start, first, repeats


try:
    from .transfer import split_head
except ImportError:
    split_head = plain_split_head


def unfold(raw: str, charset: str = "") -> str:
    """One line of text, with encoded words left as they are. `charset` is a hint for raw 8-bit bytes."""
    raw = raw[:LONGEST]
    if not raw.isascii() or "\x1b" in raw:
        raw = decode(raw.encode("latin-1"), charset)
    return _tidy(raw)


def _tidy(text: str) -> str:
    """Folded as a leaf is, but a header is shown, so it keeps the joiners within emoji and Persian words."""
    if text.isascii() or not _JOINER.search(text):
        return fold(text)
    return fold(_JOINER.sub(lambda joiner: joiner[0].translate(_HIDE), text)).translate(_SHOW)


def decode_words(text: str) -> str:
    """Decode RFC 2047 words. Neighbours in one charset are joined first, as senders cut characters in two."""
    if "=?" not in text:
        return text
    pieces: list[str] = []
    pending, charset, end = b"", "", 0
    for word in _WORD.finditer(text):
        between = text[end : word.start()]
        if between.strip() or not end or word[1].lower() != charset:
            pieces += decode(pending, charset), between if between.strip() or not end else ""
            pending = b""
        payload = word[3].encode()
        if word[2] in "bB":
            pending += lenient_base64(payload)
        else:
            pending += quoted_printable(payload.replace(b"_", b" "), 0, len(payload))
        charset, end = word[1].lower(), word.end()
    return _tidy("".join([*pieces, decode(pending, charset), text[end:]]))


def text_of(raw: str, charset: str = "") -> str:
    """What a person sees of a header."""
    return decode_words(unfold(raw, charset))


def parameters(raw: str) -> dict[str, str]:
    """The raw parameters of a Content-Type or Content-Disposition, with RFC 2231's sections joined."""
    found: dict[str, str] = {}
    sections: dict[str, dict[int, tuple[str, str]]] = {}
    for name, number, star, quoted, bare in _PARAMETER.findall(raw, 0, LONGEST):
        value = _ESCAPED.sub(r"\1", quoted) if "\\" in quoted else quoted or bare.partition(" (")[0].strip()
        if number or star:
            sections.setdefault(name.lower(), {})[int(number or 0)] = star, value
        else:
            found.setdefault(name.lower(), value)
    for name, numbered in sections.items():
        charset, data = "", b""
        for _, (star, value) in sorted(numbered.items()):
            if star and not data and value.count("'") >= 2:
                charset, _, value = value.split("'", 2)
            data += unquote_to_bytes(value.encode("latin-1")) if star else value.encode("latin-1")
        found[name] = decode(data, charset).encode().decode("latin-1")
    return found
