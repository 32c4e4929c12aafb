"""Finds the template of a mail: by a pattern if one fits, which is cheap, else by likeness to a profile.

Invariants:
- A search reads the profiles of at most CANDIDATES templates, however many the domain has.
- Whatever is cut to size is chosen by position or count, never by hash, so grouping does not depend on the secret.
"""

from ...schemas.templates import Bag, Pattern, Profile, Stripped, TemplateIndex
from ..facet import domain_of, template_key
from ..privacy import bags
from ..state import State
from .identity import FIXED, likeness
from .identity_features import IdentityFeatures
from .records import domain_key
from .sample import ends

CANDIDATES = 6
PATTERN_LEAVES = 48
ENOUGH_LEAVES = 8  # with so many, and a subject, a pattern leaves out those that cost a hash in every mail
PATTERN_VOICES = 8
ALWAYS = 0.9  # the share of a profile's mails that makes a word or leaf part of its pattern
MEMORY = 32  # a profile's counts are halved at so many mails, so that it follows a changing script
SET_SIZE = 1500
CUE_WORDS = 4
LATEST = 64


def by_pattern(state: State, stripped: Stripped, features: IdentityFeatures) -> str | None:
    """The template of this structure whose fixed subject words and leaves the mail has. The longest pattern wins."""
    found, longest = None, (-1, -1)
    words = set(features.subject)
    for template in _of_sender(stripped, features):
        pattern = state.get(template_key(template, "pattern"), Pattern)
        if not pattern or not pattern.usable or (pattern.voices and features.sender not in pattern.voices):
            continue
        length = (len(pattern.subject), len(pattern.leaves))
        if length > longest and _fits_subject(pattern, words, features) and features.has_leaves(pattern.leaves):
            found, longest = template, length
    return found


def _of_sender(stripped: Stripped, features: IdentityFeatures) -> list[str]:
    """A free-mail domain has hundreds of templates in one structure, and few of them from one sender."""
    voices = (features.sender, 0)
    return [template for template, sender in stripped.templates.items() if sender in voices]


def _fits_subject(pattern: Pattern, words: set[int], features: IdentityFeatures) -> bool:
    """Words to spare must fill a slot: "Your order" is not "Your order has shipped", though its leaves may be."""
    if not pattern.varies and len(words) != len(pattern.subject):
        return False
    return words.issuperset(pattern.subject) and all(map(pattern.stages.__contains__, features.statuses))


def by_likeness(state: State, domain: str, stripped: Stripped, features: IdentityFeatures, but: str = "") -> list[str]:
    """The templates that could have written this mail, the likeliest first."""
    candidates = [template for template in neighbours(state, domain, stripped, features) if template != but]
    scores = {template: likeness(profile_of(state, template), features.sets) for template in candidates}
    return sorted(filter(scores.__getitem__, scores), key=scores.__getitem__, reverse=True)


def by_memory(state: State, stripped: Stripped, features: IdentityFeatures) -> str | None:
    """Where this very mail went before, if it was one that a profile learned from."""
    mail = features.mail
    return next((one for one in _of_sender(stripped, features) if mail in profile_of(state, one).latest), None)


def fork_mark(state: State, template: str, features: IdentityFeatures) -> int | None:
    """The subject word or sender by which mail like this has split off from the template, if it has."""
    for mark in state.load(template_key(template, "pattern"), Pattern).forks:
        if mark == features.sender or mark in features.subject:
            return mark
    return None


def absorb(profile: Profile, other: Profile) -> None:
    profile.mails += other.mails
    profile.latest = (other.latest + profile.latest)[-LATEST:]
    profile.sets = {name: bags.summed(bag, other.sets.get(name) or Bag()) for name, bag in profile.sets.items()}


def learn(state: State, template: str, stripped: Stripped, features: IdentityFeatures) -> bool:
    """Add a mail to its template's profile, and draw the pattern and the cues from that anew.

    True if the mail lacks something that was thought fixed, as the next issue of a newsletter does.
    """
    profile = state.edit(template_key(template, "profile"), Profile)
    while profile.mails >= MEMORY:
        profile.mails //= 2
        profile.sets = {name: bags.halved(bag) for name, bag in profile.sets.items()}
    profile.mails += 1
    profile.latest = [*profile.latest[1 - LATEST :], features.mail]
    for name, values in features.sets.items():
        profile.sets[name] = bags.added(profile.sets.get(name) or Bag(), values, SET_SIZE)

    def fixed(name: str, values: list[int], share: float) -> list[int]:
        if profile.mails == 1:
            return list(dict.fromkeys(values))
        counts = bags.counts_of(profile.sets[name], bags.array(values)).tolist()
        return list(dict.fromkeys(v for v, count in zip(values, counts, strict=True) if count >= share * profile.mails))

    pattern = state.edit(template_key(template, "pattern"), Pattern)
    narrowed = not {*features.subject, *features.leaves}.issuperset((*pattern.subject, *pattern.leaves))
    voices = bags.unpack(profile.sets["voice"])[0]
    pattern.voices = voices.tolist() if len(voices) <= PATTERN_VOICES else []
    pattern.subject = fixed("subject", features.subject, ALWAYS)
    pattern.varies = len(bags.unpack(profile.sets["subject"])[0]) > len(pattern.subject)
    pattern.stages = bags.unpack(profile.sets["stage"])[0].tolist()
    constant = fixed("leaves", features.constant_leaves, ALWAYS) if pattern.subject else []
    always = constant if len(constant) >= ENOUGH_LEAVES else fixed("leaves", features.leaves, ALWAYS)
    pattern.leaves = ends(always, PATTERN_LEAVES)
    # Where no whole leaf is fixed, the subject must do, once enough mails have shown that it can.
    pattern.usable = bool(pattern.leaves) or (len(pattern.subject) > 1 and profile.mails >= MEMORY // 4)

    leaves = fixed("leaves", features.leaves, FIXED)
    cues = [features.sender, int(stripped.m_cluster, 16), *fixed("subject", features.subject, FIXED)[:CUE_WORDS]]
    row = bags.row(cues + leaves[:: len(leaves) // (bags.ROW - len(cues)) + 1])
    key = domain_key(domain_of(template), "index")
    if state.load(key, TemplateIndex).cues.get(template) != row:
        state.edit(key, TemplateIndex).cues[template] = row
    return narrowed


def profile_of(state: State, template: str) -> Profile:
    return state.load(template_key(template, "profile"), Profile)


def neighbours(state: State, domain: str, stripped: Stripped, features: IdentityFeatures) -> list[str]:
    """The domain's templates that share the most cues with a mail."""
    index = state.load(domain_key(domain, "index"), TemplateIndex).cues
    if len(index) <= CANDIDATES:
        return list(index)
    hits = bags.hits(
        index.values(), [features.sender, int(stripped.m_cluster, 16), *features.subject, *features.leaves]
    )
    weights = hits.sum(axis=1) + 2 * hits[:, 0]  # the voice, which stands first, weighs as much as three other cues
    templates = list(index)
    best = (-weights).astype("int8").argsort(kind="stable")[:CANDIDATES].tolist()
    return [templates[at] for at in best if weights[at] > 1]
