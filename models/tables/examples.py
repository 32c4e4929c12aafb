"""Makes the starter model's training rows and tables from the patterns of `material/patterns.toml`."""

import re
from collections.abc import Iterator
from functools import cache
from random import Random

import msgspec
from msgspec import Struct

from .cells import material, wording

Labelled = tuple[list[str], bool]

_SLOT = re.compile(r"<(\w+)(?:\*(\d+)-(\d+)([^>]*))?>")
_BLANKS = ("", "", "", "&nbsp;", "NULL", "\xa0", "-")
# Names are made of syllables, so that the model learns their form and not a vocabulary.
_SYLLABLES = [start + vowel + end for start in "bdfghklmnprstvz" for vowel in "aeiou" for end in ("", "n", "r", "l")]


class Family(Struct, frozen=True):
    """Rows of one sort."""

    junk: bool
    weight: float
    rows: list[str]
    cased: bool = False  # its capitals are the point, so it is never lower-cased


class Patterns(Struct, frozen=True):
    slots: dict[str, list[str]]
    families: dict[str, Family]
    tables: dict[str, dict[str, tuple[int, int]]]  # the fewest and most rows of each family


@cache
def _patterns() -> Patterns:
    patterns = msgspec.toml.decode(material("patterns.toml"), type=Patterns)
    for name, words in wording()._asdict().items():
        patterns.slots[name] = sorted(words)
    return patterns


def _slot(rng: Random, name: str) -> str:
    if name[0].isupper():
        text = _slot(rng, name.lower())
        return text[:1].upper() + text[1:]
    if name == "word":
        return "".join(rng.choices(_SYLLABLES, k=rng.randint(2, 3)))
    if name == "d":
        return str(rng.randrange(10))
    return _fill(rng, rng.choice(_patterns().slots[name]))


def _fill(rng: Random, pattern: str) -> str:
    def replace(slot: re.Match[str]) -> str:
        count = rng.randint(int(slot[2]), int(slot[3])) if slot[2] else 1
        return (slot[4] or "").join(_slot(rng, slot[1]) for _ in range(count))

    return _SLOT.sub(replace, pattern)


def _row(rng: Random, family: Family) -> list[str]:
    """A row of the family, now and then as a crawler or a layout would leave it."""
    text = _fill(rng, rng.choice(family.rows))
    cells = (text.lower() if not family.cased and rng.random() < 0.15 else text).split("¦")
    for _ in range(rng.choice((0, 0, 0, 0, 1, 1, 2, 3))):
        cells.insert(rng.randint(0, len(cells)), rng.choice(_BLANKS))
    return cells


def example_rows(rng: Random, count: int) -> Iterator[Labelled]:
    families = list(_patterns().families.values())
    for family in rng.choices(families, [family.weight for family in families], k=count):
        yield _row(rng, family), family.junk


def example_tables(rng: Random, count: int) -> Iterator[list[Labelled]]:
    families = _patterns().families
    for plan in rng.choices(list(_patterns().tables.values()), k=count):
        parts = [families[name] for name, (least, most) in plan.items() for _ in range(rng.randint(least, most))]
        yield [(_row(rng, family), family.junk) for family in parts]
