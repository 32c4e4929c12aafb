"""Events and summaries as Arrow tables with real decimal and time types, and as Parquet. Needs the extra `parquet`."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path
from typing import Any

from msgspec import inspect, to_builtins

from ...models.errors import CannotRun
from ...schemas.event import Event
from ...schemas.fields import Fields
from .columns import Column, ColumnType, as_text

try:
    import pyarrow as pa
    import pyarrow.parquet
except ImportError:
    raise CannotRun("Parquet and Arrow need pyarrow: install mailstencil with its extra, '.[parquet]'") from None

ROW_GROUP = 50_000  # rows that are held before they are written
PLACES = 4  # the most that ISO 4217 gives any currency
_SMALLEST = Decimal(10) ** -PLACES


def _instant(text: str) -> datetime:
    time = datetime.fromisoformat(text)
    return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)


def _amount(text: str) -> Decimal | None:
    amount = Decimal(text).quantize(_SMALLEST)  # raises past the 28 digits that the column holds
    return amount if amount.is_finite() else None


_SCALARS: dict[ColumnType, tuple[Any, Callable[[Any], Any]]] = {
    "text": (pa.string(), as_text),
    "texts": (pa.list_(pa.string()), list),
    "amount": (pa.decimal128(28, PLACES), _amount),
    "day": (pa.date32(), lambda text: date.fromisoformat(text[:10])),
    "instant": (pa.timestamp("ms", "UTC"), _instant),
    "local": (pa.timestamp("ms"), lambda text: datetime.fromisoformat(text).replace(tzinfo=None)),
    "flag": (pa.bool_(), bool),
    "share": (pa.float64(), float),
}
_INNER: dict[str, ColumnType] = {"amount": "amount", "check_in": "day", "check_out": "day"}
_INNER |= dict.fromkeys(("departs", "arrives", "starts", "ends"), "local")


def _checked(convert: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """A user's rule may put any text in a field. What is not of the column's type becomes null."""

    def cell(value: Any) -> Any:
        with suppress(ValueError, ArithmeticError):
            return None if value is None else convert(value)
        return None

    return cell


def _nested(kind: inspect.Type, name: str = "") -> tuple[Any, Callable[[Any], Any]]:
    """The Arrow type of a schema's type, and the function that converts its JSON values."""
    if isinstance(kind, inspect.UnionType) and len(kind.types) == 2 and isinstance(kind.types[1], inspect.NoneType):
        kind = kind.types[0]
    if isinstance(kind, inspect.ListType):
        inner, convert = _nested(kind.item_type)
        return pa.list_(inner), lambda values: list(map(convert, values))
    if isinstance(kind, inspect.DictType):
        inner, convert = _nested(kind.value_type)
        return pa.map_(pa.string(), inner), lambda values: [(key, convert(value)) for key, value in values.items()]
    if isinstance(kind, inspect.StructType):
        parts = {field.encode_name: _nested(field.type, field.name) for field in kind.fields}
        struct = pa.struct([(key, inner) for key, (inner, _) in parts.items()])
        return struct, lambda value: {key: convert(value.get(key)) for key, (_, convert) in parts.items()}
    if isinstance(kind, inspect.IntType):
        return pa.int64(), _checked(lambda number: number if abs(number) < 2**63 else None)
    inner, convert = _SCALARS["share" if isinstance(kind, inspect.FloatType) else _INNER.get(name, "text")]
    return inner, _checked(convert)


def _array(column: Column, records: Sequence[object]) -> Any:
    values = list(map(column.value, records))
    if column.type == "nested":
        structs: Any = inspect.multi_type_info([Event, Fields])
        name = column.name.removeprefix("fields.")
        kind, convert = _nested(next(one.type for struct in structs for one in struct.fields if one.name == name))
        return pa.array(map(convert, to_builtins(values)), kind)
    kind, convert = _SCALARS[column.type]
    return pa.array(map(_checked(convert), values), kind)


def arrow_table(records: Sequence[object], columns: Sequence[Column]) -> Any:
    return pa.table({column.name: _array(column, records) for column in columns})


@contextmanager
def parquet_writer(path: Path, columns: Sequence[Column]) -> Iterator[Callable[[Sequence[object]], None]]:
    """A run that ends early still leaves a file that opens, with the rows so far."""
    held: list[object] = []
    with path.open("wb") as file, pyarrow.parquet.ParquetWriter(file, arrow_table([], columns).schema) as writer:

        def flush() -> None:
            writer.write_table(arrow_table(held, columns))
            held.clear()

        def write(records: Sequence[object]) -> None:
            held.extend(records)
            if len(held) >= ROW_GROUP:
                flush()

        try:
            yield write
        finally:
            flush()
