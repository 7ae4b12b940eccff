"""Tables out. A file is whole or absent, and only its owner can read it."""

import gzip
import io
import json
import os
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import pyarrow as pa
import pyarrow.compute as pc

from reviewapp.errors import InputError
from reviewapp.tables.formulas import shield

KINDS = {
    ".csv": "csv",
    ".csv.gz": "csv.gz",
    ".tsv": "tsv",
    ".parquet": "parquet",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".xlsx": "xlsx",
}
LIST_SEPARATOR = " | "
_BATCH_ROWS = 50_000
_SHEET_ROWS = 1_048_575
_SHEET_CELL_CHARACTERS = 32_767


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` only once it is complete and on disk."""
    stream = re.fullmatch(r"/dev/(stdout|stderr)|/(?:dev|proc/self)/fd/(\d+)", os.path.abspath(path))
    try:
        # A pipe or device must stay what it is, and a stream that the shell appends to must keep its start.
        if stream or (os.path.exists(path) and not os.path.isfile(path)):
            opened = os.dup(int(stream[2] or 1 + (stream[1] == "stderr"))) if stream else path
            with open(opened, "wb") as file:
                yield file
            return
        target = Path(os.path.realpath(path))
        # By name, not by reading it: closing a file would drop this process's SQLite locks on it.
        if target.exists() and target.suffix.startswith(".sqlite"):
            raise InputError(f"{path} is a database, and may hold labels. Write to another file.")
        handle, draft = tempfile.mkstemp(dir=target.parent, prefix=".", suffix=".part")
        try:
            with open(handle, "wb") as file:
                yield file
                file.flush()
                os.fsync(handle)
            os.replace(draft, target)
        finally:
            Path(draft).unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}. Choose another place.") from error


def kind_of(path: str | os.PathLike[str]) -> str | None:
    """The kind of table that a file's name asks for."""
    return next((kind for suffix, kind in KINDS.items() if str(path).lower().endswith(suffix)), None)


def write_table(table: pa.Table, path: str | os.PathLike[str]) -> None:
    """Write a table for people, in the kind that the extension names, or else as CSV."""
    with replacing(path) as file:
        dump_table(table, file, kind_of(path) or "csv")


def csv_bytes(table: pa.Table) -> bytes:
    file = io.BytesIO()
    dump_table(table, file, "csv")
    return file.getvalue()


def dump_table(
    table: pa.Table, file: BinaryIO, kind: str, *, verbatim: bool = False, spark: bool = False
) -> None:
    """`verbatim` is for files that a program reads: text that starts like a formula is left as it is.

    `spark` puts a backslash before a quotation mark in CSV, where others double it.
    """
    if kind == "parquet":
        import pyarrow.parquet

        pyarrow.parquet.write_table(table, file)
    elif kind == "jsonl":
        dump_lines((row for batch in table.to_batches(_BATCH_ROWS) for row in batch.to_pylist()), file)
    elif kind == "xlsx":
        _dump_workbook(table, file)
    elif kind == "csv.gz":
        with gzip.GzipFile("", "wb", compresslevel=6, fileobj=file) as packed:
            _dump_delimited(table, packed.write, ",", verbatim, spark)
    else:
        _dump_delimited(table, file.write, "\t" if kind == "tsv" else ",", verbatim, spark)


def dump_lines(objects: Iterable[object], file: BinaryIO) -> None:
    encode = json.JSONEncoder(ensure_ascii=False, default=str).encode
    file.writelines(f"{encode(item)}\n".encode() for item in objects)


def as_text(values: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    """A list's items share one cell."""
    return (
        pc.binary_join(values, LIST_SEPARATOR) if pa.types.is_list(values.type) else values.cast(pa.string())
    )


def _is_number(values: pa.Array | pa.ChunkedArray) -> bool:
    return bool(pa.types.is_integer(values.type) or pa.types.is_floating(values.type))


def _dump_delimited(
    table: pa.Table, write: Callable[[bytes], object], delimiter: str, verbatim: bool, spark: bool
) -> None:
    # Not pyarrow's writer, which quotes every text and so trips the simpler readers.
    def cells(values: pa.Array) -> pa.Array:
        texts = as_text(values).fill_null("")
        if _is_number(values):
            return texts
        texts = texts if verbatim else shield(texts)
        needs_quotes = pc.match_substring_regex(texts, f'^ |[{delimiter}"\r\n]')
        escaped = pc.replace_substring_regex(texts, *((r'["\\]', r"\\\0") if spark else ('"', '""')))
        quoted = pc.binary_join_element_wise('"', escaped, '"', "")
        return pc.if_else(needs_quotes, quoted, texts)

    write((delimiter.join(cells(pa.array(table.column_names)).to_pylist()) + "\n").encode())
    for batch in table.to_batches(_BATCH_ROWS):
        lines = pc.binary_join_element_wise(*map(cells, batch.columns), delimiter)
        write("\n".join([*lines.to_pylist(), ""]).encode())


def _dump_workbook(table: pa.Table, file: BinaryIO) -> None:
    import xlsxwriter

    if len(table) > _SHEET_ROWS:
        raise InputError(
            f"A sheet holds {_SHEET_ROWS:,} rows, and this has {len(table):,}. Use CSV or Parquet."
        )
    # In memory, because the library's scratch files would hold personal data in a shared folder.
    book = xlsxwriter.Workbook(contents := io.BytesIO(), {"in_memory": True, "nan_inf_to_errors": True})
    sheet = book.add_worksheet()
    bold, text = book.add_format({"bold": True}), book.add_format({"num_format": "@"})
    for place, (name, values) in enumerate(zip(table.column_names, table.columns, strict=True)):
        is_number = _is_number(values)
        cells = values if is_number else as_text(values)
        if not is_number and (pc.max(pc.utf8_length(cells)).as_py() or 0) > _SHEET_CELL_CHARACTERS:
            raise InputError(f"A value of {name!r} is too long for a spreadsheet's cell. Use CSV or Parquet.")
        sheet.set_column(place, place, 16, None if is_number else text)
        sheet.write_string(0, place, name, bold)
        write = sheet.write_number if is_number else sheet.write_string
        for row, cell in enumerate(cells.to_pylist(), start=1):
            if cell is not None:
                write(row, place, cell)
    sheet.freeze_panes(1, 0)
    book.close()
    file.write(contents.getbuffer())
