"""The LMTP server: aiosmtpd's, with an answer to DATA for each recipient. It logs no address and no mail."""

import asyncio
import logging
import os
import signal
import socket
from contextlib import suppress
from typing import Any

from aiosmtpd.lmtp import LMTP
from aiosmtpd.smtp import Envelope, Session, syntax
from msgspec import json

from ...models.errors import BadInput, CannotRun, describe_bug, too_large
from ...schemas.mail import Mail
from ..clock import now
from ..kafka.cluster import Cluster
from ..kafka.dead_letters import WRAPPING_BYTES
from .handover import WRITE_SECONDS, Handover, KafkaAway

log = logging.getLogger("mailstencil")
MOST_RECIPIENTS = 1000  # of one transaction, as Postfix's own server allows; the client sends the rest in another
_END = b"\r\n.\r\n"


class _Handler:
    """aiosmtpd's hooks, and what all connections share."""

    def __init__(self, handover: Handover, max_bytes: int) -> None:
        self.handover, self.max_bytes = handover, max_bytes
        self.unanswered = 0  # mails that have been received whole
        self.closing = False

    async def handle_EHLO(self, _: LMTP, session: Session, __: Envelope, name: str, lines: list[str]) -> list[str]:
        session.host_name = name
        return [*lines[:-1], "250-PIPELINING", "250-ENHANCEDSTATUSCODES", lines[-1]]  # RFC 2033 requires both

    async def handle_RCPT(self, _: LMTP, __: Session, envelope: Envelope, address: str, options: list[str]) -> str:
        address = address.encode(errors="surrogateescape").decode(errors="backslashreplace")
        listed = json.encode([*envelope.rcpt_tos, address])
        if len(envelope.rcpt_tos) == MOST_RECIPIENTS or len(listed) > WRAPPING_BYTES - 1000:
            return "452 4.5.3 Too many recipients"
        envelope.rcpt_tos.append(address)
        return "250 2.1.5 OK"

    async def handle_exception(self, error: Exception) -> str:
        """The library would answer 500, which makes the mail server drop the mail."""
        log.error("An LMTP command failed: %s", describe_bug(error))
        return "451 4.3.0 A fault in mailstencil; try again later"

    async def deliver(self, content: bytes | None, recipients: list[str]) -> str:
        try:
            if content is None:
                raise BadInput(too_large(self.max_bytes))
            if self.closing:
                return "451 4.3.2 Shutting down; try again later"
            await self.handover.send(Mail(raw=content, origin="lmtp", time=now(), recipients=tuple(recipients)))
        except BadInput as error:
            log.warning("Refused a mail: %s", error)
            return f"552 5.3.4 {error}"
        except KafkaAway:
            return "451 4.4.1 Kafka has not taken the mail; try again later"
        return "250 2.0.0 Kafka has it"


class _Connection(LMTP):
    """The library's DATA answers only once, refuses the long lines that real mail has, and holds each line apart."""

    event_handler: _Handler

    @syntax("DATA")
    async def smtp_DATA(self, arg: str | None) -> None:
        assert self.envelope is not None
        handler, recipients = self.event_handler, self.envelope.rcpt_tos
        if not recipients or arg:
            await self.push("501 5.5.4 Syntax: DATA" if arg else "503 5.5.1 No recipient")
            return
        await self.push("354 End data with <CR><LF>.<CR><LF>")
        content = await self._read_data(handler.max_bytes)
        self._set_post_data_state()  # type: ignore[no-untyped-call]
        handler.unanswered += 1
        try:
            await self.push("\r\n".join([await handler.deliver(content, recipients)] * len(recipients)))
        finally:
            handler.unanswered -= 1

    async def _read_data(self, max_bytes: int) -> bytes | None:
        """The mail without the dots that were added to its lines, or None if it is too large."""
        data, oversized = bytearray(b"\r\n"), False
        while not data.endswith(_END):
            try:
                data += await self._reader.readuntil(_END[2:])
            except asyncio.LimitOverrunError as error:
                data += await self._reader.readexactly(error.consumed)
            if len(data) > 2 * max_bytes:  # the dots add a third at most
                oversized = True
                del data[: -len(_END)]
        content = bytes(data[:-3].replace(b"\r\n.", b"\r\n")[2:])
        return None if oversized or len(content) > max_bytes else content


async def serve(cluster: Cluster, host: str, port: int, max_mail_mb: int) -> None:
    """Until SIGINT or SIGTERM, after which it still answers for the mail that it has received."""
    loop, stop = asyncio.get_running_loop(), asyncio.Event()
    handler = _Handler(Handover(cluster, max_mail_mb), max_mail_mb << 20)
    options: dict[str, Any] = {"hostname": socket.gethostname(), "ident": "mailstencil", "enable_SMTPUTF8": True}
    try:
        server = await loop.create_server(
            lambda: _Connection(handler, data_size_limit=handler.max_bytes, loop=loop, **options), host, port
        )
    except OSError as error:
        reason = error.strerror if isinstance(error, socket.gaierror) else os.strerror(error.errno or 0)
        raise CannotRun(f"cannot listen on {host}:{port}: {reason}") from None
    for number in (signal.SIGINT, signal.SIGTERM):
        loop.add_signal_handler(number, stop.set)
    log.info("Listening for LMTP on %s:%d", *server.sockets[0].getsockname()[:2])
    writing = asyncio.create_task(handler.handover.run())
    await stop.wait()
    server.close()
    handler.closing = True
    with suppress(TimeoutError):
        async with asyncio.timeout(WRITE_SECONDS):
            while handler.unanswered:
                await asyncio.sleep(0.05)
    writing.cancel()
    await asyncio.wait([writing])
