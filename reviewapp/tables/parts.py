"""What each kind of file gives to the table reader."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pyarrow as pa

from reviewapp.errors import InputError
from reviewapp.tables.limits import check_shape

UNNAMED = "Unnamed: "  # What pandas calls a column with a blank header, so a re-saved index reads the same.
_INDEX_NAMES = re.compile(rf"{UNNAMED}\d+|index|level_\d")


@dataclass(frozen=True)
class Part:
    """One file, opened as far as its header."""

    columns: list[str]
    load: Callable[[list[str]], Iterable[pa.Table]]  # The named columns, in one or more batches.
    notes: tuple[str, ...] = ()
    delimiter: str | None = None
    objects: list[dict[str, Any]] | None = None  # Of a JSON file, before they were flattened.
    top: Sequence[Sequence[str]] = ()  # A row that was taken for the header, and the first rows below it.


def is_index(column: str) -> bool:
    return bool(_INDEX_NAMES.fullmatch(column))


def loaded(name: str, header: Sequence[str], columns: Sequence[Any], notes: tuple[str, ...] = ()) -> Part:
    """A part whose columns are in memory already."""
    table = pa.table(list(columns), names=name_columns(name, header))
    return Part(table.column_names, lambda wanted: [table.select(wanted)], notes)


def with_column(part: Part, column: str, cells: Callable[[range], pa.Array]) -> Part:
    """Adds a last column that the file holds outside its rows. `cells` gives it for some rows' places."""

    def load(wanted: list[str]) -> Iterator[pa.Table]:
        start = 0
        for table in part.load([name for name in wanted if name != column] or part.columns[:1]):
            yield table.append_column(column, cells(range(start, start + len(table)))).select(wanted)
            start += len(table)

    return part if column in part.columns else replace(part, columns=[*part.columns, column], load=load)


def name_columns(name: str, header: Sequence[str]) -> list[str]:
    """Trim the header's cells, name the blank ones, and number the repeats as pandas does."""
    check_shape(name, len(header))
    names: dict[str, None] = {}
    for place, cell in enumerate(header):
        first = column = " ".join(cell.split()) or f"{UNNAMED}{place}"
        copies = 0
        while column in names:
            copies += 1
            column = f"{first}.{copies}"
        names[column] = None
    return list(names)


def find_header(name: str, rows: Sequence[Sequence[str]]) -> int:
    """The place of the header among a file's first rows, below any title and empty rows."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    widest = max(filled, default=0)
    for place, row in enumerate(rows):
        if not filled[place]:
            continue
        above_gap = filled[place + 1 : place + 2] == [0]
        above_names = _is_above_names([each[0].strip() for each in rows[place : place + 3] if each])
        if filled[place] < widest and (above_gap or above_names or row[0].startswith("#")):
            continue
        is_saved_index = not row[0].strip() and len(row) >= widest and row[-1].strip()
        if filled[place] * 2 > widest or is_saved_index:
            return place
    raise InputError(f"{name} is empty. It needs a header row and the rows beneath it.")


def _is_above_names(first_column: Sequence[str]) -> bool:
    """A heading over several columns, then the name of an id, then an id."""
    return bool(re.fullmatch(r"(?i).+\n([a-z]+[ _])*id([ _](l|left))?\n.*\d.*", "\n".join(first_column)))


def title_notes(name: str, above: Iterable[Sequence[str]]) -> tuple[str, ...]:
    titles = [title for row in above if (title := " ".join(row).strip())]
    return (f"{name}: skipped what stands above the header, from {titles[0][:60]!r}.",) if titles else ()


def plain(column: str) -> str:
    return re.sub(r"[\W_]+", "", column).lower()
