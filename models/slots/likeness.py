"""Tells whether a mail is of the same kind as another of its sender, whichever templates the two fell into.

The thresholds were set on the labelled public mail, so that a lesson reaches the other mails of its labelled template.
"""

from collections.abc import Collection, Iterable, Sequence
from itertools import islice, pairwise

from ...schemas.extraction import Likeness
from ...schemas.shape import Shape
from ..privacy.hashes import hashes_of
from ..privacy.keys import Keys
from ..privacy.tokens import words_of
from ..templates.identity_features import IdentityFeatures
from .surroundings import Cue

PAIRS = 96  # kept of one mail: its top says what it is, and its foot is that of all the sender's mail
OF_A_LINE = 6  # or one long remark would be all that is kept
COMPARED = 600  # of the other, which may have more above them
# Shares of the kept pairs. Another name or address on one domain may be another shop on one platform.
RELATED, RELATED_SENDER, ALIKE, SAME = 0.15, 0.25, 0.4, 0.7


def likeness_of(shape: Shape, lines: Iterable[str], keys: Keys, cue: Cue, most: int = PAIRS) -> Likeness:
    """`lines` are those of the body."""
    features = IdentityFeatures(shape, hashes_of(keys))
    words = (words_of(line.lower()) for line in lines)
    pairs = (f"{first} {second}" for line in words for first, second in pairwise(["", *line[:OF_A_LINE]]))
    return Likeness(
        sender=features.sender,
        subject=tuple(sorted(set(features.subject))),
        statuses=tuple(sorted(features.statuses)),
        pairs=tuple(sorted(set(map(cue, islice(pairs, most))))),
    )


def _share(ours: Collection[int], theirs: Iterable[int]) -> float:
    return len(set(theirs).intersection(ours)) / len(ours) if ours else 1.0


def _subject_overlap(ours: Likeness, theirs: Likeness) -> float:
    """The share of the shorter subject's words that the other has."""
    if bool(ours.subject) != bool(theirs.subject):
        return 0.0
    return max(_share(ours.subject, theirs.subject), _share(theirs.subject, ours.subject))


def is_related(kept: Likeness, mail: Likeness) -> bool:
    """Whether a label may be expected to mean the same in both."""
    subjects = bool(kept.subject) and _subject_overlap(kept, mail) >= 0.5
    return _share(kept.pairs, mail.pairs) >= (RELATED if kept.sender == mail.sender else RELATED_SENDER) or subjects


def is_same_kind(kept: Likeness, mail: Likeness, fixed_subject: Sequence[int] = ()) -> bool:
    """Whether both report the same thing. `fixed_subject` has the fixed words of the mail's template's subject."""
    if kept.statuses != mail.statuses or kept.sender != mail.sender:
        return False
    wording, subjects = _share(kept.pairs, mail.pairs), _subject_overlap(kept, mail)
    if subjects == 1 or (fixed_subject and _share(fixed_subject, kept.subject) == 1):
        return wording >= ALIKE
    return wording >= SAME and subjects >= 0.5
