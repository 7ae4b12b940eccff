"""Excel and OpenDocument workbooks."""

import datetime
import io
import re
import zipfile
import zlib
from itertools import product
from typing import Any

import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook

from reviewapp.errors import InputError
from reviewapp.tables.limits import allowed_size, check_shape, check_size
from reviewapp.tables.options import File
from reviewapp.tables.table import Table, find_header, in_memory

_CELL_COLUMN = re.compile(rb'<c r="([A-Z]+)\d+"[^>/]*>')
_LAST_ROW = re.compile(rb'.*<c r="[A-Z]+(\d+)"[^>/]*>', re.DOTALL)
_DAMAGED = (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, UnicodeDecodeError)


def open_workbook(file: File, data: bytes) -> Table:
    try:
        members = _check_extent(file.name, data) if data.startswith(b"PK") else []
        book, told = CalamineWorkbook.from_filelike(io.BytesIO(data)), file.told.get("sheet")
        merges = "content.xml" not in members  # calamine cannot tell an OpenDocument sheet's merged cells.
        sheets = [
            book.get_sheet_by_name(name, load_merged_cells=merges)
            for name in book.sheet_names
            if told in (None, name)
        ]
    except _DAMAGED as error:
        raise InputError(f"{file.name} cannot be opened as a workbook ({error}). Save it as CSV.") from error
    tables = [sheet for sheet in sheets if sheet.width > 1 and sheet.height > 1] or sheets[:1]
    if len(tables) != 1:
        remedies = (file.remedy(f"To read {name!r}", sheet=name) for name in book.sheet_names)
        raise InputError(
            f"{file.name} has {'several sheets' if tables else f'no sheet {told!r}'}.", *remedies
        )
    (sheet,), header = tables, file.listed("headers")
    cells: list[list[Any]] = sheet.to_python(skip_empty_area=False)
    if "xl/workbook.xml" in members and any(isinstance(cell, datetime.time) for row in cells for cell in row):
        _restore_old_dates(cells, data, sheet.name)
    rows = [list(map(_shown, row[(sheet.start or (0, 0))[1] :])) for row in cells]
    place, notes = (-1, ()) if header else find_header(file, rows[:100])
    if header and len(header) != sheet.width:
        raise InputError(f"{file.name} has {sheet.width} columns, and {len(header)} names were given.")
    for (top, left), (bottom, right) in sheet.merged_cell_ranges if merges and sheet.start else ():
        shift = (sheet.start or (0, 0))[1]
        for row, column in product(
            range(top, min(bottom + 1, len(rows))), range(left, min(right + 1, shift + sheet.width))
        ):
            if top > place and left >= shift:  # A merged cell shows its value in each row that it spans.
                rows[row][column - shift] = rows[top][left - shift]
    names = header or rows[place]
    columns = (
        pa.array([row[at] or None for row in rows[place + 1 :]], pa.string()) for at in range(len(names))
    )
    notes += (f"{file.name}: only the sheet {sheet.name!r} holds a table.",) * (len(sheets) > 1)
    return in_memory(file, names, columns, notes=notes, top=() if header else rows[place:100])


def _check_extent(name: str, data: bytes) -> list[str]:
    """A sheet is loaded as one rectangle, so a stray far cell could take all memory. Gives the members."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        check_size(name, sum(member.file_size for member in archive.infolist()), allowed_size(len(data)))
        for member in archive.namelist():
            if member.startswith("xl/worksheets/") and (
                last := _LAST_ROW.match(cells := archive.read(member))
            ):
                letters = max(set(_CELL_COLUMN.findall(cells)), key=lambda letters: (len(letters), letters))
                check_shape(name, sum((c - 64) * 26**at for at, c in enumerate(letters[::-1])), int(last[1]))
        return archive.namelist()


def _restore_old_dates(cells: list[list[Any]], data: bytes, sheet: str) -> None:
    """calamine gives a date before 1900 as a time of day. openpyxl is slower, but reads it."""
    import openpyxl

    book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
    rows = book[sheet].iter_rows(1, len(cells), 1, len(cells[0]), values_only=True)
    for row, again in zip(cells, rows, strict=False):
        row[:] = [new if isinstance(old, datetime.time) else old for old, new in zip(row, again, strict=True)]


def _shown(cell: object) -> str:
    """A cell as the spreadsheet shows it: whole numbers have no decimal point, and dates no midnight."""
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return str(cell).removesuffix(" 00:00:00") if isinstance(cell, datetime.datetime) else str(cell)
