"""How big an input may be. Each limit is far above real use, so that only a wrong file meets it."""

from reviewapp.errors import InputError

MAX_UPLOAD_BYTES = 2**30
MAX_FILE_BYTES = 4 * 2**30  # Of one file or part, decompressed.
MAX_EXPANSION = 200  # Decompressed size over stored size, for files that come to more than SMALL_BYTES.
SMALL_BYTES = 64 * 2**20
MAX_COLUMNS = 2_000
MAX_CELL_BYTES = 1_000_000
MAX_CELLS = 200_000_000  # Of a sheet, JSON or Parquet file, where a cell can take no room until read.
MAX_JSON_DEPTH = 20
MAX_SOURCES = 1_000


def allowed_size(stored: int) -> int:
    """How many bytes a compressed file of this size may come to."""
    return min(max(stored * MAX_EXPANSION, SMALL_BYTES), MAX_FILE_BYTES)


def check_size(name: str, size: int, allowed: int | None = None) -> None:
    allowed = allowed or MAX_FILE_BYTES
    if size > allowed:
        raise InputError(
            f"{name} comes to more than {allowed // 2**20:,} MB, the limit for a file of its kind and size. "
            "Save it as a folder of smaller, uncompressed parts."
        )


def check_shape(name: str, columns: int, rows: int = 0) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(f"{name} has more than {MAX_COLUMNS:,} columns. Keep only those that are needed.")
    if columns * rows > MAX_CELLS:
        raise InputError(
            f"{name} spans more than {MAX_CELLS:,} cells. Remove stray cells, or split it into parts."
        )


def check_source_count(name: str, count: int) -> None:
    if count > MAX_SOURCES:
        raise InputError(f"{name} names more than {MAX_SOURCES:,} sources. Check which column is the source.")
