"""Files of records, as sources."""

import os
import re
from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa

from reviewapp.errors import InputError, Remedy
from reviewapp.formats.columns import IDS, Columns, looks_like_id
from reviewapp.keys.inputs import ONE_SOURCE, Source
from reviewapp.tables.arrays import distinct, is_repeat
from reviewapp.tables.limits import check_source_count
from reviewapp.tables.options import ReadOptions
from reviewapp.tables.reading import TableInput, Upload, open_table
from reviewapp.tables.table import UNNAMED, plain
from reviewapp.tables.values import Rows

type _Item = "TableInput | tuple[str | None, TableInput] | Source"
type RecordsInput = "TableInput | Sequence[_Item] | Mapping[str, TableInput]"


def read_records(records: RecordsInput, options: ReadOptions) -> tuple[list[Source], list[str]]:
    """The sources, and notes on how they were read. A source with no name given takes its file's."""
    items = named_inputs(records)
    sources: list[Source] = []
    notes: list[str] = []
    files = []
    for item in items:
        if isinstance(item, Source):
            sources.append(item)
            continue
        name, given = item
        files.append(columns := Columns(open_table(given, options, "records")))
        columns.check_told(alone=len(items) == 1, roles=("id", "source"))
        found, said = read_sources(columns, record_roles(columns), name, source_name(given))
        sources, notes = sources + found, notes + said
    if files and not any(columns.told("id") or columns.told("source") for columns in files):
        files[0].check_told(alone=True, roles=("id", "source"))
    check_names([source.name for source in sources])
    return sources, notes


def named_inputs(records: RecordsInput) -> list[tuple[str | None, TableInput] | Source]:
    if isinstance(records, Mapping):
        return [(str(name), given) for name, given in records.items()]
    items = records if isinstance(records, Sequence) and not isinstance(records, str) else [records]
    return [item if isinstance(item, tuple | Source) else (None, item) for item in items]


def check_names(names: list[str]) -> None:
    if repeated := [name for name in names if names.count(name) > 1]:
        raise InputError(
            f"Two sources are called {repeated[0]!r}.", Remedy("To name each", records="SOURCE=FILE")
        )


def source_name(given: TableInput) -> str:
    path = given.name if isinstance(given, Upload) else given if isinstance(given, str | os.PathLike) else ""
    name = os.path.basename(os.path.normpath(path or "_"))
    return re.sub(r"(?i)(\.\w+)?(\.gz)?$", "", name).strip("_") or ONE_SOURCE


def first_row(columns: Columns) -> int | None:
    """Where the numbering starts, if the user says that rows are known by their numbers."""
    if columns.file.told.get("ids_are", "").startswith("rows-from-"):
        return int(columns.file.told["ids_are"][-1])
    return 0 if columns.file.told.get("row_ids") or columns.is_barred("id") else None


def record_roles(columns: Columns) -> dict[str, str]:
    """The id has a conventional name, or is a first column that is named like one, or a saved index."""
    file, id_column = columns.file, columns.told("id")
    saved = [name for name in columns.table.columns[:1] if name.startswith(UNNAMED)]
    if not id_column:
        remedy = file.remedy("If that is its header", id_column="COLUMN")
        columns.check_header(columns.names[:1], remedy, words_count=False)
    if not id_column and first_row(columns) is None:
        id_column = columns.first(IDS) or next(
            iter([*filter(looks_like_id, columns.names[:1]), *saved]), None
        )
        if not id_column:
            remedies = [
                file.remedy("To name it", id_column="COLUMN"),
                Remedy("To number the rows from 0", row_ids=True),
            ]
            raise columns.ask(
                " has no id column that can be told by its name.", remedies + columns.header_remedy()
            )
    if not id_column and saved and not columns.is_barred("id") and "ids_are" not in file.told:
        names = columns.table.read(saved, keep_empty=True).text(saved[0])
        if not names.equals(row_ids(len(names), 0)):
            remedies = [
                file.remedy("If other files use those", id_column=saved[0]),
                file.remedy("If they count the rows from 0", id_column="-"),
            ]
            raise columns.ask(
                " has row names of its own, as R writes them, which are not 0, 1, 2 and so on.", remedies
            )
    # Only Senzing's DATA_SOURCE, which comes with RECORD_ID, is more than a field.
    source = columns.choose("source", None if columns.named("recordid") else columns.named("sourcedataset"))
    return {role: column for role, column in (("id", id_column), ("source", source)) if column}


def read_sources(
    columns: Columns, roles: Mapping[str, str], name: str | None, default: str, *, is_whole: bool = True
) -> tuple[list[Source], list[str]]:
    table, id_column, source_column = columns.table, roles.get("id"), roles.get("source")
    rows = table.read(table.columns, keep_empty=not id_column and not source_column)
    start = first_row(columns) or 0
    if not rows:
        raise InputError(f"{table.file.name} holds no records. Give a file with rows beneath its header.")
    # A saved index is no field, and nor is the empty column that a trailing separator makes.
    unnamed = [column for column in table.columns if column.startswith(UNNAMED)]
    unnamed = [c for c in unnamed if c == table.columns[0] or rows.cells[c].null_count == len(rows)]
    fields = [column for column in table.columns if column not in (id_column, source_column, *unnamed)]
    parts = {name or default: rows}
    if source_column:
        names, places = distinct(rows.keys(source_column))
        check_source_count(table.file.name, len(names))
        if len(names) > 1 or not name:
            parts = {source: rows.where(places == place) for place, source in enumerate(names.to_pylist())}
    sources = [
        Source(
            source,
            _ids(part, id_column) if id_column else row_ids(len(part), start),
            pa.table({c: part.field(c) for c in fields}) if fields else part.cells.select([]),
        )
        for source, part in parts.items()
    ]
    used = f"id: {id_column or f'row number, from {start}'}"
    used += f", source: {source_column}" if source_column else ""
    size = f"{len(rows):,} " * is_whole
    notes = [f"Read {table.file.name} as {size}records of {', '.join(parts)} ({used}).", *table.notes]
    if not id_column and table.top:
        notes.append(f"{table.file.name}: took the row that starts {table.columns[0][:40]!r} for the header.")
    elif plain(last := sources[-1].ids[-1].as_py()) in ("total", "totals", "grandtotal", "sum"):
        notes.append(
            f"{table.file.name}: its last row, {last!r}, was read as a record. If it is a sum, remove it."
        )
    return sources, notes


def row_ids(count: int, start: int) -> pa.ChunkedArray:
    return pa.chunked_array([np.arange(start, start + count)]).cast(pa.string())


def _ids(rows: Rows, column: str) -> pa.ChunkedArray:
    ids = rows.keys(column)
    rows.refuse(
        column,
        is_repeat(ids),
        "is also the id of an earlier row. Ids must differ within a source.",
        rows.file.remedy("If another column has the ids", id_column="COLUMN"),
        rows.file.remedy("If it holds several sources", source_column="COLUMN"),
    )
    return ids
