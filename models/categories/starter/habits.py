"""Our estimates of how recipients treat each category and when it is sent. They seed the template-level model.

Level two's other features (lengths, depths, constant ratios...) start at zero and are learned from users' labels.
"""

from random import Random

from ..vectors import Features

ACTIONS = ("read", "reply", "forward", "delete", "spam", "flag", "move")
# The usual share of a template's mails that get each action; then the chance of a rush hour, and of identical mails.
HABITS = {
    "purchase": (0.6, 0.005, 0.01, 0.2, 0.0, 0.02, 0.1, 0.03, 0.02),
    "finance": (0.55, 0.0, 0.01, 0.25, 0.0, 0.02, 0.1, 0.2, 0.1),
    "travel": (0.85, 0.005, 0.12, 0.08, 0.0, 0.12, 0.15, 0.03, 0.02),
    "service": (0.55, 0.005, 0.02, 0.2, 0.0, 0.05, 0.12, 0.3, 0.1),
    "event": (0.75, 0.04, 0.06, 0.15, 0.0, 0.08, 0.05, 0.1, 0.1),
    "marketing": (0.15, 0.0, 0.002, 0.55, 0.03, 0.002, 0.02, 0.7, 0.75),
    "personal": (0.9, 0.4, 0.05, 0.1, 0.0, 0.05, 0.05, 0.03, 0.05),
    "other": (0.45, 0.01, 0.005, 0.4, 0.005, 0.01, 0.05, 0.1, 0.25),
}


def imagine_traits(category: str, random: Random) -> Features:
    """Level-two features that a template of this category might have. Each kind is often missing."""
    *shares, rush, identical = HABITS[category]
    traits: Features = {}
    if random.random() < 0.4:
        for action, share in zip(ACTIONS, shares, strict=True):
            if random.random() < 0.7:  # not every mail client reports every action
                traits[f"{action} ratio"] = min(share * random.uniform(0.3, 1.7), 1)
        if random.random() < 0.4:
            topic = category if random.random() < 0.85 else random.choice(list(HABITS))
            traits[f"folders suggest {topic}"] = random.uniform(0.3, 1)
    if random.random() < 0.4 * rush:
        traits["rush hour"] = 0.5
    if random.random() < 0.4 * identical:
        traits["similarity about 1.0"] = 0.15
    return traits
