"""Files of records, as sources."""

from collections.abc import Mapping, Sequence
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reviewapp.errors import InputError
from reviewapp.formats.ambiguities import header_remedy, refuse_headerless
from reviewapp.formats.columns import Columns, looks_like_id
from reviewapp.formats.presets import SOURCES
from reviewapp.keys.inputs import Source
from reviewapp.tables.arrays import distinct
from reviewapp.tables.options import ReadOptions
from reviewapp.tables.parts import UNNAMED, is_index, plain
from reviewapp.tables.reading import Table, TableInput
from reviewapp.tables.values import Rows

_Item: TypeAlias = "TableInput | tuple[str | None, TableInput] | Source"
RecordsInput: TypeAlias = "TableInput | Sequence[_Item] | Mapping[str, TableInput]"

FRAME_SOURCE = "records"
MAX_SOURCES = 1_000


def read_records(records: RecordsInput, options: ReadOptions) -> tuple[list[Source], list[str]]:
    """The sources, and notes on how they were read. A source with no name given takes its file's."""
    opened = [item if isinstance(item, Source) else _open(item, options) for item in _items(records)]
    tables = [item[1] for item in opened if not isinstance(item, Source)]
    for role, flag in (("id", "--id"), ("source", "--source-column")):
        if tables and (asked := tables[0].option(role)) and not any(one.chosen(role) for one in tables):
            raise InputError(
                f"{tables[0].table.name} has no column {asked!r}. {tables[0].listed()} Correct {flag}."
            )
    sources: dict[str, Source] = {}
    notes: list[str] = []
    for item in opened:
        found, told = ([item], []) if isinstance(item, Source) else _read_sources(*item, options)
        notes += told
        for source in found:
            if sources.setdefault(source.name, source) is not source:
                raise InputError(
                    f"Two sources are called {source.name!r}. Name each one, as in --records SOURCE=FILE."
                )
    return list(sources.values()), notes


def _items(records: RecordsInput) -> Sequence[_Item]:
    if isinstance(records, Mapping):
        return [(str(name), given) for name, given in records.items()]
    return records if isinstance(records, Sequence) and not isinstance(records, str) else [records]


def _open(
    item: "TableInput | tuple[str | None, TableInput]", options: ReadOptions
) -> tuple[str | None, Columns]:
    name, given = item if isinstance(item, tuple) else (None, item)
    return name, Columns(Table(given, options, frame_name=f"the frame {name or FRAME_SOURCE!r}"), options)


def guess_id_column(columns: Columns, options: ReadOptions) -> str | None:
    """A column with a usual name for an id, or else a first column that is named like one."""
    if not columns.chosen("id"):
        refuse_headerless(columns.table)
    if options.get("row_ids"):
        return columns.chosen("id")
    named = [column for column in columns.names if not is_index(column)]
    return columns.record_id() or next(filter(looks_like_id, named[:1]), None)


def guess_source_column(columns: Columns) -> str | None:
    # Only Senzing's DATA_SOURCE, which comes with RECORD_ID, is more than a field.
    return columns.chosen("source", columns.first(SOURCES if columns.first(["recordid"]) else SOURCES[:1]))


def _read_sources(name: str | None, columns: Columns, options: ReadOptions) -> tuple[list[Source], list[str]]:
    table = columns.table
    id_column = guess_id_column(columns, options)
    if id_column is None and not options.get("row_ids"):
        raise InputError(
            f"{table.name} has no id column that can be told by its name. {columns.listed()} "
            f"Name it with --id, or number the rows from 0 with --row-ids.{header_remedy(table)}"
        )
    source_column = guess_source_column(columns)
    keep_empty = id_column is None and source_column is None
    rows = table.read(table.columns, keep_empty=keep_empty) if table.columns else None
    if not rows:
        raise InputError(f"{table.name} holds no records. Give a file with rows beneath its header.")
    fields = [
        column
        for column in table.columns
        if column not in (id_column, source_column) and not _is_leftover(rows, column)
    ]
    parts = {name or table.stem or FRAME_SOURCE: rows}
    if source_column:
        split = _split(rows, source_column)
        parts = parts if name and len(split) == 1 else split
    sources = [
        Source(source, _ids(part, id_column), pa.table({column: part.field(column) for column in fields}))
        if fields
        else Source(source, _ids(part, id_column), part.cells.select([]))
        for source, part in parts.items()
    ]
    roles = f"id: {id_column or 'row number, from 0'}" + (
        f", source: {source_column}" if source_column else ""
    )
    note = f"Read {table.name} as {len(rows):,} records of {', '.join(parts)} ({roles})."
    return sources, [note, *table.notes, *_row_notes(table, rows, id_column)]


def _row_notes(table: Table, rows: Rows, id_column: str | None) -> list[str]:
    """Of a first or last row that may not be what it was taken for."""
    if id_column is None:
        note = f"{table.name}: took the row that starts {table.columns[0][:40]!r} for the header."
        return [f"{note}{header_remedy(table)}"] if table.top else []
    last = str(rows.cells[id_column][-1].as_py())
    note = f"{table.name}: its last row, {last!r}, was read as a record. If it is a sum, remove it."
    return [note] if plain(last) in ("total", "totals", "grandtotal", "sum") else []


def _is_leftover(rows: Rows, column: str) -> bool:
    """A saved index, or the empty column that a trailing separator makes."""
    is_first = column == rows.cells.column_names[0]
    return column.startswith(UNNAMED) and (is_first or rows.cells[column].null_count == len(rows))


def _split(rows: Rows, column: str) -> dict[str, Rows]:
    names, places = distinct(rows.keys(column))
    check_source_count(rows.name, len(names))
    return {name: rows.where(places == place) for place, name in enumerate(names.to_pylist())}


def check_source_count(name: str, count: int) -> None:
    if count > MAX_SOURCES:
        raise InputError(f"{name} names more than {MAX_SOURCES:,} sources. Check which column is the source.")


def row_ids(count: int) -> pa.ChunkedArray:
    return pa.chunked_array([pa.array(np.arange(count)).cast(pa.string())])


def _ids(rows: Rows, column: str | None) -> pa.ChunkedArray:
    if column is None:
        return row_ids(len(rows))
    ids = rows.keys(column)
    if pc.count_distinct(ids).as_py() < len(ids):
        places = distinct(ids)[1]
        repeat = (places != np.arange(len(ids))).argmax()
        raise rows.fault(
            column,
            repeat,
            f"is also the id of data row {rows.numbers[places[repeat]]}. Ids must differ within a source: "
            "name another column with --id, or tell the sources apart with --source-column.",
        )
    return ids
