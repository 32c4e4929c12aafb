"""Finds the lines of a reply that quote an earlier mail."""

import re

from ...schemas.shape import QUOTED
from ..languages import word_lists
from ..mail.subjects import FORWARD, REPLY
from ..values.normalise import any_of
from .forms import Form

HEADER_LINES = 6  # from "From:" to "Subject:"
_WORDS = word_lists("forward")
_FROM, _SUBJECT = (re.compile(rf"\*?(?:{any_of(_WORDS[name])})\*? ?[:：]") for name in ("from", "subject"))


def quoted_lines(forms: list[Form], marks: list[tuple[int, bool]]) -> frozenset[int]:
    """Block quotes and lines that open with `>` also indent and list. They quote only in a reply.

    A reply says so in its subject, or introduces the quote with a dated line such as "On 9 May, Ann wrote:". Some
    mail programs mark nothing, and put the earlier mail under a block of its headers.
    """
    subject = forms[0].text
    if FORWARD.match(subject):
        return frozenset()
    lines = [line for line, form in enumerate(forms) if line and (marks[line][0] & QUOTED or form.text[:1] == ">")]
    if not REPLY.match(subject):
        above = forms[lines[0] - 1].text if lines else ""
        return frozenset(lines if above.endswith(":") and "0:00" in above else ())
    for line, form in enumerate(forms):
        block = forms[line + 1 : line + HEADER_LINES]
        if line and _FROM.match(form.text.lower()) and any(_SUBJECT.match(other.text.lower()) for other in block):
            return frozenset((*lines, *range(line, len(forms))))
    return frozenset(lines)
