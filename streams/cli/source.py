"""The choice between `--state` and `--broker`, for commands that work on either."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from ...schemas.kafka import KafkaSettings
from ..embedded.state_folder import DATABASE
from .options import Callback, settings_options

_STRONGEST_FIRST = (ParameterSource.COMMANDLINE, ParameterSource.ENVIRONMENT, ParameterSource.DEFAULT_MAP)


def source_options(*, required: bool = True) -> Callable[[Callback], Callback]:
    """Give a command `--state` and the Kafka flags, and pass it `source`: a Path, KafkaSettings, or None."""

    def decorate(callback: Callback) -> Callback:
        @click.option("--state", type=click.Path(path_type=Path), help="The state folder of `mailstencil classify`.")
        @settings_options("kafka", KafkaSettings)
        @wraps(callback)
        def choose(*args: Any, state: Path | None, kafka: KafkaSettings, **values: Any) -> Any:
            source = _chosen(state, kafka)
            if source is None and required:
                raise click.UsageError("Say where the templates are: --state DIR, or --broker HOST:PORT.")
            return callback(*args, source=source, **values)

        return choose

    return decorate


def _chosen(state: Path | None, kafka: KafkaSettings) -> Path | KafkaSettings | None:
    given = click.get_current_context().get_parameter_source
    for level in _STRONGEST_FIRST:
        on_kafka = level in (given("broker"), given("prefix"))
        # A worker's settings name both, and its folder is of no use here.
        if state and given("state") is level and (not on_kafka or (state / DATABASE).exists()):
            if on_kafka and level is ParameterSource.COMMANDLINE:
                raise click.UsageError("Give --state or --broker, not both.")
            return state
        if on_kafka:
            return kafka
    return None
