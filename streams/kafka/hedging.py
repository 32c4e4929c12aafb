"""Hedged requests: ask one broker, and the next as well if it is slow, so that a frozen broker costs only a moment."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from typing import TypeVar

from aiokafka import errors

# A broker that works answers a request for metadata in milliseconds. A needless second request does no harm.
HEDGE_SECONDS = 1.0
Answer = TypeVar("Answer")


async def first_answer(requests: Iterable[Callable[[], Awaitable[Answer]]], seconds: float) -> Answer:
    """Start each request when the one before it has failed or is slow, and return the first answer.

    Raises KafkaConnectionError, caused by the last failure, if all fail or none answers in so many seconds.
    """
    waiting, running = list(requests), set[asyncio.Future[Answer]]()
    failure: BaseException | None = None
    try:
        async with asyncio.timeout(seconds):
            while waiting or running:
                if waiting:
                    running.add(asyncio.ensure_future(waiting.pop(0)()))
                done, running = await asyncio.wait(running, timeout=HEDGE_SECONDS, return_when=asyncio.FIRST_COMPLETED)
                for request in sorted(done, key=lambda request: request.exception() is not None):
                    if not isinstance(failure := request.exception(), OSError | errors.KafkaError):
                        return request.result()
    except TimeoutError as error:
        failure = error
    finally:
        for request in running:
            request.cancel()
    raise errors.KafkaConnectionError("no broker answers") from failure
