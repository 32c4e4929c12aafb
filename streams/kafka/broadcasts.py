"""Gives every worker the whole of a compacted topic, such as the rules.

A stock GlobalTable would be the Faust way, but it reads aborted records and may never finish its recovery.
"""

import logging
from collections.abc import Coroutine, Sequence
from typing import Any

from ...models.errors import BadInput, describe_bug
from .reading import end_offsets, follow, read_between
from .records import Record, origin_of
from .step import Broadcast

log = logging.getLogger("mailstencil")


async def catch_up(broadcast: Broadcast) -> Coroutine[Any, Any, None]:
    """Deliver all that the topic holds now. Returns the coroutine that delivers the rest, for ever."""
    cluster = broadcast.worker.cluster
    name = cluster.name(broadcast.source)
    ends = await end_offsets(cluster, name)
    async for records in read_between(cluster, name, dict.fromkeys(ends, 0), ends):
        _deliver(broadcast, records)

    async def keep_up() -> None:
        async for records in follow(cluster, name, ends):
            _deliver(broadcast, records)

    return keep_up()


def _deliver(broadcast: Broadcast, records: Sequence[Record]) -> None:
    """A record that nobody can use must not stop every worker at every start."""
    try:
        broadcast.on_records(records)
    except Exception as error:
        if len(records) == 1:
            cause = error if isinstance(error, BadInput) else describe_bug(error)
            log.warning("Skipped %s: %s", origin_of(records[0]), cause)
        else:
            for record in records:
                _deliver(broadcast, [record])
