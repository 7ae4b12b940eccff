"""A column's cells as ids, numbers or the text of a field."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from reviewapp.errors import InputError, Remedy
from reviewapp.tables.limits import MAX_CELL_BYTES
from reviewapp.tables.options import File

MISSING_WORDS = ("", "na", "n/a", "#n/a", "nan", "null", "none", "<na>", "\\n", ".")
"""How other programs write a gap. A field keeps them, since Nan and None can be names."""

_GROUPS = r"\d{1,3}([,'_ \xa0]\d{3})+"
_POWER = r"\d(\.\d+)?[eE]\+?\d\d?"
RESPELLED_NUMBER = rf"""^(\s*([-+]?\d+(\.0*|,0+)|[0+']\d+|="\d+"|{_GROUPS}|{_POWER})\s*|\s+\d+\s*|\d+\s+)$"""


@dataclass(frozen=True)
class Rows:
    """Some columns of a table, without its empty rows. It knows enough to say where a fault lies."""

    file: File
    cells: pa.Table
    numbers: NDArray[np.int64] | range  # Each row's number below the header, from 1.
    delimiter: str | None = None

    def __len__(self) -> int:
        return len(self.numbers)

    def where(self, keep: NDArray[np.bool_]) -> Rows:
        if keep.all():
            return self
        return replace(self, cells=self.cells.filter(keep), numbers=np.asarray(self.numbers)[keep])

    def keeping(self, pattern: str) -> Rows:
        """For a column in which such a value means something, even if the user calls it missing."""
        if not (missing := self.file.listed("missing")):
            return self
        others = [mark for mark in missing if not re.fullmatch(pattern, mark)]
        return replace(self, file=replace(self.file, told={**self.file.told, "missing": others}))

    def refuse_rounded(self, column: str) -> None:
        is_rounded = matches(self.text(column), r"^\d[.,]\d{4,}E\+")
        self.refuse(column, is_rounded, "was rounded by a spreadsheet. Save it anew.")

    def refuse(self, column: str, wrong: NDArray[np.bool_], problem: str, *remedies: Remedy) -> None:
        """Raises an error that shows the first row that is `wrong`, if any is."""
        if wrong.any():
            value = self.cells[column][row := int(wrong.argmax())].as_py()
            shown = "the cell is empty" if value is None else repr(str(value)[:60])
            where = f"{self.file.name}, data row {self.numbers[row]}, column {column!r}"
            raise InputError(f"{where}: {shown} {problem}", *remedies)

    def field(self, column: str) -> pa.ChunkedArray:
        """Text, or lists of text. Empty cells are null, as are those that the user calls missing."""
        values = self.cells[column]
        try:
            is_list = pa.types.is_nested(values.type)
            values = values.cast(pa.list_(pa.string())) if is_list else _as_text(values)
        except pa.ArrowException:
            raise InputError(f"{self.file.name}, column {column!r} holds {values.type}, not text.") from None
        lengths = pc.binary_length(pc.binary_join(values, "") if is_list else values)
        extremes, missing = pc.min_max(lengths).as_py(), self.file.listed("missing")
        if (extremes["max"] or 0) > MAX_CELL_BYTES:
            too_long = np.asarray(lengths.fill_null(0)) > MAX_CELL_BYTES
            self.refuse(column, too_long, f"starts a cell of over {MAX_CELL_BYTES:,} bytes. Shorten it.")
        if (extremes["min"] == 0 or missing) and not is_list:
            return pc.if_else(is_among(values, ["", *missing]), None, values)
        return values

    def text(self, column: str) -> pa.ChunkedArray:
        values = self.field(column)
        if pa.types.is_list(values.type):
            raise InputError(f"{self.file.name}, column {column!r} holds lists. It needs one value a row.")
        return values

    def keys(self, column: str) -> pa.ChunkedArray:
        """Ids or source names: text, with no gaps."""
        values = _decoded(self.cells[column])
        if pa.types.is_floating(values.type):
            rounded = np.abs(_as_floats(values)) >= 2.0 ** (53 if pa.types.is_float64(values.type) else 24)
            self.refuse(column, rounded, "is too long to be exact as a float. Load ids as text.")
        values = self.text(column)
        if values.null_count:
            self.refuse(column, np.asarray(values.is_null()), "where a value is needed. Fill or remove it.")
        if self.file.told.get("ids_are") != "numbers":
            return values
        self.refuse_rounded(column)
        return as_whole_numbers(values)

    def floats(self, column: str) -> NDArray[np.float64]:
        """Numbers, with a decimal point or a decimal comma. Gaps are NaN."""
        with suppress(pa.ArrowException):
            return _as_floats(self.text(column) if self.file.listed("missing") else self.cells[column])
        texts = pc.utf8_lower(pc.utf8_trim_whitespace(self.text(column)))
        texts = pc.replace_substring(pc.if_else(is_among(texts, MISSING_WORDS), None, texts), "−", "-")
        is_number = matches(texts, r"^[+-]?(inf(inity)?|(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?( ?%)?)$")
        wrong = ~is_number & np.asarray(texts.is_valid())
        self.refuse(column, wrong, "is not a number. Write it like 0.95, with no thousands separator.")
        has_comma = matches(texts, ",")
        is_decimal = (
            self.delimiter == ";" or (has_comma & ~matches(texts, r"^[+-]?[1-9]\d{0,2},\d{3}$")).any()
        )
        if not is_decimal or matches(texts, r"\.").any():
            self.refuse(column, has_comma, "could hold a decimal comma or a thousands separator.")
        numbers = _as_floats(pc.replace_substring(pc.utf8_rtrim(texts, " %"), ",", "."))
        return np.where(matches(texts, "%"), numbers / 100, numbers)


def as_whole_numbers(texts: pa.ChunkedArray) -> pa.ChunkedArray:
    """007, 7.0 and 7e+00 all become 7. Other text stays as it is."""
    rows = matches(texts, RESPELLED_NUMBER)
    odd = pc.replace_substring_regex(texts.filter(rows).combine_chunks(), r"""[\s\xa0_'="]|,(\d{3})""", r"\1")
    if (powers := matches(odd, "[eE]")).any():
        spelled = [format(Decimal(text), "f") for text in odd.filter(powers).to_pylist()]
        odd = pc.replace_with_mask(odd, powers, pa.array(spelled))
    odd = pc.replace_substring_regex(odd, r"^\+?(-?)0*(\d+?)([.,]0*)?$", r"\1\2")
    return pc.replace_with_mask(texts, rows, odd) if len(odd) else texts


def is_among(texts: pa.ChunkedArray, words: Iterable[str]) -> NDArray[np.bool_]:
    return np.asarray(pc.is_in(texts, pa.array(list(words), pa.string())))


def matches(texts: pa.ChunkedArray, pattern: str) -> NDArray[np.bool_]:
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
