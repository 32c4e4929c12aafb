"""Whether the script behind a profile could have written a mail.

What two mails of one sender do not share says more than what they do, since all of them share a footer:
- Text on one side only is a longer list or an optional block. It counts for nothing.
- A few sentences swapped for others mean another script in the same layout: "ordered" and "delivered".
- Whole articles swapped for others, under one name and in one layout, mean the next issue of a newsletter.
The subject says how much may be swapped. A wrong "no" is mended by a merge, a wrong "yes" by a split.

The thresholds were set on 517 public machine-made mails and on generated ones.
"""

from typing import NamedTuple

from ...schemas.templates import Bag, Profile
from ..privacy import bags
from .identity_features import HTML, LISTED, NAMED, Sets

FIXED = 0.5  # the share of a profile's mails in which fixed text stands
SAME_LAYOUT = 0.5
ARTICLE = 40  # pairs of prose words; more than a notice has to say, less than an issue has
UNNAMED_ARTICLE = 60
SENTENCE = 5  # pairs of prose words; more than a product's name has
_EMPTY = Bag()


class Overlap(NamedTuple):
    shared: int
    own: int  # in the mail, and never seen in the template
    missing: int  # fixed in the template, and not in the mail

    @property
    def swapped(self) -> int:
        return min(self.own, self.missing)

    @property
    def dice(self) -> float:
        return 2 * self.shared / (2 * self.shared + self.own + self.missing) if any(self) else 1.0

    @property
    def kept(self) -> float:
        """As `dice`, but blind to what one side merely adds."""
        return self.shared / (self.shared + self.swapped) if self.shared else self.dice


class Comparison(dict[str, Overlap]):
    """The overlap in each set, worked out when first asked for."""

    def __init__(self, profile: Profile, sets: Sets) -> None:
        self._profile = profile
        self._sets = sets

    def __missing__(self, name: str) -> Overlap:
        bag, least = self._bag(name), FIXED * self._profile.mails
        counts = bags.counts_of(bag, self._sets[name])
        shared = bags.number(counts)
        missing = bags.number(bags.unpack(bag)[1] >= least) - bags.number(counts >= least)
        found = self[name] = Overlap(shared, len(counts) - shared, missing)
        return found

    def flags(self, flag: int) -> int:
        """How many of the two sides have this flag."""
        return (flag in self._sets["flags"]) + bool(bags.count(self._bag("flags"), flag))

    @property
    def same_layout(self) -> bool:
        """The ends of the paths count too, as one more wrapping table changes every whole path."""
        return self["paths"].dice >= SAME_LAYOUT or self["tails"].dice >= SAME_LAYOUT

    @property
    def subjects(self) -> bool:
        return bool(len(self._sets["subject"]) and self._bag("subject").hashes)

    @property
    def voices(self) -> int:
        return len(bags.unpack(self._bag("voice"))[0])

    @property
    def replaced(self) -> float:
        """Prose of the mail's own that stands in the place of other prose in the template's average mail."""
        bag = self._bag("prose")
        other = int(bags.unpack(bag)[1].sum()) - int(bags.counts_of(bag, self._sets["prose"]).sum())
        return min(self["prose"].own, other / self._profile.mails)

    def _bag(self, name: str) -> Bag:
        return self._profile.sets.get(name, _EMPTY)


def likeness(profile: Profile, sets: Sets) -> float:
    """Zero for another script; else more, the more alike."""
    pair = Comparison(profile, sets)
    if not (profile.mails and _same_script(pair)):
        return 0.0
    return 1 + 2 * pair["wording"].dice + pair["subject"].dice + pair["paths"].dice + pair["voice"].shared


def is_redesign(profile: Profile, sets: Sets) -> bool:
    """The same sender says the same thing in another layout."""
    pair = Comparison(profile, sets)
    alike = pair["subject"].dice >= 0.6 and pair["wording"].kept >= 0.4 and not pair["stage"].swapped
    return alike and bool(pair["voice"].shared) and pair.flags(HTML) != 1 and not pair.same_layout


def fixed_sets(profile: Profile) -> Sets:
    """A profile as if it were a mail, to compare it with another."""
    unpacked = {name: bags.unpack(bag) for name, bag in profile.sets.items()}
    return {name: hashes[counts >= FIXED * profile.mails] for name, (hashes, counts) in unpacked.items()}


def _same_script(pair: Comparison) -> bool:
    if not pair.same_layout or pair["wording"].dice < 0.08:
        return False
    if pair["voice"].own and pair.flags(NAMED) != 1:
        return _same_words(pair)
    return _next_issue(pair) or _same_notice(pair)


def _same_words(pair: Comparison) -> bool:
    """Under another name, the wording must be the same: "Ann via Forum" is, another shop on a platform is not."""
    prose = pair["prose"]
    # Once many names have used the script, the name is a slot, and the mail may add what that person wrote.
    differences = prose.missing if pair.voices > 8 else max(prose.own, prose.missing)
    subject = pair["subject"].dice >= 0.5 or not pair["frame"].swapped
    return differences <= 3 and pair["wording"].kept >= 0.6 and subject and not pair["stage"].swapped


def _next_issue(pair: Comparison) -> bool:
    """A newsletter or a campaign: the content is new, the sender and the dress are not."""
    wording, paths, stage = pair["wording"], pair["paths"], pair["stage"]
    listed, named = pair.flags(LISTED) == 2, pair.flags(NAMED) == 2
    if not pair["voice"].shared or wording.kept < 0.1:
        return False
    titled = pair.subjects and pair["subject"].dice >= 0.5
    if stage.own or stage.missing:
        # A headline may well hold such a word. In subjects that are otherwise alike, it names a stage.
        return listed and not titled and pair.replaced >= 2 * ARTICLE and paths.kept >= 0.65
    headline = not titled or pair["subject"].swapped >= 2
    if listed and headline and not stage.shared and paths.dice >= 0.8 and wording.kept >= 0.25:
        return True
    if pair.replaced < (ARTICLE if named or listed else UNNAMED_ARTICLE):
        return False
    if titled or (named and pair["tails"].dice >= 0.9):
        return True
    return paths.kept >= (0.65 if named or wording.kept >= 0.6 else 0.9)


def _same_notice(pair: Comparison) -> bool:
    """A notice with other values filled in."""
    wording, prose, subject, frame = pair["wording"], pair["prose"], pair["subject"], pair["frame"]
    if pair["stage"].swapped:
        return False
    if not pair.subjects:
        # With no subject to go by, a long footer must not outvote the opening, where the message is.
        if wording.kept >= 0.65:
            return pair["opening"].kept >= 0.9 * wording.kept
        return wording.kept >= 0.4 and pair["paths"].kept >= 0.4
    if _says_more(pair):
        return False
    # A digest or a long receipt is mostly titles, which say nothing while the sentences around them stay.
    same_sentences = prose.shared >= 2 * SENTENCE and prose.swapped <= 2
    if _same_subject(pair):
        return wording.kept >= 0.4 or (prose.shared >= 2 * SENTENCE and prose.kept >= 0.6)
    if subject.dice >= 0.5 or (frame.shared and not frame.swapped):
        return same_sentences or (prose.kept >= 0.8 and prose.swapped <= 12 and wording.kept >= 0.5)
    title = subject.swapped >= 3 and frame.swapped <= 1
    if same_sentences and wording.dice >= 0.25 and (title or pair["stage"].shared):
        return True
    # Subjects with nothing in common may be free text; with a word or two in common, they are two sentences.
    slight = prose.swapped <= (1 if subject.shared else 4) and wording.swapped <= 10
    return slight and wording.kept >= 0.6 and wording.dice >= 0.25


def _says_more(pair: Comparison) -> bool:
    """One subject adds a stage or a clause to the other ("… is on its way"), and a sentence is swapped as well."""
    stage, frame = pair["stage"], pair["frame"]
    staged = not stage.shared and stage.own + stage.missing > 0
    clause = not pair["subject"].swapped and frame.own + frame.missing >= 3
    return (staged or clause) and pair["prose"].swapped >= SENTENCE


def _same_subject(pair: Comparison) -> bool:
    """Equal but for what looks like a value: capitalised words, or several words between the same two ends."""
    subject = pair["subject"]
    if not subject.swapped:
        return subject.dice >= 0.5
    slot = pair["ends"].shared == 2 and subject.shared >= 3 and subject.swapped >= 2
    return slot or (subject.swapped >= 2 and subject.dice >= 0.7 and not pair["frame"].swapped)
