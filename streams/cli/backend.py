"""The choice between `--state` and `--broker`, for commands that work on either."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from ...schemas.kafka import KafkaSettings
from ..backends import Backend
from ..embedded.state_folder import DATABASE
from .options import Callback, settings_options

_STRONGEST_FIRST = (ParameterSource.COMMANDLINE, ParameterSource.ENVIRONMENT, ParameterSource.DEFAULT_MAP)


def backend_options(*, required: bool = True) -> Callable[[Callback], Callback]:
    """Give a command `--state` and the Kafka flags, and pass it the `backend` that they name, or None."""

    def decorate(callback: Callback) -> Callback:
        @click.option("--state", type=click.Path(path_type=Path), help="The state folder of `mailstencil classify`.")
        @settings_options("kafka", KafkaSettings)
        @wraps(callback)
        def choose(*args: Any, state: Path | None, kafka: KafkaSettings, **values: Any) -> Any:
            backend = _chosen(state, kafka)
            if backend is None and required:
                raise click.UsageError("Say where the templates are: --state DIR, or --broker HOST:PORT.")
            return callback(*args, backend=backend, **values)

        return choose

    return decorate


def _chosen(state: Path | None, kafka: KafkaSettings) -> Backend | None:
    """The backend that the strongest kind of setting names. It is imported late, to keep `--help` quick."""
    given = click.get_current_context().get_parameter_source
    for level in _STRONGEST_FIRST:
        on_kafka = level in (given("broker"), given("prefix"))
        # A worker's settings name both, and its folder is of no use here.
        if state and given("state") is level and (not on_kafka or (state / DATABASE).exists()):
            if on_kafka and level is ParameterSource.COMMANDLINE:
                raise click.UsageError("Give --state or --broker, not both.")
            from ..backends.folder import FolderBackend

            return FolderBackend(state)
        if on_kafka:
            from ..backends.kafka import KafkaBackend

            return KafkaBackend(kafka)
    return None
