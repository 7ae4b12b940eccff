"""Which rows of a large input to keep, said once for every engine. A row is kept if any filter keeps it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from reviewapp.tables.values import Rows, as_whole_numbers, matches

if TYPE_CHECKING:
    import duckdb

Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Dialect:
    """The SQL that differs between engines."""

    quote: str
    text: str  # The type.
    from_hex: str
    items: str  # The rows of a list with commas, as `item`.

    def name(self, column: str) -> str:
        return self.quote + column.replace(self.quote, self.quote * 2) + self.quote

    def as_text(self, column: str) -> str:
        return f"CAST({self.name(column)} AS {self.text})"

    def literal(self, text: str) -> str:
        """In hexadecimal, as all of a user's text is here, so that none of it can be read as SQL."""
        return self.from_hex.format(f"'{text.encode().hex()}'")


DUCKDB = Dialect('"', "VARCHAR", "decode(unhex({}))", "unnest(string_split('{}', ',')) AS items(item)")
SPARK = Dialect("`", "STRING", "CAST(unhex({}) AS STRING)", "explode(split('{}', ',')) AS items(item)")


def embedded_engine() -> duckdb.DuckDBPyConnection:
    """It fetches no extension, and spills no record to disk."""
    import duckdb

    off = dict.fromkeys(("autoinstall_known_extensions", "autoload_known_extensions"), False)
    connection = duckdb.connect(config={**off, "temp_directory": ""})
    connection.execute("SET enable_progress_bar = false; SET TimeZone = 'UTC'")
    return connection


@dataclass(frozen=True)
class Filter:
    column: str

    @property
    def keys(self) -> tuple[str, ...]:
        """The columns that it reads as text."""
        return (self.column,)

    def renamed(self, name_of: Callable[[str], str]) -> Self:
        return replace(self, column=name_of(self.column))

    def mask(self, rows: Rows) -> Mask:
        raise NotImplementedError

    def sql(self, dialect: Dialect, schema: pa.Schema) -> str:
        raise NotImplementedError


@dataclass(frozen=True)
class Blank(Filter):
    def mask(self, rows: Rows) -> Mask:
        return np.asarray(rows.text(self.column).is_null())

    def sql(self, dialect: Dialect, schema: pa.Schema) -> str:
        return f"{dialect.name(self.column)} IS NULL"


@dataclass(frozen=True)
class Among(Filter):
    values: pa.ChunkedArray
    are_ids: bool = True

    def mask(self, rows: Rows) -> Mask:
        if pa.types.is_signed_integer(rows.cells[self.column].type):
            return np.asarray(
                pc.is_in(rows.cells[self.column].cast(pa.int64()), self._numbers().cast(pa.int64()))
            )
        return np.asarray(pc.is_in((_ids if self.are_ids else Rows.text)(rows, self.column), self.values))

    def sql(self, dialect: Dialect, schema: pa.Schema) -> str:
        # Writing every number as text would take several times as long as reading it.
        if pa.types.is_signed_integer(schema.field(self.column).type):
            cell, item, items = dialect.name(self.column), "CAST(item AS BIGINT)", self._numbers().to_pylist()
        else:
            cell, item = dialect.as_text(self.column), dialect.from_hex.format("item")
            items = [value.hex() for value in self.values.cast(pa.binary()).to_pylist()]
        return f"{cell} IN (SELECT {item} FROM {dialect.items.format(','.join(items))})" if items else "false"

    def _numbers(self) -> pa.ChunkedArray:
        """The values that a column of 64-bit integers can hold."""
        digits = self.values.filter(matches(self.values, r"^(0|-?[1-9]\d{0,18})$"))
        exact = digits.cast(pa.decimal128(20))
        fits = pc.less_equal(pc.abs(exact), pa.scalar(2**63 - 1).cast(exact.type))
        return digits.filter(pc.or_(fits, pc.equal(digits, str(-(2**63)))))


@dataclass(frozen=True)
class Hashed(Filter):
    """The MD5 of "SEED:SALT:ID", in hexadecimal, sorts before `bound`."""

    seed: int
    bound: str
    salt: str = ""
    salt_column: str | None = None  # Gives each row's salt instead.

    @property
    def keys(self) -> tuple[str, ...]:
        return (self.column, self.salt_column) if self.salt_column else (self.column,)

    def renamed(self, name_of: Callable[[str], str]) -> Self:
        return replace(
            self, column=name_of(self.column), salt_column=self.salt_column and name_of(self.salt_column)
        )

    def mask(self, rows: Rows) -> Mask:
        return self.of_texts(pa.table({name: _ids(rows, name) for name in self.keys}))

    def of_texts(self, texts: pa.Table) -> Mask:
        with embedded_engine() as engine:
            found = engine.from_arrow(texts).project(self.sql(DUCKDB, texts.schema)).to_arrow_table()
        return np.asarray(found.column(0).fill_null(False), dtype=bool)

    def sql(self, dialect: Dialect, schema: pa.Schema) -> str:
        if self.salt_column:
            start = f"'{self.seed}:' || {dialect.as_text(self.salt_column)} || ':'"
        else:
            start = dialect.literal(f"{self.seed}:{self.salt}:")
        return f"md5({start} || {dialect.as_text(self.column)}) < '{self.bound}'"


@dataclass(frozen=True)
class Between(Filter):
    low: float
    high: float

    @property
    def keys(self) -> tuple[str, ...]:
        return ()

    def mask(self, rows: Rows) -> Mask:
        values = rows.floats(self.column)
        return (values >= self.low) & (values <= self.high)

    def sql(self, dialect: Dialect, schema: pa.Schema) -> str:
        # By way of text, as `Rows.floats` does, so that a 32-bit 0.9 is not below 0.9.
        is_exact = pa.types.is_float64(schema.field(self.column).type)
        number = f"TRY_CAST({(dialect.name if is_exact else dialect.as_text)(self.column)} AS DOUBLE)"
        ends = " AND ".join(f"CAST('{float(end)!r}' AS DOUBLE)" for end in (self.low, self.high))
        return (
            f"coalesce({number} BETWEEN {ends}, true)"  # The reader may understand what the engine does not.
        )


def kept_by(filters: Sequence[Filter], rows: Rows) -> Mask:
    kept: Mask = np.any([each.mask(rows) for each in filters], axis=0)
    return kept


def columns_of(filters: Sequence[Filter]) -> list[str]:
    return list(dict.fromkeys(name for each in filters for name in (each.column, *each.keys)))


def is_spelled_alike(kind: pa.DataType, ids_are: str | None) -> bool:
    """Whether an engine writes such values as the same text that `Rows.keys` does."""
    kind = kind.value_type if pa.types.is_dictionary(kind) else kind
    if pa.types.is_integer(kind) or (pa.types.is_decimal(kind) and not kind.scale):
        return True
    return kind in (pa.string(), pa.large_string(), pa.string_view()) and ids_are != "numbers"


def _ids(rows: Rows, column: str) -> pa.ChunkedArray:
    texts = rows.keeping(r"\d+").text(column)
    return as_whole_numbers(texts) if rows.file.told.get("ids_are") == "numbers" else texts
