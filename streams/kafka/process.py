"""The process around the app, whether `mailstencil worker` or `faust worker` started it: its log and its exit."""

import asyncio
import logging
import os
import sys
from contextlib import suppress
from typing import Any, NoReturn

import faust

from ...models.errors import BadInput, CannotRun, describe_bug
from . import logs

DRAIN_SECONDS = 25  # Kubernetes waits 30 before it kills


def end_process(error: BaseException | None = None) -> NoReturn:
    """Exit at once: with 0, or with 2 and the cause. A Python exit would wait for Faust's thread, perhaps for ever."""
    if error is not None:
        cause = error if isinstance(error, BadInput | CannotRun | OSError) else describe_bug(error)
        print(f"mailstencil: {cause}", file=sys.__stderr__, flush=True)
    with suppress(OSError, ValueError):
        sys.stdout.flush()
    os._exit(0 if error is None else 2)


class Process(faust.Worker):
    """Faust's worker, which drains our agents before it stops the user's, and exits with a status that says how."""

    app: Any  # faust_app.App, which imports this module

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.spinner = None  # it hides the cursor, and only a Python exit would show it again

    def on_setup_root_logger(self, logger: logging.Logger, level: int) -> None:
        super().on_setup_root_logger(logger, level)
        logs.set_up_beside_faust(self.app.config.options.log_level)

    async def start(self) -> None:
        try:
            await super().start()  # returns once any of Faust's services has crashed
            if self.crash_reason is not None:
                raise self.crash_reason
        except Exception as error:
            if not self.app.draining:
                await self.app.abort(error)

    async def stop(self) -> None:
        deadline = self.loop.time() + DRAIN_SECONDS
        drain = asyncio.create_task(self.app.drain())
        await asyncio.wait([drain], timeout=DRAIN_SECONDS)
        if not drain.done():
            late = f"Kafka did not take the last writes within {DRAIN_SECONDS} s. Those records will be read again"
            await self.app.abort(CannotRun(late))
        if error := drain.exception():
            await self.app.abort(error)
        if self.app.health is not None and self.app.health.reachable:
            # Faust waits for the user's agents, commits for them, and leaves the group.
            await asyncio.wait([asyncio.create_task(self.app.stop())], timeout=deadline - self.loop.time())
        end_process()
