"""Turns recipients' actions on a template's mail into features (clustering paper, table 2; the open ratio).

A folder's name is never kept, however many use it: an action names a mail, not a person, so it cannot prove k
people. State holds the name's keyed hash, and the categories whose phrase lists hold its words.
"""

from math import log2

from datasketches import hll_sketch, hll_union

from ...schemas.feedback import Action
from ...schemas.label_state import Behaviour
from ..privacy.keys import Keys
from .phrases import PhraseBook
from .vectors import Features
from .words import stems

SKETCH_BITS = 8  # 128 bytes when full, and within about 7%
FOLDERS = 16
LEAST_ACTIONS = 5  # fewer say more about one person than about the template


def _count(sketch: bytes | None) -> int:
    return round(hll_sketch.deserialize(sketch).get_estimate()) if sketch else 0


def _add(sketches: dict[str, bytes], name: str, item: str) -> None:
    sketch = hll_sketch.deserialize(sketches[name]) if name in sketches else hll_sketch(SKETCH_BITS)
    before = sketch.get_estimate()
    sketch.update(item)
    if sketch.get_estimate() != before:
        sketches[name] = sketch.serialize_compact()


def note_action(behaviour: Behaviour, action: Action, keys: Keys, book: PhraseBook) -> bool:
    """Count an action once, however often it is reported. Return True if the label is worth recomputing."""
    mail = keys.name("acted", action.id)
    before = _count(behaviour.actions.get(action.action))
    _add(behaviour.actions, action.action, mail)
    _add(behaviour.actions, "any", mail)
    if action.action == "move" and action.folder:
        words = stems(action.folder[:200])
        folder = keys.name("folder", *words)
        if folder in behaviour.folders or len(behaviour.folders) < FOLDERS:
            _add(behaviour.folders, folder, mail)
        for topic in book.topics(words):
            _add(behaviour.topics, topic, mail)
    after = _count(behaviour.actions[action.action])
    return (after**3).bit_length() > (before**3).bit_length()  # the count has grown by a quarter or so


def merge_behaviour(source: Behaviour, target: Behaviour) -> None:
    pairs = (source.actions, target.actions), (source.folders, target.folders), (source.topics, target.topics)
    for theirs, ours in pairs:
        for name, sketch in theirs.items():
            if name in ours:
                union = hll_union(SKETCH_BITS)
                union.update(hll_sketch.deserialize(sketch))
                union.update(hll_sketch.deserialize(ours[name]))
                ours[name] = union.get_result().serialize_compact()
            elif len(ours) < FOLDERS:
                ours[name] = sketch


def behaviour_features(behaviour: Behaviour, mails: int) -> Features:
    acted = _count(behaviour.actions.get("any"))
    if acted < LEAST_ACTIONS:
        return {}
    mails = max(mails, acted)
    features: Features = {}
    for name, sketch in behaviour.actions.items():
        count = _count(sketch)
        features[f"{name} ratio"] = min(count / mails, 1)  # `read ratio` is the open ratio
        features[f"{name} count"] = min(log2(1 + count) / 20, 0.5)
    moved = max(_count(behaviour.actions.get("move")), LEAST_ACTIONS)
    # The colon keeps a folder's hash out of the catalogue's reasons.
    features |= {f"folder:{name}": min(_count(sketch) / moved, 1) for name, sketch in behaviour.folders.items()}
    features |= {f"folders suggest {name}": min(_count(sketch) / moved, 1) for name, sketch in behaviour.topics.items()}
    return features


behaviour_traits = behaviour_features  # its name in the docs of release 0.1.0
