"""What the labels and actions agents share: each turns JSON from any producer into a notice for a sender domain."""

import re
from codecs import BOM_UTF8
from collections.abc import Callable, Sequence
from typing import TypeVar

from msgspec import DecodeError

from ...models.errors import BadInput
from ...schemas.messages import Notice
from .bundles import Packer
from .records import Record
from .step import Output, Step

Value = TypeVar("Value")


class Feedback(Step):
    """A step that makes one notice of each record."""

    def process(self, records: Sequence[Record]) -> Output:
        packer, output = Packer(self.worker.cluster), Output()
        for record in records:
            try:
                packer.add_notice(self.notice(record), source=record)
            except BadInput as error:
                output.refuse(record, str(error))
        output.records = packer.sends()
        return output

    def notice(self, record: Record) -> Notice:
        """Raises BadInput."""
        raise NotImplementedError


def decode_json(record: Record, decode: Callable[[bytes], Value], kind: str) -> Value:
    """Raises BadInput, which says what is wrong but quotes no value."""
    try:
        return decode((record.value or b"").removeprefix(BOM_UTF8))
    except (DecodeError, UnicodeDecodeError, RecursionError) as error:
        reason = re.sub(r"(?s) ['\"].*['\"]", "", str(error))
        raise BadInput(f"not a valid {kind}: {reason}") from None
