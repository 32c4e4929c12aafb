"""Sends mail to `mail.raw`, and creates that topic if no worker has yet."""

import asyncio
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path

from blake3 import blake3

from ...models.errors import BadInput, CannotRun
from ...schemas.kafka import KafkaSettings
from ...schemas.mail import Mail, Rejected
from ..embedded.database import Database
from ..kafka import client
from ..kafka.cluster import Cluster
from ..kafka.raw import prepare_raw, raw_record
from ..kafka.records import Send
from ..kafka.topics import RAW
from ..kafka.writer import Writer
from ..locks import lock
from ..sources.cursors import Cursors
from ..sources.maildir import DELETED
from ..sources.rounds import Round

Refuse = Callable[[Rejected], None]

WRITE_BYTES = 800_000  # each write goes to the next partition


class Producer:
    """The broker has all of a round's mail before the next round is asked for."""

    def __init__(
        self, kafka: KafkaSettings, max_mail_mb: int, refuse: Refuse, ref: str | None = None, keep_deleted: bool = False
    ) -> None:
        self._kafka, self._max_mail_mb, self._refuse = kafka, max_mail_mb, refuse
        self._ref, self._keep_deleted = ref, keep_deleted
        self.sent = self.refused = self._writes = 0

    def send(self, rounds: Iterable[Round | None]) -> None:
        if self._ref:  # mails with one ref and one recipient would have one id
            mails = list(islice((mail for one in rounds for mail in one or ()), 2))
            if len(mails) > 1:
                raise CannotRun("--ref names one mail, and there are several. Nothing was sent")
            rounds = [mails]
        client.run(self._kafka, lambda cluster: self._send(cluster, rounds))

    async def _send(self, cluster: Cluster, rounds: Iterable[Round | None]) -> None:
        partitions = await prepare_raw(cluster, self._max_mail_mb)
        async with Writer(cluster) as writer:
            for mails in rounds:
                for records in self._batches(cluster, mails or ()):
                    for record in records:
                        record.partition = self._writes % partitions
                    await writer.write(records)
                    self.sent, self._writes = self.sent + len(records), self._writes + 1
                await asyncio.sleep(0)  # waiting for mail blocks, and the client has connections to look after

    def _batches(self, cluster: Cluster, mails: Round) -> Iterator[list[Send]]:
        records: list[Send] = []
        size = 0
        for mail in mails:
            if isinstance(mail, Mail) and (self._keep_deleted or DELETED not in mail.labels):
                mail.ref = self._ref or mail.ref
                try:
                    records.append(raw_record(cluster, mail, _key(mail)))
                    size += records[-1].size
                except BadInput as error:
                    mail = Rejected(origin=mail.origin, cause=str(error))
            if isinstance(mail, Rejected):
                self.refused += 1
                self._refuse(mail)
            if size > WRITE_BYTES:
                yield records
                records, size = [], 0
        if records:
            yield records


def _key(mail: Mail) -> str:
    """Standard input has no name that tells one run's mail from the next's."""
    return (mail.ref or blake3(mail.raw).hexdigest(16)) if mail.origin[:2] in ("-", "-#", "-/") else mail.origin


@contextmanager
def kept_cursors(folder: Path | None, kafka: KafkaSettings, *, from_start: bool) -> Iterator[Cursors]:
    """How far each IMAP folder has been sent to this topic. Without a folder, that lasts for this run."""
    if folder is None:
        yield Cursors()
        return
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    refusal = f"another `produce` is using {folder}: give each its own --state"
    with lock(folder / "produce.lock", refusal=refusal), closing(Database(folder / "produce.sqlite")) as database:
        store = database.store("imap")

        def name(url: str) -> str:
            return blake3(f"{RAW.name(kafka)} {url}".encode()).hexdigest(16)

        yield Cursors(store, name, database.commit, from_start=from_start)
