"""Finds the original mail inside a forward.

A mail is an inline forward if its subject or its first lines say so, and a block such as `From:` and `Date:` follows.
The original is what follows that block, without the elements that the mail program put around it.
"""

import re
from collections.abc import Iterator
from html import escape
from itertools import islice, tee
from typing import NamedTuple

from lxml import etree

from ..languages import word_lists
from ..structure.emphasis import SILENT, TAG_BREAKS
from ..structure.folding import fold
from ..structure.parsing import parse_html
from ..values.normalise import any_of
from .addresses import Mailbox, first_mailbox
from .body_parts import BodyParts
from .encodings import find
from .mime import Part
from .subjects import FORWARD, REPLY

_WORDS = word_lists("forward")
_ANNOUNCEMENTS = [piece.encode() for piece in _WORDS["announcement"]]  # pieces of the line above the block
_ANNOUNCED_WITHIN = 2000  # bytes
_MORE_THAN_LINES = re.compile(r"<(?!/|(?:html|body|br|wbr|a|pre)[ >])")
_MEANINGS = {word: meaning for meaning in ("from", "date", "subject", "other") for word in _WORDS[meaning]}
_LABELLED = re.compile(r"[>* ]*([\w-]{1,16})(?: ([\w()]{1,4}))?\*? ?[:：]\*? ?(.*)")  # also `Antwoord aan:`
_ON_BEHALF = re.compile(rf"[> ] ?(?:{any_of(_WORDS['on_behalf'])}) (.+)", re.IGNORECASE)
_MAILTO = re.compile(r" ?<mailto:[^<>]*>(?= ?>)")
_OPENING_LINES, _LINES_SEARCHED = 12, 200  # a note and a signature come first
_MESSAGE_TYPES = ("message/rfc822", "message/global", "application/vnd.ms-outlook")


class Quoted(NamedTuple):
    """What an inline forward says of the original."""

    sender: Mailbox
    date: str
    subject: str


def attached_mails(body_parts: BodyParts) -> list[Part]:
    return [
        part
        for part in body_parts.parts
        if part.type in _MESSAGE_TYPES or part.filename.lower().endswith((".eml", ".msg"))
    ]


def attached_original(mail: Part, body_parts: BodyParts, sender: Mailbox) -> bytes | None:
    """The mail that this one carries, if it carries just one, and is no bounce, digest or other automatic notice."""
    carried = attached_mails(body_parts)
    automatic = (
        mail.type in ("multipart/report", "multipart/digest")
        or mail.headers.get("auto-submitted", "no").strip().lower() != "no"
        or sender.address.startswith(("mailer-daemon@", "postmaster@"))
    )
    return carried[0].content if len(carried) == 1 and not automatic else None


def unwrap_inline(body_parts: BodyParts, subject: str, *, from_list: bool) -> Quoted | None:
    """If the mail is an inline forward, cut its bodies down to the original's."""
    prefix = FORWARD.match(subject)
    if not prefix and (from_list or not _announces_forward(body_parts) or REPLY.match(subject)):
        return None
    in_text = _from_text(body_parts.text)
    in_html = _from_html(body_parts.markup) if body_parts.markup else None
    found = in_html or in_text
    if not found:
        return None
    # A mail program makes HTML of a text-only original, with nothing but line breaks and links.
    markup = in_html[1] if in_html and (not in_text or _MORE_THAN_LINES.search(in_html[1])) else ""
    body_parts.replace_bodies(markup.encode(), in_text[1] if in_text else "")
    block = in_text[0] if in_text and not _sender(found[0]).address else found[0]
    return Quoted(_sender(block), block.get("date", ""), block.get("subject", subject[prefix.end() if prefix else 0 :]))


def _announces_forward(body_parts: BodyParts) -> bool:
    """For a forward whose subject was rewritten. Every mail pays for this search, so it is a short one."""
    start = body_parts.markup[:_ANNOUNCED_WITHIN] or body_parts.text[:_ANNOUNCED_WITHIN].encode()
    return any(find(start, words, 0, len(start)) >= 0 for words in _ANNOUNCEMENTS)


def _sender(block: dict[str, str]) -> Mailbox:
    text = _MAILTO.sub("", block.get("from", "")).replace("[mailto:", "<").replace("< ", "<")
    sender = first_mailbox(text)
    # Outlook names the Sender first, which is often a mailing service, and then the From, or only its name.
    if behalf := _ON_BEHALF.search(text.replace("] ", "> ")):
        author = first_mailbox(behalf[1])
        return Mailbox(author.name, author.address or sender.address)
    return sender


def _labelled(line: str) -> tuple[str, str | None, str]:
    """A line's label, what that means if it is known, and its value."""
    found = _LABELLED.fullmatch(line[:1000])
    if not found:
        return "", None, ""
    label = (found[1] + (found[2] or "")).lower()
    return label, _MEANINGS.get(label) or _MEANINGS.get(found[1].lower()), found[3]


def _search(lines: Iterator[str], *, wrapped: bool) -> tuple[dict[str, str], int] | None:
    """The block nearly always opens the mail, so few lines are tried before many."""
    opening = [*islice(lines, _OPENING_LINES)]
    found = _find_block(opening, wrapped=wrapped)
    if found and found[1] + 2 < _OPENING_LINES:  # two more lines show that it has ended
        return found
    return _find_block([*opening, *islice(lines, _LINES_SEARCHED - _OPENING_LINES)], wrapped=wrapped)


def _find_block(lines: list[str], *, wrapped: bool) -> tuple[dict[str, str], int] | None:
    """The first block that names a sender, and the number of its last line. In text, a value may wrap."""
    block: dict[str, str] = {}
    labels: set[str] = set()  # a second `To:` is the original's own text
    meaning, last = "", 0
    entries = [_labelled(line) for line in (*lines, "", "")]
    for number, line in enumerate([*lines, ""]):
        label, means, value = entries[number]
        following = entries[number + 1][1]
        if block and label and not means and following not in (None, "other", *block):
            means = "other"  # a label that we do not know, in the middle of the block
        if means and label not in labels and (means == "other" or means not in block):
            meaning, last = means, number
            block[meaning] = value
            labels.add(label)
        elif block and line.strip("> ") and wrapped and _goes_on(lines, number):
            block[meaning], last = f"{block[meaning]} {line.lstrip('> ')}"[:1000], number
        elif _is_complete(block):
            return block, last
        else:
            block, labels = {}, set()
    return None


def _is_complete(block: dict[str, str]) -> bool:
    """Outlook leaves out the address of a sender that it knows. Only a subject tells such a block from a ticket's."""
    sender = _sender(block)
    return len(block) > 1 if sender.address else bool(sender.name) and "subject" in block and len(block) > 2


def _goes_on(lines: list[str], number: int) -> bool:
    """Whether a line is the rest of a long value, and not a body that follows without a blank line."""
    before = lines[number - 1]
    return before.endswith(("<", ",", ";")) or len(before) + len(lines[number].lstrip("> ").partition(" ")[0]) >= 70


def _from_text(text: str) -> tuple[dict[str, str], str] | None:
    lines = text.split("\n", _LINES_SEARCHED)
    found = _search(map(fold, lines), wrapped=True)
    if not found:
        return None
    block, last = found
    rest = "\n".join(lines[last + 1 :])
    return block, re.sub(r"(?m)^> ?", "", rest) if lines[last].startswith(">") else rest


def _from_html(markup: bytes) -> tuple[dict[str, str], str] | None:
    root = parse_html(markup)
    etree.strip_elements(root, "title", with_tail=False)  # the original's, which is now in the body
    lines, walked = tee(_lines(root))
    found = _search((line for line, _ in lines), wrapped=False)
    if not found:
        return None
    block, last = found
    # Climb from the end of the block to the first level where something follows.
    element = next(islice(walked, last, None))[1]
    text, rest = element.tail or "", list(element.itersiblings())
    while not (fold(text) or any(map(_shows, rest))) and (parent := element.getparent()) is not None:
        element, text, rest = parent, parent.tail or "", list(parent.itersiblings())
    text, rest = _unwrap(element, text, rest)
    parts = (etree.tostring(child, method="html", encoding="unicode") for child in rest)
    return block, f"<html><body>{escape(text)}{''.join(parts)}"


def _lines(root: etree._Element) -> Iterator[tuple[str, etree._Element]]:
    """Each line that is not blank, with the last element that lies before the next line."""
    line, before = "", root
    for event, element in etree.iterwalk(root, events=("start", "end")):
        if element.tag in TAG_BREAKS and element.tag not in ("td", "th"):
            if folded := fold(line):
                previous = element.getprevious()
                ends_here = event == "end" or element.tag == "br"
                yield folded, element if ends_here else before if previous is None else previous
            line = ""
        text = element.tail if event == "end" else None if element.tag in SILENT else element.text
        line, before = (line + (text or ""))[:4000], element


def _shows(element: etree._Element) -> bool:
    if element.tag in SILENT:
        return False
    return (
        next(element.iter("img"), None) is not None
        or any(fold(text) for text in element.itertext())
        or bool(fold(element.tail or ""))
    )


def _unwrap(block: etree._Element, text: str, rest: list[etree._Element]) -> tuple[str, list[etree._Element]]:
    """Most programs turn the original's <body> into a <div>, and iOS puts that in a <blockquote>."""
    shown = dict.fromkeys(filter(_shows, rest))
    only = next(iter(shown), block)
    if fold(text) or len(shown) != 1 or fold(only.tail or ""):
        # Outlook on Windows ends the block with an empty paragraph, which would shift the original's indices.
        return text, [element for element in rest if element in shown or element.get("class") != "MsoNormal"]
    if only.tag == "blockquote" and only.get("type") == "cite":
        return _unwrap(only, only.text or "", list(only)) if block.getparent() is only.getparent() else (text, rest)
    before = only.getprevious()
    in_gmail = "gmail_attr" in block.get("class", "")
    gmail_wrapped = only.get("class", "").startswith("msg") or (before is not None and before.tag == "u")
    if only.tag == "div" and block.tag != "table" and (gmail_wrapped or not in_gmail):  # Thunderbird's block is a table
        return only.text or "", list(only)
    return text, rest
