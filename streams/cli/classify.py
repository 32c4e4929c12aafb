"""`mailstencil classify`: the embedded run."""

import os
import sys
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
from ..embedded.state_folder import StateFolder
from ..outputs.columns import Column
from ..outputs.files import check_name, open_events
from ..sources import mails_at, total_bytes
from .event_output import event_output_options
from .options import Command, settings_options
from .printing import say, say_rejected


@click.command(cls=Command)
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@click.option("--state", type=click.Path(path_type=Path), help="Keep what is learned in this folder.")
@event_output_options
@click.option("--category", "categories", multiple=True, help="Give out only mail of this category. May be repeated.")
@click.option(
    "--kind", "kinds", multiple=True, type=click.Choice(get_args(Kind)), help="Only this kind. May be repeated."
)
@click.option(
    "--rules",
    multiple=True,
    type=click.Path(exists=True, path_type=Path),
    help="A rule file, or a folder of them, for this run. May be repeated.",
)
@click.option("--recipient", help="Count all this mail as received by this one person (any opaque id).")
@click.option("--keep-spam", is_flag=True, help="Read the Spam and Trash of a Google Takeout export too.")
@click.option(
    "--jobs", type=click.IntRange(1), metavar="N", help="Processes that read, 8 at most. [default: the cores]"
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
    rules: tuple[Path, ...],
    recipient: str | None,
    keep_spam: bool,
    jobs: int | None,
    settings: Settings,
    images: ImageSettings,
) -> None:
    """Label the mail at each PATH: .eml files, folders, mbox, Maildir, archives, or - for standard input.

    Piped, it prints one JSON event a line, in input order. On a terminal, or with -o, it prints a summary.

    \b
    mailstencil classify inbox.mbox --k 1 --state mystate
    mailstencil classify inbox.mbox --k 1 --category purchase -o purchases.csv
    """
    from ..embedded.readers import processes_for
    from ..embedded.runner import Runner
    from ..rule_files import read_rules
    from .summary import Summary, progress_bar

    size = total_bytes(paths)
    jobs = jobs or processes_for(size)
    piped = output is None and not sys.stdout.isatty()
    if output == Path("-"):
        output, piped = None, True
    elif output:
        check_name(output)
    categories = tuple(map(usual_case, categories))
    programs = read_rules(rules)
    summary = Summary()
    with ExitStack() as stack:
        runner = Runner(stack.enter_context(StateFolder(state, settings)), images)
        stack.callback(runner.pictures.close)
        for program in programs:
            runner.logic.rules.put(program)
        runner.check_categories(categories)  # now, so that a slip costs neither an hour nor the last run's output
        write = stack.enter_context(open_events(output, columns)) if output or piped else None
        with progress_bar(size, shown=not piped and sys.stderr.isatty()) as advance:
            mails = mails_at(paths, settings, recipient, advance)
            for results in runner.classify(mails, processes=jobs, keep_spam=keep_spam):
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
                summary.add(events, len(wanted))
                if write:
                    write(wanted)
        runner.finish()
        if line := runner.pictures.report():
            say(line)
        if not (summary.categories or summary.rejected or runner.skipped):
            say(f"No mail was found in {', '.join(paths)}.")
        elif not piped:
            summary.show(runner, output)
    sys.exit(1 if summary.rejected else 0)


def _is_ours(origin: str, state: Path | None, output: Path | None) -> bool:
    """`classify .` comes upon its own secret and output, which are no fault of the input."""
    ours = (output, state and state / "secret")
    return os.path.abspath(origin) in [os.path.abspath(path) for path in ours if path]  # noqa: PTH100 - it drops `..`
