"""The quick reader of the broker's answers, held to asyncio's own."""

import asyncio

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mailstencil.streams.kafka.receiving import PieceReader


async def transcript(kind, pieces, sizes, error):
    reader, seen = kind(), []

    async def read():
        try:
            for size in sizes:
                seen.append(await reader.readexactly(size))
        except asyncio.IncompleteReadError as short:
            seen.append((short.partial, short.expected))
        except OSError as failure:
            seen.append(failure)

    reading = asyncio.create_task(read())
    for piece, pause in pieces:
        reader.feed_data(piece)
        if pause:
            await asyncio.sleep(0)
            seen.append(reader.at_eof())
    await asyncio.sleep(0)
    reader.set_exception(error) if error else reader.feed_eof()
    await reading
    return seen, reader.at_eof()


@given(
    st.lists(st.tuples(st.binary(min_size=1, max_size=6), st.booleans())),
    st.lists(st.integers(0, 9)),
    st.sampled_from([None, ConnectionResetError()]),
)
def test_it_reads_as_asyncio_does_however_the_bytes_come_and_end(pieces, sizes, error):
    ours, theirs = (asyncio.run(transcript(kind, pieces, sizes, error)) for kind in (PieceReader, asyncio.StreamReader))
    assert ours == theirs


def test_a_negative_size_from_something_that_is_no_broker_is_refused():
    async def read():
        await PieceReader().readexactly(-1)

    with pytest.raises(ValueError, match="negative"):
        asyncio.run(read())
