"""Cuts a table of any length into the blocks in which its rows are judged."""

from ...schemas.tables import Block

BLOCK_ROWS = 256  # ample to show what a table is like, and small beside the interpreter's own memory
BLOCK_SIZE = 4 << 20  # a block of huge rows goes sooner; this is 16 KB for each of its rows
CELL_SIZE = 16  # what an empty cell counts for, in characters


def size_of(row: list[str]) -> int:
    return sum(map(len, row)) + CELL_SIZE * len(row)


class Rows:
    """The rows of one table that wait to be judged."""

    def __init__(self, origin: str, table: int) -> None:
        self.origin, self.table = origin, table
        self.size = 0  # of the rows that wait
        self._waiting: list[list[str]] = []
        self._taken = 0

    def add(self, row: list[str]) -> None:
        self._waiting.append(row)
        self.size += size_of(row)

    @property
    def full(self) -> bool:
        """Whether a block can go. Twice its rows must wait, so that the last block is never a lone row."""
        return len(self._waiting) >= 2 * BLOCK_ROWS or self.size > 2 * BLOCK_SIZE

    def take(self, *, last: bool = False) -> Block:
        count = len(self._waiting) if last else min(BLOCK_ROWS, (len(self._waiting) + 1) // 2)
        block = Block(origin=self.origin, table=self.table, first_row=self._taken, rows=self._waiting[:count])
        del self._waiting[:count]
        self._taken += count
        self.size = 0 if last else self.size - sum(map(size_of, block.rows))
        return block
