"""Hands mail to Kafka for many connections at once, and says for each mail whether the broker has it.

Invariant: `send` returns only after the broker has acknowledged the mail. It never waits for a broker to come back:
the mail server has a queue for that, on disk.
"""

import asyncio
import logging
from typing import NamedTuple

from ...models.errors import BadInput, CannotRun, describe_bug
from ...schemas.mail import Mail
from ..kafka.cluster import Cluster
from ..kafka.raw import prepare_raw, raw_record
from ..kafka.topics import RAW
from ..kafka.writer import Writer

log = logging.getLogger("mailstencil")
WRITE_SECONDS = 10  # a healthy broker takes milliseconds; mail that waits out a failover is only offered again


class KafkaAway(Exception):
    """The mail may or may not have been written, and must be offered again."""


class _Waiting(NamedTuple):
    mail: Mail
    answer: asyncio.Future[None]


class Handover:
    """One task writes all the mail that is waiting, while more gathers."""

    def __init__(self, cluster: Cluster, max_mail_mb: int) -> None:
        self._cluster, self._max_mail_mb = cluster, max_mail_mb
        self._waiting: list[_Waiting] = []
        self._more = asyncio.Event()
        self._writer: Writer | None = None
        self._failure: str | None = None  # the last that was logged

    async def send(self, mail: Mail) -> None:
        """Raises KafkaAway, or BadInput for a mail that the topic can never take."""
        answer: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._waiting.append(_Waiting(mail, answer))
        self._more.set()
        await answer

    async def run(self) -> None:
        """Connects at once, so that a wrong setting shows in the log before any mail comes. It ends when cancelled."""
        try:
            while True:
                taken, self._waiting = self._waiting, []
                try:
                    with self._cluster.explained():
                        async with asyncio.timeout(WRITE_SECONDS):
                            await self._write(taken)
                except Exception as error:
                    # Those that came meanwhile would only wait as long again.
                    taken, self._waiting = taken + self._waiting, []
                    _answer(taken, KafkaAway)
                    self._log(str(error) if isinstance(error, CannotRun | OSError) else describe_bug(error))
                    await self._disconnect()
                else:
                    _answer(taken, None)
                if not self._waiting:
                    self._more.clear()
                    await self._more.wait()
        finally:
            await self._disconnect()

    async def _write(self, taken: list[_Waiting]) -> None:
        cluster = self._cluster
        if self._writer is None:
            await cluster.survey()
            await prepare_raw(cluster, self._max_mail_mb)
            self._writer = await Writer(cluster).__aenter__()
            log.info("Handing mail to %s", cluster.name(RAW))
        records = []
        for one in taken:
            try:
                records.append(raw_record(cluster, one.mail, None))
            except BadInput as error:
                _answer([one], error)
        await self._writer.write(records)
        self._failure = None

    def _log(self, failure: str) -> None:
        if failure != self._failure:
            log.warning("Mail is put off, and the mail server will try again: %s", failure)
        self._failure = failure

    async def _disconnect(self) -> None:
        """A client that has failed would go on trying to send what was put off."""
        writer, self._writer = self._writer, None
        if writer:
            await writer.close()


def _answer(taken: list[_Waiting], error: Exception | type[Exception] | None) -> None:
    for _, answer in taken:
        if answer.done():  # it was refused, or its connection is gone
            continue
        if error is None:
            answer.set_result(None)
        else:
            answer.set_exception(error)
