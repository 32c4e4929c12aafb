"""Turns labelled mail into training examples, for the `train` and `evaluate` commands."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import date

import numpy as np

from ...schemas.label_state import LabelProfile, Spread
from ...schemas.learning import Example, Vector
from ...schemas.shape import Shape
from ..facet import domain_of
from .mail_features import read_mail
from .phrases import shipped_phrases
from .template_features import add_spreads, address_features, mail_measures, profile_features
from .training import MAILS
from .vectors import Ids, feature_ids, pack, unpack


@dataclass(frozen=True, slots=True)
class LabelledMail:
    """The features and labels of one mail, in a few kilobytes. It holds unkeyed hashes of all the mail's words."""

    template: str  # as we found it
    group: str  # its template as the labels name it, or else as we found it
    x_cluster: str
    address: str
    recipient: str | None
    week: tuple[int, int] | None  # ISO year and week
    category: str
    offer: bool | None
    mail: Vector
    traits: Vector
    quoting: Ids  # the features that are the mail's own words, and not ours

    @property
    def sender(self) -> str:
        return domain_of(self.template)


def labelled_mail_of(
    shape: Shape, template: str, category: str, offer: bool | None = None, group: str = ""
) -> LabelledMail:
    book = shipped_phrases()
    extracted = read_mail(shape, book)
    profile = LabelProfile(markup=extracted.markup)
    add_spreads(profile, {name: Spread(1, v, v, v) for name, v in mail_measures(shape, extracted).items()})
    traits = profile_features(profile) | address_features(shape, book)
    return LabelledMail(
        template=template,
        group=group or template,
        x_cluster=shape.layout.x_cluster,
        address=shape.sender_address,
        recipient=shape.recipient,
        week=date.fromisoformat(shape.date[:10]).isocalendar()[:2] if shape.date else None,
        category=category,
        offer=offer,
        mail=pack(extracted.features),
        traits=pack(traits),
        quoting=feature_ids(name for name in (*extracted.features, *traits) if ":" in name),
    )


def held_to_k(items: Sequence[LabelledMail], k: int) -> tuple[list[LabelledMail], float]:
    """Remove the words that fewer than k people received. Return the mails and the share of words that is left."""
    if k == 1:
        return list(items), 1.0
    by_recipient: dict[str, list[Ids]] = defaultdict(list)
    for item in items:
        if item.recipient is not None:
            by_recipient[item.recipient].append(item.quoting)
    people = Counter(key for ids in by_recipient.values() for key in set(np.concatenate(ids).tolist()))
    held, left = [], 0
    for item in items:
        rare = np.array([key for key in item.quoting.tolist() if people[key] < k], "<u4")
        held.append(replace(item, mail=_without(item.mail, rare), traits=_without(item.traits, rare)))
        left += len(item.quoting) - len(rare)
    return held, left / max(sum(len(item.quoting) for item in items), 1)


def _without(vector: Vector, unwanted: Ids) -> Vector:
    ids, values = unpack(vector)
    kept = ~np.isin(ids, unwanted)
    return Vector(ids[kept].tobytes(), values[kept].astype("<f2").tobytes())


def grouped(
    items: Iterable[LabelledMail], key: Callable[[LabelledMail], Hashable]
) -> dict[Hashable, list[LabelledMail]]:
    groups: dict[Hashable, list[LabelledMail]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def example_of(items: Sequence[LabelledMail], number: int = 0) -> Example:
    """Make one example from mails that belong together, with the label that most of them have."""
    chosen = items[:: max(len(items) // MAILS, 1)][:MAILS]
    offers = {item.offer for item in chosen}
    return Example(
        template=f"{items[0].sender}-{number}",
        category=Counter(item.category for item in items).most_common(1)[0][0],
        offer=offers.pop() if len(offers) == 1 else None,
        source="person",
        mails=[item.mail for item in chosen],
        traits=items[0].traits,
    )


def by_label(item: LabelledMail) -> Hashable:
    """The key by which `train` groups mails into one example: the same template and the same labels."""
    return item.template, item.category, item.offer


def examples_of(items: Iterable[LabelledMail], key: Callable[[LabelledMail], Hashable] = by_label) -> list[Example]:
    return [example_of(group, number) for number, group in enumerate(grouped(items, key).values())]
