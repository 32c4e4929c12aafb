"""`mailstencil worker`: the Faust app."""

import os
import sys
from pathlib import Path

import click

from ...models.errors import CannotRun, describe_bug
from ...schemas.images import ImageSettings
from ...schemas.kafka import KafkaSettings, WorkerSettings
from ...schemas.settings import Settings
from ..kafka.secret import secret_keys
from ..locks import lock
from .options import Command, settings_options


@click.command(cls=Command)
@click.option(
    "--state",
    type=click.Path(file_okay=False, path_type=Path),
    required=True,
    help="This worker's own folder for its copy of the tables. Kafka holds the same, so it may be lost.",
)
@click.option(
    "--row-model",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="For tables.raw, a model that train-tables wrote. [default: the starter model]",
)
@settings_options("kafka", KafkaSettings)
@settings_options("options", WorkerSettings)
@settings_options("settings", Settings)
@settings_options("images", ImageSettings)
def command(
    state: Path,
    row_model: Path | None,
    kafka: KafkaSettings,
    options: WorkerSettings,
    settings: Settings,
    images: ImageSettings,
) -> None:
    """Read mail from PREFIX.raw and write one event for each to PREFIX.classified, until Ctrl-C or SIGTERM.

    Workers with the same --prefix share the partitions. They need the same MAILSTENCIL_SECRET, --k and --distance,
    and each its own --state.
    """
    keys = secret_keys()
    import uvloop

    from ...models.logic import Logic
    from ...models.tables.row_filter import RowFilter
    from .. import pdf_process
    from ..images.addresses import AddressCheck
    from ..kafka import logs
    from ..kafka.cluster import Cluster
    from ..kafka.worker import Process

    cluster = Cluster(kafka)
    AddressCheck(images.fetch_allow)  # refuses a bad entry now, not at the first picture
    row_filter = RowFilter.from_json(row_model.read_bytes()) if row_model else None
    logs.set_up(options.log_level)
    state.mkdir(parents=True, exist_ok=True, mode=0o700)
    with lock(state / "lock", refusal=f"another process is using {state}: give each worker its own --state"):

        async def serve() -> None:
            status = 0
            try:
                logic = Logic(settings, keys, images, pdf_process.text_of)
                await Process(logic, cluster, state.resolve(), options, row_filter).run()
            except Exception as error:
                cause = error if isinstance(error, CannotRun | OSError) else describe_bug(error)
                print(f"mailstencil: {cause}", file=sys.stderr, flush=True)
                status = 2
            # Unwinding would give Faust's thread and aiokafka's tasks the chance to write, or to wait for ever.
            os._exit(status)

        uvloop.run(serve())
