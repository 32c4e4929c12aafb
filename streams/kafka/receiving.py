"""Takes the broker's answers off a socket with one copy.

asyncio's own reader grows a bytearray, pauses the socket and wakes its task at every 128 KB, and then copies the whole
again. For a fetch of many megabytes that costs more than decoding it. Nothing need hold the socket back, as a broker
sends only what was asked for.
"""

import asyncio
from collections import deque
from collections.abc import Iterable
from typing import Any, SupportsIndex


class PieceReader(asyncio.StreamReader):
    """A StreamReader of which only `readexactly` reads, which is all that aiokafka uses."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._pieces: deque[bytes] = deque()
        self._held = self._wanted = 0  # bytes
        self._news = asyncio.Event()

    def feed_data(self, data: Iterable[SupportsIndex]) -> None:
        self._pieces.append(piece := bytes(data))
        self._held += len(piece)
        if self._held >= self._wanted:
            self._news.set()

    def feed_eof(self) -> None:
        super().feed_eof()
        self._news.set()

    def set_exception(self, exc: Exception) -> None:
        super().set_exception(exc)
        self._news.set()

    def at_eof(self) -> bool:
        return not self._held and super().at_eof()

    async def readexactly(self, n: int) -> bytes:
        if n < 0:
            raise ValueError("cannot read a negative number of bytes")
        self._wanted = n
        while self._held < n and not super().at_eof() and not self.exception():
            self._news.clear()
            await self._news.wait()
        if error := self.exception():
            raise error
        if self._held < n:
            raise asyncio.IncompleteReadError(self._take(self._held), n)
        return self._take(n)

    def _take(self, size: int) -> bytes:
        self._held -= size
        taken = []
        while size:
            piece = self._pieces.popleft()
            if len(piece) > size:
                self._pieces.appendleft(piece[size:])
                piece = piece[:size]
            taken.append(piece)
            size -= len(piece)
        return b"".join(taken)
