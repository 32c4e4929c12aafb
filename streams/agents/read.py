"""`mail.raw` in; bundles of shapes out, by sender domain."""

from collections.abc import Sequence
from functools import cache
from time import monotonic

from faust import StreamT

from ...models.errors import BadInput
from ...models.mail.recipients import decode_recipients
from ...schemas.mail import Mail, Rejected
from ...schemas.settings import Settings
from ...schemas.shape import Shape
from ..app import app, raw
from ..clock import now
from ..kafka.batches import Batch
from ..kafka.bundles import Packer
from ..kafka.dead_letters import check_wrapping
from ..kafka.records import BROKER_TIME, Record, header, origin_of
from ..kafka.step import Output, Step

# A usual batch takes under a second. One of slow PDFs, or under a runaway rule, could take many minutes, and outlast
# the other steps' transactions, a drain and a rebalance.
BATCH_SECONDS = 5.0
AHEAD = 0.2  # of that time, on top of it; what was read ahead is wasted if the batch is cut short


class Read(Step):
    name = "read"

    def process(self, records: Sequence[Record]) -> Output:
        logic, packer, output = self.worker.logic, Packer(self.worker.cluster), Output()
        ahead = self._read_ahead(records)
        # From now, or a slow mail that was read ahead would cut each batch short before it, and be read in each.
        deadline, domain_key = monotonic() + BATCH_SECONDS, cache(logic.keys.domain)
        for taken, record in enumerate(records):
            if taken and monotonic() > deadline:
                output.left = len(records) - taken
                break
            shape = ahead.get(taken) or self._read(record)
            if isinstance(shape, Rejected):
                output.refused.append(shape)
                continue
            try:
                packer.add_shape(shape, domain_key(shape.sender_domain), record)
            except BadInput as error:
                output.refuse(record, str(error))
        output.records = packer.sends()
        return output

    def _read_ahead(self, records: Sequence[Record]) -> dict[int, Shape | Rejected]:
        """By size, so that a template's mails come together and find the caches warm."""
        read, deadline = {}, monotonic() + AHEAD * BATCH_SECONDS
        for index in sorted(range(len(records)), key=lambda index: len(records[index].value or b"")):
            if monotonic() > deadline:
                break
            read[index] = self._read(records[index])
        return read

    def _read(self, record: Record) -> Shape | Rejected:
        try:
            mail = mail_of(record, self.worker.logic.settings)
        except BadInput as error:
            return Rejected(origin=origin_of(record), cause=str(error))
        return self.worker.logic.read(mail)


def mail_of(record: Record, settings: Settings) -> Mail:
    check_wrapping(record)
    recipients = header(record, "recipients")
    return Mail(
        raw=record.value or b"",
        origin=origin_of(record),
        time=time_of(record),
        recipient=header(record, "recipient"),
        ref=header(record, "ref"),
        recipients=decode_recipients(recipients) if recipients else (),
        received=record.timestamp if record.timestamp > 0 else None,
        passed=tuple(one for one in record.headers if one[0] in settings.pass_headers) if settings.pass_headers else (),
    )


def time_of(record: Record) -> int:
    """A time that the producer cannot set: the broker's, or ours where the topic keeps producers' timestamps."""
    return record.timestamp if record.timestamp_type == BROKER_TIME else now()


tasks = app.tasks(Read, raw)


@app.agent(tasks.batches, name="read")
async def agent(batches: StreamT[Batch]) -> None:
    """Reads each mail, and sends its shape to the partition of its sender."""
    async for batch in batches:
        await tasks.process(batch)
