"""Decides whether a mail belongs to a template, by comparing its features with the template's profile.

`identity_features.py` defines the sets that are compared. All mails of one sender share a footer, so differences say
more than shared text does:
- Text on one side only is a longer list or an optional block, and is ignored.
- A few sentences swapped for others mean another script in the same layout, such as "ordered" and "delivered".
- Whole articles swapped for others, with the same sender and layout, mean the next issue of a newsletter.

A payment's state and a shop's name (`telling_words.py`) overrule all of that.

The subject decides how much may be swapped. A later merge repairs a wrong "no", and a split a wrong "yes".

No threshold here comes from a paper or from a fitted model. They were adjusted together, by trial, on 517 public
machine-made mails (model-labelled) and on generated ones; how much each matters alone is not recorded. They fit
those senders better than others: docs/templates.md gives the gap.
"""

from typing import NamedTuple

from ...schemas.templates import Bag, Profile
from ..privacy import bags
from .identity_features import HTML, LISTED, MAILING, NAMED, TRANSACTION, Sets

FIXED = 0.5  # a feature is fixed if this share of a profile's mails has it

# Amounts of prose, in word pairs.
SENTENCE = 5  # more than a product's name has
PARAGRAPH = 20  # more than a notice swaps for its next stage
ARTICLE = 40  # more than a notice has to say, and less than a newsletter's issue
UNNAMED_ARTICLE = 60  # more is asked of mail with no sender's name or list header

# Layout: the least similarity of the paths.
SAME_LAYOUT = 0.5  # dice; below it, mails are never of one template
LOOSE_LAYOUT, CLOSE_LAYOUT = 0.4, 0.65  # kept; for a notice without a subject, and for a newsletter's next issue
LIST_LAYOUT = 0.8  # dice; from here, list mail with a new headline needs no new article
EXACT_LAYOUT = 0.9  # for an issue that has little but its layout to go by

# Subject: the least dice of its words.
SIMILAR_SUBJECT, REDESIGN_SUBJECT, SAME_SUBJECT = 0.5, 0.6, 0.7
EDITION_NAME_WORDS = 3  # two shared words may be no more than a platform's "via Name"
VALUE_WORDS, CLAUSE_WORDS = 2, 3  # so many differing words are a value or a headline, and a clause or a title

# Wording: the least similarity of the word pairs. The less the subject and the sender agree, the more is asked.
ANY_WORDING = 0.08  # dice; below it, mails are never of one template
ISSUE_WORDING = 0.1  # kept; two issues of a newsletter may share only a footer
SOME_WORDING, MUCH_WORDING, HALF_WORDING, MOST_WORDING = 0.25, 0.4, 0.5, 0.6
SUBJECTLESS_WORDING, SAME_OPENING = 0.65, 0.9  # from this much kept, the opening must keep this share of it
SAME_LEAVES, CLOSE_WORDING = 0.8, 0.7  # kept; for a form whose values are words
SAME_PROSE = 0.8  # kept; where the subjects are only similar

# The most word pairs that may differ within one template.
NEW_SENDER_PROSE = 3
SAME_SENTENCES_PROSE = 2
SIMILAR_SUBJECT_PROSE = 12
OTHER_SUBJECT_PROSE, FREE_SUBJECT_PROSE, OTHER_SUBJECT_WORDING = 1, 4, 10

MANY_SENDERS = 8  # with more, the sender's name is a value that the script fills in
_EMPTY, _NONE = Bag(), bags.array([])


class Overlap(NamedTuple):
    """How one of a mail's sets compares with the same set of a profile, in numbers of hashes."""

    shared: int
    own: int  # in the mail, and never seen in the template
    missing: int  # fixed in the template, and not in the mail

    @property
    def swapped(self) -> int:
        """How many of the template's fixed items the mail replaces with its own."""
        return min(self.own, self.missing)

    @property
    def dice(self) -> float:
        """The Sørensen–Dice coefficient, from 0 for nothing shared to 1 for equal sets."""
        return 2 * self.shared / (2 * self.shared + self.own + self.missing) if any(self) else 1.0

    @property
    def kept(self) -> float:
        """A similarity like `dice` that ignores what only one side adds."""
        return self.shared / (self.shared + self.swapped) if self.shared else self.dice


class Comparison(dict[str, Overlap]):
    """The Overlap of each set by name, computed on first use."""

    def __init__(self, profile: Profile, sets: Sets) -> None:
        self._profile = profile
        self._sets = sets

    def __missing__(self, name: str) -> Overlap:
        bag, least = self._bag(name), FIXED * self._profile.mails
        counts = bags.counts_of(bag, self._sets.get(name, _NONE))  # an older profile lacks the newer sets
        shared = bags.number(counts)
        missing = bags.number(bags.unpack(bag)[1] >= least) - bags.number(counts >= least)
        found = self[name] = Overlap(shared, len(counts) - shared, missing)
        return found

    def flags(self, flag: int) -> int:
        """How many of the two sides have this flag."""
        return (flag in self._sets["flags"]) + bool(bags.count(self._bag("flags"), flag))

    @property
    def same_layout(self) -> bool:
        """Whether the paths or their tails are similar. One more wrapping table changes every whole path."""
        return self["paths"].dice >= SAME_LAYOUT or self["tails"].dice >= SAME_LAYOUT

    @property
    def subjects(self) -> bool:
        """Whether both the mail and the template have a subject."""
        return bool(len(self._sets["subject"]) and self._bag("subject").hashes)

    @property
    def senders(self) -> int:
        """How many different senders the template's recent mails had."""
        return len(bags.unpack(self._bag("voice"))[0])

    @property
    def replaced(self) -> float:
        """How many of the mail's prose pairs replace other prose of the template's average mail."""
        bag = self._bag("prose")
        other = int(bags.unpack(bag)[1].sum()) - int(bags.counts_of(bag, self._sets["prose"]).sum())
        return min(self["prose"].own, other / self._profile.mails)

    def _bag(self, name: str) -> Bag:
        return self._profile.sets.get(name, _EMPTY)


def likeness(profile: Profile, sets: Sets) -> float:
    """Score a mail against a profile: zero if another script made it, and otherwise higher the more similar."""
    pair = Comparison(profile, sets)
    if not (profile.mails and _same_script(pair)):
        return 0.0
    return 1 + 2 * pair["wording"].dice + pair["subject"].dice + pair["paths"].dice + pair["voice"].shared


def is_redesign(profile: Profile, sets: Sets) -> bool:
    """Whether the same sender says the same thing in another layout."""
    pair = Comparison(profile, sets)
    alike = pair["subject"].dice >= REDESIGN_SUBJECT and pair["wording"].kept >= MUCH_WORDING and pair["voice"].shared
    return bool(alike) and not pair["stage"].swapped and pair.flags(HTML) != 1 and not pair.same_layout


def fixed_sets(profile: Profile) -> Sets:
    """Return a profile's fixed features in the form of a mail's, so that two profiles can be compared."""
    unpacked = {name: bags.unpack(bag) for name, bag in profile.sets.items()}
    return {name: hashes[counts >= FIXED * profile.mails] for name, (hashes, counts) in unpacked.items()}


def _same_script(pair: Comparison) -> bool:
    if not (pair.same_layout or _reformatted(pair)) or pair["wording"].dice < ANY_WORDING:
        return False
    if _other_payment(pair):
        return False
    if pair["voice"].own and pair.flags(NAMED) != 1:
        return _other_list(pair) or _other_edition(pair) or (not _other_shop(pair) and _same_words(pair))
    return not _other_shop(pair) and (_next_issue(pair) or _same_notice(pair))


def _other_list(pair: Comparison) -> bool:
    """Whether this is the same sender's notice, passed on by a mailing list that has added its own List-Id."""
    if not (pair.flags(LISTED) and pair["name"].shared) or pair["name"].own or pair["stage"].swapped:
        return False
    return pair["wording"].kept >= CLOSE_WORDING and pair["subject"].kept >= SIMILAR_SUBJECT and pair.replaced < ARTICLE


def _other_edition(pair: Comparison) -> bool:
    """Whether this is a newsletter's edition for another topic or town, which changes a word or two of a long name."""
    name = pair["name"]
    named_alike = name.shared >= EDITION_NAME_WORDS and 0 < name.swapped < name.shared
    same_frame = pair["tails"].kept >= LIST_LAYOUT and pair["wording"].kept >= SOME_WORDING
    return named_alike and same_frame and pair.flags(MAILING) == 2 and pair.replaced >= PARAGRAPH


def _reformatted(pair: Comparison) -> bool:
    """Whether this is the same text in other markup, as a gateway or an operator's editor leaves it."""
    return not pair.subjects and pair["wording"].kept >= SUBJECTLESS_WORDING and pair["wording"].shared >= ARTICLE


def _other_payment(pair: Comparison) -> bool:
    """Whether one reports a payment as pending and the other as made, or the two in opposite directions."""
    if not (pair["payment"].swapped and pair.flags(TRANSACTION)):
        return False
    return pair.flags(MAILING) < 2 or pair.replaced < ARTICLE  # an article may be about anything


def _other_shop(pair: Comparison) -> bool:
    """Whether a platform sent this order or receipt for another shop, in the same words.

    A name that gains a word is the same shop. A name on a payment is a person's, and so a value.
    """
    if not (pair.flags(TRANSACTION) == 2 or pair["stage"].shared) or pair.senders > MANY_SENDERS:
        return False
    renamed = pair["voice"].own and pair["name"].swapped and not (pair["payment"].shared and pair["name"].shared)
    return bool(renamed or pair["brand"].swapped)


def _same_words(pair: Comparison) -> bool:
    """Whether mail from a new sender has the same wording, as "Ann via Forum" has and another shop has not."""
    prose = pair["prose"]
    # Once many senders have used the script, the mail may add what that person wrote.
    differences = prose.missing if pair.senders > MANY_SENDERS else max(prose.own, prose.missing)
    subject = pair["subject"].dice >= SIMILAR_SUBJECT or not pair["frame"].swapped
    wording = differences <= NEW_SENDER_PROSE and pair["wording"].kept >= MOST_WORDING
    return wording and subject and not pair["stage"].swapped


def _next_issue(pair: Comparison) -> bool:
    """Whether this is the next issue of a newsletter or campaign: new content, with the same sender and layout."""
    wording, paths, status = pair["wording"], pair["paths"], pair["stage"]
    listed, named = pair.flags(LISTED) == 2, pair.flags(NAMED) == 2
    if not pair["voice"].shared or wording.kept < ISSUE_WORDING:
        return False
    titled = pair.subjects and pair["subject"].dice >= SIMILAR_SUBJECT
    if status.own or status.missing:
        # A headline may well hold such a word. In subjects that are otherwise alike, it names a status.
        return listed and not titled and pair.replaced >= 2 * ARTICLE and paths.kept >= CLOSE_LAYOUT
    headline = not titled or pair["subject"].swapped >= VALUE_WORDS
    if listed and headline and not status.shared and paths.dice >= LIST_LAYOUT and wording.kept >= SOME_WORDING:
        return True
    mailing = pair.flags(MAILING) == 2
    if mailing and headline and pair.replaced >= PARAGRAPH and paths.kept >= EXACT_LAYOUT:
        return True
    if not (mailing or named or titled) and pair.subjects and pair.flags(TRANSACTION) == 2:
        return False  # a bank's alerts share a frame too, and each has its own paragraph
    if pair.replaced < (ARTICLE if named or listed else UNNAMED_ARTICLE):
        return False
    if titled or (named and pair["tails"].dice >= EXACT_LAYOUT):
        return True
    return paths.kept >= (CLOSE_LAYOUT if named or wording.kept >= MOST_WORDING else EXACT_LAYOUT)


def _same_notice(pair: Comparison) -> bool:
    """Whether this is the same transactional mail with other values filled in."""
    wording, prose, subject, frame = pair["wording"], pair["prose"], pair["subject"], pair["frame"]
    if pair["stage"].swapped:
        return False
    if not pair.subjects:
        return _same_without_subject(pair)
    if _says_more(pair):
        return False
    # A digest or a long receipt is mostly titles, which say nothing while the sentences around them stay.
    same_sentences = prose.shared >= 2 * SENTENCE and prose.swapped <= SAME_SENTENCES_PROSE
    if _other_title(pair):
        return True
    if _same_subject(pair):
        return wording.kept >= MUCH_WORDING or (prose.shared >= 2 * SENTENCE and prose.kept >= MOST_WORDING)
    if subject.dice >= SIMILAR_SUBJECT or (frame.shared and not frame.swapped):
        same_prose = prose.kept >= SAME_PROSE and prose.swapped <= SIMILAR_SUBJECT_PROSE
        return same_sentences or (same_prose and wording.kept >= HALF_WORDING)
    title = subject.swapped >= CLAUSE_WORDS and frame.swapped <= 1
    if same_sentences and wording.dice >= SOME_WORDING and (title or pair["stage"].shared):
        return True
    # Subjects with nothing in common may be free text; with a word or two in common, they are two sentences.
    allowed = OTHER_SUBJECT_PROSE if subject.shared else FREE_SUBJECT_PROSE
    slight = prose.swapped <= allowed and wording.swapped <= OTHER_SUBJECT_WORDING
    return slight and wording.kept >= MOST_WORDING and wording.dice >= SOME_WORDING


def _same_without_subject(pair: Comparison) -> bool:
    """With no subject to go by, a long footer must not outvote the opening, where the message is."""
    wording, opening = pair["wording"], pair["opening"]
    if not pair["prose"].swapped and pair["leaves"].kept >= SAME_LEAVES and opening.kept >= CLOSE_WORDING:
        return True
    if wording.kept >= SUBJECTLESS_WORDING:
        return opening.kept >= SAME_OPENING * wording.kept
    return wording.kept >= MUCH_WORDING and pair["paths"].kept >= LOOSE_LAYOUT


def _other_title(pair: Comparison) -> bool:
    """Whether the subject names another product, shop or place, above much the same text."""
    subject, wording = pair["subject"], pair["wording"]
    if not subject.shared or subject.swapped < VALUE_WORDS:
        return False
    if subject.dice >= SAME_SUBJECT and min(pair["opening"].kept, wording.kept) >= CLOSE_WORDING:
        return True
    # A receipt repeats its subject's title, so it may swap as many words again.
    same_form = pair["paths"].kept >= EXACT_LAYOUT and min(pair["leaves"].kept, wording.kept) >= HALF_WORDING
    return pair.flags(TRANSACTION) == 2 and same_form and pair["prose"].swapped <= min(subject.swapped, SENTENCE - 1)


def _says_more(pair: Comparison) -> bool:
    """Whether one subject adds a status or a clause ("… is on its way"), and a sentence is swapped as well."""
    status, frame = pair["stage"], pair["frame"]
    new_status = not status.shared and status.own + status.missing > 0
    clause = not pair["subject"].swapped and frame.own + frame.missing >= CLAUSE_WORDS
    return (new_status or clause) and pair["prose"].swapped >= SENTENCE


def _same_subject(pair: Comparison) -> bool:
    """Whether the subjects differ only in a value: capitalised words, or several words between the same ends."""
    subject = pair["subject"]
    if not subject.swapped:
        return subject.dice >= SIMILAR_SUBJECT
    value = pair["ends"].shared == 2 and subject.shared >= CLAUSE_WORDS and subject.swapped >= VALUE_WORDS
    return value or (subject.swapped >= VALUE_WORDS and subject.dice >= SAME_SUBJECT and not pair["frame"].swapped)
