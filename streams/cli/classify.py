"""`mailstencil classify`: the embedded run."""

import os
import sys
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import get_args

import click

from ...models.categories.names import usual_case
from ...schemas.event import Event
from ...schemas.fields import Kind
from ...schemas.images import ImageSettings
from ...schemas.mail import Rejected
from ...schemas.settings import Settings
from ...schemas.sources import SourceOptions
from ..embedded.state_folder import StateFolder
from ..outputs.columns import Column
from ..outputs.files import check_name, open_events
from ..outputs.repeats import OneRowEach
from ..sources.rounds import Sources
from .event_output import event_output_options
from .options import Command, settings_options
from .printing import say, say_rejected
from .sources import source_options


@click.command(cls=Command)
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@click.option("--state", type=click.Path(path_type=Path), help="Keep what is learned in this folder.")
@event_output_options
@click.option("--category", "categories", multiple=True, help="Give out only mail of this category. May be repeated.")
@click.option(
    "--kind", "kinds", multiple=True, type=click.Choice(get_args(Kind)), help="Only this kind. May be repeated."
)
@click.option(
    "--template", metavar="ID", help="Only this template's mail. With --slots, -o FILE.csv has a column for each slot."
)
@click.option(
    "--rules",
    multiple=True,
    type=click.Path(exists=True, path_type=Path),
    help="A rule file, or a folder of them, for this run. May be repeated.",
)
@source_options(keep_spam="Read Spam and Trash too: Takeout's, IMAP's, and mail that is flagged as deleted.")
@click.option("--new-only", is_flag=True, help="Leave out mail that an earlier run with this --state gave out.")
@click.option(
    "--jobs",
    type=click.IntRange(1),
    metavar="N",
    help="Processes that read, 8 at most; 1 starts none. [default: the cores]",
)
@settings_options("settings", Settings)
@settings_options("images", ImageSettings)
def command(
    paths: tuple[str, ...],
    state: Path | None,
    output: Path | None,
    columns: list[Column] | None,
    categories: tuple[str, ...],
    kinds: tuple[str, ...],
    template: str | None,
    rules: tuple[Path, ...],
    choice: SourceOptions,
    from_start: bool,
    new_only: bool,
    jobs: int | None,
    settings: Settings,
    images: ImageSettings,
) -> None:
    """Label the mail at each PATH: .eml and .msg files, folders, mbox, Maildir, archives, - for standard input, or
    imaps://user@host/FOLDER, with MAILSTENCIL_IMAP_PASSWORD or MAILSTENCIL_IMAP_TOKEN.

    Piped, it prints one JSON event a line, in input order. On a terminal, or with -o, it prints a summary.

    \b
    mailstencil classify inbox.mbox --k 1 --state mystate
    mailstencil classify inbox.mbox --k 1 --category purchase -o purchases.csv
    mailstencil classify imaps://ann@imap.example.com/INBOX --k 1 --state mystate --watch
    """
    from ..allocator import keep_freed_memory
    from ..embedded.following import classify_rounds, cursors_of
    from ..embedded.readers import processes_for
    from ..embedded.runner import Runner
    from ..embedded.template_choice import TemplateChoice
    from ..outputs.slot_sheet import open_slot_sheet
    from ..rule_files import read_rules
    from .progress import progress_bar
    from .summary import LEAST_MAILS, Summary, recipient_advice

    if new_only and state is None:
        raise click.UsageError("--new-only needs --state, which remembers the mail that was given out.")
    piped = output is None and not sys.stdout.isatty()
    if output == Path("-"):
        output, piped = None, True
    elif output:
        check_name(output)
    categories = tuple(map(usual_case, categories))
    programs = read_rules(rules)
    summary = Summary()
    keep_freed_memory()
    with ExitStack() as stack:
        sources = stack.enter_context(Sources(paths, settings, choice, say))
        jobs = 0 if sources.follows or jobs == 1 else jobs or processes_for(sources.size)
        runner = Runner(stack.enter_context(StateFolder(state, settings)), images)
        stack.callback(runner.pictures.close)
        for program in programs:
            runner.logic.rules.put(program)
        runner.check_categories(categories)  # now, so that a slip costs neither an hour nor the last run's output
        chosen = TemplateChoice(runner.stage.context.state, template) if template else None
        write: Callable[[Sequence[Event]], None] | None
        if chosen and settings.slots and output and output.suffix.lower() == ".csv" and not columns:
            write = stack.enter_context(open_slot_sheet(output))
        else:
            write = stack.enter_context(open_events(output, columns)) if output or piped else None
        once = OneRowEach() if output and output.suffix.lower() in (".csv", ".parquet") else None
        with progress_bar(sources.size, shown=not (piped or choice.watch) and sys.stderr.isatty()) as advance:
            rounds = sources.rounds(cursors_of(runner.folder, from_start=from_start), advance)
            for results in classify_rounds(runner, rounds, jobs, keep_spam=choice.keep_spam, new_only=new_only):
                for result in results:
                    if isinstance(result, Rejected) and not _is_ours(result.origin, state, output):
                        summary.rejected += 1
                        say_rejected(result)
                events = [result for result in results if isinstance(result, Event)]
                wanted = [
                    event
                    for event in events
                    if (not categories or event.category in categories) and (not kinds or event.kind in kinds)
                ]
                wanted = once(wanted) if once else wanted
                wanted = chosen.among(wanted) if chosen else wanted
                summary.add(events, len(wanted))
                if write:
                    write(wanted)
        runner.finish()
        if chosen:
            chosen.check()
        if line := runner.pictures.report():
            say(line)
        if not (summary.categories or summary.rejected or runner.skipped):
            say(f"No {'new ' if new_only or sources.follows else ''}mail was found in {', '.join(paths)}.")
        elif not piped:
            summary.show(runner, output)
        elif runner.recipients.total() >= LEAST_MAILS and (advice := recipient_advice(runner)):
            say(advice)
    sys.exit(1 if summary.rejected else 0)


def _is_ours(origin: str, state: Path | None, output: Path | None) -> bool:
    """`classify .` comes upon its own secret and output, which are no fault of the input."""
    ours = (output, state and state / "secret")
    return os.path.abspath(origin) in [os.path.abspath(path) for path in ours if path]  # noqa: PTH100 - it drops `..`
