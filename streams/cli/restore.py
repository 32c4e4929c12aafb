"""`mailstencil restore`: a backup, to a new state folder or a new prefix."""

from pathlib import Path

import click
from click.core import ParameterSource

from ...schemas.kafka import WorkerSettings
from ...schemas.settings import Settings
from ..backends import Backend
from .backend import backend_options
from .backup import show
from .options import Command, settings_options
from .printing import say
from .progress import steps_bar

_FOR_TOPICS = ("partitions", "replicas", "create_topics")


@click.command(cls=Command)
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@backend_options()
@settings_options("options", WorkerSettings, *_FOR_TOPICS)
@settings_options("settings", Settings, "max_mail_mb")
def command(file: Path, backend: Backend, options: WorkerSettings, settings: Settings) -> None:
    """Make a new state folder, or the topics of a new --prefix, from a FILE that `backup` wrote. All ids are kept.

    It needs the MAILSTENCIL_SECRET of the state that was backed up. If it is interrupted, run it again.

    \b
    mailstencil restore mail.backup --state mystate
    mailstencil restore mail.backup --broker localhost:9092 --prefix mail2 --partitions 16
    """
    given = click.get_current_context().get_parameter_source
    for name in _FOR_TOPICS if backend.folder else ():
        if given(name) is ParameterSource.COMMANDLINE:
            raise click.UsageError(f"--{name.replace('_', '-')} goes with --broker: a state folder has no topics.")
    from ..jobs.backup import restore

    with steps_bar() as progress:
        contents = restore(backend, file, options, settings.max_mail_mb, progress)
    show(contents, f"Restored {file}")
    runner = "Run `classify` on it" if backend.folder else "Start its workers"
    say(f"{runner} with the same secret, --k {contents.k} and --distance {contents.distance}.")
