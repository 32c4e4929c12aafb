"""Cuts a table of any length into the blocks in which its rows are judged."""

from ...schemas.tables import Block

BLOCK_ROWS = 256  # ample to show what a table is like, and small beside the interpreter's own memory


class Rows:
    """The rows of one table that wait to be judged."""

    def __init__(self, origin: str, table: int) -> None:
        self.origin, self.table = origin, table
        self.waiting: list[list[str]] = []
        self._taken = 0

    @property
    def full(self) -> bool:
        """Whether a block can go. Twice its rows must wait, so that the last block is never a lone row."""
        return len(self.waiting) >= 2 * BLOCK_ROWS

    def take(self, *, last: bool = False) -> Block:
        count = len(self.waiting) if last else BLOCK_ROWS
        block = Block(origin=self.origin, table=self.table, first_row=self._taken, rows=self.waiting[:count])
        del self.waiting[:count]
        self._taken += count
        return block
