"""Runs the command with a safeguard off or a fault built in: `python unguarded.py NAME ARGS...`."""

import asyncio
import os
import signal
import sys
from types import SimpleNamespace

from mailstencil.models.logic import Logic
from mailstencil.streams.cli.main import main
from mailstencil.streams.kafka import faust_app, process, provision
from mailstencil.streams.kafka.cluster import Cluster
from mailstencil.streams.kafka.faust_app import App
from mailstencil.streams.kafka.records import Send
from mailstencil.streams.kafka.table import FencedTable
from mailstencil.streams.kafka.topics import SHAPES, TOPICS
from mailstencil.streams.kafka.watermarks import Watermarks
from mailstencil.streams.kafka.writer import Writer


def no_watermarks():
    Watermarks.is_replay = lambda self, parcel: False


def no_fencing():
    shared_id = FencedTable.transactional_id
    FencedTable.transactional_id = lambda self, partition: f"{shared_id(self, partition)}-{os.getpid()}"


def no_acknowledgements():
    """As Faust's own producer: a write that fails is logged, and the offset is committed."""

    async def shrug(self, acks):
        results = await asyncio.gather(*acks, return_exceptions=True)
        return [SimpleNamespace(offset=0) if isinstance(result, Exception) else result for result in results]

    Writer._acknowledged = shrug


def no_transactions():
    faust_app.COMMIT_SECONDS = 0.01  # or else a replay of the raw topic would most often hide the loss
    Writer.write = Writer._send
    producer = Cluster.producer
    Cluster.producer = lambda self, transactional_id=None: producer(self)


def crashing_reader():
    read = Logic._read
    Logic._read = lambda self, mail: os._exit(139) if b"crash me" in mail.raw else read(self, mail)


def hurried_reader():
    """Each batch runs out of time after its first mail."""
    start = App.on_first_start

    def hurried(self):  # the agents must not be imported before the command has read its flags
        sys.modules["mailstencil.streams.agents.read"].BATCH_SECONDS = -1
        return start(self)

    App.on_first_start = hurried


def impatient():
    provision.COORDINATOR_SECONDS = 6


def joins_without_asking():
    """As when two workers start at the same moment, and neither sees the other before it joins."""
    check = faust_app.check_group
    faust_app.check_group = lambda *args, joined: check(*args, joined=True) if joined else asyncio.sleep(0)


def _in_the_drain(outcome):
    """The first write of shapes sends SIGTERM, and has its outcome once the drain has begun."""
    write = Writer.write

    async def interrupted(self, sends):
        if sends[0].topic is not SHAPES:
            return await write(self, sends)
        os.kill(os.getpid(), signal.SIGTERM)
        while not sys.modules["mailstencil.streams.app"].app.draining:
            await asyncio.sleep(0.01)
        return await outcome(lambda others: write(self, others))

    Writer.write = interrupted


def refused_in_the_drain():
    _in_the_drain(lambda write: write([Send(SHAPES, bytes(9 << 20))]))


def unanswered_in_the_drain():
    process.DRAIN_SECONDS = 1
    _in_the_drain(lambda write: asyncio.sleep(600))


def on_the_mock():
    """librdkafka's mock gives every topic four partitions."""
    for topic in TOPICS:
        object.__setattr__(topic, "single", False)


if __name__ == "__main__":
    globals()[sys.argv.pop(1)]()
    main()
