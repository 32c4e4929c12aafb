"""Parses address headers such as From, and finds the registrable domain of an address."""

import re
from functools import cache, lru_cache
from typing import NamedTuple

from publicsuffixlist import PublicSuffixList

from .headers import decode_words

_ADDRESS = r"""(?:"[^"]{1,64}"|[^\s<>()\[\],;:"@]{1,200})@(?:[\w.-]{1,255}|\[[\w.:]{1,50}\])"""
_BARE = re.compile(_ADDRESS)
_USUAL = re.compile(rf"""(?:"([^"\\]*)"|([^"<>()@,:]*)) ?<({_ADDRESS})>""")
# A quoted name or a comment may itself hold an address: that one is not the mailbox's.
_TOKEN = re.compile(rf"""(?<![^\s<>()\[\],;:"])({_ADDRESS})|"((?:[^"\\]|\\.)*+)"|\(((?:[^()\\]|\\.)*+)\)|([<>,;:])""")
_BRACKETED = re.compile(r'<[^<>"]*>')
_COMMENT = re.compile(r" ?\([^()]*\) ?")
_ESCAPED = re.compile(r"\\(.)")
LONGEST_NAME = 200


class Mailbox(NamedTuple):
    name: str = ""
    address: str = ""  # in lower case


def first_mailbox(text: str) -> Mailbox:
    """The first mailbox of an unfolded header. A name without an address comes back as a name."""
    if _BARE.fullmatch(text):
        return Mailbox("", text.lower())
    if usual := _USUAL.match(text):
        name, address = usual[1] or usual[2] or "", usual[3]
    else:
        name, address = _tokenise(_BRACKETED.sub(_without_comments, text) if "(" in text else text)
        if not address and "=?" in text:  # some senders encode the brackets and the address too
            name, address = _tokenise(decode_words(text))
    return Mailbox(decode_words(name).strip(" '\"")[:LONGEST_NAME], address.lower())


def _without_comments(bracketed: re.Match[str]) -> str:
    """RFC 822 allowed comments and spaces within an address."""
    return _COMMENT.sub("", bracketed[0])


def _tokenise(text: str) -> tuple[str, str]:
    name = address = comment = ""
    end, bracketed = 0, False
    for token in _TOKEN.finditer(text):
        found, quoted, in_parentheses, mark = token.groups()
        if not bracketed:
            name += text[end : token.start()]
        end = token.end()
        if found and (bracketed or not address):
            address = found
        elif quoted is not None:
            name += _ESCAPED.sub(r"\1", quoted)
        elif in_parentheses is not None:
            comment = comment or in_parentheses
        elif mark == "<":
            bracketed = True
        elif address and mark != ":":
            break
        elif mark == "," and not bracketed:  # `Shop, Inc. <…>`, which should have been quoted
            name += mark
        elif mark == ":" and not bracketed:  # the name of a group
            name = ""
    else:
        name += "" if bracketed else text[end:]
    return " ".join(name.split()) or comment, address


@cache
def _suffixes() -> PublicSuffixList:
    return PublicSuffixList()


@lru_cache(maxsize=8192)
def registrable_domain(address: str) -> str:
    """The part of a host, or of an address's host, that somebody registered. In ASCII, so that it has one spelling."""
    host = address.rpartition("@")[2].strip(".").lower()
    if not host.isascii():
        try:
            host = host.encode("idna").decode()
        except UnicodeError:
            return host
    if host.startswith("[") or host.replace(".", "").isdigit():
        return host
    return str(_suffixes().privatesuffix(host) or host)


def has_known_suffix(host: str) -> bool:
    """Whether the host ends in a top-level domain that exists, or in one set aside for examples."""
    return host.endswith((".example", ".test")) or _suffixes().privatesuffix(host, accept_unknown=False) is not None
