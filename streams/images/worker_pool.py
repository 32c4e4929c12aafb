"""Runs the picture queue's fetches and OCR on threads. The queue itself is touched only by whoever calls `work`."""

import logging
import threading
from collections.abc import Callable
from functools import cache
from queue import Empty, SimpleQueue

from ...models.errors import describe_bug
from ...models.images.queue import PictureQueue
from ...models.images.tasks import Call, Extract, Recognise, Reply, Task
from ...models.logic import Logic
from ...schemas.images import ImageSettings
from ...schemas.mail import Mail
from ..clock import now
from . import ocr
from .addresses import AddressCheck
from .fetcher import Fetcher

log = logging.getLogger("mailstencil")


@cache
def can_read() -> bool:
    """Whether OCR is installed. If not, says so, once."""
    if not (found := ocr.installed()):
        log.warning("Text in pictures is not read without OCR: %s, or pass --no-ocr.", ocr.INSTALL)
    return found


def extract(logic: Logic, mail: Mail, source: str) -> Reply:
    """An inline picture's bytes."""
    content = logic.reader.open(mail)[1].pictures.get(source)
    if content is None:
        return Reply("unreachable")
    return Reply("huge") if len(content) > logic.images.max_image_mb << 20 else Reply(body=content)


class WorkerPool:
    """Only the caller can get at a mail's bytes, so it is given each Extract through `find`, and calls `put_reply`."""

    def __init__(self, queue: PictureQueue, settings: ImageSettings, find: Callable[[Extract], None]) -> None:
        self._queue = queue
        self._find = find
        self._fetcher = Fetcher(AddressCheck(settings.fetch_allow), settings.max_image_mb << 20)
        self._closed = False
        self._ocr = ocr.Ocr()
        self._replies: SimpleQueue[tuple[Task, Reply]] = SimpleQueue()

    def work(self, wait: float = 0) -> None:
        """Give the queue the replies that have come, waiting so many seconds for the first, and start what is due."""
        try:
            while True:
                self._queue.reply(*self._replies.get(wait > 0, wait or None), now())
                wait = 0
        except Empty:
            pass
        for task in self._queue.take(now()) if len(self._queue) and can_read() else ():
            if isinstance(task, Extract):
                self._find(task)
            else:
                # Daemons, so that no slow server holds up an exit.
                threading.Thread(target=self._do, args=(task,), daemon=True).start()

    @property
    def has_replies(self) -> bool:
        return not self._replies.empty()

    def put_reply(self, task: Task, reply: Reply) -> None:
        self._replies.put((task, reply))

    def _do(self, task: Call | Recognise) -> None:
        try:
            reply = self._fetcher.call(task) if isinstance(task, Call) else self._ocr.read(task.content)
        except Exception as error:
            if not self._closed:
                log.error("A picture was not read: %s", describe_bug(error))
            reply = Reply("overload")
        self.put_reply(task, reply)

    def close(self) -> None:
        self._closed = True
        self._ocr.close()
