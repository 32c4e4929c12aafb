"""The worker's three web routes: /metrics, /healthz and /readyz."""

import logging
from collections.abc import Callable, Collection

from aiohttp import web

from ...models.errors import CannotRun

log = logging.getLogger("mailstencil")
DEFAULT_PORT = 6066
TEXT_FORMAT = "text/plain; version=0.0.4; charset=utf-8"  # every scraper reads it


async def serve(
    host: str, port: int | None, page: Callable[[], bytes], waiting: Collection[str], app: web.Application
) -> None:
    """Start listening. `waiting` holds the steps that take no records, and "kafka" while the cluster is away."""

    async def metrics(_: web.Request) -> web.Response:
        return web.Response(body=page(), headers={"Content-Type": TEXT_FORMAT})

    async def live(_: web.Request) -> web.Response:
        return web.Response(text="alive\n")

    async def ready(_: web.Request) -> web.Response:
        if waiting:
            return web.Response(status=503, text=f"waiting for: {', '.join(sorted(waiting))}\n")
        return web.Response(text="ready\n")

    app.add_routes([web.get("/metrics", metrics), web.get("/healthz", live), web.get("/readyz", ready)])
    runner = web.AppRunner(app, access_log=None)
    await runner.setup()
    for candidate in (DEFAULT_PORT, 0) if port is None else (port,):
        try:
            await web.TCPSite(runner, host, candidate).start()
        except (OSError, OverflowError) as error:
            failure = error
        else:
            log.info("Metrics are at http://%s:%d/metrics", host, runner.addresses[0][1])
            return
    raise CannotRun(f"cannot serve metrics: {failure}. Check --web-host and --web-port")
