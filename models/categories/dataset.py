"""Mail that a person has labelled, and how it becomes examples. For `train` and `evaluate`."""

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
    """One labelled mail: a few kilobytes, however large it was. It holds the hashes of all its words."""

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
    reading = read_mail(shape, book)
    profile = LabelProfile(markup=reading.markup)
    add_spreads(profile, {name: Spread(1, v, v, v) for name, v in mail_measures(shape, reading).items()})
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
        mail=pack(reading.features),
        traits=pack(traits),
        quoting=feature_ids(name for name in (*reading.features, *traits) if ":" in name),
    )


def held_to_k(cases: Sequence[LabelledMail], k: int) -> tuple[list[LabelledMail], float]:
    """The cases without the words that fewer than k recipients got, and the share of their words that is left."""
    if k == 1:
        return list(cases), 1.0
    by_recipient: dict[str, list[Ids]] = defaultdict(list)
    for case in cases:
        if case.recipient is not None:
            by_recipient[case.recipient].append(case.quoting)
    people = Counter(key for ids in by_recipient.values() for key in set(np.concatenate(ids).tolist()))
    held, left = [], 0
    for case in cases:
        rare = np.array([key for key in case.quoting.tolist() if people[key] < k], "<u4")
        held.append(replace(case, mail=_without(case.mail, rare), traits=_without(case.traits, rare)))
        left += len(case.quoting) - len(rare)
    return held, left / max(sum(len(case.quoting) for case in cases), 1)


def _without(vector: Vector, unwanted: Ids) -> Vector:
    ids, values = unpack(vector)
    kept = ~np.isin(ids, unwanted)
    return Vector(ids[kept].tobytes(), values[kept].astype("<f2").tobytes())


def grouped(
    cases: Iterable[LabelledMail], key: Callable[[LabelledMail], Hashable]
) -> dict[Hashable, list[LabelledMail]]:
    groups: dict[Hashable, list[LabelledMail]] = {}
    for case in cases:
        groups.setdefault(key(case), []).append(case)
    return groups


def example_of(cases: Sequence[LabelledMail], number: int = 0) -> Example:
    """One example for mails that belong together, with the label that most of them have."""
    chosen = cases[:: max(len(cases) // MAILS, 1)][:MAILS]
    offers = {case.offer for case in chosen}
    return Example(
        template=f"{cases[0].sender}-{number}",
        category=Counter(case.category for case in cases).most_common(1)[0][0],
        offer=offers.pop() if len(offers) == 1 else None,
        source="person",
        mails=[case.mail for case in chosen],
        traits=cases[0].traits,
    )


def by_label(case: LabelledMail) -> Hashable:
    """What `train` takes for one example: a template's mails that have the same labels."""
    return case.template, case.category, case.offer


def examples_of(cases: Iterable[LabelledMail], key: Callable[[LabelledMail], Hashable] = by_label) -> list[Example]:
    return [example_of(group, number) for number, group in enumerate(grouped(cases, key).values())]
