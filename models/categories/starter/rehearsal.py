"""The starter's example mails, replayed during learning so that the models do not forget them."""

import lzma
from collections.abc import Iterator
from functools import cache
from importlib.resources import files

from msgspec import msgpack, structs

from ....schemas.event import CATEGORIES
from ....schemas.learning import Example
from ....schemas.shape import Shape
from ..mail_features import read_mail
from ..phrases import shipped_phrases
from ..statements import statement_features
from ..vectors import pack
from .material import Draft, read_drafts
from .variants import Variants

EXAMPLES_FILE = "examples.msgpack.xz"
EACH = 40  # of every category


@cache
def rehearsal() -> list[Example]:
    """A sample, for a fit."""
    drafts = list(read_drafts())
    variants = Variants(drafts, ())
    examples = []
    for category in CATEGORIES:
        ours = [draft for draft in drafts if draft.category == category]
        for draft in variants.random.sample(ours, min(EACH, len(ours))):
            examples.append(_example(draft, variants.to_shape(variants.vary(draft))))
    return examples


@cache
def starter_examples(*, statements: bool) -> list[Example]:
    """One variant of every mail, as shipped. Only categories of people's own need `statements`."""
    if not statements:
        return [structs.replace(example, traits=pack({})) for example in starter_examples(statements=True)]
    return msgpack.decode(lzma.decompress(files(__package__).joinpath(EXAMPLES_FILE).read_bytes()), type=list[Example])


def build_examples() -> Iterator[Example]:
    """What `starter_examples` ships. Making them takes seconds, which no process should spend before it can learn."""
    drafts = list(read_drafts())
    variants = Variants(drafts, ())
    for draft in drafts:
        shape = variants.to_shape(variants.vary(draft))
        yield structs.replace(_example(draft, shape), traits=pack(statement_features(shape)))


def _example(draft: Draft, shape: Shape) -> Example:
    mails = [pack(read_mail(shape, shipped_phrases()).features)]
    return Example(template="", category=draft.category, offer=draft.offer, mails=mails)
