"""The one table reader. A file's kind is told from its first bytes, so parts need no extension."""

import gzip
import io
import os
import re
import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias
from urllib.parse import unquote

import charset_normalizer
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reviewapp.errors import InputError
from reviewapp.tables.columnar import open_arrow, open_frame, open_parquet
from reviewapp.tables.delimited import open_delimited
from reviewapp.tables.limits import allowed_size, check_size
from reviewapp.tables.nested import open_json
from reviewapp.tables.options import ReadOptions
from reviewapp.tables.parts import Part, with_column
from reviewapp.tables.values import Rows

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Upload:
    """A file that is held in memory."""

    name: str
    data: bytes


TableInput: TypeAlias = "str | os.PathLike[str] | Upload | pd.DataFrame | pa.Table"

ANY_FILE = "*"  # As a key of the option `headers`.
FROZEN_MAGIC = b"reviewapp frozen truth set"
_PARQUET = b"PAR1"
_GZIP = b"\x1f\x8b"
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_JSON = re.compile(r'\s*(\{\s*["}]|\[\s*[\[{\]])')
_EXTENSIONS = re.compile(r"(\.\w+)?(\.gz)?$", re.IGNORECASE)


class Table:
    """A file, a folder of part files or a frame. Its columns are known; its rows are read on request."""

    def __init__(self, given: TableInput, options: ReadOptions, *, frame_name: str = "the frame") -> None:
        self.notes: list[str] = []
        self._later: Sequence[Callable[[], Part]] = []
        self.stem: str | None = None
        self.path = frame_name  # As an option would name it.
        header: list[str] = []
        if isinstance(given, Upload | str | os.PathLike):
            self.path = given.name if isinstance(given, Upload) else os.fspath(given)
            header = _given_header(self.path, options)
        if isinstance(given, Upload):
            self.name = given.name
            self._first = _open_bytes(given.name, given.data, options, header)
        elif isinstance(given, str | os.PathLike):
            path = Path(given)
            self.name = path.name or str(path)
            files = self._parts_of(path) if os.path.isdir(path) else [path]
            self._first = _open_part(path, files[0], options, header)
            self._later = [partial(_open_part, path, file, options, header) for file in files[1:]]
        else:
            self.name = frame_name
            self._first = (open_arrow if isinstance(given, pa.Table) else open_frame)(frame_name, given)
        if isinstance(given, Upload | str | os.PathLike):
            self.stem = _EXTENSIONS.sub("", self.name, count=1)
        if header and header == self._first.columns[: len(header)]:
            self.notes.append(f"{self.name}: its first row is data, and its columns are {', '.join(header)}.")
        self.notes += self._first.notes
        self.top = self._first.top
        self.objects = self._first.objects
        self.columns = self._first.columns
        if self.objects is not None:  # Spark leaves out null keys, so JSON parts may differ.
            parts = [self._first, *(open_part() for open_part in self._later)]
            self.columns = list(dict.fromkeys(column for part in parts for column in part.columns))
            self.objects = [item for part in parts for item in part.objects or []]

    def _parts_of(self, folder: Path) -> list[Path]:
        inside = [path.relative_to(folder) for path in sorted(folder.rglob("*")) if path.is_file()]
        visible = [path for path in inside if not any(step.startswith((".", "_")) for step in path.parts)]
        filled = [path for path in visible if (folder / path).stat().st_size]
        parts = [folder / path for path in filled if "error" not in path.parts[:-1]]
        if len(parts) < len(filled):
            self.notes.append(
                f"{self.name}: left out the error folder, whose records the matcher did not judge."
            )
        if not parts:
            raise InputError(f"The folder {folder} holds no part files. Give the folder that has the data.")
        return parts

    def batches(self, columns: Sequence[str], *, keep_empty: bool = False) -> Iterator[Rows]:
        """The named columns, a part or a million Parquet rows at a time.

        Where a row's place is its id, `keep_empty` keeps the rows of empty cells, as pandas does.
        """
        wanted, start = list(dict.fromkeys(columns)), 1
        for open_part in [lambda: self._first, *self._later]:
            for cells in self._load(open_part(), wanted):
                rows = Rows(self.name, cells, range(start, start + len(cells)), self._first.delimiter)
                start += len(cells)
                if not keep_empty and all(column.null_count for column in cells.columns):
                    rows = rows.where(
                        np.asarray(reduce(pc.or_, (column.is_valid() for column in cells.columns)))
                    )
                if len(rows):
                    yield rows

    def _load(self, part: Part, wanted: list[str]) -> Iterator[pa.Table]:
        missing = [column for column in wanted if column not in part.columns]
        if missing and (part.objects is None or missing == wanted):
            raise InputError(
                f"{self.name}: one part has no column {missing[0]!r}. "
                "Every file in the folder must be a part of one table, with its own header."
            )
        for cells in part.load([column for column in wanted if column not in missing]):
            for column in missing:
                cells = cells.append_column(column, pa.nulls(len(cells)))
            yield cells.select(wanted)

    def read(self, columns: Sequence[str], *, keep_empty: bool = False) -> Rows:
        batches = list(self.batches(columns, keep_empty=keep_empty))
        if len(batches) == 1:
            return batches[0]
        if not batches:
            return Rows(self.name, pa.schema(dict.fromkeys(columns, pa.string())).empty_table(), range(0))
        try:
            cells = pa.concat_tables([rows.cells for rows in batches], promote_options="permissive")
        except pa.ArrowException as error:
            raise InputError(f"{self.name}: the parts' types differ ({error}). Write them again.") from error
        return Rows(
            self.name, cells, np.concatenate([rows.numbers for rows in batches]), self._first.delimiter
        )


def _given_header(path: str, options: ReadOptions) -> list[str]:
    headers = options.get("headers") or {}
    own = (names for file, names in headers.items() if os.path.abspath(file) == os.path.abspath(path))
    names = next(own, headers.get(ANY_FILE))
    return [name.strip() for name in (names.split(",") if isinstance(names, str) else names)] if names else []


def _open_part(folder: Path, path: Path, options: ReadOptions, header: list[str]) -> Part:
    """A table that is partitioned by a column keeps it only in its folders' names, as label=1."""
    part = _open_file(path, options, header)
    for step in path.relative_to(folder).parts[:-1]:
        column, is_partition, value = map(unquote, step.partition("="))
        if is_partition:
            cell = pa.scalar(None if value == "__HIVE_DEFAULT_PARTITION__" else value, pa.string())
            part = with_column(part, column, partial(_repeated, cell))
    return part


def _repeated(cell: pa.Scalar, rows: range) -> pa.Array:
    return pa.repeat(cell, len(rows))


def _open_file(path: Path, options: ReadOptions, header: list[str]) -> Part:
    try:
        with path.open("rb") as file:
            if file.peek(4).startswith(_PARQUET) and path.is_file():
                return open_parquet(path.name, path)
            check_size(path.name, path.stat().st_size)
            data = file.read()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    return _open_bytes(path.name, data, options, header)


def _open_bytes(name: str, data: bytes, options: ReadOptions, header: list[str]) -> Part:
    if data.startswith(_GZIP):
        data = _unpack(name, data)
    if data.startswith(FROZEN_MAGIC):
        raise InputError(
            f"{name} is a frozen truth set, which serves only as the --truth of score and compare, by its "
            "path and not compressed. To move labels, export the project as csv or history, and import that."
        )
    if data.startswith(_PARQUET):
        return open_parquet(name, data)
    if data.startswith(_WORKBOOKS):
        from reviewapp.tables.sheets import open_workbook

        return open_workbook(name, data, options.get("sheet"), header)
    text = _decode(name, data, options.get("encoding"))
    if _JSON.match(text) or name.lower().removesuffix(".gz").endswith((".json", ".jsonl")):
        return open_json(name, text)
    return open_delimited(
        name, text, options.get("delimiter"), header, rows_are_ids=bool(options.get("row_ids"))
    )


def _unpack(name: str, data: bytes) -> bytes:
    allowed, unpacked = allowed_size(len(data)), io.BytesIO()
    try:
        with gzip.open(io.BytesIO(data)) as file:
            while block := file.read(2**24):
                unpacked.write(block)
                check_size(name, unpacked.tell(), allowed)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{name} is a damaged gzip file ({error}). Copy or write it again.") from error
    return unpacked.getvalue()


def _decode(name: str, data: bytes, encoding: str | None) -> str:
    candidates = [encoding] if encoding else ["utf_8", "utf_16", "cp1252"]
    # With next to no text to judge by, it takes UTF-8 wherever that decodes, however odd the names look.
    match = charset_normalizer.from_bytes(
        data, steps=1, chunk_size=1, threshold=100, cp_isolation=candidates
    ).best()
    if match is None:
        raise InputError(
            f"{name} is not text in {encoding or 'UTF-8, UTF-16 or Windows-1252'}. "
            "Name its encoding with --encoding, or save it as UTF-8."
        )
    return str(match)
