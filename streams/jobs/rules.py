"""Tries rules on mail, and drafts a first rule from a mail or from what a template has learned. Nothing is kept."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from ...models.errors import BadInput, CannotRun
from ...models.fields.export import captioned_fields
from ...models.rules import drafts
from ...models.rules.index import domain_key, run_all
from ...models.rules.program import Fault, Program
from ...models.rules.selector import lineage
from ...schemas.event import Event
from ...schemas.fields import Fields
from ...schemas.mail import Mail, Rejected
from ...schemas.rules import RULE_SCHEMA, Rule, RuleField
from ...schemas.settings import Settings
from ..embedded.runner import Runner
from ..embedded.state_folder import StateFolder
from ..sources import mails_at


class Attempt(NamedTuple):
    origin: str
    program: Program
    result: Fields | Fault


def attempts(programs: list[Program], paths: Sequence[str], state: Path | None) -> Iterator[Attempt | Rejected]:
    """Each rule on each mail that it is for. Without a state, no template or m-cluster is known, so it takes any."""
    with StateFolder(state, writable=state is None) as folder:
        yield from _attempts(Runner(folder), programs, mails_at(paths, folder.settings))


def _attempts(
    runner: Runner, programs: list[Program], mails: Iterable[Mail | Rejected]
) -> Iterator[Attempt | Rejected]:
    logic, has_state = runner.logic, runner.folder.path is not None

    def is_for(program: Program, event: Event) -> bool:
        rule = program.rule
        if rule.template:
            return not has_state or rule.template in lineage(runner.stage.context.state, event.template)
        same_domain = domain_key(rule, logic.keys) == logic.keys.domain(event.sender_domain)
        return same_domain and (not has_state or rule.m_cluster in (None, event.m_cluster))

    for mail in mails:
        if isinstance(mail, Rejected):
            yield mail
            continue
        try:
            shape, body_parts = logic.reader.open(mail)
        except BadInput as error:
            yield Rejected(origin=mail.origin, cause=str(error))
            continue
        shape.teaches = False
        [event] = runner.stage.process([shape]).results
        if isinstance(event, Rejected):
            yield event
        elif event and (chosen := [program for program in programs if is_for(program, event)]):
            for program, result in zip(chosen, run_all(chosen, shape, body_parts), strict=True):
                yield Attempt(mail.origin, program, result)


def draft_from_learned(state: Path, template: str, domain: str | None) -> Rule:
    with StateFolder(state, writable=False) as folder:
        stage = Runner(folder).stage
        entry = stage.registry.entry(template)
        captioned = captioned_fields(stage.context.state, entry) if entry else []
    return _rule(drafts.from_captions(captioned), template, domain)


def draft_from_mail(path: str, template: str | None) -> Rule:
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
