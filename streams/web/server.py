"""Serves the page and the API with aiohttp. Handlers block, so each runs in a thread."""

import asyncio
import logging
import operator
import signal
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import Executor, Future
from contextlib import contextmanager, suppress
from functools import partial
from importlib.resources import files
from queue import SimpleQueue
from string import Template
from threading import Thread
from typing import Any

import msgspec
from aiohttp import web
from yarl import URL

from ...models.errors import BadInput, CannotRun, describe_bug, too_large
from ...schemas.web import Problem
from ..catalogue import NoSuchTemplate
from ..report.page import SHARED_SCRIPTS, part
from ..watchdog import watchdog
from .api import Api, decode_body
from .guard import Guard, Refusal
from .routes import ROUTES, Counted, Route, openapi

log = logging.getLogger("mailstencil")
LARGEST_JSON = 64 << 10  # bytes
MAILS_AT_ONCE = 4  # that are held in memory
SCRIPTS = ("api.js", "editing.js", "review.js", "mail.js", "status.js", "summaries.js", "app.js")
HEADERS = {
    # Mail text is only ever set as text. Should that slip, the page can still run and load nothing else.
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
    "img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}
Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]


def application(api: Api, guard: Guard, reader: Executor | None = None) -> web.Application:
    """`reader` runs the handlers that take a mail."""

    @web.middleware
    async def guarded(request: web.Request, handler: Handler) -> web.StreamResponse:
        try:
            guard.check(request)
            response = await handler(request)
        except Exception as error:
            status, message = _failure(error)
            response = _json(Problem(message), status)
        response.headers.update(HEADERS)
        return response

    app = web.Application(middlewares=[guarded])
    turns = asyncio.Semaphore(MAILS_AT_ONCE)
    for one in ROUTES:
        app.router.add_route(one.method, one.path, partial(_answer, api, one, turns, reader))
    for path, (text, kind) in _files().items():
        app.router.add_get(path, partial(_send, text, kind))
    return app


def _files() -> dict[str, tuple[str, str]]:
    def own(name: str) -> str:
        return files(__package__).joinpath("static", name).read_text(encoding="utf-8")

    return {
        "/": (Template(own("index.html")).substitute(browse=part("browse.html")), "text/html"),
        "/app.css": (part("page.css") + own("app.css"), "text/css"),
        "/app.js": ("".join((*map(part, SHARED_SCRIPTS), *map(own, SCRIPTS))), "text/javascript"),
        "/readyz": ("ready\n", "text/plain"),
        "/openapi.json": (msgspec.json.encode(openapi()).decode(), "application/json"),
    }


async def _send(text: str, kind: str, _: web.Request) -> web.Response:
    return web.Response(text=text, content_type=kind)


async def _answer(
    api: Api, route: Route, turns: asyncio.Semaphore, reader: Executor | None, request: web.Request
) -> web.Response:
    arguments: dict[str, Any] = dict(request.match_info)
    if route.query:
        given = {name: value for name, value in request.query.items() if value}
        arguments["query"] = msgspec.convert(given, route.query, strict=False)
    if route.body is bytes:
        async with turns:
            limit = api.settings.max_mail_mb << 20
            mail = await _body(request, limit, too_large(limit))
            work = partial(route.handler, api, body=mail, **arguments)
            return _json(await asyncio.get_running_loop().run_in_executor(reader, work))
    if route.body:
        text = await _body(request, LARGEST_JSON, f"the body is larger than {LARGEST_JSON >> 10} KB")
        arguments["body"] = decode_body(text, route.body)
    return _json(await asyncio.to_thread(route.handler, api, **arguments))


async def _body(request: web.Request, limit: int, refusal: str) -> bytes:
    if (request.content_length or 0) > limit:
        raise Refusal(413, refusal)
    try:
        return await request.clone(client_max_size=limit + 1).read()
    except web.HTTPRequestEntityTooLarge:
        raise Refusal(413, refusal) from None


def _json(answer: object, status: int = 200) -> web.Response:
    headers = {"X-Total-Count": str(answer.total)} if isinstance(answer, Counted) else {}
    return web.Response(
        body=msgspec.json.encode(answer), status=status, content_type="application/json", headers=headers
    )


def _failure(error: Exception) -> tuple[int, str]:
    if isinstance(error, Refusal):
        return error.status, str(error)
    if isinstance(error, web.HTTPException):
        return error.status, error.reason
    if isinstance(error, NoSuchTemplate):
        return 404, str(error)
    if isinstance(error, BadInput | msgspec.DecodeError | UnicodeError):
        return 400, "the request is not UTF-8" if isinstance(error, UnicodeError) else str(error)
    if isinstance(error, CannotRun | OSError):
        return 503, str(error)
    log.error("%s", describe_bug(error))  # without the message, which might quote a mail
    return 500, describe_bug(error)


class MainThread(Executor):
    """Does work on the main thread, the only one in which the watchdog can stop a mail that takes too long."""

    def __init__(self) -> None:
        self._jobs: SimpleQueue[tuple[Future[Any], Callable[[], Any]]] = SimpleQueue()

    def submit(self, work: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        self._jobs.put((future := Future[Any](), partial(work, *args, **kwargs)))
        return future

    def run(self) -> None:
        while True:
            future, work = self._jobs.get()
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(watchdog("web app", operator.call, work))
                except Exception as error:
                    future.set_exception(error)


@contextmanager
def serving(app: web.Application, host: str, port: int) -> Iterator[int]:
    """Serves in a thread meanwhile, and gives the port. No request is logged: it may hold a search or a value."""
    logging.getLogger("aiohttp").setLevel(logging.CRITICAL)  # it quotes a request that it cannot parse
    loop = asyncio.new_event_loop()
    Thread(target=loop.run_forever, daemon=True).start()
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=2, auto_decompress=False)

    async def start() -> int:
        await runner.setup()
        await web.TCPSite(runner, host, port).start()
        return int(runner.addresses[0][1])

    try:
        try:
            bound = asyncio.run_coroutine_threadsafe(start(), loop).result()
        except OSError as error:
            raise CannotRun(f"cannot listen on {host}:{port}: {error.strerror}. Check --host and --port") from None
        yield bound
    finally:
        asyncio.run_coroutine_threadsafe(runner.cleanup(), loop).result()
        loop.call_soon_threadsafe(loop.stop)


def serve(api: Api, guard: Guard, host: str, port: int, say: Callable[[str], None]) -> None:
    """Serve until a signal comes."""
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    reader = MainThread()
    with suppress(KeyboardInterrupt), serving(application(api, guard, reader), host, port) as bound:
        say(f"The app is at {URL.build(scheme='http', host=host, port=bound, path='/')} until Ctrl-C.")
        reader.run()
