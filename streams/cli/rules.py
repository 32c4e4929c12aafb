"""`mailstencil rules`: users' own extraction rules."""

import sys
from collections import Counter
from pathlib import Path

import click
from msgspec import json

from ...models.errors import CannotRun
from ...schemas.catalogue import Entry
from ...schemas.mail import Rejected
from ...schemas.rules import Rule
from ..backends import Backend
from ..catalogue import WHOLE_ID, one_entry
from ..terminal import printable
from .backend import backend_options
from .options import Command
from .printing import print_json, say, say_rejected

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
@backend_options(required=False)
def draft(template: str | None, mail: str | None, backend: Backend | None) -> None:
    """Print a rule to edit: from what TEMPLATE has learned in --state, or from a mail.

    With --mail, the rule is attached to TEMPLATE if you give one, else to the mail's domain.
    """
    state = backend.folder if backend else None
    if not mail and not (template and state):
        raise click.UsageError("Give --mail FILE, or TEMPLATE and --state. Workers do not share what they learned.")
    from ..jobs.rules import draft_from_learned, draft_from_mail
    from ..rule_files import to_toml

    if template and not (mail and WHOLE_ID.fullmatch(template)):
        if backend is None:
            raise click.UsageError("Give the whole id of TEMPLATE, or --state or --broker to look it up.")
        entry = one_entry(backend.catalogue(), template)
        template = entry.merged_into or entry.template
    if mail:
        rule = draft_from_mail(mail, template)
    else:
        assert template and state
        rule = draft_from_learned(state, template, entry.domain)
    if not rule.fields:
        say("No field was found to start from, so the draft holds an example.")
    click.echo("# A draft: try it with `mailstencil rules check`. Fields that it lacks are found as before.")
    click.echo(to_toml(rule), nl=False)


@command.command(cls=Command)
@click.argument("rule", type=RULE_PATH)
@click.argument("mail", nargs=-1)
@click.option("--state", type=click.Path(path_type=Path), help="Try a template's or m-cluster's rule on its mail only.")
def check(rule: Path, mail: tuple[str, ...], state: Path | None) -> None:
    """Check a RULE file, or a folder of them, and report its success ratio on MAIL. Nothing is kept.

    Piped: one object for each attempt, with `fields` or `cause`. The exit status is 1 if any attempt failed.
    """
    from ...models.rules.program import Fault
    from ..jobs.rules import attempts
    from ..rule_files import read_rules, rule_files

    programs = read_rules([rule])
    if not mail:
        for program in programs:
            say(f"{program.rule.name}: valid.")
        return
    files = {file.program().rule.name: file for file in rule_files([rule])}
    counts: Counter[tuple[str, bool]] = Counter()
    clean = True
    for attempt in attempts(programs, mail, state):
        if isinstance(attempt, Rejected):
            say_rejected(attempt)
            clean = False
            continue
        name, result = attempt.program.rule.name, attempt.result
        read = not isinstance(result, Fault)
        counts[name, read] += 1
        found = {"cause": files[name].explain(result)} if isinstance(result, Fault) else {"fields": result}
        if not sys.stdout.isatty():
            print_json([{"origin": attempt.origin, "rule": name, "success": read} | found])
        elif counts[name, read] <= SHOWN:
            mark = click.style("ok    ", fg="green") if read else click.style("failed", fg="red")
            click.echo(
                f"{mark} " + printable(f"{attempt.origin}  {found.get('cause') or json.encode(result).decode()}")
            )
    for program in programs:
        good, bad = counts[program.rule.name, True], counts[program.rule.name, False]
        say(f"{program.rule.name}: {_ratio(program.rule, good, good + bad)}")
        clean &= bool(good and not bad)
    sys.exit(0 if clean else 1)


def _ratio(rule: Rule, successes: int, tried: int) -> str:
    if not tried:
        return f"none of this mail is of {_target(rule)}."
    return f"read {successes:,} of {tried:,} mails, a success ratio of {successes / tried:.1%}."


def _target(rule: Rule) -> str:
    if rule.template:
        return f"template {rule.template}"
    return f"m-cluster {rule.m_cluster} of {rule.domain}" if rule.m_cluster else f"domain {rule.domain}"


@command.command(cls=Command)
@click.argument("paths", nargs=-1, required=True, type=RULE_PATH)
@backend_options()
def add(paths: tuple[Path, ...], backend: Backend) -> None:
    """Put rule files, or folders of them, in force. Each replaces the rule of its name. One bad file stops all."""
    from ..rule_files import read_rules

    rules = [program.rule for program in read_rules(paths)]
    backend.change_rules({rule.name: rule for rule in rules})
    for rule in rules:
        say(f"Added {rule.name}, for {_target(rule)}.")


@command.command("list", cls=Command)
@backend_options()
def list_rules(backend: Backend) -> None:
    """The rules in force, and how each fares on the templates of the catalogue that it serves."""

    rules = backend.rules()
    served: dict[str | None, list[Entry]] = {}
    for entry in backend.catalogue() if rules else ():
        served.setdefault(entry.rule, []).append(entry)
    if not rules:
        say("There are no rules. Start one with `mailstencil rules draft`.")
    for name, rule in rules.items():
        if not sys.stdout.isatty():
            serves = [
                {"template": entry.template, "success": entry.rule_success, "failing": entry.rule_failing}
                for entry in served.get(name, ())
            ]
            print_json([{"rule": rule, "serves": serves}])
            continue
        click.echo(f"{click.style(name, bold=True)}  {_target(rule)}: {', '.join([*rule.fields, *rule.custom])}")
        for entry in served.get(name, ()):
            failing = click.style("  failing", fg="red") if entry.rule_failing else ""
            click.echo(f"  {entry.rule_success or 0:4.0%}  {entry.template[-8:]}  {printable(entry.subject)}{failing}")


@command.command(cls=Command)
@click.argument("name")
@backend_options()
def show(name: str, backend: Backend) -> None:
    """Print a rule in force, as a file to edit."""
    from ..rule_files import to_toml

    click.echo(to_toml(_named(backend, (name,))[name]), nl=False)


@command.command(cls=Command)
@click.argument("names", nargs=-1, required=True)
@backend_options()
def remove(names: tuple[str, ...], backend: Backend) -> None:
    """Take rules out of force, by name."""

    backend.change_rules(dict.fromkeys(_named(backend, names)))
    say(f"Removed {', '.join(names)}.")


def _named(backend: Backend, names: tuple[str, ...]) -> dict[str, Rule]:
    """The rules of these names. Raises CannotRun unless all are in force."""
    rules = backend.rules()
    if unknown := [name for name in names if name not in rules]:
        raise CannotRun(f"there is no rule named {', '.join(unknown)}: see `mailstencil rules list`")
    return {name: rules[name] for name in names}
