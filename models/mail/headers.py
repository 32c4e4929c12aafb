"""Splits and decodes headers. A *raw* value is the header's bytes, held as Latin-1 so that none is lost."""

import re
from email.errors import HeaderParseError
from email.header import decode_header
from urllib.parse import unquote_to_bytes

from ..structure.folding import fold
from .charsets import decode

__all__ = ["LONGEST", "decode_words", "parameters", "split_head", "text_of", "unfold"]

LONGEST = 2000  # characters of one value that are read; RFC 5322 allows 998 a line

_HEADER = re.compile(rb"([!-9;-~]{1,100}+)[ \t]*+:[ \t]*+(.*+(?:\n[ \t].*+)*+)\n?")
_ENCODED_WORDS = re.compile(r"(?:=\?[^?\s]*\?[bBqQ]\?[^?]*\?=(?:\s+(?==\?))?)+")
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
    """Collapse white space and drop invisible characters, except the joiners within emoji and Persian words."""
    if text.isascii() or not _JOINER.search(text):
        return fold(text)
    return fold(_JOINER.sub(lambda joiner: joiner[0].translate(_HIDE), text)).translate(_SHOW)


def decode_words(text: str) -> str:
    """Decode the encoded words (RFC 2047) in an unfolded header. Damaged ones stay as they are written."""
    return _tidy(_ENCODED_WORDS.sub(_decode_adjacent_words, text)) if "=?" in text else text


def _decode_adjacent_words(words: re.Match[str]) -> str:
    try:
        pieces = decode_header(words[0].encode().decode("latin-1"))
    except HeaderParseError:
        return words[0]
    # A language may follow the charset, as in `utf-8*fr`.
    texts = (decode(data, (name or "").partition("*")[0]) if isinstance(data, bytes) else data for data, name in pieces)
    return "".join(texts) + words[0][len(words[0].rstrip()) :]


def text_of(raw: str, charset: str = "") -> str:
    """A raw value as a mail program shows it: on one line, with its encoded words decoded."""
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
