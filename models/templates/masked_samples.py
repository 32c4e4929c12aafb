"""Stores the masked sample of a template past k: its sender, subject and fixed text, for the catalogue.

Apart from the name of a published domain, this is the only readable text in this package's records.
"""

from msgspec import structs

from ...schemas.shape import Shape
from ...schemas.templates import MaskedSample, Members, Stripped
from ..facet import Context, domain_of, template_key
from ..privacy.hashes import hashes_of
from . import matching
from .identity import is_redesign
from .identity_features import IdentityFeatures
from .masking import Masker
from .records import head_of
from .sample import Sampler, capacity


def create(context: Context, template: str, stripped: Stripped, features: IdentityFeatures) -> None:
    """Start the masked sample of a template that has just reached k. It refers only to published templates."""
    state = context.state

    def is_published(other: str | None) -> bool:
        head = head_of(state, other) if other and other != template else None
        return head is not None and head.published

    source = state.load(template_key(template, "members"), Members).split_from
    others = filter(is_published, matching.neighbours(state, domain_of(template), stripped, features))
    masked = MaskedSample(
        domain=features.shape.sender_domain,
        split_from=source if is_published(source) else None,
        redesign_of=next((one for one in others if is_redesign(matching.profile_of(state, one), features.sets)), None),
    )
    state.put(template_key(template, "face"), masked)


def is_due(sample_size: int, k: int, sampled: bool, narrowed: bool) -> bool:
    """Whether to mask again. It takes milliseconds, so it is done at 1, 2, 4, 8… sampled mails past k.

    It is also done when a mail lacks text that was thought fixed, which should then no longer show.
    """
    past = sample_size - k
    return past >= 0 and (narrowed or (sampled and (sample_size == capacity(k) or past & (past - 1) == 0)))


def update(context: Context, template: str, shape: Shape, sampler: Sampler) -> None:
    """Mask the current mail with the template's sample, and store the result if it differs."""
    key = template_key(template, "face")
    masker = Masker(sampler, hashes_of(context.keys), context.settings.k)
    before = context.state.load(key, MaskedSample)
    masked = structs.replace(
        before,
        sender=masker.whole(shape.sender_address),
        sender_name=masker.whole(shape.sender_name),
        subject=masker.subject(shape.subject),
        sample=masker.body(shape),
    )
    if masked != before:
        context.state.put(key, masked)
        context.stale.add(template)
