"""A first rule to edit, from a mail in a file or from what a state folder has learned."""

from itertools import islice
from pathlib import Path

from ...models.errors import BadInput, CannotRun
from ...models.fields.export import learned_slots
from ...models.rules import drafts
from ...schemas.event import Event
from ...schemas.mail import Mail, Rejected
from ...schemas.rules import RULE_SCHEMA, Rule, RuleField
from ...schemas.settings import Settings
from ..embedded.runner import Runner
from ..embedded.state_folder import StateFolder
from ..sources import mails_at


def from_learned(state: Path, template: str, domain: str | None) -> Rule:
    with StateFolder(state, writable=False) as folder:
        slots = learned_slots(Runner(folder).stage.context.state, template)
    return _rule(drafts.from_slots(slots), template, domain)


def from_mail(path: str, template: str | None) -> Rule:
    """Without a template, the rule is attached to the mail's domain."""
    mails = list(islice(mails_at([path], Settings()), 2))
    if len(mails) != 1:
        raise CannotRun(f"{path} must hold one mail")
    with StateFolder(None) as folder:
        runner = Runner(folder)
        mail = mails[0]
        read = runner.logic.read(mail) if isinstance(mail, Mail) else mail
        [event] = [read] if isinstance(read, Rejected) else runner.stage.process([read]).results
    if isinstance(event, Rejected):
        raise BadInput(f"{event.origin}: {event.cause}")
    assert isinstance(mail, Mail) and isinstance(event, Event)
    if not event.sender_domain:
        raise BadInput(f"{path} names no sender, so no rule can be attached to it")
    return _rule(drafts.from_mail(*runner.logic.reader.open(mail), event.category), template, event.sender_domain)


def _rule(fields: dict[str, RuleField], template: str | None, domain: str | None) -> Rule:
    """A rule must read something, so one without fields gets an example."""
    return Rule(
        schema=RULE_SCHEMA,
        name="-".join(filter(None, (domain if domain and domain.isascii() else "rule", template and template[-8:]))),
        template=template,
        domain=None if template else domain,
        fields=fields,
        custom={} if fields else {"subject": RuleField(xpath="/subject")},
    )
