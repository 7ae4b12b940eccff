"""Opening any input as a table. A file's kind is told from its first bytes, so parts need no extension."""

import gzip
import io
import os
import re
import zlib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote

import pyarrow as pa

from reviewapp.errors import InputError
from reviewapp.tables import columnar
from reviewapp.tables.delimited import open_delimited
from reviewapp.tables.encodings import as_utf8
from reviewapp.tables.limits import allowed_size, check_size
from reviewapp.tables.nested import open_json
from reviewapp.tables.options import File, ReadOptions
from reviewapp.tables.table import Table

if TYPE_CHECKING:
    import pandas as pd

    from reviewapp.tables.frames import Frame


@dataclass(frozen=True)
class Upload:
    """A file that is held in memory."""

    name: str
    data: bytes


type TableInput = str | os.PathLike[str] | Upload | pd.DataFrame | pa.Table | Frame
type Parts = dict[Path, dict[str, str | None]]
"""Each file of a folder, with the values that its own folders' names give to all its rows."""

GZIP_MAGIC = b"\x1f\x8b"
FROZEN_MAGIC = b"reviewapp frozen truth set"
_JSON = re.compile(rb'\s*(\{\s*["}]|\[\s*[\[{\]"])')


def open_table(given: TableInput, options: ReadOptions, role: str) -> Table:
    """`role` is one of `FILE_ROLES`: what the input is to the call that reads it."""
    file = file_of(given, options, role)
    if isinstance(given, Upload):
        return open_bytes(file, given.name, given.data)
    return open_path(file) if isinstance(given, str | os.PathLike) else columnar.open_frame(file, given)


def file_of(given: TableInput, options: ReadOptions, role: str) -> File:
    if isinstance(given, Upload):
        return File.of(given.name, given.name, role, options)
    if isinstance(given, str | os.PathLike):
        return File.of(Path(given).name or str(Path(given)), os.fspath(given), role, options)
    return File.of(f"the {role} frame", role, role, options)


def open_path(file: File) -> Table:
    path = Path(file.path)
    return _open_folder(file, path) if os.path.isdir(path) else open_file(file, path)


def folder_parts(file: File, folder: Path) -> tuple[Parts, tuple[str, ...]]:
    """Also gives a note of any that are left out."""
    import pyarrow.dataset

    # Arrow passes over the names that start with _ or a dot, such as Spark's _SUCCESS.
    listed = pyarrow.dataset.dataset(folder.absolute(), pa.schema([]), "csv").files
    paths = [Path(path).relative_to(folder.absolute()) for path in listed if os.path.getsize(path)]
    # A table that is partitioned by a column keeps it only in its folders' names, as label=1.
    parts: Parts = {
        folder / path: {
            column: unquote(value).replace("__HIVE_DEFAULT_PARTITION__", "") or None
            for column, value in (step.split("=", 1) for step in path.parent.parts if "=" in step)
        }
        for path in paths
        if "error" not in path.parent.parts
    }
    if not parts:
        raise InputError(f"The folder {folder} holds no part files. Give the folder that has the data.")
    left_out = f"{file.name}: left out the error folder, whose records the matcher did not judge."
    return parts, (left_out,) * (len(parts) < len(paths))


def check_same_columns(first: Table, part: Table) -> None:
    if set(part.columns) != set(first.columns) and not part.objects:  # Spark leaves null keys out of JSON.
        remedy = first.file.remedy("If they have no header row", headers="NAME,NAME")
        raise InputError(
            f"{first.file.name}: its files have different columns, so they are not one table.", remedy
        )


def _open_folder(file: File, folder: Path) -> Table:
    listed, notes = folder_parts(file, folder)
    parts = [open_file(file, path) for path in listed]
    for part in parts:
        check_same_columns(parts[0], part)
    parts = [part.with_values(values) for part, values in zip(parts, listed.values(), strict=True)]
    return replace(
        parts[0],
        columns=list(dict.fromkeys(name for part in parts for name in part.columns)),
        load=lambda wanted: columnar.joined(file, [part.having(wanted).load(wanted) for part in parts]),
        notes=notes + parts[0].notes,
        objects=[item for part in parts for item in part.objects],
    )


def open_file(file: File, path: Path) -> Table:
    try:
        with path.open("rb") as stream:
            if stream.peek(4).startswith(b"PAR1") and path.is_file():
                return columnar.open_parquet(file, path)
            check_size(path.name, path.stat().st_size)
            data = path.read_bytes() if path.is_file() else stream.read()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    return open_bytes(file, path.name, data)


def open_bytes(file: File, name: str, data: bytes) -> Table:
    data = _unpack(name, data) if data.startswith(GZIP_MAGIC) else data
    suffix = Path(name.lower().removesuffix(".gz")).suffix
    if data.startswith(FROZEN_MAGIC):
        raise InputError(
            f"{name} is a frozen truth set, which serves only as the truth of score and compare, by its "
            "path and not compressed. To move labels, export the project as csv or history, and import that."
        )
    if data.startswith(b"PAR1"):
        return columnar.open_parquet(file, pa.BufferReader(data))
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        from reviewapp.tables.sheets import open_workbook

        return open_workbook(file, data)
    if suffix in columnar.STATISTICAL:
        return columnar.open_statistical(file, data, suffix)
    data, notes = as_utf8(file, data)
    table = (open_json if _JSON.match(data) or suffix in (".json", ".jsonl") else open_delimited)(file, data)
    return replace(table, notes=notes + table.notes)


def _unpack(name: str, data: bytes) -> bytes:
    allowed, unpacked = allowed_size(len(data)), io.BytesIO()
    try:
        with gzip.open(io.BytesIO(data)) as stream:
            while block := stream.read(2**24):
                unpacked.write(block)
                check_size(name, unpacked.tell(), allowed)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{name} is a damaged gzip file ({error}). Copy or write it again.") from error
    return unpacked.getvalue()
