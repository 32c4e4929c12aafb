"""`tables.raw` in: any document that `mailstencil tables` reads. `tables.clean` out: its tables without their junk.

A record is taken whole or refused whole, so a dead letter can be mended and replayed without doubling any row.
"""

import io
from collections.abc import Iterator, Sequence
from functools import partial

from faust import StreamT
from msgspec import json

from ...models.errors import BadInput
from ...models.structure.parsing import without_keeping_names
from ...models.tables import starter
from ...schemas.mail import Rejected
from ...schemas.tables import Block, CleanTable, InputOptions, Verdict
from ..app import app, raw_tables
from ..kafka.batches import Batch
from ..kafka.dead_letters import check_wrapping
from ..kafka.records import Record, Send, cloud_event, header, origin_of
from ..kafka.step import Output, Step
from ..kafka.topics import TABLES_CLEAN
from ..tables import read_document

# A record holds up the worker's mail while it is judged: these keep that to a few seconds.
MOST_ROWS = 50_000
MOST_BYTES = 16 << 20  # once unpacked, and again once spans are filled in
VALUE_BYTES = 800_000  # of rows in one record, against Kafka's default limit of 1 MB


def _blocks(record: Record) -> list[Block]:
    check_wrapping(record)
    blocks, rows, size = [], 0, 0
    for found in read_document(
        io.BytesIO(record.value or b""), origin_of(record), InputOptions(), most_bytes=MOST_BYTES
    ):
        if isinstance(found, Rejected):
            raise BadInput(found.cause)
        rows += len(found.rows)
        size += sum(len(row) + sum(map(len, row)) for row in found.rows)
        if rows > MOST_ROWS or size > MOST_BYTES:
            raise BadInput(f"over {MOST_ROWS:,} rows or {MOST_BYTES >> 20} MB of cells: split it into several records")
        blocks.append(found)
    return blocks


def _stretches(verdicts: list[Verdict]) -> Iterator[list[Verdict]]:
    """Runs of rows that fit in a record each."""
    start = size = 0
    for index, verdict in enumerate(verdicts):
        own = 0 if verdict.junk else len(json.encode(verdict.cells))
        if own > VALUE_BYTES:
            raise BadInput(f"row {verdict.row} of table {verdict.table} is over {VALUE_BYTES:,} bytes")
        if size + own > VALUE_BYTES:
            yield verdicts[start:index]
            start, size = index, 0
        size += own
    yield verdicts[start:]


class Tables(Step):
    name = "tables"

    def process(self, records: Sequence[Record]) -> Output:
        output, tables = Output(), list[CleanTable]()
        headers = cloud_event(self.worker.cluster.kafka.prefix, "tables.clean")
        for record in records:
            try:
                cleaned: list[CleanTable] = self.worker.logic.guard(
                    origin_of(record), without_keeping_names, partial(list, self._clean(record))
                )
            except BadInput as error:
                output.refuse(record, str(error))
                continue
            tables += cleaned
            output.records += [Send(TABLES_CLEAN, json.encode(one), record.key, headers(one.id)) for one in cleaned]
        output.written = lambda: self._count(tables)
        return output

    def _clean(self, record: Record) -> Iterator[CleanTable]:
        row_filter, keys = self.worker.row_filter or starter(), self.worker.logic.keys
        # With its content, so that a topic which is made anew does not give an old id to another table.
        source = keys.mail(origin_of(record), record.value or b"")
        for block in _blocks(record):
            for verdicts in _stretches(row_filter.judge(block)):
                yield CleanTable(
                    id=keys.mail(source, f"{block.origin} {block.table} {verdicts[0].row}".encode()),
                    ref=header(record, "ref"),
                    origin=block.origin,
                    table=block.table,
                    first_row=verdicts[0].row,
                    rows=[verdict.cells for verdict in verdicts if not verdict.junk],
                    dropped=[verdict.row for verdict in verdicts if verdict.junk],
                    model=row_filter.name,
                )

    def _count(self, tables: list[CleanTable]) -> None:
        self.worker.metrics.tables(
            tables=sum(table.first_row == 0 for table in tables),
            kept=sum(len(table.rows) for table in tables),
            junk=sum(len(table.dropped) for table in tables),
        )


tasks = app.tasks(Tables, raw_tables, batch_size=16)  # one record can take seconds


@app.agent(tasks.batches, name="tables")
async def agent(batches: StreamT[Batch]) -> None:
    """Takes the junk rows out of web tables."""
    async for batch in batches:
        await tasks.process(batch)
