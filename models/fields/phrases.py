"""Finds the vocabulary's phrases in one line."""

import re
from itertools import accumulate

from .vocabulary import ANY_KIND, WORD, Hit, Phrase, vocabulary

_JOINT = re.compile(r"[-./'°()_ ]{0,3}")  # what may part the words of one phrase


def plain_find_phrases(line: str) -> tuple[list[Hit], int]:
    """The labels of a line in plain spelling, and its cues as bits.

    Labels do not overlap, nor do cues of a kind of mail: "will be delivered" hides "delivered".
    """
    first = vocabulary().first
    pieces = WORD.split(line)  # gaps and words in turn
    last = len(pieces) - 2
    found: list[tuple[Phrase, int, int]] = []
    cues = labelled = told = 0
    for place, phrase in enumerate(map(first.get, pieces[1::2])):
        if phrase is None:
            continue
        start = end = 2 * place + 1
        if pieces[start - 1][-1:] == "0" and pieces[start] < "\u3005":  # letters within a code
            continue
        label, kind = None, 0
        while phrase is not None:
            if phrase.role is not None:
                label = phrase, start, end
            if phrase.cues:
                cues |= phrase.cues & ~ANY_KIND
                if phrase.cues & ANY_KIND and end > told:
                    kind, told = phrase.cues & ANY_KIND, end
            if end == last:
                break
            end += 2
            phrase = phrase.longer.get(pieces[end])
            if phrase is not None and not _JOINT.fullmatch(pieces[end - 1]):
                break
        cues |= kind
        if label and start > labelled:
            found.append(label)
            labelled = label[2]
    if not found:
        return [], cues
    ends = list(accumulate(map(len, pieces)))
    return [Hit(phrase.role or "", phrase.number, ends[start - 1], ends[end]) for phrase, start, end in found], cues


try:
    from .phrase_scan import find_phrases
except ImportError:
    find_phrases = plain_find_phrases

__all__ = ["find_phrases", "plain_find_phrases"]
