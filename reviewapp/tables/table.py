"""What every kind of file is opened as: named columns, whose rows are read on request."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reviewapp.errors import InputError
from reviewapp.tables.limits import check_shape
from reviewapp.tables.options import File
from reviewapp.tables.values import Rows

UNNAMED = "Unnamed: "  # What pandas calls a column with a blank header, so a re-saved index reads the same.
_ID = r"(?i:([a-z]+[ _])*id([ _]?(l|a|1|left))?)"
_TITLE = re.compile(rf"#|.*\n(\n|{_ID}\n.*\d)")  # A comment, or a row above a gap or above a column of ids.


@dataclass(frozen=True)
class Table:
    file: File
    columns: list[str]
    load: Callable[[list[str]], pa.Table]
    notes: tuple[str, ...] = ()
    delimiter: str | None = None
    objects: Sequence[dict[str, Any]] = ()  # Of a JSON file, before they were flattened.
    top: Sequence[Sequence[str]] = ()  # A row that was taken for the header, and the first rows below it.

    def read(self, columns: Iterable[str], *, keep_empty: bool = False) -> Rows:
        """Where a row's place is its id, `keep_empty` keeps the rows of empty cells, as pandas does."""
        cells = self.load(list(dict.fromkeys(columns)))
        rows = Rows(self.file, cells, range(1, len(cells) + 1), self.delimiter)
        if keep_empty or not cells.columns or not all(column.null_count for column in cells.columns):
            return rows
        return rows.where(np.asarray(reduce(pc.or_, (column.is_valid() for column in cells.columns))))

    def with_values(self, values: Mapping[str, str | None]) -> Table:
        """With a column of one value for each of these that it lacks."""
        added = {column: value for column, value in values.items() if column not in self.columns}

        def load(wanted: list[str]) -> pa.Table:
            cells = self.load([column for column in wanted if column not in added] or self.columns[:1])
            for column in added.keys() & wanted:
                cells = cells.append_column(column, pa.repeat(added[column], len(cells)))
            return cells.select(wanted)

        return replace(self, columns=[*self.columns, *added], load=load) if added else self

    def having(self, columns: Iterable[str]) -> Table:
        return self.with_values(dict.fromkeys(columns))


def in_memory(file: File, header: Iterable[str], columns: Iterable[Any], **more: Any) -> Table:
    cells = pa.table(list(columns), names=name_columns(file, list(header)))
    return Table(file, cells.column_names, cells.select, **more)


def plain(column: str) -> str:
    """Names are compared without letter case, spaces or punctuation."""
    return re.sub(r"[\W_]+", "", column).lower()


def is_index(column: str) -> bool:
    return bool(re.fullmatch(rf"{UNNAMED}\d+(\.\d)?|index|level_\d", column))


def name_columns(file: File, header: Sequence[str]) -> list[str]:
    """Trims the header's cells, names the blank ones, and numbers the repeats as pandas does."""
    check_shape(file.name, len(header))
    names: dict[str, None] = {}
    for place, cell in enumerate(header):
        first = column = " ".join(cell.split()) or f"{UNNAMED}{place}"
        copies = 0
        while column in names:
            copies += 1
            column = f"{first}.{copies}"
        names[column] = None
    return list(names)


def find_header(file: File, rows: Sequence[Sequence[str]]) -> tuple[int, tuple[str, ...]]:
    """The place of the header among a file's first rows, and a note of any title above it."""
    filled = [[cell.strip() for cell in row if cell.strip()] for row in rows]
    widest = max(map(len, filled), default=0)
    for place, cells in enumerate(filled):
        is_saved_index = cells and len(rows[place]) >= widest and not rows[place][0] and rows[place][-1]
        starts = "\n".join(row[0] if row else "" for row in filled[place : place + 3])
        has_names = len(cells) * 2 > widest and not _TITLE.match(starts)
        starts_with_id = cells[1:] and re.fullmatch(_ID, cells[0])
        if len(cells) == widest > 0 or is_saved_index or has_names or starts_with_id:
            title = " ".join(next(filter(None, filled[:place]), []))
            note = f"{file.name}: skipped what stands above the header, from {title[:60]!r}."
            return place, (note,) if title else ()
    raise InputError(f"{file.name} is empty. It needs a header row and the rows beneath it.")
