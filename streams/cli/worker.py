"""`mailstencil worker`: runs the Faust app, and reads its settings."""

import asyncio
import sys
from importlib import import_module
from pathlib import Path

import click

from ...models.errors import CannotRun
from ...schemas.images import ImageSettings
from ...schemas.kafka import KafkaSettings, WorkerSettings
from ...schemas.settings import Settings
from ..kafka.config import Config
from ..kafka.secret import secret_keys
from .main import mailstencil
from .options import Command, settings_options

APP = "mailstencil.streams.app"  # by name, as the app imports this module for its settings
_ONLY_READ = "only read the settings"


@click.command(cls=Command)
@click.option(
    "--state",
    type=click.Path(file_okay=False, path_type=Path),
    help="This worker's own folder for its copy of the tables. Kafka holds the same, so it may be lost. [required]",
)
@click.option(
    "--row-model",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="For tables.raw, a model that train-tables wrote. [default: the starter model]",
)
@click.option("--app", "module", metavar="MODULE", help="A module that adds your own agents to the app.")
@settings_options("kafka", KafkaSettings)
@settings_options("options", WorkerSettings)
@settings_options("settings", Settings)
@settings_options("images", ImageSettings)
def command(
    state: Path | None,
    row_model: Path | None,
    module: str | None,
    kafka: KafkaSettings,
    options: WorkerSettings,
    settings: Settings,
    images: ImageSettings,
) -> None:
    """Read mail from PREFIX.raw and write one event for each to PREFIX.classified, until Ctrl-C or SIGTERM.

    Workers with the same --prefix share the partitions. They need the same MAILSTENCIL_SECRET, --k and --distance,
    and each its own --state.
    """
    context = click.get_current_context()
    context.obj = Config(state, row_model, kafka, options, settings, images)
    if context.meta.get(_ONLY_READ):
        return
    if state is None:
        raise click.MissingParameter(param_hint="'--state'", param_type="option")
    secret_keys()  # says what is missing before the slow imports
    import uvloop

    from ..kafka import logs

    logs.set_up(options.log_level)
    asyncio.set_event_loop(loop := uvloop.new_event_loop())
    app = import_module(APP).app
    assert app.config is context.obj, "the app was imported before the flags were read"
    if module:
        sys.path.insert(0, str(Path.cwd()))
        try:
            import_module(module)
        except ModuleNotFoundError as error:
            raise CannotRun(f"--app {module}: {error}") from None
    app.Worker(loop=loop, quiet=True, override_logging=False, redirect_stdouts=False).execute_from_commandline()


def current_config() -> Config:
    """The settings of the `worker` command that is running, or else those of the variables and their TOML file."""
    if (context := click.get_current_context(silent=True)) and (config := context.find_object(Config)):
        return config
    try:
        with command.make_context("worker", [], parent=click.Context(mailstencil)) as context:
            context.meta[_ONLY_READ] = True
            command.invoke(context)
    except click.ClickException as error:
        raise CannotRun(f"the MAILSTENCIL_* settings: {error.format_message()}") from None
    read: Config = context.obj
    return read
