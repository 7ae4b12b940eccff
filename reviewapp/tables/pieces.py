"""A file or a folder of parts, a piece at a time. Each piece is opened as a small file would be."""

import gzip
import json
import zlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

import pyarrow as pa

from reviewapp.errors import InputError
from reviewapp.tables import columnar
from reviewapp.tables.limits import MAX_CELL_BYTES
from reviewapp.tables.options import File
from reviewapp.tables.reading import GZIP_MAGIC, Parts, check_same_columns, open_bytes, open_file
from reviewapp.tables.table import Table

PIECE_BYTES = 16 * 2**20
PIECE_ROWS = 500_000

Piece = tuple[Table, float]
"""Some rows, and the share of the input that has been read with them."""


def is_parquet(path: Path) -> bool:
    with path.open("rb") as stream:
        return stream.read(4) == b"PAR1"


def pieces_of(file: File, parts: Parts, columns: list[str] | None, rows: int = PIECE_ROWS) -> Iterator[Piece]:
    """`columns` are those that will be read, if not all."""
    sizes, done = {path: path.stat().st_size for path in parts}, 0
    total = sum(sizes.values())
    first: Table | None = None
    for path, values in parts.items():
        own = _of_parquet(file, path, columns, rows) if is_parquet(path) else _of_text(file, path)
        for piece, share in own:
            check_same_columns(first := first or piece, piece)
            yield piece.with_values(values), (done + share * sizes[path]) / total
        done += sizes[path]


def _of_parquet(file: File, path: Path, columns: list[str] | None, rows: int) -> Iterator[Piece]:
    import pyarrow.parquet as pq

    try:
        with pq.ParquetFile(path, pre_buffer=False) as stored:
            schema, size, done = stored.schema_arrow, stored.metadata.num_rows, 0
            names = dict(zip(schema.names, columnar.parquet_header(file, schema), strict=True))
            index = columnar.range_index(schema, size)
            wanted = columnar.holders(schema, list(names.values()), columns)
            for batch in stored.iter_batches(rows, columns=wanted) if size else [schema.empty_table()]:
                cells = pa.table(batch).rename_columns([names[name] for name in batch.column_names])
                for name, ids in index.items():
                    cells = cells.append_column(name, pa.array(ids[done : done + len(cells)], pa.int64()))
                done += len(cells)
                yield columnar.open_frame(file, cells), done / size if size else 1
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise columnar.damaged(file) from error


def _of_text(file: File, path: Path) -> Iterator[Piece]:
    size = path.stat().st_size
    try:
        with path.open("rb") as raw:
            stream: BinaryIO = gzip.GzipFile(fileobj=raw) if raw.peek(2).startswith(GZIP_MAGIC) else raw  # type: ignore[assignment]
            data, header = stream.read(PIECE_BYTES), None
            if len(data) < PIECE_BYTES or not _has_a_row_a_line(data):
                yield open_file(file, path), 1
                return
            while data.strip():
                more = stream.read(PIECE_BYTES)
                end = _last_row_end(data) if more else len(data)
                piece = open_bytes(file, path.name, (header or b"") + data[:end])
                if header is None:
                    header = data[: _header_end(piece, data)]
                    file = replace(file, told={**file.told, "delimiter": piece.delimiter})
                yield piece, raw.tell() / size * (1 - len(more) / (stream.tell() or 1))
                data = data[end:] + more
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"Cannot read {path} to its end ({error}). Copy or write it again.") from error


def _has_a_row_a_line(data: bytes) -> bool:
    """False for workbooks and other binary files, for UTF-16, and for a JSON document."""
    line, found, _ = data[:MAX_CELL_BYTES].lstrip(b"\xef\xbb\xbf \r\n").partition(b"\n")
    if not found or b"\0" in data[:4096] or line.startswith(b"["):
        return False
    try:
        return not line.startswith(b"{") or bool(json.loads(line))
    except ValueError, RecursionError:
        return False


def _last_row_end(data: bytes) -> int:
    """After the last line break outside quotation marks. A stray mark can hide them all: then the last."""

    def marks(start: int, stop: int) -> int:
        return (
            data.count(b'"', start, stop)
            - data.count(b'\\"', start, stop)
            + data.count(b'\\\\"', start, stop)
        )

    last = end = data.rfind(b"\n") + 1
    before = marks(0, end)
    while before % 2 and end > max(0, last - MAX_CELL_BYTES):
        end, later = data.rfind(b"\n", 0, end - 1) + 1, end
        before -= marks(end, later)
    return (last if before % 2 else end) or last or len(data)


def _header_end(first: Table, data: bytes) -> int:
    """What stands above the first row of data is set above each later piece too."""
    if not first.top:
        return 0
    starts = [data.find(name.encode(), 0, MAX_CELL_BYTES) for name in first.columns]
    return data.find(b"\n", max(0, *starts) if first.notes else len(data) - len(data.lstrip())) + 1
