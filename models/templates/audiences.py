"""Finds a recipient in the templates' sets and samples, and takes them out."""

from ...schemas.templates import Audience, Head
from ..facet import Context, template_key
from ..privacy.sample import Sampler
from .records import all_templates


def received_by(context: Context, recipient: str) -> list[str]:
    """The templates that hold this keyed hash. Reads the whole partition: an index would be a list of their mail."""
    state = context.state
    return [
        template
        for template in all_templates(state)
        if recipient in state.load(template_key(template, "head"), Head).recipients
        or recipient in state.load(template_key(template, "audience"), Audience).exact
        or recipient in Sampler(context, template).record.slots.values()
    ]


def take_out(context: Context, template: str, recipient: str) -> bool:
    """Remove a recipient and their sampled mail. True if anybody else received the template."""
    head = context.state.edit(template_key(template, "head"), Head)
    audience = context.state.edit(template_key(template, "audience"), Audience)
    head.recipients = [other for other in head.recipients if other != recipient]
    audience.exact = [other for other in audience.exact if other != recipient]
    sampler = Sampler(context, template)
    sampler.remove(head, [number for number, owner in sampler.record.slots.items() if owner == recipient])
    return bool(audience.exact or audience.sketch or head.recipients)
