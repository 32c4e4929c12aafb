"""Tries rules on mail, and keeps nothing."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ...models.errors import BadInput
from ...models.rules.index import domain_key, run_all
from ...models.rules.program import Fault, Program
from ...models.rules.selector import lineage
from ...schemas.event import Event
from ...schemas.fields import Fields
from ...schemas.mail import Mail, Rejected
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
