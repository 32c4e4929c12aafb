"""Finds a mail's template: cheaply by a pattern if one fits, or else by similarity to a profile.

A template's *cues* are a few hashes (its sender, m-cluster, and some subject words and leaves) in its domain's
index. They select the profiles that are worth comparing.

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
PATTERN_SENDERS = 8
ALWAYS = 0.9  # the share of a profile's mails that makes a word or leaf part of its pattern
MEMORY = 32  # a profile's counts are halved at so many mails, so that it follows a changing script
SET_SIZE = 1500
CUE_WORDS = 4
LATEST = 64


def by_pattern(state: State, stripped: Stripped, features: IdentityFeatures) -> str | None:
    """Find the template of this structure whose fixed subject words and leaves the mail has. The longest wins."""
    found, longest = None, (-1, -1)
    words = set(features.subject)
    for template in _of_sender(stripped, features):
        pattern = state.get(template_key(template, "pattern"), Pattern)
        if not pattern or not pattern.usable or (pattern.voices and features.sender not in pattern.voices):
            continue
        length = (len(pattern.subject), len(pattern.leaves))
        if length <= longest or not _fits_subject(pattern, words, features) or not features.has_leaves(pattern.leaves):
            continue
        if not pattern.payments or all(map(pattern.payments.__contains__, features.payment)):
            found, longest = template, length
    return found


def _of_sender(stripped: Stripped, features: IdentityFeatures) -> list[str]:
    """List this structure's templates that the sender uses. A free-mail domain has hundreds of others."""
    senders = (features.sender, 0)
    return [template for template, sender in stripped.templates.items() if sender in senders]


def _fits_subject(pattern: Pattern, words: set[int], features: IdentityFeatures) -> bool:
    """Whether the subject has the pattern's words, no new status word, and extra words only if subjects vary.

    "Your order has shipped" must not match the pattern of "Your order", even if its leaves do.
    """
    if not pattern.varies and len(words) != len(pattern.subject):
        return False
    return words.issuperset(pattern.subject) and all(map(pattern.stages.__contains__, features.statuses))


def by_likeness(state: State, domain: str, stripped: Stripped, features: IdentityFeatures, but: str = "") -> list[str]:
    """List the templates that could have produced this mail, the most similar first."""
    candidates = [template for template in neighbours(state, domain, stripped, features) if template != but]
    scores = {template: likeness(profile_of(state, template), features.sets) for template in candidates}
    return sorted(filter(scores.__getitem__, scores), key=scores.__getitem__, reverse=True)


def by_memory(state: State, stripped: Stripped, features: IdentityFeatures) -> str | None:
    """Find the template that recently learned from this same mail, so that a replay gets the same answer."""
    mail = features.mail
    return next((one for one in _of_sender(stripped, features) if mail in profile_of(state, one).latest), None)


def fork_mark(state: State, template: str, features: IdentityFeatures) -> int | None:
    """Return the subject word or sender by which such mail was split off from the template, or None."""
    for mark in state.load(template_key(template, "pattern"), Pattern).forks:
        if mark == features.sender or mark in features.subject:
            return mark
    return None


def absorb(profile: Profile, other: Profile) -> None:
    """Add another template's profile to this one, for a merge."""
    profile.mails += other.mails
    profile.latest = (other.latest + profile.latest)[-LATEST:]
    profile.sets = {name: bags.summed(bag, other.sets.get(name) or Bag()) for name, bag in profile.sets.items()}


def learn(state: State, template: str, stripped: Stripped, features: IdentityFeatures) -> bool:
    """Add a mail to its template's profile, and rebuild the pattern and the cues from the profile.

    Return True if the mail lacks something that was thought fixed, as the next issue of a newsletter does.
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
    senders = bags.unpack(profile.sets["voice"])[0]
    pattern.voices = senders.tolist() if len(senders) <= PATTERN_SENDERS else []
    pattern.subject = fixed("subject", features.subject, ALWAYS)
    pattern.varies = len(bags.unpack(profile.sets["subject"])[0]) > len(pattern.subject)
    pattern.stages = bags.unpack(profile.sets["stage"])[0].tolist()
    pattern.payments = bags.unpack(profile.sets["payment"])[0].tolist()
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
    """List the domain's templates that share the most cues with a mail."""
    index = state.load(domain_key(domain, "index"), TemplateIndex).cues
    if len(index) <= CANDIDATES:
        return list(index)
    hits = bags.hits(
        index.values(), [features.sender, int(stripped.m_cluster, 16), *features.subject, *features.leaves]
    )
    weights = hits.sum(axis=1) + 2 * hits[:, 0]  # the sender, which stands first, weighs as much as three other cues
    templates = list(index)
    best = (-weights).astype("int8").argsort(kind="stable")[:CANDIDATES].tolist()
    return [templates[at] for at in best if weights[at] > 1]
