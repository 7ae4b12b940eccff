"""An input that may be too large to hold. Its rows are filtered where they lie, and then collected."""

import glob
import os
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from reviewapp.errors import InputError
from reviewapp.tables import columnar, filters
from reviewapp.tables.filters import Filter, columns_of, is_spelled_alike, kept_by
from reviewapp.tables.frames import collected, count_rows, engine_of, in_utc, unwrapped
from reviewapp.tables.options import File, ReadOptions
from reviewapp.tables.pieces import PIECE_ROWS, Piece, is_parquet, pieces_of
from reviewapp.tables.progress import Pace
from reviewapp.tables.reading import Parts, TableInput, file_of, folder_parts, open_path, open_table
from reviewapp.tables.table import Table, name_columns
from reviewapp.tables.values import Rows

HEAD_ROWS = 10_000
SMALL_BYTES = 2**22
# DuckDB's own measure of progress stays at 0 beside a subquery, so each batch says where its last row lay.
_PLACE = ("file_index", "file_row_number")
_BATCH_ROWS = 500


def open_scan(given: TableInput, options: ReadOptions, role: str) -> Scan:
    given, file = unwrapped(given), file_of(given, options, role)
    if engine := engine_of(given):
        return _Polars(file, given.lazy()) if engine == "polars" else _Sql(file, given)
    if isinstance(given, str | os.PathLike):
        path = Path(given)
        parts, notes = folder_parts(file, path) if path.is_dir() else ({path: {}}, ())
        is_stored = all(part.is_file() and os.access(part, os.R_OK) for part in parts)
        if is_stored and sum(part.stat().st_size for part in parts) > SMALL_BYTES:
            return (_Parquet if all(map(is_parquet, parts)) else _Files)(file, parts, notes)
    return InMemory(open_table(given, options, role))


class Scan(ABC):
    """By default, the rows pass through Arrow a piece at a time. Engines that can do better say how."""

    file: File

    @cached_property
    @abstractmethod
    def head(self) -> Table:
        """The first rows, which show what the columns are."""

    @cached_property
    def size(self) -> int:
        return sum(len(piece.load(piece.columns[:1])) for piece, _ in self.pieces(self.head.columns[:1]))

    @property
    def is_small(self) -> bool:
        """Whether its head is all of it."""
        return False

    @property
    def sample_file(self) -> File:
        """For messages, whose row numbers count only the rows that were kept."""
        return replace(self.file, name=f"the sample of {self.file.name}")

    @abstractmethod
    def pieces(self, columns: list[str] | None = None) -> Iterator[Piece]:
        """Every row, with at least these columns."""

    @abstractmethod
    def whole(self) -> Table: ...

    def counts(self, column: str) -> dict[str, int]:
        """How many rows have each value."""
        found: Counter[str] = Counter()
        for piece, _ in self.pieces([column]):
            counted = pc.value_counts(piece.having([column]).read([column]).text(column)).to_pylist()
            found.update({each["values"]: each["counts"] for each in counted})
        return found

    def where(self, keep: Sequence[Filter], pace: Pace, columns: list[str] | None = None) -> Table:
        """The rows that any of the filters keeps, under a name that says so."""
        cells = self._filtered(keep, pace, columns and list(dict.fromkeys([*columns, *columns_of(keep)])))
        table = columnar.open_frame(self.sample_file, cells)
        return replace(table, notes=self.head.notes, delimiter=self.head.delimiter)

    def _filtered(self, keep: Sequence[Filter], pace: Pace, columns: list[str] | None) -> pa.Table:
        kept, size = [], 0
        for piece, share in self.pieces(columns):
            wanted = columns or list(dict.fromkeys(self.head.columns + piece.columns))
            cells = piece.having(wanted).load(wanted)
            rows = Rows(self.file, cells, range(size + 1, size + len(cells) + 1), piece.delimiter)
            kept.append(cells.filter(kept_by(keep, rows)))
            size += len(cells)
            pace(share)
        self.size = size
        return columnar.joined(self.file, kept)


class InMemory(Scan):
    def __init__(self, table: Table) -> None:
        self.file, self._table = table.file, table

    @property
    def is_small(self) -> bool:
        return self.size <= PIECE_ROWS or bool(self._table.objects)

    @cached_property
    def head(self) -> Table:
        if self.is_small:
            return self._table
        return replace(self._table, load=self._table.load(self._table.columns)[:HEAD_ROWS].select)

    @cached_property
    def size(self) -> int:
        return len(self._table.load(self._table.columns[:1]))

    def pieces(self, columns: list[str] | None = None) -> Iterator[Piece]:
        cells = self._table.load(columns or self._table.columns)
        for start in range(0, max(self.size, 1), PIECE_ROWS):
            piece = cells.slice(start, PIECE_ROWS)
            yield replace(self._table, load=piece.select), (start + len(piece)) / max(self.size, 1)

    def whole(self) -> Table:
        return self._table


class _Files(Scan):
    def __init__(self, file: File, parts: Parts, notes: tuple[str, ...]) -> None:
        self.file, self._parts, self._notes = file, parts, notes

    @cached_property
    def head(self) -> Table:
        for piece, _ in pieces_of(self.file, self._parts, None, HEAD_ROWS):
            if len(piece.load(piece.columns[:1])):
                break
        return replace(piece, notes=self._notes + piece.notes)

    def pieces(self, columns: list[str] | None = None) -> Iterator[Piece]:
        return pieces_of(self.file, self._parts, columns)

    def whole(self) -> Table:
        return open_path(self.file)


class _Parquet(_Files):
    """DuckDB scans it, unless its columns need the reader's own rules."""

    @cached_property
    def _stored(self) -> tuple[list[int], pa.Schema | None]:
        """How many rows come before each part, and in all; and the schema, if every part has the same."""
        import pyarrow.parquet as pq

        try:
            starts, schemas = [0], set()
            for stored in map(pq.read_metadata, self._parts):
                starts.append(starts[-1] + stored.num_rows)
                schemas.add(stored.schema.to_arrow_schema().remove_metadata())
        except (pa.ArrowException, OSError, UnicodeError) as error:
            raise columnar.damaged(self.file) from error
        return starts, schemas.pop() if len(schemas) == 1 else None

    @cached_property
    def size(self) -> int:
        return self._stored[0][-1]

    def _filtered(self, keep: Sequence[Filter], pace: Pace, columns: list[str] | None) -> pa.Table:
        import duckdb

        starts, schema = self._stored
        if (
            schema is None
            or schema.names != self.head.columns
            or len({name.lower() for name in (*schema.names, *_PLACE)}) < len(schema) + len(_PLACE)
            or _odd_key(self.file, schema, keep)
        ):
            return super()._filtered(keep, pace, columns)
        paths, columns = [glob.escape(str(path.absolute())) for path in self._parts], columns or schema.names
        try:
            with filters.embedded_engine() as engine:
                found = (
                    engine.read_parquet(paths, hive_partitioning=False)
                    .filter(" OR ".join(each.sql(filters.DUCKDB, schema) for each in keep))
                    .project(", ".join(map(filters.DUCKDB.name, (*columns, *_PLACE))))
                    .to_arrow_reader(_BATCH_ROWS)
                )
                kept = [found.schema.empty_table()]
                for batch in found:
                    kept.append(pa.table(batch))
                    part, row = (batch[name][-1].as_py() for name in _PLACE)
                    pace((starts[part] + row) / self.size)
        except (duckdb.Error, pa.ArrowException, OSError) as error:
            raise columnar.damaged(self.file) from error
        cells = pa.concat_tables(kept).select(columns)
        # DuckDB changes the unit and the zone of a time, which would then be spelled unlike the file's.
        own = [schema.field(f.name) if pa.types.is_temporal(f.type) else f for f in cells.schema]
        return cells.cast(pa.schema(own)).combine_chunks()


class _Frame(Scan):
    def __init__(self, file: File, frame: Any) -> None:
        self.file, self._frame = file, frame

    @cached_property
    def _head_cells(self) -> pa.Table:
        return collected(self._frame.limit(HEAD_ROWS))

    @cached_property
    def head(self) -> Table:
        return columnar.open_frame(self.file, self._head_cells)

    @cached_property
    def size(self) -> int:
        return count_rows(self._frame)

    def whole(self) -> Table:
        return columnar.open_frame(self.file, self._frame)

    @cached_property
    def _names(self) -> dict[str, str]:
        """The frame's own name for each column that is not nested."""
        own = self._head_cells.column_names
        return dict(zip(name_columns(self.file, own), own, strict=True))

    def _own_name(self, column: str) -> str:
        if column not in self._names:
            raise InputError(
                f"{self.file.name} holds {column!r} inside another column. Select it as its own."
            )
        return self._names[column]

    def _holders(self, columns: list[str] | None) -> list[str]:
        return columnar.holders(self._head_cells.schema, list(self._names), columns)


class _Sql(_Frame):
    """A Spark frame or a DuckDB relation."""

    @cached_property
    def _is_spark(self) -> bool:
        return engine_of(self._frame) == "pyspark"

    @cached_property
    def _dialect(self) -> filters.Dialect:
        return filters.SPARK if self._is_spark else filters.DUCKDB

    def counts(self, column: str) -> dict[str, int]:
        text = self._select(self._frame, [f"{self._dialect.as_text(self._own_name(column))} AS value"])
        found = collected(
            text.groupBy("value").count() if self._is_spark else text.aggregate("value, count(*)")
        )
        return dict(zip(*(column.to_pylist() for column in found.columns), strict=True))

    def pieces(self, columns: list[str] | None = None) -> Iterator[Piece]:
        own, done, size = self._holders(columns), 0, self.size
        frame = self._select(self._frame, list(map(self._dialect.name, own)))
        if self._is_spark:  # It fetches one partition at a time.
            rows, schema = (
                (row.asDict(True) for row in frame.toLocalIterator()),
                self._head_cells.select(own).schema,
            )
            lists = iter(lambda: list(islice(rows, PIECE_ROWS // 10)), [])
            batches = (pa.Table.from_pylist(some, schema) for some in lists)
        else:
            batches = (in_utc(pa.table(batch)) for batch in frame.to_arrow_reader(PIECE_ROWS))
        for batch in batches:
            done += len(batch)
            yield columnar.open_frame(self.file, batch), done / size

    def _filtered(self, keep: Sequence[Filter], pace: Pace, columns: list[str] | None) -> pa.Table:
        keep, schema = [each.renamed(self._own_name) for each in keep], self._head_cells.schema
        if odd := _odd_key(self.file, schema, keep):
            raise InputError(
                f"{self.file.name}, column {odd!r}: its engine would spell these ids in another way. "
                "Cast them to integers, or to text that is to be taken as it stands."
            )
        kept = self._frame.filter(" OR ".join(each.sql(self._dialect, schema) for each in keep))
        return collected(self._select(kept, list(map(self._dialect.name, self._holders(columns)))))

    def _select(self, frame: Any, expressions: list[str]) -> Any:
        return frame.selectExpr(*expressions) if self._is_spark else frame.project(", ".join(expressions))


class _Polars(_Frame):
    def pieces(self, columns: list[str] | None = None) -> Iterator[Piece]:
        done = 0
        for batch in self._frame.select(self._holders(columns)).collect_batches(chunk_size=PIECE_ROWS):
            done += len(batch)
            yield columnar.open_frame(self.file, batch), done / self.size

    def _filtered(self, keep: Sequence[Filter], pace: Pace, columns: list[str] | None) -> pa.Table:
        import polars

        def mask(keys: Any) -> Any:  # Polars has no MD5, so its streaming engine calls this.
            table = columnar.open_frame(self.file, keys.struct.unnest())
            return polars.Series(
                kept_by(keep, table.read(table.columns, keep_empty=True)), dtype=polars.Boolean
            )

        keys = polars.struct(list(map(self._own_name, columns_of(keep))))
        kept = self._frame.filter(keys.map_batches(mask, polars.Boolean, is_elementwise=True))
        return collected(kept.select(self._holders(columns)))


def _odd_key(file: File, schema: pa.Schema, keep: Sequence[Filter]) -> str | None:
    keys = (name for each in keep for name in each.keys)
    return next(
        (n for n in keys if not is_spelled_alike(schema.field(n).type, file.told.get("ids_are"))), None
    )
