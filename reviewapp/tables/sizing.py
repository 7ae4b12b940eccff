"""About how many rows an input has, without reading it."""

import gzip
import os
import zlib
from collections.abc import Sized
from contextlib import suppress
from pathlib import Path

import pyarrow as pa

from reviewapp.errors import InputError
from reviewapp.tables.frames import count_rows, engine_of, unwrapped
from reviewapp.tables.pieces import is_parquet
from reviewapp.tables.reading import GZIP_MAGIC, TableInput, file_of, folder_parts

_SAMPLE_BYTES = 2**20


def rough_size(given: TableInput) -> int:
    """0 for what cannot be told so. Whoever then reads the input reports any fault in it."""
    if engine_of(frame := unwrapped(given)):
        return count_rows(frame)
    if not isinstance(given, str | os.PathLike):
        return len(given) if isinstance(given, Sized) else 0
    with suppress(InputError, OSError, EOFError, UnicodeError, zlib.error, pa.ArrowException):
        path = Path(given)
        parts = folder_parts(file_of(given, {}, "records"), path)[0] if path.is_dir() else [path]
        return sum(_of_file(part) for part in parts if part.is_file())
    return 0


def _of_file(path: Path) -> int:
    if is_parquet(path):
        import pyarrow.parquet

        return int(pyarrow.parquet.read_metadata(path).num_rows)
    with path.open("rb") as raw:
        start = (gzip.GzipFile(fileobj=raw) if raw.peek(2).startswith(GZIP_MAGIC) else raw).read(
            _SAMPLE_BYTES
        )
        return start.count(b"\n") * path.stat().st_size // max(raw.tell(), 1)
