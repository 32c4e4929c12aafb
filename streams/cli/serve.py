"""`mailstencil serve`: the web app."""

import os
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

import click
from click.core import ParameterSource
from msgspec import structs

from ...models.errors import CannotRun
from ...schemas.settings import Settings
from ..backends import Backend
from .backend import backend_options
from .options import Command, settings_options
from .printing import say, say_rejected

if TYPE_CHECKING:
    from ...models.summaries import EventIndex


@click.command(cls=Command)
@click.argument("paths", metavar="[EVENTS|MAIL]...", nargs=-1)
@click.option("--host", default="127.0.0.1", help="Listen here. Beyond loopback, set MAILSTENCIL_TOKEN.")
@click.option("--port", type=click.IntRange(0, 65535), default=8080, metavar="P", help="0 takes a free one.")
@click.option(
    "--allow-host", "names", multiple=True, metavar="NAME", help="A name that people reach it by. May be repeated."
)
@click.option("--recipient", help="Take all the given mail as this one person's, whatever address it went to.")
@settings_options("settings", Settings, "k", "region", "max_mail_mb", "slots", "header_recipients")
@backend_options(required=False)
def command(
    paths: tuple[str, ...],
    host: str,
    port: int,
    names: tuple[str, ...],
    recipient: str | None,
    settings: Settings,
    backend: Backend | None,
) -> None:
    """Serve a web app to browse and label templates, name their slots and try mail, and its API.

    Given EVENTS or MAIL, it also shows their summaries. Mail is first classified into --state, or into a state that
    is removed at the end.

    \b
    mailstencil serve --state mystate
    mailstencil serve --broker localhost:9092
    mailstencil serve inbox.mbox --k 1
    """
    from ..backends.folder import FolderBackend
    from ..web.api import Api
    from ..web.guard import Guard
    from ..web.live_catalogue import LiveCatalogue
    from ..web.server import serve

    guard = Guard(host, os.environ.get("MAILSTENCIL_TOKEN"), names)
    if backend is None and not paths:
        raise click.UsageError("Say what to show: --state DIR, --broker HOST:PORT, or a mailbox with --k 1.")
    with ExitStack() as stack:
        if backend is None:
            backend = FolderBackend(Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="mailstencil-"))))
        if paths:
            backend.create(settings)
        k = backend.k() or settings.k
        if k != settings.k and click.get_current_context().get_parameter_source("k") is ParameterSource.COMMANDLINE:
            raise CannotRun(f"the state was made with --k {k}")
        settings = structs.replace(settings, k=k, own_categories=tuple(backend.own_categories()))
        events = _events(paths, backend, settings, recipient)
        catalogue = LiveCatalogue(backend)
        catalogue.start()
        api = Api(backend, catalogue, settings, events)
        serve(api, guard, host, port, say)


def _events(
    paths: tuple[str, ...], backend: Backend, settings: Settings, recipient: str | None
) -> "Callable[[], EventIndex] | None":
    """What summaries are made of. A cluster's events are shown unasked only at k = 1, where the mail is one's own."""
    from ...models.summaries import EventIndex
    from ..jobs.summarize import index_files

    def from_cluster() -> EventIndex:
        backend.read_events((index := EventIndex()).add, say_rejected)
        return index

    if paths:
        given = index_files(paths, say_rejected, settings, backend.folder, recipient)
        return lambda: given
    return from_cluster if backend.queued and settings.k == 1 else None
