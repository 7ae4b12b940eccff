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


@dataclass(frozen=True)
class Upload:
    """A file that is held in memory."""

    name: str
    data: bytes


type TableInput = "str | os.PathLike[str] | Upload | pd.DataFrame | pa.Table"

FROZEN_MAGIC = b"reviewapp frozen truth set"
_JSON = re.compile(rb'\s*(\{\s*["}]|\[\s*[\[{\]"])')


def open_table(given: TableInput, options: ReadOptions, role: str) -> Table:
    """`role` is one of `FILE_ROLES`: what the input is to the call that reads it."""
    if isinstance(given, Upload):
        return _open_bytes(File.of(given.name, given.name, role, options), given.name, given.data)
    if isinstance(given, str | os.PathLike):
        path = Path(given)
        file = File.of(path.name or str(path), os.fspath(given), role, options)
        return _open_folder(file, path) if os.path.isdir(path) else _open_file(file, path)
    return columnar.open_frame(File.of(f"the {role} frame", role, role, options), given)


def _open_folder(file: File, folder: Path) -> Table:
    import pyarrow.dataset

    # Arrow passes over the names that start with _ or a dot, such as Spark's _SUCCESS.
    listed = pyarrow.dataset.dataset(folder.absolute(), pa.schema([]), "csv").files
    paths = [Path(path).relative_to(folder.absolute()) for path in listed if os.path.getsize(path)]
    parts = {path: _open_file(file, folder / path) for path in paths if "error" not in path.parent.parts}
    if not parts:
        raise InputError(f"The folder {folder} holds no part files. Give the folder that has the data.")
    first = next(iter(parts.values()))
    if any(set(part.columns) != set(first.columns) and not part.objects for part in parts.values()):
        remedy = file.remedy("If they have no header row", headers="NAME,NAME")
        raise InputError(f"{file.name}: its files have different columns, so they are not one table.", remedy)
    # A table that is partitioned by a column keeps it only in its folders' names, as label=1.
    keys = {path: dict(step.split("=", 1) for step in path.parent.parts if "=" in step) for path in parts}

    def load_part(path: Path, wanted: list[str]) -> pa.Table:
        part = parts[path]
        cells = part.load([column for column in wanted if column in part.columns] or part.columns[:1])
        for column in set(wanted) - set(part.columns):  # Spark also leaves null keys out of JSON.
            value = unquote(keys[path].get(column, "")).replace("__HIVE_DEFAULT_PARTITION__", "")
            cells = cells.append_column(column, pa.repeat(value or None, len(cells)))
        return cells.select(wanted)

    def load(wanted: list[str]) -> pa.Table:
        try:
            return pa.concat_tables([load_part(path, wanted) for path in parts], promote_options="permissive")
        except pa.ArrowException as error:
            raise InputError(f"{file.name}: the parts' types differ ({error}). Write them again.") from error

    left_out = f"{file.name}: left out the error folder, whose records the matcher did not judge."
    return replace(
        first,
        columns=list(dict.fromkeys(name for path in parts for name in (*parts[path].columns, *keys[path]))),
        load=load,
        notes=(left_out,) * (len(parts) < len(paths)) + first.notes,
        objects=[item for part in parts.values() for item in part.objects],
    )


def _open_file(file: File, path: Path) -> Table:
    try:
        with path.open("rb") as stream:
            if stream.peek(4).startswith(b"PAR1") and path.is_file():
                return columnar.open_parquet(file, path)
            check_size(path.name, path.stat().st_size)
            data = path.read_bytes() if path.is_file() else stream.read()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    return _open_bytes(file, path.name, data)


def _open_bytes(file: File, name: str, data: bytes) -> Table:
    data = _unpack(name, data) if data.startswith(b"\x1f\x8b") else data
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
