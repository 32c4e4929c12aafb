"""`mailstencil rules`: users' own extraction rules."""

import sys
from collections import Counter
from itertools import islice
from pathlib import Path

import click
from msgspec import json, to_builtins

from ...models.errors import BadInput, CannotRun
from ...models.fields.export import learned_slots
from ...models.fields.rules import drafts
from ...models.fields.rules.program import Fault, Program
from ...schemas.catalogue import Entry
from ...schemas.event import Event
from ...schemas.kafka import KafkaSettings
from ...schemas.mail import Mail, Rejected
from ...schemas.rules import RULE_SCHEMA, Rule, RuleField
from ...schemas.settings import Settings
from ..catalogue import entries
from ..embedded.runner import Runner, mails_at
from ..embedded.state_folder import StateFolder
from ..rules import shelves
from ..rules.checks import attempts
from ..rules.files import read_rules, rule_files, to_toml
from .label import WHOLE_ID
from .options import Command
from .source import source_options
from .templates import one_entry

Source = Path | KafkaSettings
RULE_PATH = click.Path(exists=True, path_type=Path)
SHOWN = 10  # successes, and failures, of each rule on a terminal


@click.group()
def command() -> None:
    """Your own extraction rules: TOML files that say where a sender's mail keeps its data.

    \b
    mailstencil rules draft --mail order.eml > shop.toml
    mailstencil rules check shop.toml inbox.mbox
    mailstencil rules add shop.toml --state mystate
    """


@command.command(cls=Command)
@click.argument("template", required=False)
@click.option("--mail", type=click.Path(exists=True, dir_okay=False), help="Draft from this mail, line items included.")
@source_options(required=False)
def draft(template: str | None, mail: str | None, source: Source | None) -> None:
    """Print a rule to edit: from what TEMPLATE has learned in --state, or from a mail.

    With --mail, the rule is attached to TEMPLATE if you give one, else to the mail's domain.
    """
    if not mail and not (template and isinstance(source, Path)):
        raise click.UsageError("Give --mail FILE, or TEMPLATE and --state. Workers do not share what they learned.")
    if template and not (mail and WHOLE_ID.fullmatch(template)):
        if source is None:
            raise click.UsageError("Give the whole id of TEMPLATE, or --state or --broker to look it up.")
        entry = one_entry(entries(source), template)
        template = entry.merged_into or entry.template
    if mail:
        domain, fields = _from_mail(mail)
    else:
        assert template and isinstance(source, Path)
        with StateFolder(source, writable=False) as folder:
            domain, fields = (
                entry.domain,
                drafts.from_slots(learned_slots(Runner(folder).stage.context.state, template)),
            )
    if not fields:
        click.echo("No field was found to start from, so the draft holds an example.", err=True)
    rule = Rule(
        schema=RULE_SCHEMA,
        name="-".join(filter(None, (domain if domain and domain.isascii() else "rule", template and template[-8:]))),
        template=template,
        domain=None if template else domain,
        fields=fields,
        custom={} if fields else {"subject": RuleField(xpath="/subject")},
    )
    click.echo("# A draft: try it with `mailstencil rules check`. Fields that it lacks are found as before.")
    click.echo(to_toml(rule), nl=False)


def _from_mail(path: str) -> tuple[str | None, dict[str, RuleField]]:
    mails = list(islice(mails_at([path], Settings()), 2))
    if len(mails) != 1:
        raise CannotRun(f"{path} must hold one mail")
    with StateFolder(None, Settings()) as folder:
        runner = Runner(folder)
        mail = mails[0]
        read = runner.logic.read(mail) if isinstance(mail, Mail) else mail
        [event] = [read] if isinstance(read, Rejected) else runner.stage.process([read]).results
    if isinstance(event, Rejected):
        raise BadInput(f"{event.origin}: {event.cause}")
    assert isinstance(mail, Mail) and isinstance(event, Event)
    if not event.sender_domain:
        raise BadInput(f"{path} names no sender, so no rule can be attached to it")
    return event.sender_domain, drafts.from_mail(*runner.logic.reader.open(mail), event.category)


@command.command(cls=Command)
@click.argument("rule", type=RULE_PATH)
@click.argument("mail", nargs=-1)
@click.option("--state", type=click.Path(path_type=Path), help="Try a template's or m-cluster's rule on its mail only.")
def check(rule: Path, mail: tuple[str, ...], state: Path | None) -> None:
    """Check a RULE file, or a folder of them, and report its success ratio on MAIL. Nothing is kept.

    Piped: one object for each attempt, with `fields` or `cause`. The exit status is 1 if any attempt failed.
    """
    programs = read_rules([rule])
    if not mail:
        click.echo("\n".join(f"{program.rule.name}: valid." for program in programs), err=True)
        return
    files = {file.program().rule.name: file for file in rule_files([rule])}
    counts: Counter[tuple[str, bool]] = Counter()
    clean = True
    with StateFolder(state, None if state else Settings(), writable=state is None) as folder:
        for attempt in attempts(Runner(folder), programs, mails_at(mail, folder.settings)):
            if isinstance(attempt, Rejected):
                click.echo(f"{attempt.origin}: {attempt.cause}", err=True)
                clean = False
                continue
            name, result = attempt.program.rule.name, attempt.result
            read = not isinstance(result, Fault)
            counts[name, read] += 1
            found = {"cause": files[name].explain(result)} if isinstance(result, Fault) else {"fields": result}
            if not sys.stdout.isatty():
                click.echo(json.encode({"origin": attempt.origin, "rule": name, "success": read} | found))
            elif counts[name, read] <= SHOWN:
                mark = click.style("ok    ", fg="green") if read else click.style("failed", fg="red")
                click.echo(f"{mark} {attempt.origin}  {found.get('cause') or json.encode(result).decode()}")
    for program in programs:
        good, bad = counts[program.rule.name, True], counts[program.rule.name, False]
        click.echo(f"{program.rule.name}: {_ratio(program, good, good + bad)}", err=True)
        clean &= bool(good and not bad)
    sys.exit(0 if clean else 1)


def _ratio(program: Program, successes: int, tried: int) -> str:
    if not tried:
        return f"none of this mail is of {_target(program.rule)}."
    return f"read {successes:,} of {tried:,} mails, a success ratio of {successes / tried:.1%}."


def _target(rule: Rule) -> str:
    if rule.template:
        return f"template {rule.template}"
    return f"m-cluster {rule.m_cluster} of {rule.domain}" if rule.m_cluster else f"domain {rule.domain}"


@command.command(cls=Command)
@click.argument("paths", nargs=-1, required=True, type=RULE_PATH)
@source_options()
def add(paths: tuple[Path, ...], source: Source) -> None:
    """Put rule files, or folders of them, in force. Each replaces the rule of its name. One bad file stops all."""
    rules = [program.rule for program in read_rules(paths)]
    shelves.change(source, added=rules)
    for rule in rules:
        click.echo(f"Added {rule.name}, for {_target(rule)}.", err=True)


@command.command("list", cls=Command)
@source_options()
def list_rules(source: Source) -> None:
    """The rules in force, and how each fares on the templates of the catalogue that it serves."""
    rules = shelves.in_force(source)
    served: dict[str | None, list[Entry]] = {}
    for entry in entries(source) if rules else ():
        served.setdefault(entry.rule, []).append(entry)
    if not rules:
        click.echo("There are no rules. Start one with `mailstencil rules draft`.", err=True)
    for name, rule in rules.items():
        if not sys.stdout.isatty():
            serves = [
                {"template": entry.template, "success": entry.rule_success, "failing": entry.rule_failing}
                for entry in served.get(name, ())
            ]
            click.echo(json.encode({"rule": to_builtins(rule), "serves": serves}))
            continue
        click.echo(f"{click.style(name, bold=True)}  {_target(rule)}: {', '.join([*rule.fields, *rule.custom])}")
        for entry in served.get(name, ()):
            failing = click.style("  failing", fg="red") if entry.rule_failing else ""
            click.echo(f"  {entry.rule_success or 0:4.0%}  {entry.template[-8:]}  {entry.subject}{failing}")


@command.command(cls=Command)
@click.argument("name")
@source_options()
def show(name: str, source: Source) -> None:
    """Print a rule in force, as a file to edit."""
    click.echo(to_toml(_named(source, (name,))[name]), nl=False)


@command.command(cls=Command)
@click.argument("names", nargs=-1, required=True)
@source_options()
def remove(names: tuple[str, ...], source: Source) -> None:
    """Take rules out of force, by name."""
    shelves.change(source, removed=_named(source, names))
    click.echo(f"Removed {', '.join(names)}.", err=True)


def _named(source: Source, names: tuple[str, ...]) -> dict[str, Rule]:
    rules = shelves.in_force(source)
    if unknown := [name for name in names if name not in rules]:
        raise CannotRun(f"there is no rule named {', '.join(unknown)}: see `mailstencil rules list`")
    return {name: rules[name] for name in names}
