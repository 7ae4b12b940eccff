"""A column's cells as ids, numbers or the text of a field."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from reviewapp.errors import InputError
from reviewapp.tables.limits import MAX_CELL_BYTES

MISSING_WORDS = ("", "na", "n/a", "#n/a", "nan", "null", "none", "<na>", "\\n")
"""How other programs write a gap. Honoured in scores, labels and clusters, but never in ids or fields."""


@dataclass(frozen=True)
class Rows:
    """Some columns of a table, without its empty rows. It knows enough to say where a fault lies."""

    name: str
    cells: pa.Table
    numbers: NDArray[np.int64] | range  # Each row's number below the header, from 1.
    delimiter: str | None = None

    def __len__(self) -> int:
        return len(self.numbers)

    def head(self, count: int) -> "Rows":
        return Rows(self.name, self.cells.slice(0, count), self.numbers[:count], self.delimiter)

    def where(self, keep: NDArray[np.bool_]) -> "Rows":
        if keep.all():
            return self
        return Rows(
            self.name, self.cells.filter(pa.array(keep)), np.asarray(self.numbers)[keep], self.delimiter
        )

    def fault(self, column: str, row: int | np.integer, problem: str) -> InputError:
        value = self.cells[column][int(row)].as_py()
        shown = "the cell is empty" if value is None else repr(str(value)[:60])
        return InputError(
            f"{self.name}, data row {self.numbers[int(row)]}, column {column!r}: {shown} {problem}"
        )

    def field(self, column: str) -> pa.ChunkedArray:
        """Text, or lists of text. Empty cells are null."""
        values = self.cells[column]
        try:
            if pa.types.is_nested(values.type):
                values = values.cast(pa.list_(pa.string()))
                texts = pc.list_flatten(values)
            else:
                values = texts = _as_text(values)
        except pa.ArrowException as error:
            raise InputError(
                f"{self.name}, column {column!r} holds {values.type}. Save it as text."
            ) from error
        lengths = pc.binary_length(texts)
        extremes = pc.min_max(lengths).as_py()
        if (extremes["max"] or 0) > MAX_CELL_BYTES:
            row = pc.index(lengths, extremes["max"]).as_py()
            row = row if texts is values else pc.list_parent_indices(values)[row].as_py()
            raise self.fault(column, row, f"starts a cell of over {MAX_CELL_BYTES:,} bytes. Shorten it.")
        if extremes["min"] == 0 and texts is values:
            return pc.if_else(pc.equal(lengths, 0), None, values)
        return values

    def text(self, column: str) -> pa.ChunkedArray:
        values = self.field(column)
        if pa.types.is_list(values.type):
            raise InputError(f"{self.name}, column {column!r} holds lists. It needs one value a row.")
        return values

    def keys(self, column: str) -> pa.ChunkedArray:
        """Ids or source names: text, with no gaps."""
        values = _decoded(self.cells[column])
        if pa.types.is_floating(values.type):
            exact_up_to = 2.0 ** (53 if pa.types.is_float64(values.type) else 24)
            if (rounded := np.abs(_as_floats(values)) >= exact_up_to).any():
                raise self.fault(
                    column, rounded.argmax(), "is too long to be exact as a float. Load ids as text."
                )
        values = self.text(column)
        if values.null_count:
            raise self.fault(
                column,
                np.asarray(values.is_null()).argmax(),
                "where a value is needed. Fill it, or remove the row.",
            )
        return values

    def floats(self, column: str) -> NDArray[np.float64]:
        """Numbers, with a decimal point or a decimal comma. Gaps are NaN."""
        try:
            return _as_floats(self.cells[column])
        except pa.ArrowException:
            return self._spelled_floats(column)

    def _spelled_floats(self, column: str) -> NDArray[np.float64]:
        texts = pc.utf8_lower(pc.utf8_trim_whitespace(self.text(column)))
        texts = pc.if_else(pc.is_in(texts, pa.array(MISSING_WORDS, pa.string())), None, texts)
        texts = pc.replace_substring(texts, "−", "-")
        is_number = _matches(texts, r"^[+-]?(inf(inity)?|(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?( ?%)?)$")
        if (wrong := ~is_number & np.asarray(texts.is_valid())).any():
            raise self.fault(
                column, wrong.argmax(), "is not a number. Write it like 0.95, with no thousands separator."
            )
        has_comma = _matches(texts, ",")
        could_be_thousands = _matches(texts, r"^[+-]?[1-9]\d{0,2},\d{3}$")
        is_decimal = self.delimiter == ";" or (has_comma & ~could_be_thousands).any()
        if has_comma.any() and (not is_decimal or _matches(texts, r"\.").any()):
            raise self.fault(
                column,
                has_comma.argmax(),
                "could hold a decimal comma or a thousands separator. Use decimal points.",
            )
        numbers = _as_floats(pc.replace_substring(pc.utf8_rtrim(texts, " %"), ",", "."))
        return np.where(_matches(texts, "%"), numbers / 100, numbers)


def _matches(texts: pa.ChunkedArray, pattern: str) -> NDArray[np.bool_]:
    return np.asarray(pc.match_substring_regex(texts, pattern).fill_null(False))


def _decoded(values: pa.ChunkedArray) -> pa.ChunkedArray:
    return values.cast(values.type.value_type) if pa.types.is_dictionary(values.type) else values


def _as_floats(values: pa.ChunkedArray) -> NDArray[np.float64]:
    # Widened as they stand, these would put 0.9 below a threshold of 0.9.
    if pa.types.is_float16((values := _decoded(values)).type):
        values = pa.chunked_array([values.to_numpy().astype(str)], pa.string())
    elif pa.types.is_float32(values.type) or pa.types.is_decimal(values.type):
        values = values.cast(pa.string())
    numbers = values.cast(pa.float64(), safe=False)
    return np.asarray(numbers.fill_null(np.nan) if numbers.null_count else numbers)


def _as_text(values: pa.ChunkedArray) -> pa.ChunkedArray:
    if isinstance((values := _decoded(values)).type, pa.UuidType):
        return pa.chunked_array([[one and str(one) for one in values.to_pylist()]], pa.string())
    if pa.types.is_decimal(values.type):  # Databases write whole numbers with a row of zeros.
        return pc.replace_substring_regex(values.cast(pa.string()), r"^(-?\d+)\.0+$|^(0)E-\d+$", r"\1\2")
    if pa.types.is_floating(values.type):  # Whole numbers become floats in any frame with a gap.
        numbers = _as_floats(values)
        is_whole = (numbers == np.floor(numbers)) & (np.abs(numbers) < 2.0**63)
        whole = pa.array(np.where(is_whole, numbers, 0).astype(np.int64)).cast(pa.string())
        others = pa.array(numbers, from_pandas=True).cast(pa.string())
        return pa.chunked_array([pc.if_else(is_whole, whole, others)])
    if pa.types.is_timestamp(values.type):
        return pc.replace_substring_regex(values.cast(pa.string()), r"( 00:00:00)?(\.0+)?$", "")
    return values.cast(pa.string())
